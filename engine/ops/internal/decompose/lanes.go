package decompose

import (
	"math"

	"gotensor/engine/cpu/simd"
)

// lanes holds a group of small matrices as (rows, cols, count), so that a vector routine takes one step of an
// algorithm for all of them. A matrix's own loops would be too short for that.
type lanes[T Field] struct {
	data, spare       []T
	rows, cols, count int
}

// suitsLanes leaves out complex64, whose products Go calculates in float64.
func (m *Matrix[T]) suitsLanes() bool {
	const longestSide = 12
	return max(m.Rows, m.Cols) <= longestSide && (!isComplex[T]() || !isSingle[T]())
}

func (l *lanes[T]) cell(i, j int) []T { return l.data[(i*l.cols+j)*l.count:][:l.count] }

func loadLanes[T Field](g Range, b *Batch[T]) lanes[T] {
	m, count := &b.First, g.To-g.From
	l := lanes[T]{newVector[T](g.Worker, m.Rows*m.Cols*count), newVector[T](g.Worker, count), m.Rows, m.Cols, count}
	l.eachCell(g, b, func(cell []T, starts []*T, offset int) {
		for lane, start := range starts[:len(cell)] {
			cell[lane] = *simd.Offset(start, offset)
		}
	})
	return l
}

func (l *lanes[T]) store(g Range, b *Batch[T]) {
	l.eachCell(g, b, func(cell []T, starts []*T, offset int) {
		for lane, start := range starts[:len(cell)] {
			*simd.Offset(start, offset) = cell[lane]
		}
	})
}

// eachCell pairs each cell with where its elements lie in the batch.
func (l *lanes[T]) eachCell(g Range, b *Batch[T], visit func(cell []T, starts []*T, offset int)) {
	starts := make([]*T, l.count)
	for lane := range starts {
		starts[lane] = b.Start(g.From + lane)
	}
	for i := range l.rows {
		for j := range l.cols {
			visit(l.cell(i, j), starts, i*b.First.RowStep+j*b.First.ColStep)
		}
	}
}

// redo calls one for each matrix that has a failure on its diagonal. The steps here don't stop at one.
func (l *lanes[T]) redo(g Range, fails func(T) bool, one func(i int)) {
	for lane := range l.count {
		for j := range min(l.rows, l.cols) {
			if fails(l.cell(j, j)[lane]) {
				one(g.From + lane)
				break
			}
		}
	}
}

// subtractProduct takes a*b from y, and rounds the product first, as a plain loop does.
func (l *lanes[T]) subtractProduct(y, a, b []T) {
	switch {
	case isComplex[T]():
		type pair = simd.Complex[float64]
		simd.FourierOf[float64]().Multiply(len(y), cast[pair](&l.spare[0]), cast[pair](&a[0]), cast[pair](&b[0]))
		addParts(y, l.spare, -1)
	case isSingle[T]():
		subtractProducts(parts[float32](y), cast[float32](&a[0]), cast[float32](&b[0]), cast[float32](&l.spare[0]))
	default:
		subtractProducts(parts[float64](y), cast[float64](&a[0]), cast[float64](&b[0]), cast[float64](&l.spare[0]))
	}
}

func subtractProducts[R simd.Float](y []R, a, b, spare *R) {
	routines := simd.MathOf[R]()
	routines.Mul(len(y), spare, a, b, nil, 0)
	routines.Add(len(y), &y[0], &y[0], spare, nil, -1)
}

func divideEach[T Field](y, by []T) {
	switch {
	case isComplex[T]():
		dividends := parts[complex128](y)
		for i, divisor := range parts[complex128](by) {
			dividends[i] = quotient(dividends[i], divisor)
		}
	case isSingle[T]():
		simd.MathOf[float32]().Div(len(y), cast[float32](&y[0]), cast[float32](&y[0]), cast[float32](&by[0]), nil, 0)
	default:
		simd.MathOf[float64]().Div(len(y), cast[float64](&y[0]), cast[float64](&y[0]), cast[float64](&by[0]), nil, 0)
	}
}

// swapRows swaps row j of each matrix with that of its pivot. The pivots lie step apart.
func (l *lanes[T]) swapRows(j int, pivots []int32, step int) {
	size, count := l.cols*l.count, l.count
	for lane := range count {
		a, b := &l.data[j*size+lane], &l.data[int(pivots[lane*step]-1)*size+lane]
		for k := 0; k < size; k += count {
			x, y := simd.Offset(a, k), simd.Offset(b, k)
			*x, *y = *y, *x
		}
	}
}

// eliminate is eliminateSmall, with pivoting.
func (l *lanes[T]) eliminate(pivots []int32) {
	steps := min(l.rows, l.cols)
	for j := range steps {
		for lane, diagonal := 0, l.cell(j, j); lane < l.count; lane++ {
			pivots[lane*steps+j] = int32(j + 1 + firstLargest(&diagonal[lane], l.cols*l.count, l.rows-j))
		}
		l.swapRows(j, pivots[j:], steps)
		for i := j + 1; i < l.rows; i++ {
			divideEach(l.cell(i, j), l.cell(j, j))
			for k := j + 1; k < l.cols; k++ {
				l.subtractProduct(l.cell(i, k), l.cell(i, j), l.cell(j, k))
			}
		}
	}
}

// cholesky is factorLeaf for the lower triangle.
func (l *lanes[T]) cholesky() {
	for j := range l.rows {
		diagonal := l.cell(j, j)
		for lane, square := range diagonal {
			diagonal[lane] = fromReal[T](math.Sqrt(realOf(square)))
		}
		for i := j + 1; i < l.rows; i++ {
			clear(l.cell(j, i))
			divideEach(l.cell(i, j), diagonal)
			for k := j + 1; k <= i; k++ {
				l.subtractProduct(l.cell(i, k), l.cell(i, j), l.cell(k, j))
			}
		}
	}
}

// substitute is substituteColumns.
func (l *lanes[T]) substitute(a lanes[T], upper, unit bool) {
	first, sign := startOf(l.rows, upper)
	for step := range l.rows {
		for i, j := first+sign*step, 0; j < l.cols; j++ {
			for k := first; k != i; k += sign {
				l.subtractProduct(l.cell(i, j), a.cell(i, k), l.cell(k, j))
			}
			if !unit {
				divideEach(l.cell(i, j), a.cell(i, i))
			}
		}
	}
}
