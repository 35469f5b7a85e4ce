package decompose

import "gotensor/engine/cpu/pool"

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

// reflectColumns applies a reflector's adjoint to the columns after j, from row j down. That takes away v @ yᴴ.
func (p *pending[T]) reflectColumns(j int, v []T, tau T) {
	left, right := p.parts(j, j+1, p.count)
	keptV, y := p.next(j, j+1)
	copy(keptV, v)
	p.times(y, p.a.from(j, j+1).adjoint(), right, left, v)
	setScaled(y, y, tau)
}

// conjugateRow fills u with the conjugate of row j, from after the diagonal and brought up to date, and returns it.
func (p *pending[T]) conjugateRow(j int, u []T) []T {
	if len(u) > 0 {
		column(u).copyFrom(p.a.block(j, j+1, 1, len(u)).adjoint())
		left, right := p.parts(j, j+1, p.count)
		multiplyVector(p.w, u, subtracting, right, left.block(0, 0, 1, p.count).adjoint())
	}
	return u
}
