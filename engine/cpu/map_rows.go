package cpu

import (
	"slices"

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
	if j.tiles.tile.width < wideRow || j.Common != j.compute || out.step != 1 {
		return rowMap{}, false
	}
	if j.tiles.tile.height > 2 && j.tiles.gathersOnce() {
		return rowMap{}, false
	}
	var numbers, repeated inputSet
	for i, in := range j.tiles.origins[1:] {
		switch {
		case j.In[i].Constant.Given():
		case in.step == 1:
			continue
		case in.dtype != j.compute || in.step > 1:
			return rowMap{}, false
		default:
			repeated |= 1 << i
		}
		numbers |= 1 << i
	}
	j.routine = routineFor(j.Kernel, j.Common, numbers)
	if numbers != 0 && !j.takesNumbers || j.compute != j.Common {
		return rowMap{}, false
	}
	if (*rowMap)(&j).converts() {
		return rowMap(j), repeated != 0
	}
	// No buffer has to hold a tile, so larger ones save locating them.
	j.tiles.enlarge()
	return rowMap(j), true
}

// converts reports whether any operand's rows have to go through a buffer.
func (j *rowMap) converts() bool {
	isOther := func(g grid) bool { return g.dtype != j.compute && g.dtype != dtype.None }
	return j.tiles.origins[0].dtype != j.result || slices.ContainsFunc(j.tiles.origins[1:], isOther)
}

// runConverted is the loop for a row of a rowMap that converts.
func (j *rowMap) runConverted(b block, buffers scratch) {
	e, out := extent{b.n, 1}, packed(uintptr(b.out), j.tiles.origins[0].dtype, 0)
	for i, in := range j.tiles.origins[1:] {
		if in.step == 1 && in.dtype != dtype.None {
			b.in[i] = device.Pointer(packed(uintptr(b.in[i]), in.dtype, 0).readable(j.compute, e, buffers.part(i, len(j.tiles.origins))).addr)
		}
	}
	written := out.writable(j.result, e, buffers.part(len(j.In), len(j.tiles.origins)))
	b.out = device.Pointer(written.addr)
	j.loop(b)
	out.commit(written, e)
}

// gathersOnce reports whether all tiles are arrays, but for inputs that repeat one row.
func (t *tiling) gathersOnce() bool {
	for operand, g := range t.origins {
		repeatsRow := g.step == 1 && g.rowStep == 0 && len(t.Sizes) == 2
		if g.dtype != dtype.None && !repeatsRow && !t.hasArrays(operand) {
			return false
		}
	}
	return true
}

func (j rowMap) Run(from, to int) {
	b := j.newBlock()
	var grids [1 + device.MaxInputs]grid
	var rowBytes [1 + device.MaxInputs]uintptr
	for i, g := range j.tiles.origins {
		if g.dtype != dtype.None {
			rowBytes[i] = advance(0, g.dtype, g.rowStep)
		}
	}
	if j.converts() {
		buffers, direct := newScratch(8*len(j.tiles.origins)*j.tiles.tile.width), j
		defer buffers.free()
		j.loop = func(b block) { direct.runConverted(b, buffers) }
	}
	for tile := from; tile < to; tile++ {
		e := j.tiles.locate(tile, grids[:])
		for row := range uintptr(e.height) {
			b.n, b.out = e.width, device.Pointer(grids[0].addr+row*rowBytes[0])
			for i := range j.In {
				in := &grids[1+i]
				switch b.in[i] = device.Pointer(in.addr + row*rowBytes[1+i]); {
				case in.step != 0:
				case in.dtype == dtype.Float32:
					b.numbers[i] = float64(*(*float32)(b.in[i]))
				case in.dtype == dtype.Float64:
					b.numbers[i] = *(*float64)(b.in[i])
				case in.dtype != dtype.None:
					b.numbers[i] = dtype.Load(in.dtype, b.in[i]).Float()
				}
			}
			j.loop(b)
		}
	}
}
