package cpu

import (
	"math/bits"
	"unsafe"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

// mapWrapping does a dense launch on integers of one dtype without widening them, if its
// kernel is one whose low bits don't depend on the high ones.
func mapWrapping(c *device.Context, m *device.Map) bool {
	if !m.Common.IsInteger() || m.Out.DType != m.Common || len(m.Params) > 0 && m.Params[0].Float() != 1 {
		return false
	}
	size := m.Common.Size()
	j := wrappingMap{m, simd.WrappingsFor(m.Kernel)[bits.TrailingZeros(uint(size))]}
	if j.routine == nil {
		return false
	}
	for _, in := range m.In {
		if in.DType != m.Common && !in.Constant.Given() {
			return false
		}
	}
	pool.For(c, j, strides.CeilDiv(m.Dense*size, simd.VectorBytes), simd.VectorBytes/4)
	return true
}

// wrappingMap is mapWrapping's job. An item is a vector.
type wrappingMap struct {
	*device.Map
	routine simd.Wrapping
}

func (j wrappingMap) Run(from, to int) {
	size, start := j.Common.Size(), uintptr(from*simd.VectorBytes)
	bytes := min(to*simd.VectorBytes, j.Dense*size) - from*simd.VectorBytes
	whole, rest := bytes/simd.VectorBytes, bytes%simd.VectorBytes
	// A constant fills a spare vector. So do the last elements, if they are too few for one.
	spare := newScratch(3 * simd.VectorBytes)
	defer spare.free()
	var in [2]*byte
	var steps [2]int
	for i, input := range j.In {
		if input.Constant.Given() {
			in[i] = at[byte](spare.part(i, 3))
			spread(input.Constant.As(j.Common.Compute()), j.Common, spare.part(i, 3), simd.VectorBytes/size)
			continue
		}
		in[i], steps[i] = at[byte](input.Addr+start), simd.VectorBytes
		copy(device.Slice[byte](spare.part(i, 3), rest), unsafe.Slice(in[i], bytes)[bytes-rest:])
	}
	out := device.Slice[byte](j.Out.Addr+start, bytes)
	if whole > 0 {
		j.routine(whole, &out[0], in[0], steps[0], in[1], steps[1])
	}
	if rest > 0 {
		j.routine(1, at[byte](spare.part(2, 3)), at[byte](spare.part(0, 3)), 0, at[byte](spare.part(1, 3)), 0)
		copy(out[bytes-rest:], device.Slice[byte](spare.part(2, 3), rest))
	}
}
