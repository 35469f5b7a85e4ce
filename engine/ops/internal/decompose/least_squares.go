package decompose

import (
	"math"

	"gotensor/engine/cpu/simd"
)

// LeastSquares stores the shortest x that brings a @ x nearest to b. As in LAPACK's gelsy, a's rank is the order of
// the largest corner of its pivoted triangular factor whose estimated condition number is at most 1/rcond.
func LeastSquares[T Field](w *Worker, x, a, b Matrix[T], rcond float64) (rank int, err error) {
	const leastShrunk = 16
	defer w.release(w.mark())
	n := a.Cols
	a, b = columnsOf(w, a), columnsOf(w, b)
	exponent, isFinite := a.normalise()
	if !isFinite {
		return 0, ErrNotFinite
	}
	// Each column of b is a problem of its own, with its own scale.
	exponentsOfB := newVector[int](w, b.Cols)
	for j := range exponentsOfB {
		exponentsOfB[j], _ = b.block(0, j, b.Rows, 1).transposed().normalise()
	}
	tau, order := newVector[T](w, min(a.Rows, n)), newVector[int](w, n)
	// Without pivoting, QR is mostly matrix products. So that takes away a tall matrix's spare rows first.
	if n >= leastShrunk && 2*a.Rows >= 3*n {
		triangularise(w, a, tau)
		applyAdjoint(w, b, a, tau)
		r := newColumns[T](w, n, n)
		TakeR(r, a)
		a, b = r, b.block(0, 0, n, b.Cols)
	}
	rank = triangularisePivoting(w, a, tau, order, rcond)
	r := newTrapezoid(w, a.block(0, 0, rank, n))
	solve := func(w *Worker, x, b Matrix[T], left int) {
		defer w.release(w.mark())
		solution := newColumns[T](w, n, b.Cols)
		if solution.clear(); rank > 0 {
			applyAdjoint(w, b, a, tau[:rank])
			r.solve(w, solution, b.block(0, 0, rank, b.Cols))
		}
		for j := range x.Cols {
			found, first, step := solution.col(j), x.cell(0, j), x.RowStep
			shift(found, exponentsOfB[left+j]-exponent)
			for i, place := range order {
				*simd.Offset(first, place*step) = found[i]
			}
		}
	}
	if b.suitsStrips() {
		eachStrip(w, x, b, solve)
	} else {
		solve(w, x, b, 0)
	}
	return rank, nil
}

// trapezoid is the upper part of a matrix that isn't tall, as a triangle times reflectors.
type trapezoid[T Field] struct {
	// factors is the matrix itself if that is square, and otherwise what QR leaves of its adjoint.
	factors Matrix[T]
	tau     []T
}

func newTrapezoid[T Field](w *Worker, r Matrix[T]) trapezoid[T] {
	if r.Rows == r.Cols || r.Rows == 0 {
		return trapezoid[T]{factors: r}
	}
	flipped, tau := columnsOf(w, r.adjoint()), newVector[T](w, r.Rows)
	for j := range tau {
		clear(flipped.col(j)[:j])
	}
	triangularise(w, flipped, tau)
	return trapezoid[T]{flipped, tau}
}

// solve stores the shortest x of t @ x = b in column-major zeros.
func (t *trapezoid[T]) solve(w *Worker, x, b Matrix[T]) {
	k := len(t.tau)
	if k == 0 {
		solveStrip(w, x, t.factors, b, true, false)
		return
	}
	solveStrip(w, x.block(0, 0, k, x.Cols), t.factors.block(0, 0, k, k).adjoint(), b, false, false)
	applyReflectors(w, x, t.factors, t.tau, false)
}

