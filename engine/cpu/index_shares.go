package cpu

import (
	"slices"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

// Threads share a scatter so that each place is written by one of them, in row-major order. So how it is
// shared has no effect on the result.

func runScatter(c *device.Context, x *device.Indexing, action simd.IndexAction) {
	// Threads that take columns keep this many bytes apart. Whole rows are worth sharing from a cache line on, and
	// unless they are very long that is better: a thread then writes the part that it has in its cache.
	const leastOfColumns, leastOfWholeRows, mostOwned, line = 128, 1024, 16 << 10, 64
	j := newIndexJob(x, action)
	defer j.release()
	outermost, parts := len(j.Sizes)-1, pool.Threads()
	if parts == 1 || j.count() < pool.SharedCost/j.tileCost() {
		pool.InOrder(c, j, j.count(), j.tileCost())
		return
	}
	size, cost := x.Indexed.DType.Size(), j.count()*j.tileCost()
	fillsRows := action == simd.Scatter && j.wholeRows && j.origins[0].step == 0 && j.origins[0].rowStep == 0 && j.Steps(0)[1] == 1
	takesArrays := j.takesArrays() || fillsRows && !j.needsBuffers()
	hasOwners := takesArrays && len(x.Indices) == 1 && j.tile.width*size >= line && routineForRows(action, x.Indexed.DType) != nil
	dim, bytes := widestFreeDim(x)
	switch apart := placesAreApart(x); {
	case apart && j.Steps(outermost)[1] != 0 && j.counts[outermost] >= parts:
		j.tilesPerItem = j.count() / j.counts[outermost]
		pool.For(c, j, j.counts[outermost], j.tilesPerItem*j.tileCost())
	case apart && isSorted(x):
		pool.For(c, byParts{x, action, 0, parts, true}, parts, cost/parts)
	case apart && hasOwners && bytes < mostOwned:
		parts = min(parts, x.Indices[0].Size, j.tile.width*size/line+1)
		pool.For(c, byOwners{j, parts}, parts, cost/parts)
	case apart && (bytes >= 2*leastOfWholeRows || bytes >= 2*leastOfColumns && !takesArrays):
		parts = min(parts, bytes/leastOfColumns, x.Dense.Shape[dim])
		pool.For(c, byParts{x, action, dim, parts, false}, parts, cost/parts)
	default:
		pool.InOrder(c, j, j.count(), j.tileCost())
	}
}

// reached returns all the places of Indexed that valid indices can name.
func reached(x *device.Indexing) device.Operand {
	all := device.Operand{Addr: x.Indexed.Addr, DType: x.Indexed.DType, Strides: slices.Clone(x.Indexed.Strides)}
	all.Shape = appendDistinct(nil, x.Dense.Shape, x.Indexed.Strides)
	for _, index := range x.Indices {
		all.Shape, all.Strides = append(all.Shape, index.Size), append(all.Strides, index.Step)
	}
	return all
}

func placesAreApart(x *device.Indexing) bool {
	all := reached(x)
	return !strides.MayOverlap(all.Shape, all.Strides)
}

// widestFreeDim returns the dimension, of those that no index chooses, that spans the most bytes of Indexed.
func widestFreeDim(x *device.Indexing) (widest, bytes int) {
	for dim, size := range x.Dense.Shape {
		if span := size * x.Indexed.Strides[dim] * x.Indexed.DType.Size(); size > 1 && span > bytes {
			widest, bytes = dim, span
		}
	}
	return widest, bytes
}

// leadingIndex returns the values of the first index, if it is an array along Dense's first dimension alone.
func leadingIndex(x *device.Indexing) []int {
	if len(x.Indices) == 0 || len(x.Dense.Shape) == 0 || x.Indices[0].Strides[0] != 1 {
		return nil
	}
	for dim, size := range x.Dense.Shape[1:] {
		if size > 1 && x.Indices[0].Strides[1+dim] != 0 {
			return nil
		}
	}
	return device.Slice[int](x.Indices[0].Addr, x.Dense.Shape[0])
}

// isSorted reports whether the leading index rises, from a value that doesn't wrap around, and soon enough for sharing.
func isSorted(x *device.Indexing) bool {
	values := leadingIndex(x)
	return len(values) > 0 && values[0] >= 0 && values[len(values)/4] < values[len(values)*3/4] && slices.IsSorted(values)
}

// byParts is a scatter whose items are parts of a dimension. Either no index chooses that one, or
// the leading index is sorted along it.
type byParts struct {
	x          *device.Indexing
	action     simd.IndexAction
	dim, parts int
	sorted     bool
}

// start returns where a part starts. Equal values of a sorted index stay together.
func (b byParts) start(part int) int {
	size := b.x.Dense.Shape[b.dim]
	start := size * part / b.parts
	if b.sorted && start < size {
		values := leadingIndex(b.x)
		start, _ = slices.BinarySearch(values, values[start])
	}
	return start
}

func (b byParts) Run(from, to int) {
	x, start, end := *b.x, b.start(from), b.start(to)
	if start >= end {
		return
	}
	x.Dense.Shape, x.Indices = slices.Clone(x.Dense.Shape), slices.Clone(x.Indices)
	x.Dense.Shape[b.dim] = end - start
	for _, o := range []*device.Operand{&x.Dense, &x.Indexed} {
		o.Addr = advance(o.Addr, o.DType, start*o.Strides[b.dim])
	}
	for k, index := range x.Indices {
		x.Indices[k].Addr += uintptr(8 * start * index.Strides[b.dim])
	}
	j := newIndexJob(&x, b.action)
	defer j.release()
	j.Run(0, j.count())
}

// offsetRange is the offsets from low up to low + span.
type offsetRange struct{ low, span int }

// byOwners is a scatter of whole rows, whose items are ranges of its one index's values.
type byOwners struct {
	indexJob
	parts int
}

func (b byOwners) Run(from, to int) {
	index := b.x.Indices[0]
	low, high := index.Size*from/b.parts, index.Size*to/b.parts
	b.owned = offsetRange{low * index.Step, (high - low) * index.Step}
	b.indexJob.Run(0, b.count())
}
