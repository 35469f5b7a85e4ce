package decompose

import (
	"math"
	"math/cmplx"

	"gotensor/engine/cpu/pool"
)

const epsilon = 0x1p-52

// hessenberg makes a column-major matrix zero below a real subdiagonal, and stores the new basis, unless that is empty.
func hessenberg[T Field](w *Worker, a, basis Matrix[T]) {
	defer w.release(w.mark())
	n := a.Rows
	tau, image, turned := newVector[T](w, n-1), newVector[T](w, n), newVector[T](w, n)
	betas := newVector[float64](w, n-1)
	for j := range tau {
		pool.Heed()
		v := a.col(j)[j+1:]
		tau[j], betas[j] = makeReflector(v)
		reflect(w, a.from(j+1, j+1), v, conj(tau[j]))
		multiplyVector(w, image, replacing, a.from(0, j+1), column(v))
		if isComplex[T]() {
			setTurned(turned, image)
		}
		for k, u := range v {
			factor := -tau[j] * conj(u)
			if addParts(a.col(j+1+k), image, realOf(factor)); isComplex[T]() {
				addParts(a.col(j+1+k), turned, imagOf(factor))
			}
		}
	}
	if basis.Rows > 0 {
		basis.SetIdentity()
		applyReflectors(w, basis.from(1, 1), a.from(1, 0), tau, true)
	}
	for j, beta := range betas {
		clear(a.col(j)[j+1:])
		a.set(j+1, j, fromReal[T](beta))
	}
}

// Eigen stores a's eigenvalues and, unless vectors is empty, its eigenvectors as columns of length 1. Vectors is
// column-major.
func Eigen[T float64 | complex128](w *Worker, a Matrix[T], values []complex128, vectors Matrix[complex128]) error {
	defer w.release(w.mark())
	if z, ok := any(a).(Matrix[complex128]); ok {
		return eigenComplex(w, columnsOf(w, z), values, vectors)
	}
	return eigenReal(w, rowsOf(w, any(a).(Matrix[float64])), values, vectors)
}

func eigenComplex(w *Worker, a Matrix[complex128], values []complex128, vectors Matrix[complex128]) error {
	exponent, isFinite := a.normalise()
	if !isFinite {
		return ErrNotFinite
	}
	basis := newColumns[complex128](w, vectors.Rows, vectors.Rows)
	hessenberg(w, a, basis)
	if !schur(a, basis) {
		return ErrNoConvergence
	}
	for i := range values {
		values[i] = a.at(i, i)
	}
	shift(values, exponent)
	if vectors.Rows > 0 {
		multiply(w, vectors, replacing, basis, triangularEigenvectors(w, a))
		for j := range vectors.Cols {
			standardise(vectors.col(j))
		}
	}
	return nil
}

// schur makes a Hessenberg matrix triangular by shifted QR steps, and rotates the basis with it.
func schur(a, basis Matrix[complex128]) (converged bool) {
	for last, steps := a.Rows-1, 0; last > 0; steps++ {
		first := last
		for first > 0 && !splitsAt(a, first) {
			first--
		}
		switch {
		case first == last:
			last, steps = last-1, 0
		case steps > 30*max(a.Rows, 10):
			return false
		case steps%10 == 9:
			// An arbitrary shift breaks a cycle.
			qrStep(a, basis, first, last, a.at(last, last)+complex(0.75*magnitude(a.at(last, last-1)), 0))
		default:
			qrStep(a, basis, first, last, wilkinsonShift(a.from(last-1, last-1)))
		}
	}
	return true
}

// splitsAt reports whether the subdiagonal element of row i is negligible, and then zeroes it.
func splitsAt(a Matrix[complex128], i int) bool {
	if magnitude(a.at(i, i-1)) > max(epsilon*(magnitude(a.at(i, i))+magnitude(a.at(i-1, i-1))), 0x1p-500) {
		return false
	}
	a.set(i, i-1, 0)
	return true
}

