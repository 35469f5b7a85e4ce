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

// sorting describes the rows to sort, as Rows of kernels/sort.cu does. sortEntries needs no values or indices.
type sorting struct {
	variant             variant
	in, values, indices uintptr
	// steps goes along a row, and rows from one to the next. Both have strides for in, values and indices.
	steps      [3]int
	rows       *strides.Loop
	length     int
	descending bool
}

// sortedRuns returns the length of the runs that a tile sorts, and that of a row in whole runs.
func sortedRuns(length int) (width, padded int) {
	width = min(sortTile, ceilPowerOfTwo(max(length, mergeShare)))
	return width, roundUp(length, width)
}

// sortNeedsWide reports whether rows are beyond the 32-bit variant once they are padded, which can make them eight times as long.
func sortNeedsWide(count, length int) bool {
	_, padded := sortedRuns(length)
	return count/length*padded >= narrowLimit
}

// Sort orders in along dim, stably, with NaN as the greatest value.
func (b *Backend) Sort(c *device.Context, values, indices, in device.Operand, dim int, descending bool) {
	count := strides.Count(in.Shape)
	s := sorting{
		variant: sortFamily.variant(0, needsWide(values, indices, in) || sortNeedsWide(count, in.Shape[dim]), in.DType),
		in:      in.Addr, values: values.Addr, indices: indices.Addr,
		steps: [3]int{in.Strides[dim], values.Strides[dim], indices.Strides[dim]},
		rows:  rowsAlong(dim, in.Shape, in.Strides, values.Strides, indices.Strides), length: in.Shape[dim], descending: descending,
	}
	if s.length <= sortTile {
		b.sortTiles(c, s, 0)
		return
	}
	entries := b.sortEntries(c, s)
	defer b.Free(entries)
	b.beginSort(c, s, "sort_place").addresses(entries.Addr).ints(count).divisors(s.length).run(count)
}

func (b *Backend) beginSort(c *device.Context, s sorting, name string) *launch {
	return b.prepare(c, s.variant, name).addresses(s.in, s.values, s.indices).ints(s.steps[:]...).layout(s.rows)
}

// sortTiles sorts each row in runs, and returns their length.
func (b *Backend) sortTiles(c *device.Context, s sorting, entries uintptr) int {
	width, padded := sortedRuns(s.length)
	rows := strides.Count(s.rows.Sizes)
	b.beginSort(c, s, "sort_tiles").addresses(entries).ints(s.length, rows).flag(s.descending).ints(width).divisors(padded).
		run(strides.CeilDiv(rows*padded, sortTile) * blockThreads)
	return width
}

// sortEntries returns a new block with the entries of kernels/sort.cu for each row, in order.
func (b *Backend) sortEntries(c *device.Context, s sorting) device.Block {
	v, length, rowCount, entrySize := s.variant, s.length, strides.Count(s.rows.Sizes), 8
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
	width := b.sortTiles(c, s, sorted.Addr)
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
