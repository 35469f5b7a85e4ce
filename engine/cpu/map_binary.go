package cpu

import (
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// mapBinary does a launch on operands of one dtype where they lie, if its kernel has a [simd.Binary].
// Along a row, each input is an array or one value.
func mapBinary(c *device.Context, m *device.Map) bool {
	if m.Out.DType != m.Common || len(m.In) != 2 || m.Dense > 0 && m.Common.IsFloat() || max(m.Dense, strides.Count(m.Out.Shape)) <= fewElements {
		return false
	}
	j := binaryMap{Map: m, routine: simd.BinaryFor(m.Kernel, m.Common)}
	if j.routine == nil || len(m.Params) > 0 && m.Params[0].Float() != 1 {
		return false
	}
	size, t := m.Common.Size(), tileMap(m)
	defer t.release()
	if j.tiles = t; t.origins[0].step != 1 || t.tile.width*size < simd.VectorBytes {
		return false
	}
	if strided := stridedLoop(m, t); strided != nil {
		t.enlarge()
		pool.For(c, stridedMap{t, strided}, t.count(), t.tile.area()*pool.ScalarCost)
		return true
	}
	for i, g := range t.origins[1:] {
		// A constant is converted to the compute type, which need not leave it a bool.
		isConstant := g.dtype == dtype.None && m.Common != dtype.Bool
		if g.dtype != m.Common && !isConstant || g.step > 1 || g.step == 0 && j.repeats != simd.RepeatsNone {
			return false
		}
		if g.step == 0 {
			j.repeats = simd.RepeatsA + uint8(i)
		}
	}
	t.enlarge()
	t.fillVectors()
	pool.For(c, j, t.count(), t.tile.area()*size/4)
	return true
}

// binaryMap is mapBinary's job. An item is a tile.
type binaryMap struct {
	*device.Map
	routine simd.Binary
	tiles   *tiling
	repeats uint8
}

func (j binaryMap) Run(from, to int) {
	var constant scratch
	if j.repeats != simd.RepeatsNone && j.In[j.repeats-simd.RepeatsA].Constant.Given() {
		constant = newScratch(8)
		defer constant.free()
		j.In[j.repeats-simd.RepeatsA].Constant.As(j.Common.Compute()).Store(j.Common, device.Pointer(constant.addr))
	}
	var grids [3]grid
	for tile := from; tile < to; tile++ {
		e := j.tiles.locate(tile, grids[:])
		if constant.addr != 0 {
			grids[j.repeats].addr = constant.addr
		}
		out, a, b := &grids[0], &grids[1], &grids[2]
		j.routine(e.width*j.Common.Size(), e.height, out.addr, out.rowBytes(), a.addr, a.rowBytes(), b.addr, b.rowBytes(), j.repeats)
	}
}
