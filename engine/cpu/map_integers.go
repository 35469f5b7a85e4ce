package cpu

import (
	"math/bits"
	"unsafe"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// mapWrapping does a launch on integers of one dtype without widening them, if its kernel is one whose
// low bits don't depend on the high ones. Along a row, each input is an array or one value.
func mapWrapping(c *device.Context, m *device.Map) bool {
	if m.Out.DType != m.Common || len(m.Params) > 0 && m.Params[0].Float() != 1 || max(m.Dense, strides.Count(m.Out.Shape)) <= fewElements {
		return false
	}
	size := m.Common.Size()
	routine := simd.WrappingsFor(m.Kernel)[bits.TrailingZeros(uint(size))]
	if routine == nil {
		return false
	}
	t := tileMap(m)
	defer t.release()
	if t.origins[0].step != 1 || t.tile.width*size < 4*simd.VectorBytes {
		return false
	}
	for _, g := range t.origins[1:] {
		if g.dtype != dtype.None && (g.dtype != m.Common || g.step > 1) {
			return false
		}
	}
	t.enlarge()
	pool.For(c, wrappingMap{m, routine, t}, t.count(), t.tile.area()*size/4)
	return true
}

// wrappingMap is mapWrapping's job. An item is a tile.
type wrappingMap struct {
	*device.Map
	routine simd.Wrapping
	tiles   *tiling
}

// vector is a vector's bytes, as words.
type vector [simd.VectorBytes / 8]uint64

func (v *vector) start() *byte { return (*byte)(unsafe.Pointer(v)) }

// repeat fills v with an element of some bytes.
func (v *vector) repeat(element uintptr, size int) {
	word := repeatedInWord(element, size)
	for i := range v {
		v[i] = word
	}
}

func (j wrappingMap) Run(from, to int) {
	// The first two are for inputs that have one value along a row, and the last is for a short result.
	memory := newScratch(3 * simd.VectorBytes)
	defer memory.free()
	size, spare := j.Common.Size(), at[[3]vector](memory.addr)
	for i, input := range j.In {
		if input.Constant.Given() {
			spread(input.Constant.As(j.Common.Compute()), j.Common, memory.part(i, 3), simd.VectorBytes/size)
		}
	}
	var grids [1 + device.MaxInputs]grid
	for tile := from; tile < to; tile++ {
		e := j.tiles.locate(tile, grids[:])
		bytes := e.width * size
		for row := range e.height {
			out := at[byte](grids[0].addr + uintptr(row*grids[0].rowStep*size))
			a, aStep := spare[0].orRow(&grids[1], row, size, bytes)
			b, bStep := spare[1].orRow(&grids[2], row, size, bytes)
			if bytes >= simd.VectorBytes {
				j.routine(bytes, out, a, aStep, b, bStep)
				continue
			}
			j.routine(simd.VectorBytes, spare[2].start(), a, aStep, b, bStep)
			copy(unsafe.Slice(out, bytes), unsafe.Slice(spare[2].start(), bytes))
		}
	}
}

// orRow returns a row of some bytes as an input of a [simd.Wrapping]: where it lies, or else in v.
func (v *vector) orRow(g *grid, row, size, bytes int) (start *byte, step int) {
	switch first := g.addr + uintptr(row*g.rowStep*size); {
	case g.dtype == dtype.None:
	case g.step == 0:
		v.repeat(first, size)
	case bytes >= simd.VectorBytes:
		return at[byte](first), simd.VectorBytes
	default:
		copy(unsafe.Slice(v.start(), bytes), device.Slice[byte](first, bytes))
	}
	return v.start(), 0
}