// triangularisePivoting is triangularise that takes the longest remaining column at each step, and stops at the rank.
// Order says where each column came from.
func triangularisePivoting[T Field](w *Worker, a Matrix[T], tau []T, order []int, rcond float64) (rank int) {
	defer w.release(w.mark())
	p, columns := newPending(w, a), a.transposed()
	// A column's squared length is reduced at each step, and measured again once most of its digits have cancelled.
	squares, measured, spare := newVector[float64](w, a.Cols), newVector[float64](w, a.Cols), newVector[T](w, max(a.Rows, a.Cols))
	for j := range order {
		order[j], squares[j] = j, dotParts(a.col(j), a.col(j))
	}
	copy(measured, squares)
	cancelled := math.Sqrt(epsilonOf[T]())
	least, greatest := extreme[T]{vector: newVector[T](w, len(tau))}, extreme[T]{vector: newVector[T](w, len(tau))}
	for j := range tau {
		p.settle(j)
		best, terms := j+firstLargest(&squares[j], 1, a.Cols-j), p.right.block(0, 0, a.Cols, p.count)
		columns.swapRows(j, best)
		terms.swapRows(j, best)
		order[j], order[best], squares[best], measured[best] = order[best], order[j], squares[j], measured[j]

		v := p.column(j)
		scale, beta := makeReflector(v)
		least.extend(a.col(j)[:j], beta, true)
		if greatest.extend(a.col(j)[:j], beta, false); least.value == 0 || j > 0 && least.value < rcond*greatest.value {
			return j
		}
		if tau[j] = scale; j+1 < a.Cols {
			p.reflectColumns(j, v, scale)
		}
		v[0] = fromReal[T](beta)
		row := p.conjugateRow(j, spare[:a.Cols-j-1])
		if !takeRow(a.cell(j, min(j+1, a.Cols-1)), a.ColStep, row, squares[j+1:], measured[j+1:], cancelled) {
			continue
		}
		for k := j + 1; k < a.Cols && j+1 < a.Rows; k++ {
			if squares[k] < cancelled*measured[k] {
				x := spare[:copy(spare, a.col(k)[j+1:])]
				left, right := p.parts(j+1, k, p.count)
				multiplyVector(w, x, subtracting, left, right.block(0, 0, 1, p.count).adjoint())
				squares[k] = dotParts(x, x)
				measured[k] = squares[k]
			}
		}
	}
	return len(tau)
}

// takeRow stores a finished row from its conjugates, and takes it out of the columns' squared lengths. It reports
// whether any of those has cancelled.
func takeRow[T Field](out *T, step int, conjugates []T, squares, measured []float64, cancelled float64) (isAnyLost bool) {
	squares, measured = squares[:len(conjugates)], measured[:len(conjugates)]
	for i, u := range conjugates {
		*simd.Offset(out, i*step) = conj(u)
		square := squares[i] - (realOf(u)*realOf(u) + imagOf(u)*imagOf(u))
		if squares[i] = square; square < cancelled*measured[i] {
			isAnyLost = true
		}
	}
	return isAnyLost
}

// extreme is Bischof's estimate of the least or greatest singular value of a growing upper triangle: the length of
// its product with a row vector of length 1.
type extreme[T Field] struct {
	value  float64
	vector []T
}

// extend takes in a new column, and picks the best mix of the old vector and the new row.
func (e *extreme[T]) extend(above []T, diagonal float64, isLeast bool) {
	old := e.vector[:len(above)]
	if len(old) == 0 {
		e.value, e.vector[0] = math.Abs(diagonal), 1
		return
	}
	var sum T
	for i := 0; isComplex[T]() && i < len(old); i++ {
		sum += old[i] * above[i]
	}
	if !isComplex[T]() {
		sum = fromReal[T](dotParts(old, above))
	}
	// This leaves the singular values of [f g; 0 h], and its left vectors (c, s) and (-s, c).
	g := length(realOf(sum), imagOf(sum))
	size := max(e.value, g, math.Abs(diagonal))
	f, g, h := e.value/size, g/size, diagonal/size
	value := (length(f+h, g) + length(f-h, g)) / 2
	c, s, _ := givens(g*h, value*value-f*f-g*g)
	if f*f+g*g >= h*h {
		c, s, _ = givens(value*value-h*h, g*h)
	}
	if isLeast {
		value, c, s = f*math.Abs(h)/value, -s, c
	}
	setScaled(old, old, fromReal[T](c))
	e.value, e.vector[len(old)] = value*size, narrow[T](phaseOf(widen(sum))*complex(s, 0))
}