// wilkinsonShift returns the eigenvalue of a's leading 2 x 2 block that is nearer its last element.
func wilkinsonShift(a Matrix[complex128]) complex128 {
	half, product := (a.at(0, 0)-a.at(1, 1))/2, a.at(0, 1)*a.at(1, 0)
	root := cmplx.Sqrt(half*half + product)
	if cmplx.Abs(half+root) < cmplx.Abs(half-root) {
		root = -root
	}
	if half+root == 0 {
		return a.at(1, 1)
	}
	return a.at(1, 1) - product/(half+root)
}

// qrStep chases the bulge that a shift makes down the rows from first to last.
func qrStep(a, basis Matrix[complex128], first, last int, shift complex128) {
	pool.Heed()
	// Without a basis, only the block's own eigenvalues are wanted.
	top, end := 0, a.Cols
	if basis.Rows == 0 {
		top, end = first, last+1
	}
	for k := first; k < last; k++ {
		x, y := a.at(k, k)-shift, a.at(k+1, k)
		if k > first {
			x, y = a.at(k, k-1), a.at(k+1, k-1)
		}
		// The rotation [c s; -conj(s) c] takes (x, y) to (r, 0).
		c, sine, size := givens(length(real(x), imag(x)), length(real(y), imag(y)))
		s := phaseOf(x) * conj(phaseOf(y)) * complex(sine, 0)
		if k > first {
			a.set(k, k-1, phaseOf(x)*complex(size, 0))
			a.set(k+1, k-1, 0)
		}
		for j := k; j < end; j++ {
			rotatePair(a.cell(k, j), a.cell(k+1, j), c, s)
		}
		rotateComplex(a.col(k)[top:min(k+2, last)+1], a.col(k + 1)[top:], c, conj(s))
		if basis.Rows > 0 {
			rotateComplex(basis.col(k), basis.col(k+1), c, conj(s))
		}
	}
}

func phaseOf(z complex128) complex128 {
	c, s, r := givens(real(z), imag(z))
	if r < 0 {
		return -1
	}
	return complex(c, s)
}

func rotatePair(x, y *complex128, c float64, s complex128) {
	u, v := *x, *y
	*x, *y = complex(c*real(u), c*imag(u))+s*v, complex(c*real(v), c*imag(v))-complex(real(s), -imag(s))*u
}

func rotateComplex(x, y []complex128, c float64, s complex128) {
	y = y[:len(x)]
	for i := range x {
		rotatePair(&x[i], &y[i], c, s)
	}
}

func triangularEigenvectors(w *Worker, t Matrix[complex128]) Matrix[complex128] {
	vectors := newColumns[complex128](w, t.Rows, t.Rows)
	vectors.clear()
	for j := range t.Rows {
		x := vectors.col(j)
		x[j] = 1
		// Where eigenvalues coincide, a tiny gap stands in for none.
		leastGap := max(epsilon*magnitude(t.at(j, j)), 0x1p-500)
		for i := j - 1; i >= 0; i-- {
			sum, gap := complex128(0), t.at(j, j)-t.at(i, i)
			for k := i + 1; k <= j; k++ {
				sum += t.at(i, k) * x[k]
			}
			if magnitude(gap) < leastGap {
				gap = complex(leastGap, 0)
			}
			if x[i] = sum / gap; magnitude(x[i]) > 0x1p100 {
				column(x[i : j+1]).normalise()
			}
		}
	}
	return vectors
}

// standardise gives a vector a length of 1, and makes its largest element real.
func standardise(x []complex128) {
	column(x).normalise()
	largest, size := 0, 0.0
	for i, v := range x {
		if s := length(real(v), imag(v)); s > size {
			largest, size = i, s
		}
	}
	setScaled(x, x, conj(x[largest])/complex(size*size, 0))
	x[largest] = 1
	divide(x, complex(math.Sqrt(dotParts(x, x)), 0))
}
