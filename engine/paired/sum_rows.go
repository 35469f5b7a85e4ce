package paired

import (
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

// sumRows does a sum along rows of adjacent elements, if it is one. As pairs of reals, each row would be a narrow matrix.
func sumRows(c *device.Context, out, in device.Operand) bool {
	// Longer rows need a pairwise sum to stay accurate.
	const shortest, longest = 4, 1024
	routine := simd.ComplexRowSums[in.DType]
	if routine == nil || out.DType != in.DType || strides.Count(in.Shape) == 0 {
		return false
	}
	var loop strides.Loop
	loop.Plan(in.Shape, in.Strides, strides.Expand(out.Shape, out.Strides, in.Shape))
	if len(loop.Sizes) != 2 {
		return false
	}
	width, along, across := loop.Sizes[0], loop.Steps(0), loop.Steps(1)
	if along[0] != 1 || along[1] != 0 || across[1] != 1 || width < shortest || width > longest {
		return false
	}
	pool.For(c, pool.Func(func(from, to int) {
		routine((*byte)(element(out, from)), (*byte)(element(in, from*across[0])), across[0], width, to-from)
	}), loop.Sizes[1], 2*width+16)
	return true
}
