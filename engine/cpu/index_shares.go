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
	// Threads that take columns keep this many bytes apart. Whole rows are worth sharing from a cache line on.
	const leastOfColumns, leastOfWholeRows, line = 128, 1024, 64
	j := newIndexJob(x, action)
	defer j.release()
	outermost, parts := len(j.Sizes)-1, pool.Threads()
	if parts == 1 || j.count() < pool.SharedCost/j.tileCost() {
		pool.InOrder(c, j, j.count(), j.tileCost())
		return
	}
	size, cost := x.Indexed.DType.Size(), j.count()*j.tileCost()
	takesArrays := j.takesArrays()
	dim, bytes := widestFreeDim(x)
	switch apart := placesAreApart(x); {
	case apart && j.Steps(outermost)[1] != 0 && j.counts[outermost] >= parts:
		j.tilesPerItem = j.count() / j.counts[outermost]
		pool.For(c, j, j.counts[outermost], j.tilesPerItem*j.tileCost())
	case apart && (bytes >= 2*leastOfWholeRows || bytes >= 2*leastOfColumns && !takesArrays):
		parts = min(parts, bytes/leastOfColumns, x.Dense.Shape[dim])
		pool.For(c, byColumns{x, action, dim, parts}, parts, cost/parts)
	case apart && takesArrays && len(x.Indices) == 1 && j.tile.width*size >= line && routineForRows(action, x.Indexed.DType) != nil:
		parts = min(parts, x.Indices[0].Size, j.tile.width*size/line+1)
		pool.For(c, byOwners{j, parts}, parts, cost/parts)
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

// byColumns is a scatter whose items are parts of a dimension that no index chooses.
type byColumns struct {
	x          *device.Indexing
	action     simd.IndexAction
	dim, parts int
}

func (b byColumns) Run(from, to int) {
	x, size := *b.x, b.x.Dense.Shape[b.dim]
	start := size * from / b.parts
	x.Dense.Shape, x.Indices = slices.Clone(x.Dense.Shape), slices.Clone(x.Indices)
	x.Dense.Shape[b.dim] = size*to/b.parts - start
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
