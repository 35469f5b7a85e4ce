package decompose

import (
	"errors"

	"gotensor/engine/cpu/pool"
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
	fillUpper(a, true)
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

// pending is a sum of outer products, left @ rightᴴ, that is yet to be taken from a matrix. Reductions find
// each column and each product with a vector through it, and update the matrix only now and then.
type pending[T Field] struct {
	w           *Worker
	a           Matrix[T]
	left, right Matrix[T]
	count       int
	projections []T
}

func newPending[T Field](w *Worker, a Matrix[T]) pending[T] {
	room := 32
	if a.Cols <= 2*room {
		room = 8
	}
	return pending[T]{w, a, newColumns[T](w, a.Rows, room), newColumns[T](w, a.Cols, room), 0, newVector[T](w, room)}
}

// next returns the two vectors of a new outer product. Those of the older ones that it leaves out no longer matter.
func (p *pending[T]) next(row, col int) (left, right []T) {
	p.count++
	return p.left.col(p.count - 1)[row:], p.right.col(p.count - 1)[col:]
}

// parts returns the first terms' factors for the block from an element on.
func (p *pending[T]) parts(row, col, terms int) (left, right Matrix[T]) {
	return p.left.block(row, 0, p.a.Rows-row, terms), p.right.block(col, 0, p.a.Cols-col, terms)
}

// column brings column j up to date from the diagonal down, and returns that part.
func (p *pending[T]) column(j int) []T {
	x := p.a.col(j)[j:]
	if left, right := p.parts(j, j, p.count); p.count > 0 {
		multiplyVector(p.w, x, subtracting, left, right.block(0, 0, 1, p.count).adjoint())
	}
	return x
}

// times sets y to the product of x and a block, given as stored and as the first terms' factors.
func (p *pending[T]) times(y []T, stored, left, right Matrix[T], x []T) {
	if multiplyVector(p.w, y, replacing, stored, column(x)); left.Cols > 0 {
		projections := p.projections[:left.Cols]
		multiplyVector(p.w, projections, replacing, right.adjoint(), column(x))
		multiplyVector(p.w, y, subtracting, left, column(projections))
	}
}

// settle updates the block from element (j, j) on, if there is no room for more terms.
func (p *pending[T]) settle(j int) {
	if p.count == p.left.Cols {
		pool.Heed()
		left, right := p.parts(j, j, p.count)
		multiply(p.w, p.a.from(j, j), subtracting, left, right.adjoint())
		p.count = 0
	}
}

// tridiagonalise makes a Hermitian matrix, which is column-major and has both triangles, real and tridiagonal.
// It leaves the reflectors below the first row.
func tridiagonalise[T Field](w *Worker, a Matrix[T], diagonal, below []float64, tau []T) {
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
