package cpu

import (
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// addWidened is an accumulating Scatter of floats narrower than Float32, which rounds each place once.
// The totals are laid out as Indexed is, but only the indexed places of them are ever touched.
func (b backend) addWidened(c *device.Context, x *device.Indexing) {
	shape, count := x.Dense.Shape, strides.Count(x.Dense.Shape)
	narrowMemory, wideMemory, totals := newScratch(count*x.Dense.DType.Size()), newScratch(4*count), newScratch(4*x.Reach())
	defer narrowMemory.free()
	defer wideMemory.free()
	defer totals.free()

	narrow, wide := *x, *x
	narrow.Dense = device.Operand{Addr: narrowMemory.addr, Shape: shape, Strides: strides.Contiguous(shape), DType: x.Dense.DType}
	wide.Dense = device.Operand{Addr: wideMemory.addr, Shape: shape, Strides: narrow.Dense.Strides, DType: dtype.Float32}
	wide.Indexed.Addr, wide.Indexed.DType = totals.addr, dtype.Float32
	convert := func(to, from device.Operand) {
		in := device.Input{Addr: from.Addr, Strides: from.Strides, DType: from.DType}
		b.Map(c, &device.Map{Kernel: device.KernelCopy, Common: from.DType, Out: to, In: []device.Input{in}})
	}

	b.Gather(c, &narrow)
	convert(wide.Dense, narrow.Dense)
	b.Scatter(c, &wide, false)
	convert(wide.Dense, x.Dense)
	b.Scatter(c, &wide, true)
	b.Gather(c, &wide)
	convert(narrow.Dense, wide.Dense)
	b.Scatter(c, &narrow, false)
}
