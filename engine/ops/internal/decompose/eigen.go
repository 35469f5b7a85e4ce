package decompose

import (
	"math/cmplx"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack"
)

const epsilon = 0x1p-52

// EigenHermitian stores the eigenvalues, in ascending order, of a matrix of which it reads the lower
// triangle. It overwrites the matrix, with the eigenvectors as columns if they are wanted.
func EigenHermitian[T Field](a Matrix[T], values []float64, wantVectors bool) error {
	if fillUpper(a, true); !a.isFinite() {
		return ErrNotFinite
	}
	exponent := a.normalise()
	defer shift(values, exponent)
	var converged bool
	n, below := a.Rows, make([]float64, a.Rows)
	basis := tridiagonalise(a, values, below, wantVectors)
	if wantVectors {
		vectors := zeros[float64](n, n)
		converged = lapack64.Dsteqr(lapack.EVTridiag, n, values, below, vectors.Data, n, make([]float64, 2*n))
		rotation := zeros[T](n, n)
		for i, v := range vectors.Data {
			rotation.Data[i] = fromReal[T](v)
		}
		clear(a.Data)
		addProduct(a, basis, rotation, 1)
	} else {
		converged = lapack64.Dsterf(n, values, below)
	}
	if !converged {
		return ErrNoConvergence
	}
	return nil
}

// tridiagonalise destroys a, and returns the basis in which it is real and tridiagonal, if that is wanted.
func tridiagonalise[T Field](a Matrix[T], diagonal, below []float64, wantBasis bool) (basis Matrix[T]) {
	n := a.Rows
	if z, ok := any(a).(Matrix[complex128]); ok {
		basis = any(hessenberg(z, wantBasis)).(Matrix[T])
		for i := range n {
			diagonal[i], below[i] = real(z.at(i, i)), real(z.at(min(i+1, n-1), i))
		}
		return basis
	}
	tau := make([]float64, n)
	withWorkspace(func(work []float64, size int) {
		lapack64.Dsytrd(blas.Lower, n, parts(a.Data), n, diagonal, below, tau, work, size)
	})
	if wantBasis {
		basis = zeros[T](n, n)
		copy(basis.Data, a.Data)
		withWorkspace(func(work []float64, size int) {
			lapack64.Dorgtr(blas.Lower, n, parts(basis.Data), n, tau, work, size)
		})
	}
	return basis
}

// hessenberg changes a's basis so that it is zero below a real subdiagonal, and returns that basis if wanted.
func hessenberg(a Matrix[complex128], wantBasis bool) (basis Matrix[complex128]) {
	if wantBasis {
		basis = identity[complex128](a.Rows)
	}
	for j := range a.Rows - 1 {
		h, beta := reflectorOf(a.column(j+1, j))
		h.adjoint().applyLeft(a.from(j+1, j+1))
		h.applyRight(a.from(0, j+1))
		if wantBasis {
			h.applyRight(basis.from(0, j+1))
		}
		a.set(j+1, j, complex(beta, 0))
		for i := j + 2; i < a.Rows; i++ {
			a.set(i, j, 0)
		}
	}
	return basis
}

// Eigen destroys a, and stores its eigenvalues and, unless vectors is empty, its eigenvectors as
// columns of length 1. Vectors holds zeros.
func Eigen[T Field](a Matrix[T], values []complex128, vectors Matrix[complex128]) error {
	if !a.isFinite() {
		return ErrNotFinite
	}
	if z, ok := any(a).(Matrix[complex128]); ok {
		return eigenComplex(z, values, vectors)
	}
	return eigenReal(any(a).(Matrix[float64]), values, vectors)
}

func eigenReal(a Matrix[float64], values []complex128, vectors Matrix[complex128]) error {
	n, job, unconverged := a.Rows, lapack.RightEVNone, 0
	if vectors.Rows > 0 {
		job = lapack.RightEVCompute
	}
	re, im, packed := make([]float64, n), make([]float64, n), zeros[float64](vectors.Rows, n)
	withWorkspace(func(work []float64, size int) {
		unconverged = lapack64.Dgeev(lapack.LeftEVNone, job, n, a.Data, n, re, im, nil, 1, packed.Data, n, work, size)
	})
	if unconverged != 0 {
		return ErrNoConvergence
	}
	for j := range n {
		values[j] = complex(re[j], im[j])
		// The two columns of a conjugate pair hold the first vector's real and imaginary parts.
		for i := range vectors.Rows {
			switch row := packed.row(i); {
			case im[j] > 0:
				vectors.set(i, j, complex(row[j], row[j+1]))
			case im[j] < 0:
				vectors.set(i, j, complex(row[j-1], -row[j]))
			default:
				vectors.set(i, j, complex(row[j], 0))
			}
		}
	}
	return nil
}

func eigenComplex(a Matrix[complex128], values []complex128, vectors Matrix[complex128]) error {
	exponent := a.normalise()
	basis := hessenberg(a, vectors.Rows > 0)
	if !schur(a, basis) {
		return ErrNoConvergence
	}
	for i := range values {
		values[i] = a.at(i, i)
	}
	shift(parts(values), exponent)
	if vectors.Rows > 0 {
		addProduct(vectors, basis, triangularEigenvectors(a), 1)
		for j := range vectors.Cols {
			standardise(vectors, j)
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
	for k := first; k < last; k++ {
		pair := []complex128{a.at(k, k) - shift, a.at(k+1, k)}
		if k > first {
			pair[0], pair[1] = a.at(k, k-1), a.at(k+1, k-1)
		}
		h, beta := reflectorOf(pair)
		if k > first {
			a.set(k, k-1, complex(beta, 0))
			a.set(k+1, k-1, 0)
		}
		h.adjoint().applyLeft(a.block(k, k, 2, a.Cols-k))
		h.applyRight(a.block(0, k, min(k+2, last)+1, 2))
		h.applyRight(basis.block(0, k, basis.Rows, 2))
	}
}

func triangularEigenvectors(t Matrix[complex128]) Matrix[complex128] {
	vectors, x := zeros[complex128](t.Rows, t.Rows), make([]complex128, t.Rows)
	for j := range t.Rows {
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
				Dense(x[i:], 1, j+1-i).normalise()
			}
		}
		for i, v := range x[:j+1] {
			vectors.set(i, j, v)
		}
	}
	return vectors
}

// standardise gives column j a length of 1, and makes its largest element real.
func standardise(vectors Matrix[complex128], j int) {
	column, largest := vectors.column(0, j), 0
	for i, v := range column {
		if cmplx.Abs(v) > cmplx.Abs(column[largest]) {
			largest = i
		}
	}
	length, size := blas64.Implementation().Dnrm2(2*len(column), parts(column), 1), cmplx.Abs(column[largest])
	factor := cmplx.Conj(column[largest]) / complex(size*length, 0)
	for i, v := range column {
		vectors.set(i, j, v*factor)
	}
	vectors.set(largest, j, complex(size/length, 0))
}
