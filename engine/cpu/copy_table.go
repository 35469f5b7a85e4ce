package cpu

import (
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

// copyByTable does a planned copy whose inner axes are all short, as a pixel shuffle's are. Those that make an array
// of the result become a block, whose elements a table finds. It reports false if the blocks would be few or small.
func copyByTable(c *device.Context, t *tiling) bool {
	const leastBlocks, smallestBlock, largestBlock = 16, 32, 4096
	axes, area := 0, 1
	for ; axes < len(t.Sizes) && t.Steps(axes)[0] == area && area*t.Sizes[axes] <= largestBlock; axes++ {
		area *= t.Sizes[axes]
	}
	blocks := strides.Count(t.Sizes) / area
	if blocks < leastBlocks || area < smallestBlock || axes < 3 {
		return false
	}
	memory := newScratch(8 * area)
	defer memory.free()
	table := append(device.Slice[int](memory.addr, area)[:0], 0)
	for axis := range axes {
		for i, inner := 0, len(table); len(table) < inner*t.Sizes[axis]; i++ {
			table = append(table, table[i]+t.Steps(axis)[1])
		}
	}
	pool.For(c, tableCopy{t, table}, blocks, 2*area)
	return true
}

// tableCopy is copyByTable's job. An item is a block.
type tableCopy struct {
	*tiling
	table []int
}

func (j tableCopy) Run(from, to int) {
	d := j.origins[0].dtype
	gather := [...]func(out, in uintptr, table []int){1: gatherBy[uint8], 2: gatherBy[uint16], 4: gatherBy[uint32], 8: gatherBy[uint64]}[d.Size()]
	var offsets [2]int
	for block := from; block < to; block++ {
		j.Offsets(block*len(j.table), offsets[:])
		gather(advance(j.origins[0].addr, d, offsets[0]), advance(j.origins[1].addr, d, offsets[1]), j.table)
	}
}

func gatherBy[T any](out, in uintptr, table []int) {
	results, first := device.Slice[T](out, len(table)), (*T)(device.Pointer(in))
	for ; len(table) >= 4 && len(results) >= 4; table, results = table[4:], results[4:] {
		results[0], results[1] = *simd.Offset(first, table[0]), *simd.Offset(first, table[1])
		results[2], results[3] = *simd.Offset(first, table[2]), *simd.Offset(first, table[3])
	}
	for i, offset := range table {
		results[i] = *simd.Offset(first, offset)
	}
}
