package cpu

import (
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// copyMap runs KernelCopy.
func copyMap(c *device.Context, m *device.Map) {
	in := &m.In[0]
	from := grid{addr: in.Addr, dtype: in.DType, step: 1}
	steps := in.Strides
	if in.Constant.Given() {
		element := newScratch(8)
		defer element.free()
		in.Constant.Store(m.Out.DType, device.Pointer(element.addr))
		from, steps = grid{addr: element.addr, dtype: m.Out.DType}, broadcast[:len(m.Out.Shape)]
	}
	if m.Dense > 0 {
		to := grid{addr: m.Out.Addr, dtype: m.Out.DType, step: 1}
		pool.For(c, vectorCopy{to, from}, m.Dense, moveCost(to.dtype, from.dtype))
		return
	}
	copyOperand(c, m.Out, device.Operand{Addr: from.addr, Strides: steps, DType: from.dtype})
}

// broadcast holds the strides of one element that stands for all.
var broadcast [strides.MaxRank]int

func moveCost(to, from dtype.DType) int {
	if to == from {
		return 1
	}
	return pool.ScalarCost
}

func copyBytes(c *device.Context, to, from uintptr, bytes int) {
	pool.For(c, vectorCopy{packed(to, dtype.Uint8, 0), packed(from, dtype.Uint8, 0)}, bytes, 1)
}

// vectorCopy is the job of copying one row. An item is an element.
type vectorCopy struct{ to, from grid }

func (j vectorCopy) Run(from, to int) {
	move(j.to.from(from, 0), j.from.from(from, 0), extent{to - from, 1})
}

// copyOperand copies between operands of to's shape, converting the elements.
func copyOperand(c *device.Context, to, from device.Operand) {
	t := newTiling(to, from)
	defer t.release()
	if t.planAnyOrder(to.Shape); t.origins[0].step == 1 && t.origins[1].step <= 1 && t.tile.width >= simd.VectorBytes {
		t.enlarge()
	} else if (t.tile.area() < smallTile || t.tile.width <= narrowRow && t.rowAxis > 1) && to.DType == from.DType && copyByTable(c, t) {
		return
	}
	pool.For(c, tiledCopy{t}, t.count(), t.tile.area()*max(2, moveCost(to.DType, from.DType)))
}

// tiledCopy is the job of copying with any strides. An item is a tile.
type tiledCopy struct{ *tiling }

func (j tiledCopy) Run(from, to int) {
	var grids [2]grid
	for tile := from; tile < to; tile++ {
		e := j.locate(tile, grids[:])
		move(grids[0], grids[1], e)
	}
}

// newOperand allocates a contiguous operand.
func newOperand(shape []int, d dtype.DType) (device.Operand, scratch) {
	s := newScratch(strides.Count(shape) * d.Size())
	return device.Operand{Addr: s.addr, Shape: shape, Strides: strides.Contiguous(shape), DType: d}, s
}

// appendDistinct appends a shape, with size 1 wherever the strides repeat an element.
func appendDistinct(distinct, shape, steps []int) []int {
	for dim, size := range shape {
		if steps[dim] == 0 {
			size = 1
		}
		distinct = append(distinct, size)
	}
	return distinct
}
