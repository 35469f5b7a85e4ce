package decompose

import "gotensor/engine/cpu/simd"

// Batch is matrices with the same steps, laid out over some dimensions.
type Batch[T Field] struct {
	First        Matrix[T]
	Sizes, Steps []int
}

// Start returns where a matrix begins, by its number.
func (b *Batch[T]) Start(i int) *T {
	if len(b.Sizes) == 0 {
		return b.First.Data
	}
	offset := 0
	for dim := len(b.Sizes) - 1; dim > 0; dim-- {
		offset, i = offset+i%b.Sizes[dim]*b.Steps[dim], i/b.Sizes[dim]
	}
	return simd.Offset(b.First.Data, offset+i*b.Steps[0])
}

// At returns a matrix by its number.
func (b *Batch[T]) At(i int) Matrix[T] {
	return Matrix[T]{Data: b.Start(i), Rows: b.First.Rows, Cols: b.First.Cols, RowStep: b.First.RowStep, ColStep: b.First.ColStep}
}

// Range is the matrices in [From, To) of some batches, for a worker to do. The functions that take one give
// each matrix the very bits that their namesakes for one matrix do.
type Range struct {
	*Worker
	From, To int
}

// each calls many for groups of small matrices, if there are enough, and otherwise one for each matrix.
func each[T Field](r Range, a *Batch[T], suits bool, one func(i int), many func(g Range)) {
	const leastLanes, mostLanes = 12, 64
	suits = suits && a.First.suitsLanes()
	for ; suits && r.To-r.From >= leastLanes; r.From += mostLanes {
		start := r.mark()
		many(Range{r.Worker, r.From, min(r.From+mostLanes, r.To)})
		r.release(start)
	}
	for i := r.From; i < r.To; i++ {
		one(i)
	}
}

// EachLU is LU. Pivots, and failures, which holds zeros, are for the whole batch.
func EachLU[T Field](r Range, factors, a *Batch[T], pivots, failures []int32, pivoting bool) {
	k := min(a.First.Rows, a.First.Cols)
	one := func(i int) { failures[i] = int32(LU(r.Worker, factors.At(i), a.At(i), pivots[i*k:][:k], pivoting)) }
	each(r, a, pivoting, one, func(g Range) {
		l := loadLanes(g, a)
		l.eliminate(pivots[g.From*k:])
		l.store(g, factors)
		l.redo(g, func(pivot T) bool { return pivot == 0 }, one)
	})
}

// EachDeterminant is Determinant, and hands over each matrix's results.
func EachDeterminant[T Field](r Range, a *Batch[T], asLogarithm bool, store func(i int, value complex128, logarithm float64)) {
	n := a.First.Rows
	one := func(i int) {
		value, logarithm := Determinant(r.Worker, a.At(i), asLogarithm)
		store(i, value, logarithm)
	}
	each(r, a, true, one, func(g Range) {
		l, pivots := loadLanes(g, a), newVector[int32](g.Worker, (g.To-g.From)*n)
		l.eliminate(pivots)
		for lane := range l.count {
			value, logarithm := multiplyDiagonal(&l.data[lane], (n+1)*l.count, pivots[lane*n:][:n], asLogarithm)
			store(g.From+lane, value, logarithm)
		}
		l.redo(g, func(pivot T) bool { return pivot == 0 }, one)
	})
}

// EachCholesky is Cholesky. Failures, which holds zeros, is for the whole batch.
func EachCholesky[T Field](r Range, factors, a *Batch[T], failures []int32) {
	one := func(i int) { failures[i] = int32(Cholesky(r.Worker, factors.At(i), a.At(i))) }
	each(r, a, !isComplex[T](), one, func(g Range) {
		l := loadLanes(g, a)
		l.cholesky()
		l.store(g, factors)
		l.redo(g, func(root T) bool { return !(realOf(root) > 0) }, one)
	})
}

// EachSolveTriangular is SolveTriangular.
func EachSolveTriangular[T Field](r Range, x, a, b *Batch[T], upper, unit bool) {
	each(r, a, solvesByColumns(&b.First), func(i int) { SolveTriangular(r.Worker, x.At(i), a.At(i), b.At(i), upper, unit) }, func(g Range) {
		l := loadLanes(g, b)
		l.substitute(loadLanes(g, a), upper, unit)
		l.store(g, x)
	})
}

// EachSolveLU is SolveLU. Pivots is for the whole batch.
func EachSolveLU[T Field](r Range, x, factors *Batch[T], pivots []int32, b *Batch[T], flipped bool) {
	n := factors.First.Rows
	one := func(i int) { SolveLU(r.Worker, x.At(i), factors.At(i), pivots[i*n:][:n], b.At(i), flipped) }
	each(r, factors, solvesByColumns(&b.First), one, func(g Range) {
		l, read := loadLanes(g, b), *factors
		if flipped {
			// The conjugate matrix takes the conjugate vectors to each other.
			read.First = read.First.transposed()
			conjugate(l.data)
		}
		for j := 0; j < n && !flipped; j++ {
			l.swapRows(j, pivots[g.From*n+j:], n)
		}
		lu := loadLanes(g, &read)
		l.substitute(lu, false, !flipped)
		l.substitute(lu, true, flipped)
		if flipped {
			conjugate(l.data)
		}
		for j := n - 1; j >= 0 && flipped; j-- {
			l.swapRows(j, pivots[g.From*n+j:], n)
		}
		l.store(g, x)
	})
}
