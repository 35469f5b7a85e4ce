package decompose

import (
	"math"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
)

// A reflector is the unitary matrix I - tau * v @ vᴴ, where v[0] is 1. A column-major matrix holds a series of
// them as LAPACK's geqrf leaves them: each v below the diagonal, without its 1.

// makeReflector turns x into the v of the reflector whose adjoint maps it to (beta, 0, ...).
func makeReflector[T Field](x []T) (tau T, beta float64) {
	rest, exponent := x[1:], 0
	square := dotParts(rest, rest)
	if size := magnitude(x[0]); !isModerate[T](square) || !isModerate[T](square+size*size) {
		if largestPart(rest) == 0 && imagOf(x[0]) == 0 {
			beta, x[0] = realOf(x[0]), 1
			return 0, beta
		}
		_, exponent = math.Frexp(largestPart(x))
		shift(x, -exponent)
		square = dotParts(rest, rest)
	}
	re, im := realOf(x[0]), imagOf(x[0])
	beta = -math.Copysign(math.Sqrt(re*re+im*im+square), re)
	divide(rest, narrow[T](complex(re-beta, im)))
	if x[0], tau = 1, narrow[T](complex((beta-re)/beta, -im/beta)); exponent != 0 {
		beta = math.Ldexp(beta, exponent)
	}
	return tau, beta
}

// reflect multiplies a column-major matrix by a reflector from the left.
func reflect[T Field](w *Worker, m Matrix[T], v []T, tau T) {
	switch {
	case tau == 0:
	case len(v) < shortVector:
		reflectColumns(&m, 0, v, tau)
	default:
		start := w.mark()
		projections := newVector[T](w, m.Cols)
		multiplyVector(w, projections, replacing, m.transposed(), column(v).adjoint().transposed())
		for j, projection := range projections {
			addScaled(m.col(j), v, -tau*projection)
		}
		w.release(start)
	}
}

// reflectVector is reflect for one column.
func reflectVector[T Field](x, v []T, tau T) {
	if x = x[:len(v)]; !isComplex[T]() && len(v) >= shortVector {
		addParts(x, v, -realOf(tau)*dotParts(v, x))
		return
	}
	var projection T
	for i, u := range v {
		projection += conj(u) * x[i]
	}
	projection *= tau
	for i, u := range v {
		x[i] -= projection * u
	}
}

// reflectRows multiplies the rows of a small matrix, from top on, by a reflector for its last columns.
func reflectRows[T Field](m *Matrix[T], top int, v []T, tau T) {
	for i, step := top, m.ColStep; i < m.Rows && tau != 0; i++ {
		x := m.cell(i, m.Cols-len(v))
		var projection T
		for k, u := range v {
			projection += *simd.Offset(x, k*step) * u
		}
		projection *= tau
		for k, u := range v {
			*simd.Offset(x, k*step) -= projection * conj(u)
		}
	}
}

// reflectColumns is reflectRows from the left, for a column-major matrix.
func reflectColumns[T Field](m *Matrix[T], left int, v []T, tau T) {
	for j := left; j < m.Cols && tau != 0; j++ {
		reflectVector(m.col(j)[m.Rows-len(v):], v, tau)
	}
}

// isSmall reports whether a matrix is best reflected by plain loops, one reflector at a time.
func (m *Matrix[T]) isSmall() bool {
	return m.Rows*m.Cols <= 150
}

// groupFor returns how many of a matrix's reflectors are applied together, as a few matrix products.
func groupFor(count int) int {
	switch {
	case count > 400:
		return 48
	case count > 80:
		return 24
	}
	return 12
}

// reflectGroup multiplies a column-major matrix from the left by the product of some reflectors, or its adjoint.
func reflectGroup[T Field](w *Worker, m, packed Matrix[T], tau []T, adjoint bool) {
	const leastGrouped = 8
	defer w.release(w.mark())
	pool.Heed()
	k, v := len(tau), columnsOf(w, packed.block(0, 0, m.Rows, len(tau)))
	for j := range k {
		clear(v.col(j)[:j])
		v.set(j, j, 1)
	}
	if m.Cols < leastGrouped || m.Rows < 2*leastGrouped {
		for j := range k {
			if adjoint {
				reflect(w, m.from(j, 0), v.col(j)[j:], conj(tau[j]))
			} else {
				j = k - 1 - j
				reflect(w, m.from(j, 0), v.col(j)[j:], tau[j])
			}
		}
		return
	}
	// The product is I - V @ T @ Vᴴ, where T is the inverse of the upper triangle of Vᴴ @ V with 1/tau on its
	// diagonal. Scaling that triangle's rows by tau gives it a diagonal of ones, and lets tau be 0.
	flipped := columnsOf(w, v.adjoint())
	overlaps, t := newColumns[T](w, k, k), newRows[T](w, k, k)
	multiply(w, overlaps, replacing, flipped, v)
	t.clear()
	for i, scale := range tau {
		t.set(i, i, scale)
		for j := i + 1; j < k; j++ {
			*overlaps.cell(i, j) *= scale
		}
	}
	if substitute(w, overlaps, t, true, true); adjoint {
		t = t.adjoint()
	}
	projections, weights := newColumns[T](w, k, m.Cols), newColumns[T](w, k, m.Cols)
	multiply(w, projections, replacing, flipped, m)
	multiply(w, weights, replacing, t, projections)
	multiply(w, m, subtracting, v, weights)
}

