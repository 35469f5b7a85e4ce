package cpu

import (
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// wideRow is the length from which a call for each row costs less than gathering a tile.
const wideRow = 192

// rowMap is the job of a launch whose loop can run on each row where it lies. An input that doesn't
// change along a row, such as a broadcast column, is a number. An item is a tile.
type rowMap tiledMap

// byRows returns the launch as a rowMap, if it can be one.
func (j tiledMap) byRows() (rowMap, bool) {
	out := j.tiles.origins[0]
	if j.tiles.tile.width < wideRow || j.Common != j.compute || out.dtype != j.result || out.step != 1 {
		return rowMap{}, false
	}
	var numbers inputSet
	for i, in := range j.tiles.origins[1:] {
		switch {
		case j.In[i].Constant.Given():
		case in.dtype != j.compute || in.step > 1:
			return rowMap{}, false
		case in.step == 1:
			continue
		case j.Kernel == device.KernelPow:
			// Its loop for a number rounds differently, and no result may depend on a layout.
			return rowMap{}, false
		}
		numbers |= 1 << i
	}
	j.routine = routineFor(j.Kernel, j.Common, numbers)
	return rowMap(j), numbers == 0 || j.takesNumbers
}

func (j rowMap) Run(from, to int) {
	b := j.newBlock()
	var grids [1 + device.MaxInputs]grid
	for tile := from; tile < to; tile++ {
		e := j.tiles.locate(tile, grids[:])
		for row := range e.height {
			b.n, b.out = e.width, device.Pointer(grids[0].from(0, row).addr)
			for i, in := range grids[1 : 1+len(j.In)] {
				if in.dtype == dtype.None {
					continue
				}
				if b.in[i] = device.Pointer(in.from(0, row).addr); in.step == 0 {
					b.numbers[i] = dtype.Load(in.dtype, b.in[i]).Float()
				}
			}
			j.loop(b)
		}
	}
}
