package decompose

import (
	"errors"

	"gotensor/engine/cpu/simd"
)

// The ways in which an iterative decomposition fails.
var (
	ErrNotFinite     = errors.New("has an element that is infinite or NaN")
	ErrNoConvergence = errors.New("is too ill-conditioned for the iteration to converge")
)

// EigenHermitian stores the eigenvalues, in ascending order, of a matrix of which it reads the lower triangle.
// Vectors is column-major, or empty if they aren't wanted.
func EigenHermitian[T Field](w *Worker, a Matrix[T], values []float64, vectors Matrix[T]) error {
	defer w.release(w.mark())
	n := a.Rows
	a = columnsOf(w, a)
	fillUpper(a)
	exponent, isFinite := a.normalise()
	if !isFinite {
		return ErrNotFinite
	}
	below, tau := newVector[float64](w, n), newVector[T](w, n-1)
	tridiagonalise(w, a, values, below, tau)
	var converged bool
	switch {
	case vectors.Rows == 0:
		converged = lapack64.Dsterf(n, values, below)
	case isSingle[T]():
		converged = tridiagonalVectors[float32](w, values, below, vectors)
	default:
		converged = tridiagonalVectors[float64](w, values, below, vectors)
	}
	if !converged {
		return ErrNoConvergence
	}
	if shift(values, exponent); vectors.Rows > 0 {
		applyReflectors(w, vectors.from(1, 0), a.from(1, 0), tau, false)
	}
	return nil
}

func tridiagonalVectors[R simd.Float, T Field](w *Worker, diagonal, below []float64, vectors Matrix[T]) (converged bool) {
	defer w.release(w.mark())
	q := newColumns[R](w, len(diagonal), len(diagonal))
	if q.clear(); !divideTridiagonal(w, diagonal, below, q) {
		return false
	}
	order := ascending(w, diagonal)
	permute(w, diagonal, order)
	takeColumns(vectors, q, order)
	return true
}

// tridiagonalise makes a Hermitian matrix, which is column-major and has both triangles, real and tridiagonal.
// It leaves the reflectors below the first row.
func tridiagonalise[T Field](w *Worker, a Matrix[T], diagonal, below []float64, tau []T) {
	if a.Rows < shortVector {
		below[len(tau)] = 0
		reduceSmall(&a, tau, below, true)
		for j := range diagonal {
			diagonal[j] = realOf(a.at(j, j))
		}
		return
	}
	defer w.release(w.mark())
	p := newPending(w, a)
	for j := range diagonal {
		p.settle(j)
		x := p.column(j)
		if diagonal[j], below[j] = realOf(x[0]), 0; len(x) == 1 {
			break
		}
		v := x[1:]
		tau[j], below[j] = makeReflector(v)
		// Reflecting both sides takes away v @ yᴴ + y @ vᴴ.
		left, right := p.parts(j+1, j+1, p.count)
		firstV, firstY := p.next(j+1, j+1)
		y, secondV := p.next(j+1, j+1)
		p.times(y, a.from(j+1, j+1).adjoint(), left, right, v)
		size := realOf(tau[j] * conj(tau[j]))
		correction := -size * dotParts(v, y) / 2
		setScaled(y, y, tau[j])
		addParts(y, v, correction)
		copy(firstV, v)
		copy(secondV, v)
		copy(firstY, y)
	}
}

// fillUpper completes a Hermitian matrix from its lower triangle.
func fillUpper[T Field](a Matrix[T]) {
	const side = 16
	for first := 0; first < a.Rows; first += side {
		end := min(first+side, a.Rows)
		a.block(0, first, first, end-first).copyFrom(a.block(first, 0, end-first, first).adjoint())
		for i := first; i < end; i++ {
			for j := first; j < i; j++ {
				a.set(j, i, conj(a.at(i, j)))
			}
			a.set(i, i, fromReal[T](realOf(a.at(i, i))))
		}
	}
}
