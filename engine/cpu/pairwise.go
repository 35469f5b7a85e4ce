package cpu

import (
	"math/bits"
	"unsafe"

	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// folder folds elements pairwise, which keeps a sum's rounding error logarithmic in its length.
type folder[T number] struct {
	*simd.Linear[T]
	op device.Fold
	// A leaf of the tree that isn't made of arrays of compute goes to buffer, by way of via in spare.
	compute, via  dtype.DType
	buffer, spare uintptr
}

// firstHalf cuts n in two at a multiple of leaf. The first part is the larger.
func firstHalf(n, leaf int) int { return strides.CeilDiv(n, 2*leaf) * leaf }

func (f *folder[T]) leaf(g grid, e extent) grid {
	if f.via == f.compute {
		return g.readable(f.compute, e, f.buffer)
	}
	rows := packed(f.buffer, f.compute, e.width)
	moveThrough(rows, g, e, f.via, f.spare)
	return rows
}

// row folds the first n elements of a grid's first row.
func (f *folder[T]) row(g grid, n int) T {
	if n > tileArea {
		half := firstHalf(n, tileArea)
		return combine(f.op, f.row(g, half), f.row(g.from(half, 0), n-half))
	}
	x := at[T](f.leaf(g, extent{n, 1}).addr)
	switch f.op {
	case device.Sum:
		return f.Sum(n, x)
	case device.Max:
		return f.Max(n, x)
	case device.Min:
		return f.Min(n, x)
	}
	if wide, isWide := any(x).(*float64); isWide && g.dtype != f.compute {
		n = foldNearOnes(n, wide)
	}
	product := T(1)
	for _, v := range unsafe.Slice(x, n) {
		product *= v
	}
	return product
}

// foldNearOnes multiplies a buffer's halves together by vectors, if no order of its at most tileArea
// factors can leave float64's range. It returns how many factors are left.
func foldNearOnes(n int, x *float64) int {
	const low, high, few = 0.72, 1.4, 32
	if linear := simd.LinearOf[float64](); n < few || !(linear.Min(n, x) >= low && linear.Max(n, x) <= high) {
		return n
	}
	for ; n > few; n -= n / 2 {
		simd.MathOf[float64]().Mul(n/2, x, x, simd.Offset(x, n-n/2), nil, 0)
	}
	return n
}

// sumRows adds up the first n elements of each row of a grid, whose rows are arrays of T. The order of the
// additions doesn't depend on which row it is, so equal rows have equal sums.
func (f *folder[T]) sumRows(totals []T, g grid, n int, manyRows bool) {
	if manyRows && n < simd.Streams*tileArea {
		apart := len(totals) / simd.Streams
		for row := range apart {
			for i, total := range f.sumStreams(rowStart[T](g, row), apart*g.rowStep, n) {
				totals[row+i*apart] = total
			}
		}
		if rest := len(totals) % simd.Streams; rest > 0 && apart > 0 {
			last := f.sumStreams(rowStart[T](g, len(totals)-simd.Streams), g.rowStep, n)
			copy(totals[len(totals)-simd.Streams:], last[:])
		}
		for row := 0; apart == 0 && row < len(totals); row++ {
			totals[row] = f.sumStreams(rowStart[T](g, row), 0, n)[0]
		}
		return
	}
	for row := range totals {
		// A long row makes streams of its own parts.
		part := 0
		if n >= simd.Streams*tileArea {
			part = n / simd.Streams
		}
		if totals[row] = 0; part*simd.Streams < n {
			totals[row] = f.row(g.from(part*simd.Streams, row), n-part*simd.Streams)
		}
		if part > 0 {
			parts := f.sumStreams(rowStart[T](g, row), part, part)
			totals[row] += (parts[0] + parts[1] + parts[2]) + (parts[3] + parts[4] + parts[5])
		}
	}
}

func (f *folder[T]) sumStreams(first *T, step, n int) [simd.Streams]T {
	const leaf, line = tileArea / 2, 16
	if n <= leaf+line {
		return f.Sums(n, first, step)
	}
	half := firstHalf(n, line)
	totals := f.sumStreams(first, step, half)
	for i, other := range f.sumStreams(simd.Offset(first, half), step, n-half) {
		totals[i] += other
	}
	return totals
}

// levels returns how many rows of totals columns needs for a grid of some height.
func levels(height int) int { return 1 + bits.Len(uint(height-1)/leafRows) }

// columns folds each column of a grid into the first of the rows of totals.
func (f *folder[T]) columns(totals *T, g grid, e extent) {
	if stack := foldedLanes / e.width; stack >= 4 && e.height >= leafRows*stack && f.via == f.compute && g.isArrayOf(f.compute, e) {
		f.narrowColumns(totals, g, e, stack)
		return
	}
	if e.height > leafRows {
		half, others := firstHalf(e.height, leafRows), simd.Offset(totals, e.width)
		f.columns(totals, g, extent{e.width, half})
		f.columns(others, g.from(0, half), extent{e.width, e.height - half})
		f.merge(totals, others, 0, extent{e.width, 1})
		return
	}
	g = f.leaf(g, e)
	if f.op == device.Sum {
		f.SumRows(totals, at[T](g.addr), g.rowStep, e.width, e.height)
		return
	}
	copy(unsafe.Slice(totals, e.width), rowOf[T](g, 0, e.width))
	if e.height > 1 {
		f.merge(totals, at[T](g.from(0, 1).addr), g.rowStep, extent{e.width, e.height - 1})
	}
}

// narrowColumns is columns for an array of short rows. It first takes each stack of them as one.
func (f *folder[T]) narrowColumns(totals *T, g grid, e extent, stack int) {
	wide := extent{stack * e.width, e.height / stack}
	memory := newScratch(levels(wide.height) * wide.width * f.compute.Size())
	defer memory.free()
	f.columns(at[T](memory.addr), packed(g.addr, f.compute, wide.width), wide)
	if rest := e.height % stack; rest > 0 {
		f.merge(at[T](memory.addr), rowStart[T](g, e.height-rest), 0, extent{rest * e.width, 1})
	}
	f.columns(totals, packed(memory.addr, f.compute, e.width), extent{e.width, stack})
}

// merge combines each total with its column of a grid whose rows are arrays of T.
func (f *folder[T]) merge(totals, first *T, rowStep int, e extent) {
	switch f.op {
	case device.Sum:
		f.AddRows(totals, 0, first, rowStep, e.width, e.height)
	case device.Max:
		f.MaxRows(totals, 0, first, rowStep, e.width, e.height)
	case device.Min:
		f.MinRows(totals, 0, first, rowStep, e.width, e.height)
	default:
		for row := range e.height {
			if products, isWide := any(totals).(*float64); isWide {
				simd.MathOf[float64]().Mul(e.width, products, products, any(simd.Offset(first, row*rowStep)).(*float64), nil, 0)
				continue
			}
			for i, v := range unsafe.Slice(simd.Offset(first, row*rowStep), e.width) {
				*simd.Offset(totals, i) *= v
			}
		}
	}
}

func combine[T number](op device.Fold, a, b T) T {
	switch op {
	case device.Sum:
		return a + b
	case device.Max:
		return max(a, b)
	case device.Min:
		return min(a, b)
	}
	return a * b
}
