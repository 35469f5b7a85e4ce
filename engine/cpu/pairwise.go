package cpu

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// folder folds elements pairwise, which keeps a sum's rounding error logarithmic in its length.
type folder[T number] struct {
	*simd.Linear[T]
	op   device.Fold
	term device.Term
	// Direct reads the input as it is, and computed reads arrays of compute. Either may be nil.
	direct, computed *simd.Leaf
	// A leaf of the tree that has to be made arrays of compute goes to buffer, by way of via in spare.
	compute, via  dtype.DType
	buffer, spare uintptr
	// results has room for the totals of a leaf.
	results uintptr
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

// terms is leaf with each element replaced by its term.
func (f *folder[T]) terms(g grid, e extent) grid {
	if f.term == device.Elements {
		return f.leaf(g, e)
	}
	rows := packed(f.buffer, f.compute, e.width)
	move(rows, g, e)
	terms := device.Slice[T](f.buffer, e.area())
	for i, v := range terms {
		if f.term == device.Squares {
			terms[i] = v * v
		} else if isnan(v) {
			terms[i] = 0
		}
	}
	return rows
}

func (f *folder[T]) readsDirectly(g grid, width int) bool {
	return f.direct != nil && g.step == 1 && width >= f.direct.Lanes
}

// foldBy folds each row of a grid into totals, or each column if down is set. Totals must not be on a
// goroutine's stack, which can move.
func (f *folder[T]) foldBy(routine *simd.Leaf, totals *T, g grid, e extent, down bool) {
	out := packed(uintptr(unsafe.Pointer(totals)), f.compute, 0)
	if routine.Total == f.compute {
		routine.Fold(out.addr, g.addr, g.rowStep*g.dtype.Size(), e.width, e.height, down)
		return
	}
	routine.Fold(f.results, g.addr, g.rowStep*g.dtype.Size(), e.width, e.height, down)
	if !down {
		e = e.transposed()
	}
	convert(out, packed(f.results, routine.Total, 0), extent{e.width, 1})
}

// isLeaf reports whether a row of n elements is folded in one piece. An extreme has no rounding error.
func (f *folder[T]) isLeaf(g grid, n int) bool {
	return n <= tileArea || f.op >= device.Max && f.readsDirectly(g, n)
}

// rows folds the first n elements of each row of a grid.
func (f *folder[T]) rows(totals []T, g grid, n int) {
	if !f.isLeaf(g, n) || !f.readsDirectly(g, n) {
		for i := range totals {
			totals[i] = f.row(g.from(0, i), n)
		}
		return
	}
	f.foldBy(f.direct, &totals[0], g, extent{n, len(totals)}, false)
	for i := 0; f.op == device.Product && i < len(totals); i++ {
		if !isNormal(totals[i]) {
			totals[i] = f.lostProduct(totals[i], g.from(0, i), n)
		}
	}
}

// row folds the first n elements of a grid's first row.
func (f *folder[T]) row(g grid, n int) T {
	if !f.isLeaf(g, n) {
		half := firstHalf(n, tileArea)
		return combine(f.op, f.row(g, half), f.row(g.from(half, 0), n-half))
	}
	routine, leaf, e := f.direct, g, extent{n, 1}
	if g.step != 1 && g.dtype != f.compute && f.op != device.Product && routine != nil && n >= routine.Lanes {
		// Gathering narrow elements as they are is quicker than converting them one by one.
		g = packed(f.buffer, g.dtype, n)
		move(g, leaf, e)
		leaf = g
	}
	if !f.readsDirectly(g, n) {
		if routine = f.computed; routine == nil || n < routine.Lanes {
			return f.array(n, at[T](f.terms(g, e).addr))
		}
		leaf = f.leaf(g, e)
	}
	// A narrower total is converted from the start of results.
	total := at[T](f.results + 8)
	if f.foldBy(routine, total, leaf, e, false); f.op == device.Product && !isNormal(*total) {
		return f.lostProduct(*total, g, n)
	}
	return *total
}

func (f *folder[T]) array(n int, x *T) T {
	switch f.op {
	case device.Sum:
		return f.Sum(n, x)
	case device.Max:
		return f.Max(n, x)
	case device.Min:
		return f.Min(n, x)
	}
	factors, even, odd := unsafe.Slice(x, n), T(1), T(1)
	// Integers may be multiplied in any order.
	for ; f.compute == dtype.Int64 && len(factors) >= 4; factors = factors[4:] {
		even, odd = even*(factors[0]*factors[2]), odd*(factors[1]*factors[3])
	}
	for _, v := range factors {
		even *= v
	}
	return even * odd
}

func isNormal[T number](x T) bool {
	size := math.Abs(float64(x))
	return size >= 0x1p-1022 && size <= math.MaxFloat64
}

// lostProduct multiplies a row again, by halves. Its quick product has left float64's range, perhaps only
// because a vector's lanes each take every so many factors.
func (f *folder[T]) lostProduct(quick T, g grid, n int) T {
	if n <= fewFactors {
		return f.array(n, at[T](f.leaf(g, extent{n, 1}).addr))
	}
	first := f.row(g, n/2)
	if isnan(first) && isnan(quick) || first == 0 && quick == 0 {
		return quick
	}
	return first * f.row(g.from(n/2, 0), n-n/2)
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
	stack, lanes := foldedLanes/e.width, 8
	if f.direct != nil {
		lanes = max(lanes, f.direct.Lanes)
	}
	worthStacking := stack >= 4 && e.height >= leafRows*stack
	if !worthStacking && e.width < lanes {
		stack = strides.CeilDiv(max(lanes, 24), e.width)
		worthStacking = e.height >= 2*stack
	}
	if worthStacking && g.isArrayOf(g.dtype, e) {
		f.narrowColumns(totals, g, e, stack)
	} else {
		f.tree(totals, g, e)
	}
}

// tree is columns by halves.
func (f *folder[T]) tree(totals *T, g grid, e extent) {
	direct := f.readsDirectly(g, e.width)
	// Narrow totals are widened less often, where nothing is rounded.
	if e.height > leafRows && (e.height > 4*leafRows || !direct || f.compute != dtype.Int64) {
		half, others := firstHalf(e.height, leafRows), simd.Offset(totals, e.width)
		f.tree(totals, g, extent{e.width, half})
		f.tree(others, g.from(0, half), extent{e.width, e.height - half})
		f.merge(totals, others, 0, extent{e.width, 1})
		return
	}
	switch {
	case direct:
		f.foldBy(f.direct, totals, g, e, true)
	case f.computed != nil && e.width >= f.computed.Lanes:
		f.foldBy(f.computed, totals, f.leaf(g, e), e, true)
	case f.op == device.Sum:
		g = f.terms(g, e)
		f.SumRows(totals, at[T](g.addr), g.rowStep, e.width, e.height)
	case f.computed != nil:
		// In the buffer, a vector may reach past a row's end.
		rows := packed(f.buffer, f.compute, e.width)
		moveThrough(rows, g, e, f.via, f.spare)
		f.foldBy(f.computed, at[T](f.results), rows, extent{f.computed.Lanes, e.height}, true)
		copy(unsafe.Slice(totals, e.width), device.Slice[T](f.results, e.width))
	default:
		g = f.leaf(g, e)
		if copy(unsafe.Slice(totals, e.width), rowOf[T](g, 0, e.width)); e.height > 1 {
			f.merge(totals, at[T](g.from(0, 1).addr), g.rowStep, extent{e.width, e.height - 1})
		}
	}
}

// narrowColumns is columns for an array of short rows. It first takes each stack of them as one.
func (f *folder[T]) narrowColumns(totals *T, g grid, e extent, stack int) {
	wide, rest := extent{stack * e.width, e.height / stack}, e.height%stack
	memory := newScratch((1 + levels(wide.height)) * wide.width * f.compute.Size())
	defer memory.free()
	partial := packed(memory.addr, f.compute, e.width)
	f.tree(at[T](partial.addr), packed(g.addr, g.dtype, wide.width), wide)
	if rest > 0 {
		f.tree(rowStart[T](partial, stack), packed(g.from(0, e.height-rest).addr, g.dtype, 0), extent{rest * e.width, 1})
	}
	ofTotals := *f
	ofTotals.term, ofTotals.via = device.Elements, f.compute
	if f.term != device.Elements {
		ofTotals.computed = simd.LeafFor(f.op, device.Elements, f.compute, f.compute)
	}
	ofTotals.direct = ofTotals.computed
	ofTotals.tree(totals, partial, extent{e.width, stack + rest})
	if f.op == device.Product && f.compute != dtype.Int64 &&
		mayBeLost(unsafe.Slice(totals, e.width), device.Slice[T](partial.addr, (stack+rest)*e.width)) {
		f.tree(totals, g, e)
	}
}

// mayBeLost reports whether a product could have overflowed or underflowed only because of how its factors were
// grouped into partial products. If none of those is above 1, any order would have underflowed.
func mayBeLost[T number](products, partial []T) bool {
	return slices.ContainsFunc(products, func(x T) bool { return !isNormal(x) }) &&
		slices.ContainsFunc(partial, func(x T) bool { return math.Abs(float64(x)) > 1 })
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
			multiplyInto(e.width, totals, simd.Offset(first, row*rowStep))
		}
	}
}

func multiplyInto[T number](n int, products, factors *T) {
	switch p := any(products).(type) {
	case *float32:
		simd.MathOf[float32]().Mul(n, p, p, any(factors).(*float32), nil, 0)
	case *float64:
		simd.MathOf[float64]().Mul(n, p, p, any(factors).(*float64), nil, 0)
	default:
		for i, v := range unsafe.Slice(factors, n) {
			*simd.Offset(products, i) *= v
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
