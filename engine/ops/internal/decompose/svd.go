package decompose

import (
	"slices"

	"gonum.org/v1/gonum/blas"

	"gotensor/engine/cpu/simd"
)

// SVD stores a's singular values, the largest first. The sizes of u and vh, which are column-major, say which
// vectors are wanted: none, one for each value, or whole bases.
func SVD[T Field](w *Worker, a, u Matrix[T], values []float64, vh Matrix[T]) error {
	defer w.release(w.mark())
	v := newColumns[T](w, vh.Cols, vh.Rows)
	left, right := u, v
	if a.Rows < a.Cols {
		a, left, right = a.adjoint(), v, u
	}
	a = columnsOf(w, a)
	exponent, isFinite := a.normalise()
	if !isFinite {
		return ErrNotFinite
	}
	if left.SetIdentity(); !tallSVD(w, a, left, values, right) {
		return ErrNoConvergence
	}
	shift(values, exponent)
	vh.copyFrom(v.adjoint())
	return nil
}

// tallSVD destroys a, and takes the identity in u. It first shrinks a matrix that is far from square to its
// triangular factor.
func tallSVD[T Field](w *Worker, a, u Matrix[T], values []float64, v Matrix[T]) (converged bool) {
	m, n := a.Rows, a.Cols
	if 6*m < 11*n {
		return squarishSVD(w, a, u, values, v)
	}
	tau, r := newVector[T](w, n), newColumns[T](w, n, n)
	triangularise(w, a, tau)
	TakeR(r, a)
	if converged = squarishSVD(w, r, u.block(0, 0, n, min(n, u.Cols)), values, v); converged && u.Cols > 0 {
		applyReflectors(w, u, a, tau, false)
	}
	return converged
}

func squarishSVD[T Field](w *Worker, a, u Matrix[T], values []float64, v Matrix[T]) (converged bool) {
	defer w.release(w.mark())
	n := a.Cols
	above, leftTau, rightTau, right := newVector[float64](w, n), newVector[T](w, n), newVector[T](w, n-1), newColumns[T](w, n-1, n-1)
	if above[n-1] = 0; n < shortVector {
		bidiagonaliseSmall(&a, &right, values, above, leftTau, rightTau)
	} else {
		bidiagonalise(w, a, right, values, above, leftTau, rightTau)
	}
	switch {
	case u.Cols == 0:
		return lapack64.Dbdsqr(blas.Upper, n, 0, 0, 0, values, above, nil, 1, nil, 1, nil, 1, newVector[float64](w, 4*n))
	case isSingle[T]():
		converged = bidiagonalVectors[float32](w, values, above, u.block(0, 0, n, n), v)
	default:
		converged = bidiagonalVectors[float64](w, values, above, u.block(0, 0, n, n), v)
	}
	if converged {
		applyReflectors(w, u, a, leftTau, false)
		applyReflectors(w, v.from(1, 0), right, rightTau, false)
	}
	return converged
}

func bidiagonalVectors[R simd.Float, T Field](w *Worker, diagonal, above []float64, u, v Matrix[T]) (converged bool) {
	defer w.release(w.mark())
	n := len(diagonal)
	left, right := newColumns[R](w, n, n), newColumns[R](w, n, n)
	left.clear()
	if right.clear(); !divideBidiagonal(w, diagonal, above, left, right) {
		return false
	}
	slices.Reverse(diagonal)
	order := ascending(w, diagonal)
	slices.Reverse(order)
	permute(w, diagonal, order)
	// Reversing twice keeps equal values in their order.
	for i := range order {
		order[i] = n - 1 - order[i]
	}
	takeColumns(u, left, order)
	takeColumns(v, right, order)
	return true
}

// bidiagonalise makes a column-major matrix, which isn't wide, real and upper bidiagonal. It leaves the
// reflectors from the left in a, and those from the right, which spare the first column, in others.
func bidiagonalise[T Field](w *Worker, a, others Matrix[T], diagonal, above []float64, leftTau, rightTau []T) {
	defer w.release(w.mark())
	p := newPending(w, a)
	for j := range diagonal {
		p.settle(j)
		v := p.column(j)
		if leftTau[j], diagonal[j] = makeReflector(v); j == len(rightTau) {
			break
		}
		p.reflectColumns(j, v, leftTau[j])
		u := p.conjugateRow(j, others.col(j)[j:])
		rightTau[j], above[j] = makeReflector(u)

		// Reflecting the rows takes away x @ uᴴ.
		left, right := p.parts(j, j+1, p.count)
		x, keptU := p.next(j+1, j+1)
		copy(keptU, u)
		p.times(x, a.from(j+1, j+1), left.from(1, 0), right, u)
		setScaled(x, x, rightTau[j])
	}
}

func bidiagonaliseSmall[T Field](a, others *Matrix[T], diagonal, above []float64, leftTau, rightTau []T) {
	for j := range diagonal {
		v := a.col(j)[j:]
		if leftTau[j], diagonal[j] = makeReflector(v); j == len(rightTau) {
			break
		}
		reflectColumns(a, j+1, v, conj(leftTau[j]))
		u := others.col(j)[j:]
		for k := range u {
			u[k] = conj(a.at(j, j+1+k))
		}
		rightTau[j], above[j] = makeReflector(u)
		reflectRows(a, j+1, u, rightTau[j])
	}
}
