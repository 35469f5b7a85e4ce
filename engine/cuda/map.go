package cuda

import (
	"unsafe"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// packLanes is LANES of kernels/pack.cu.
const packLanes = 4

// bitPatterns has, for each element size, a type that a copy leaves unchanged.
var bitPatterns = [...]dtype.DType{1: dtype.Int8, 2: dtype.Int16, 4: dtype.Int32, 8: dtype.Int64}

var noStrides [strides.MaxRank]int

// Map runs a pointwise kernel.
func (b *Backend) Map(c *device.Context, m *device.Map) {
	// Absent inputs are constants, like those without a dtype here.
	var in [device.MaxInputs]device.Input
	for i, input := range m.In {
		if in[i] = input; input.Constant.Given() {
			in[i] = device.Input{Constant: input.Constant}
		}
	}
	out, common := m.Out, m.Common
	if m.Kernel == device.KernelCopy {
		common = planCopy(&out, &in[0])
	}

	count, wide, packed := m.Dense, m.Dense >= narrowLimit, m.Dense > 0 && packAligned(out.Addr, out.DType)
	if m.Dense == 0 {
		count, wide = strides.Count(out.Shape), needsWide(out)
	}
	for _, input := range in {
		if input.DType != dtype.None {
			packed = packed && packAligned(input.Addr, input.DType)
			wide = wide || m.Dense == 0 && needsWide(device.Operand{Shape: out.Shape, Strides: input.Strides})
		}
	}

	name := "map_strided"
	if packed {
		name = "map_dense"
	}
	v := mapFamily.variant(int(m.Kernel), wide, out.DType, common, in[0].DType, in[1].DType, in[2].DType, in[3].DType)
	l := b.prepare(c, v, name).addresses(out.Addr)
	for _, input := range in {
		if input.DType == dtype.None {
			l.scalar(input.Constant, common.Compute())
		} else {
			l.addresses(input.Addr)
		}
	}
	var params [device.MaxParams]dtype.Scalar
	copy(params[:], m.Params)
	for _, param := range params {
		l.scalar(param, common.Compute())
	}
	l.addresses(b.faults.addr).ints(count)
	if packed {
		l.run(strides.CeilDiv(count, packLanes))
	} else {
		l.layout(mapLoop(out, &in, m.Dense)).run(count)
	}
}

// planCopy returns the common dtype of a copy. Where nothing is converted it changes both operands
// to integers of their size, which keeps the bits of a NaN and needs fewer modules.
func planCopy(out *device.Operand, in *device.Input) dtype.DType {
	pattern := bitPatterns[out.DType.Size()]
	switch in.DType {
	case dtype.None:
		var element uint64
		in.Constant.Store(out.DType, unsafe.Pointer(&element))
		in.Constant = dtype.Load(pattern, unsafe.Pointer(&element))
	case out.DType:
		in.DType = pattern
	default:
		return in.DType
	}
	out.DType = pattern
	return pattern
}

func packAligned(addr uintptr, d dtype.DType) bool {
	return addr%uintptr(min(packLanes*d.Size(), 16)) == 0
}

func mapLoop(out device.Operand, in *[device.MaxInputs]device.Input, dense int) *strides.Loop {
	shape, steps := out.Shape, [1 + device.MaxInputs][]int{out.Strides}
	if dense > 0 {
		shape, steps[0] = []int{dense}, []int{1}
	}
	for i, input := range in {
		switch {
		case input.DType == dtype.None:
			steps[1+i] = noStrides[:len(shape)]
		case dense > 0:
			steps[1+i] = steps[0]
		default:
			steps[1+i] = input.Strides
		}
	}
	loop := new(strides.Loop)
	loop.Plan(shape, steps[:]...)
	return loop
}

// copyElements copies between operands of one shape.
func (b *Backend) copyElements(c *device.Context, to, from device.Operand) {
	in := device.Input{Addr: from.Addr, Strides: from.Strides, DType: from.DType}
	b.Map(c, &device.Map{Kernel: device.KernelCopy, Out: to, In: []device.Input{in}})
}
