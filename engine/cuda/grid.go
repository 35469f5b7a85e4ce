package cuda

import (
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

var gridFamily = family{[]string{"layout", "grid"}, []string{"sample_grid"}, oneType}

var _ device.GridSampler = (*Backend)(nil)

var gridTaps = [...]int{device.Nearest: 1, device.Linear: 2, device.Cubic: 4}

// SampleGrid sets out to the values of image at the points of grid.
func (b *Backend) SampleGrid(c *device.Context, out, image, grid device.Operand, g device.GridSampling) {
	// The channels of a group share the work of finding a point's taps.
	const groupSize = 4
	rank, groups := grid.Shape[2], strides.CeilDiv(out.Shape[1], groupSize)
	count := out.Shape[0] * groups * out.Shape[2]
	l := b.prepare(c, gridFamily.variant(4*gridTaps[g.Filter]+rank, needsWide(out, image, grid), out.DType), "sample_grid").
		addresses(out.Addr, image.Addr, grid.Addr).ints(count, out.Shape[1], groupSize).ints(image.Strides[:2]...).ints(grid.Strides...).
		divisors(out.Shape[2], groups)
	for dim := 2; dim < 2+rank; dim++ {
		l.ints(image.Shape[dim], image.Strides[dim]).flag(g.Clamps).flag(g.Reflects).flag(g.Aligned)
	}
	l.run(count)
}
