package cuda

import (
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

// These are TILE and SHARE of kernels/sort.cu.
const (
	sortTile   = mergeShare * blockThreads
	mergeShare = 8
)

// Sort orders in along dim, stably, with NaN as the greatest value.
func (b *Backend) Sort(c *device.Context, values, indices, in device.Operand, dim int, descending bool) {
	v := sortFamily.variant(0, needsWide(values, indices, in), in.DType)
	rows := rowsAlong(dim, in.Shape, in.Strides, values.Strides, indices.Strides)
	length := in.Shape[dim]
	count := strides.Count(rows.Sizes) * length
	entries := b.sortEntries(c, v, in.Addr, rows, length, in.Strides[dim], descending)
	defer b.Free(entries)
	b.prepare(c, v, "sort_place").addresses(values.Addr, indices.Addr, in.Addr, entries.Addr).
		ints(values.Strides[dim], indices.Strides[dim], in.Strides[dim], count).divisors(length).layout(rows).run(count)
}

// sortEntries returns a new block with the entries of kernels/sort.cu for each row, in order.
// The loop over the rows has three operands, of which in is the first.
func (b *Backend) sortEntries(c *device.Context, v variant, in uintptr, rows *strides.Loop, length, step int, descending bool) device.Block {
	rowCount, entrySize := strides.Count(rows.Sizes), 8
	if v.wide || v.types[0].Size() == 8 {
		entrySize = 16
	}
	var sorted, spare device.Block
	defer func() {
		for _, block := range [...]device.Block{sorted, spare} {
			if block.Addr != 0 {
				b.Free(block)
			}
		}
	}()
	sorted = b.Allocate(c, rowCount*length*entrySize)
	width := min(sortTile, ceilPowerOfTwo(max(length, mergeShare)))
	padded := roundUp(length, width)
	b.prepare(c, v, "sort_tiles").addresses(sorted.Addr, in).ints(step, length, rowCount).
		flag(descending).ints(width).divisors(padded).layout(rows).run(strides.CeilDiv(rowCount*padded, sortTile) * blockThreads)

	if width < length {
		spare = b.Allocate(c, sorted.Bytes)
	}
	for shares := strides.CeilDiv(length, mergeShare); width < length; width *= 2 {
		b.prepare(c, v, "sort_merge").addresses(spare.Addr, sorted.Addr).ints(length, width, rowCount*shares).
			divisors(shares).run(rowCount * shares)
		sorted, spare = spare, sorted
	}
	result := sorted
	sorted = device.Block{}
	return result
}
