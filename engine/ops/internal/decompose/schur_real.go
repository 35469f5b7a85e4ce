package decompose

import (
	"math"
	"unsafe"

	"gonum.org/v1/gonum/lapack"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
)

// eigenReal destroys a row-major matrix. Its shifts and its test for splitting are those that LAPACK documents
// for small matrices, so that the eigenvalues come in the order that programs are used to.
func eigenReal(w *Worker, a Matrix[float64], values []complex128, vectors Matrix[complex128]) error {
	if !(a.largest() <= math.MaxFloat64) {
		return ErrNotFinite
	}
	n, balance := a.Rows, newVector[float64](w, a.Rows)
	low, high := lapack64.Dgebal(lapack.PermuteScale, n, unsafe.Slice(a.Data, n*a.RowStep), a.RowStep, balance)
	exponent, _ := a.normalise()
	basis, spare := newColumns[float64](w, vectors.Rows, vectors.Rows), columnsOf(w, a)
	hessenberg(w, spare, basis)
	if a.copyFrom(spare); !schurReal(&a, &basis, values) {
		return ErrNoConvergence
	}
	if vectors.Rows > 0 {
		quasiTriangularEigenvectors(&a, &spare, values)
		multiply(w, a, replacing, basis, spare)
		lapack64.Dgebak(lapack.PermuteScale, lapack.EVRight, n, low, high, balance, n, unsafe.Slice(a.Data, n*a.RowStep), a.RowStep)
		unpackEigenvectors(vectors, &a, values)
	}
	shift(values, exponent)
	return nil
}

// schurReal makes a row-major Hessenberg matrix triangular, but for a 2 × 2 block for each pair of complex
// eigenvalues, by Francis's steps. It turns the basis with it, or if that is empty finds only the eigenvalues.
func schurReal(h, basis *Matrix[float64], values []complex128) (converged bool) {
	for last, steps := h.Rows-1, 1; last >= 0; steps++ {
		first := last
		for first > 0 && !splitsReal(h, first) {
			first--
		}
		switch {
		case first == last:
			values[last], last, steps = complex(h.at(last, last), 0), last-1, 0
		case first == last-1:
			settlePair(h, basis, first, values)
			last, steps = last-2, 0
		case steps > 30*max(h.Rows, 10):
			return false
		default:
			francisStep(h, basis, first, last, shiftsFor(h, first, last, steps))
		}
	}
	return true
}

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

// francisStep chases the bulge that two shifts make down the rows from first to last.
func francisStep(h, basis *Matrix[float64], first, last int, shift complex128) {
	pool.Heed()
	top, end, reflectThree := 0, h.Cols, simd.FactorsOf[float64]().ReflectThree
	if basis.Rows == 0 {
		top, end = first, last+1
	}
	// This is the first column of the shifted matrices' product, scaled.
	gap, im := h.at(first, first)-real(shift), imag(shift)
	size := math.Abs(gap) + im + math.Abs(h.at(first+1, first))
	below := h.at(first+1, first) / size
	v := [3]float64{below*h.at(first, first+1) + gap*(gap/size) + im*(im/size), below * (gap + h.at(first+1, first+1) - real(shift)), below * h.at(first+2, first+1)}
	for k := first; k < last; k++ {
		// The last reflector has two elements. Its third, a zero, meets the second row or column again.
		third := min(k+2, last)
		if k > first {
			if v = [3]float64{h.at(k, k-1), h.at(k+1, k-1), h.at(third, k-1)}; third == k+1 {
				v[2] = 0
			}
		}
		tau, beta := makeReflector(v[:])
		if k > first {
			h.set(k, k-1, beta)
			h.set(k+1, k-1, 0)
			h.set(third, k-1, 0)
		}
		reflectThree(end-k, h.cell(k, k), h.cell(k+1, k), h.cell(third, k), v[1], v[2], tau)
		simd.ReflectStrided(min(k+3, last)+1-top, h.RowStep, h.cell(top, k), h.cell(top, k+1), h.cell(top, third), v[1], v[2], tau)
		if basis.Rows > 0 {
			reflectThree(basis.Rows, basis.cell(0, k), basis.cell(0, k+1), basis.cell(0, third), v[1], v[2], tau)
		}
	}
}