// QR stores R and the reflectors whose product is Q in packed, which is column-major.
func QR[T Field](w *Worker, packed, a Matrix[T], tau []T) {
	packed.copyFrom(a)
	triangularise(w, packed, tau)
}

// triangularise is QR in place.
func triangularise[T Field](w *Worker, a Matrix[T], tau []T) {
	group := groupFor(len(tau))
	if a.Cols <= 2*group && len(tau) <= 2*group {
		group = a.Cols
	}
	for first := 0; first < len(tau); first += group {
		end := min(first+group, len(tau))
		for j := first; j < end; j++ {
			x := a.col(j)[j:]
			scale, beta := makeReflector(x)
			if group == a.Cols && a.isSmall() {
				reflectColumns(&a, j+1, x, conj(scale))
			} else {
				reflect(w, a.block(j, j+1, len(x), min(first+group, a.Cols)-j-1), x, conj(scale))
			}
			tau[j], x[0] = scale, fromReal[T](beta)
		}
		if first+group < a.Cols {
			reflectGroup(w, a.from(first, first+group), a.from(first, first), tau[first:end], true)
		}
	}
}

// applyReflectors multiplies a column-major matrix from the left by the product of reflectors. If it starts as
// the identity, each of them leaves the columns before its own alone.
func applyReflectors[T Field](w *Worker, m, packed Matrix[T], tau []T, isIdentity bool) {
	if m.isSmall() {
		for j := len(tau) - 1; j >= 0; j-- {
			left := 0
			if isIdentity {
				left = j
			}
			reflectByStored(w, &m, &packed, j, left, tau[j])
		}
		return
	}
	group := groupFor(len(tau))
	for first := (len(tau)+group-1)/group*group - group; first >= 0; first -= group {
		target := m.from(first, 0)
		if isIdentity {
			target = m.from(first, first)
		}
		reflectGroup(w, target, packed.from(first, first), tau[first:min(first+group, len(tau))], false)
	}
}

// reflectByStored is reflectColumns for reflector j of those in packed.
func reflectByStored[T Field](w *Worker, m, packed *Matrix[T], j, left int, tau T) {
	start := w.mark()
	v := newVector[T](w, m.Rows-j)
	for i := range v {
		v[i] = packed.at(j+i, j)
	}
	v[0] = 1
	reflectColumns(m, left, v, tau)
	w.release(start)
}

// applyAdjoint is applyReflectors for the product's adjoint.
func applyAdjoint[T Field](w *Worker, m, packed Matrix[T], tau []T) {
	if m.isSmall() {
		for j, scale := range tau {
			reflectByStored(w, &m, &packed, j, 0, conj(scale))
		}
		return
	}
	for first, group := 0, groupFor(len(tau)); first < len(tau); first += group {
		reflectGroup(w, m.from(first, 0), packed.from(first, first), tau[first:min(first+group, len(tau))], true)
	}
}

// MultiplyQ stores Q @ c, or Qᴴ @ c, in out, which is column-major. Q is the product of the reflectors that QR left.
func MultiplyQ[T Field](w *Worker, out, packed Matrix[T], tau []T, c Matrix[T], adjoint bool) {
	if out.copyFrom(c); adjoint {
		applyAdjoint(w, out, packed, tau)
	} else {
		applyReflectors(w, out, packed, tau, false)
	}
}

// FormQ fills q, which is column-major, with the first columns of the product of the reflectors that QR left.
func FormQ[T Field](w *Worker, q, packed Matrix[T], tau []T) {
	q.SetIdentity()
	applyReflectors(w, q, packed, tau, true)
}

// TakeR stores the first rows of the triangle that QR left in r, which is column-major.
func TakeR[T Field](r, packed Matrix[T]) {
	r.copyFrom(packed.block(0, 0, r.Rows, r.Cols))
	for j := range min(r.Rows, r.Cols) {
		clear(r.col(j)[j+1:])
	}
}
