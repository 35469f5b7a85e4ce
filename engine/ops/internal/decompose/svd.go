package decompose

import (
	"errors"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack"
)

// The ways in which an iterative decomposition fails.
var (
	ErrNotFinite     = errors.New("has an element that is infinite or NaN")
	ErrNoConvergence = errors.New("is too ill-conditioned for the iteration to converge")
)

// SVD destroys a, and stores its singular values, the largest first. The sizes of u and vh, which
// hold zeros, say which vectors are wanted: none, one for each value, or whole bases.
func SVD[T Field](a, u Matrix[T], values []float64, vh Matrix[T]) error {
	if !a.isFinite() {
		return ErrNotFinite
	}
	exponent := a.normalise()
	defer shift(values, exponent)
	if a.Rows >= a.Cols {
		return tallSVD(a, u, values, vh)
	}
	v, uh := zeros[T](vh.Cols, vh.Rows), zeros[T](u.Cols, u.Rows)
	err := tallSVD(a.adjoint(), v, values, uh)
	u.setAdjoint(uh)
	vh.setAdjoint(v)
	return err
}

// tallSVD first shrinks a matrix that is far from square to its triangular factor.
func tallSVD[T Field](a, u Matrix[T], values []float64, vh Matrix[T]) error {
	m, n := a.Rows, a.Cols
	if 6*m < 11*n {
		return bidiagonalSVD(a, u, values, vh)
	}
	tau, r := make([]T, n), zeros[T](n, n)
	QR(a, tau)
	for i := range n {
		copy(r.row(i)[i:], a.row(i)[i:])
	}
	if u.Cols == 0 {
		return bidiagonalSVD(r, u, values, vh)
	}
	rotation, q := zeros[T](n, n), zeros[T](m, n)
	err := bidiagonalSVD(r, rotation, values, vh)
	FormQ(u, a, tau)
	for i := range m {
		copy(q.row(i), u.row(i))
		clear(u.row(i)[:n])
	}
	addProduct(u.block(0, 0, m, n), q, rotation, 1)
	return err
}

func bidiagonalSVD[T Field](a, u Matrix[T], values []float64, vh Matrix[T]) error {
	n, above := a.Cols, make([]float64, a.Cols)
	switch a := any(a).(type) {
	case Matrix[float64]:
		bidiagonaliseReal(a, any(u).(Matrix[float64]), values, above, any(vh).(Matrix[float64]))
	case Matrix[complex128]:
		bidiagonaliseComplex(a, any(u).(Matrix[complex128]), values, above, any(vh).(Matrix[complex128]))
	}
	// The rotations are real. Applied to rows, they treat complex vectors as real ones of twice the
	// length, and they run along memory, as they wouldn't on u itself.
	uh, left, right := u.adjoint(), 0, 0
	if u.Cols > 0 {
		left, right = len(parts(uh.row(0))), len(parts(vh.row(0)))
	}
	converged := lapack64.Dbdsqr(blas.Upper, n, right, 0, left, values, above,
		parts(vh.Data), max(right, 1), nil, 1, parts(uh.Data), max(left, 1), make([]float64, 4*n))
	if !converged {
		return ErrNoConvergence
	}
	u.setAdjoint(uh)
	return nil
}

func bidiagonaliseReal(a, u Matrix[float64], diagonal, above []float64, vh Matrix[float64]) {
	m, n := a.Rows, a.Cols
	tauLeft, tauRight := make([]float64, n), make([]float64, n)
	withWorkspace(func(work []float64, size int) {
		lapack64.Dgebrd(m, n, a.Data, a.Stride, diagonal, above, tauLeft, tauRight, work, size)
	})
	if u.Cols == 0 {
		return
	}
	FormQ(u, a, tauLeft)
	copy(vh.Data, a.Data)
	withWorkspace(func(work []float64, size int) {
		lapack64.Dorgbr(lapack.GeneratePT, n, n, n, vh.Data, n, tauRight, work, size)
	})
}

func bidiagonaliseComplex(a, u Matrix[complex128], diagonal, above []float64, vh Matrix[complex128]) {
	n, tau := a.Cols, make([]complex128, a.Cols)
	for i := range vh.Rows {
		vh.set(i, i, 1)
	}
	for j := range n {
		tau[j] = clearColumn(a.from(j, j))
		diagonal[j] = real(a.at(j, j))
		if j == n-1 {
			break
		}
		var h reflector
		h, above[j] = reflectorOf(conjugated(a.row(j)[j+1:]))
		h.applyRight(a.from(j+1, j+1))
		if vh.Rows > 0 {
			h.adjoint().applyLeft(vh.from(j+1, 0))
		}
	}
	if u.Cols > 0 {
		FormQ(u, a, tau)
	}
}