// quasiTriangularEigenvectors fills x, which is column-major, with the eigenvectors of what schurReal left.
// The two columns of a conjugate pair hold the first vector's real and imaginary parts.
func quasiTriangularEigenvectors(t, x *Matrix[float64], values []complex128) {
	x.clear()
	for j, value := range values {
		width := 1
		switch {
		case imag(value) < 0:
			continue
		case imag(value) == 0:
			x.set(j, j, 1)
		case math.Abs(t.at(j, j+1)) >= math.Abs(t.at(j+1, j)):
			width = 2
			x.set(j, j, 1)
			x.set(j+1, j+1, imag(value)/t.at(j, j+1))
		default:
			width = 2
			x.set(j, j, -imag(value)/t.at(j+1, j))
			x.set(j+1, j+1, 1)
		}
		vector := x.block(0, j, j+width, width)
		for end := j; end > 0; {
			end = solveBlockAbove(t, &vector, end, value)
		}
	}
}

// solveBlockAbove finds an eigenvector's elements for the block that ends before a row, and returns its start.
func solveBlockAbove(t, vector *Matrix[float64], end int, value complex128) (start int) {
	rest := func(i int) complex128 {
		row := t.row(i)[end:vector.Rows]
		if vector.Cols == 1 {
			return complex(-dotReals(row, vector.col(0)[end:]), 0)
		}
		return complex(-dotReals(row, vector.col(0)[end:]), -dotReals(row, vector.col(1)[end:]))
	}
	// Where eigenvalues coincide, a tiny pivot stands in for none.
	pivot := func(z complex128) complex128 {
		if least := max(epsilon*magnitude(value), 0x1p-400); magnitude(z) < least {
			return complex(least, 0)
		}
		return z
	}
	element := func(i, j int) complex128 { return complex(t.at(i, j), 0) }
	var found [2]complex128
	if start = end - 1; start == 0 || t.at(start, start-1) == 0 {
		found[0] = rest(start) / pivot(element(start, start)-value)
	} else {
		start--
		upper := [3]complex128{element(start, start) - value, element(start, start+1), rest(start)}
		lower := [3]complex128{element(start+1, start), element(start+1, start+1) - value, rest(start + 1)}
		if magnitude(lower[0]) > magnitude(upper[0]) {
			upper, lower = lower, upper
		}
		factor := lower[0] / pivot(upper[0])
		found[1] = (lower[2] - factor*upper[2]) / pivot(lower[1]-factor*upper[1])
		found[0] = (upper[2] - upper[1]*found[1]) / pivot(upper[0])
	}
	for i, z := range found[:end-start] {
		if vector.set(start+i, 0, real(z)); vector.Cols == 2 {
			vector.set(start+i, 1, imag(z))
		}
	}
	if magnitude(found[0])+magnitude(found[1]) > 0x1p100 {
		vector.normalise()
	}
	return start
}

func unpackEigenvectors(vectors Matrix[complex128], packed *Matrix[float64], values []complex128) {
	for j, value := range values {
		x := vectors.col(j)
		switch {
		case imag(value) < 0:
			column(x).copyFrom(column(vectors.col(j - 1)).adjoint().transposed())
		case imag(value) > 0:
			for i := range x {
				x[i] = complex(packed.at(i, j), packed.at(i, j+1))
			}
			standardise(x)
		default:
			for i := range x {
				x[i] = complex(packed.at(i, j), 0)
			}
			column(x).normalise()
			divide(x, complex(math.Sqrt(dotParts(x, x)), 0))
		}
	}
}
