package decompose

import (
	"math"
)

// The parts of the QR iteration that are for real matrices. The shifts and the test for splitting are those that
// LAPACK documents for small matrices, so that the eigenvalues come in the order that programs are used to.

// splitsReal is splitsAt with the test of Ahues and Tisseur, which keeps small eigenvalues accurate.
func splitsReal(h *Matrix[float64], i int) bool {
	const tiny = 0x1p-960
	below, corner := math.Abs(h.at(i, i-1)), math.Abs(h.at(i, i))
	if below > tiny {
		near := math.Abs(h.at(i-1, i-1)) + corner
		if near == 0 {
			near = math.Abs(h.at(i-1, max(i-2, 0))) + math.Abs(h.at(min(i+1, h.Rows-1), i))
		}
		if below > epsilon*near {
			return false
		}
		above, gap := math.Abs(h.at(i-1, i)), math.Abs(h.at(i-1, i-1)-h.at(i, i))
		size := max(below, above) + max(corner, gap)
		if below/size*above > max(tiny, epsilon*(corner/size*gap)) {
			return false
		}
	}
	h.set(i, i-1, 0)
	return true
}

// settlePair brings a 2 × 2 block to its standard form, and stores its eigenvalues.
func settlePair(h, basis *Matrix[float64], k int, values []complex128) {
	upper, lower := h.row(k)[k:], h.row(k + 1)[k:]
	var re, im [2]float64
	var c, s float64
	upper[0], upper[1], lower[0], lower[1], re[0], im[0], re[1], im[1], c, s = lapack64.Dlanv2(upper[0], upper[1], lower[0], lower[1])
	if values[k], values[k+1] = complex(re[0], im[0]), complex(re[1], im[1]); basis.Rows == 0 {
		return
	}
	rotate(upper[2:], lower[2:], c, s)
	rotate(basis.col(k), basis.col(k+1), c, s)
	for i := range k {
		rotate(h.row(i)[k:k+1], h.row(i)[k+1:], c, s)
	}
}

// shiftsFor returns a step's first shift. The second is its conjugate.
func shiftsFor(h *Matrix[float64], first, last, steps int) complex128 {
	if steps%10 == 0 {
		// Arbitrary shifts break a cycle.
		corner, k := first, first+1
		if steps%20 == 0 {
			corner, k = last, last-1
		}
		size := math.Abs(h.at(k, k-1)) + math.Abs(h.at(k+1, k))
		return complex(h.at(corner, corner)+0.75*size, 0.66*size)
	}
	a, b, c, d := h.at(last-1, last-1), h.at(last-1, last), h.at(last, last-1), h.at(last, last)
	size := math.Abs(a) + math.Abs(b) + math.Abs(c) + math.Abs(d)
	half := (a - d) / size / 2
	discriminant := half*half + b/size*(c/size)
	root := math.Sqrt(math.Abs(discriminant)) * size
	if discriminant <= 0 {
		return complex((a+d)/2, root)
	}
	return complex((a+d)/2-math.Copysign(root, half), 0)
}

// francisTurn returns the reflector that moves the bulge of a shift and its conjugate on from row k, and clears the
// column that it leaves.
func francisTurn(h *Matrix[float64], first, last, k int, shift complex128) turn {
	// The last reflector has two elements. Its third, a zero, meets the second row or column again.
	third := min(k+2, last)
	var v [3]float64
	if k > first {
		if v = [3]float64{h.at(k, k-1), h.at(k+1, k-1), h.at(third, k-1)}; third == k+1 {
			v[2] = 0
		}
	} else if below := h.at(k+1, k); below != 0 {
		// This is the first column of the shifted matrices' product, scaled.
		gap, im := h.at(k, k)-real(shift), imag(shift)
		size := math.Abs(gap) + im + math.Abs(below)
		below /= size
		v = [3]float64{below*h.at(k, k+1) + gap*(gap/size) + im*(im/size), below * (gap + h.at(k+1, k+1) - real(shift)), below * h.at(k+2, k+1)}
	}
	tau, beta := reflectorOfThree(&v)
	if k > first {
		h.set(k, k-1, beta)
		h.set(k+1, k-1, 0)
		h.set(third, k-1, 0)
	}
	return turn{k, third, tau, v[1], v[2]}
}

// reflectorOfThree is makeReflector without loops or calls, for the usual sizes. It doesn't store v's first element.
func reflectorOfThree(v *[3]float64) (tau, beta float64) {
	rest := v[1]*v[1] + v[2]*v[2]
	if square := v[0]*v[0] + rest; isModerate[float64](rest) && isModerate[float64](square) {
		beta = -math.Copysign(math.Sqrt(square), v[0])
		v[1], v[2] = v[1]/(v[0]-beta), v[2]/(v[0]-beta)
		return (beta - v[0]) / beta, beta
	}
	// Only this copy has to be on the heap.
	x := *v
	tau, beta = makeReflector(x[:])
	*v = x
	return tau, beta
}
