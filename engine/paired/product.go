package paired

import (
	"slices"
	"unsafe"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// Products mix the two parts, so they are plain loops on the host.

const termCost = 64

func (b Backend) requireHost() {
	if !b.OnHost {
		panic(errs.New(errs.NotImplemented, "products of many complex numbers are supported only on the CPU"))
	}
}

func element(o device.Operand, offset int) unsafe.Pointer {
	return device.Pointer(o.Addr + uintptr(offset*o.DType.Size()))
}

// eachLane calls visit with the offsets in out and in at which each position of shape starts.
func eachLane(shape []int, out, in device.Operand, visit func(to, from int)) {
	var loop strides.Loop
	loop.PlanRowMajor(shape, out.Strides, in.Strides)
	offsets := make([]int, 2)
	for position := range strides.Count(shape) {
		loop.Offsets(position, offsets)
		visit(offsets[0], offsets[1])
	}
}

func (b Backend) product(c *device.Context, out, in device.Operand) {
	b.requireHost()
	folded := slices.Clone(in.Shape)
	for dim, size := range out.Shape {
		if size > 1 {
			folded[dim] = 1
		}
	}
	eachLane(out.Shape, out, in, func(to, start int) {
		total := complex128(1)
		eachLane(folded, in, in, func(_, from int) {
			c.Spend(termCost)
			total *= dtype.Load(in.DType, element(in, start+from)).Complex()
		})
		dtype.Complex(total).Store(out.DType, element(out, to))
	})
}

func (b Backend) runningProduct(c *device.Context, out, in device.Operand, dim int) {
	b.requireHost()
	lanes := slices.Clone(in.Shape)
	lanes[dim] = 1
	eachLane(lanes, out, in, func(to, from int) {
		total := complex128(1)
		for i := range in.Shape[dim] {
			c.Spend(termCost)
			total *= dtype.Load(in.DType, element(in, from+i*in.Strides[dim])).Complex()
			dtype.Complex(total).Store(out.DType, element(out, to+i*out.Strides[dim]))
		}
	})
}
