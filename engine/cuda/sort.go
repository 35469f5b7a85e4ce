package cuda

import (
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

// These are TILE and SHARE of kernels/sort.cu.
const (
	sortTile   = 1024
	mergeShare = 8
)

// Sort orders in along dim, stably, with NaN as the greatest value.
func (b *Backend) Sort(c *device.Context, values, indices, in device.Operand, dim int, descending bool) {
	v := sortFamily.variant(0, needsWide(values, indices, in), in.DType)
	rows := rowsAlong(dim, in.Shape, in.Strides, values.Strides, indices.Strides)
	rowCount, length := strides.Count(rows.Sizes), in.Shape[dim]
	count := rowCount * length

	entrySize := 8
	if v.wide || in.DType.Size() == 8 {
		entrySize = 16
	}
	entries := b.Allocate(c, count*entrySize)
	defer b.Free(entries)
	width := min(sortTile, ceilPowerOfTwo(length))
	padded := roundUp(length, width)
	b.prepare(c, v, "sort_tiles").addresses(entries.Addr, in.Addr).ints(in.Strides[dim], length, rowCount).
		flag(descending).ints(width).divisors(padded).layout(rows).run(strides.CeilDiv(rowCount*padded, sortTile) * blockThreads)

	sorted := entries.Addr
	if width < length {
		block := b.Allocate(c, count*entrySize)
		defer b.Free(block)
		shares := strides.CeilDiv(length, mergeShare)
		for spare := block.Addr; width < length; width *= 2 {
			b.prepare(c, v, "sort_merge").addresses(spare, sorted).ints(length, width, rowCount*shares).
				divisors(shares).run(rowCount * shares)
			sorted, spare = spare, sorted
		}
	}
	b.prepare(c, v, "sort_place").addresses(values.Addr, indices.Addr, in.Addr, sorted).
		ints(values.Strides[dim], indices.Strides[dim], in.Strides[dim], count).divisors(length).layout(rows).run(count)
}
