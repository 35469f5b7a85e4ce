package decompose

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/blas/blas64"
)

// reflector is the unitary matrix I - tau * v @ vᴴ, where v[0] is 1.
type reflector struct {
	v   []complex128
	tau complex128
}

// reflectorOf takes over x, and returns the reflector whose adjoint maps it to (beta, 0, ...).
func reflectorOf(x []complex128) (h reflector, beta float64) {
	first, rest := x[0], parts(x[1:])
	x[0] = 1
	length := blas64.Implementation().Dnrm2(len(rest), rest, 1)
	if length == 0 && imag(first) == 0 {
		return reflector{x, 0}, real(first)
	}
	beta = -math.Copysign(math.Hypot(cmplx.Abs(first), length), real(first))
	for i := 1; i < len(x); i++ {
		x[i] /= first - complex(beta, 0)
	}
	return reflector{x, complex((beta-real(first))/beta, -imag(first)/beta)}, beta
}

func (h reflector) adjoint() reflector { return reflector{h.v, cmplx.Conj(h.tau)} }

// applyLeft replaces m with h @ m.
func (h reflector) applyLeft(m Matrix[complex128]) {
	if m.Cols == 0 {
		return
	}
	projection := allocate[complex128](m.Cols)
	for i, v := range h.v {
		addScaled(projection, m.row(i), cmplx.Conj(v))
	}
	for i, v := range h.v {
		addScaled(m.row(i), projection, -h.tau*v)
	}
}

// applyRight replaces m with m @ h.
func (h reflector) applyRight(m Matrix[complex128]) {
	conjugate := conjugated(h.v)
	for i := range m.Rows {
		row, projection := m.row(i), complex128(0)
		for j, v := range h.v {
			projection += row[j] * v
		}
		addScaled(row, conjugate, -h.tau*projection)
	}
}

// clearColumn reflects a's first column onto its first element, and keeps the reflector below that.
func clearColumn(a Matrix[complex128]) (tau complex128) {
	h, beta := reflectorOf(a.column(0, 0))
	h.adjoint().applyLeft(a.from(0, 1))
	for i, v := range h.v {
		a.set(i, 0, v)
	}
	a.set(0, 0, complex(beta, 0))
	return h.tau
}

// QR overwrites a with R and, below the diagonal, the reflectors whose product is Q, as LAPACK's geqrf does.
func QR[T Field](a Matrix[T], tau []T) {
	switch a := any(a).(type) {
	case Matrix[float64]:
		withWorkspace(func(work []float64, size int) {
			lapack64.Dgeqrf(a.Rows, a.Cols, a.Data, a.Stride, parts(tau), work, size)
		})
	case Matrix[complex128]:
		for j := range tau {
			tau[j] = narrow[T](clearColumn(a.from(j, j)))
		}
	}
}

// FormQ fills q, which holds zeros, with the first columns of the product of the reflectors that QR left.
func FormQ[T Field](q, reflectors Matrix[T], tau []T) {
	switch q := any(q).(type) {
	case Matrix[float64]:
		for i := range q.Rows {
			copy(q.row(i), parts(reflectors.row(i)[:len(tau)]))
		}
		withWorkspace(func(work []float64, size int) {
			lapack64.Dorgqr(q.Rows, q.Cols, len(tau), q.Data, q.Stride, parts(tau), work, size)
		})
	case Matrix[complex128]:
		for j := range q.Cols {
			q.set(j, j, 1)
		}
		for j := len(tau) - 1; j >= 0; j-- {
			v := any(reflectors.column(j, j)).([]complex128)
			v[0] = 1
			reflector{v, widen(tau[j])}.applyLeft(q.from(j, j))
		}
	}
}
