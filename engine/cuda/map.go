package cuda

import (
	"slices"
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

	v := mapFamily.variant(int(m.Kernel), wide, out.DType, common, in[0].DType, in[1].DType, in[2].DType, in[3].DType)
	var params [device.MaxParams]dtype.Scalar
	copy(params[:], m.Params)
	start := func(name string, out uintptr, in [device.MaxInputs]device.Input, count int) *launch {
		l := b.prepare(c, v, name).addresses(out)
		for _, input := range in {
			if input.DType == dtype.None {
				l.scalar(input.Constant, common.Compute())
			} else {
				l.addresses(input.Addr)
			}
		}
		for _, param := range params {
			l.scalar(param, common.Compute())
		}
		return l.addresses(b.faults.addr).ints(count)
	}
	batches := b.batch.isOpen(b, c)
	if packed && !batches {
		start("map_dense", out.Addr, in, count).run(strides.CeilDiv(count, packLanes))
		return
	}
	switch loop := mapLoop(out, &in, m.Dense); {
	case batches && len(loop.Sizes) == 1 && (count == 1 || isRun(loop)):
		item := listItem{count: count, written: 1}
		item.place(0, out.Addr, count*out.DType.Size())
		var steps [device.MaxInputs]int
		for i, input := range in {
			if input.DType != dtype.None {
				steps[i] = min(loop.Steps(0)[1+i], 1)
				item.place(1+i, input.Addr, (1+(count-1)*steps[i])*input.DType.Size())
				in[i].Addr = 0
			}
		}
		b.batch.add(b, c, start("map_many", 0, in, 0).ints(steps[:]...), item)
	case isRun(loop) && hasPackedRows(loop, out, &in):
		start("map_rows", out.Addr, in, count).layout(loop).run(count / packLanes)
	case crossingAxis(loop) > 0:
		v.family = &crossedFamily
		start("map_crossed", out.Addr, in, count).runCrossed(loop, crossingAxis(loop))
	default:
		start("map_strided", out.Addr, in, count).layout(loop).run(strides.CeilDiv(count, packLanes))
	}
}

// isRun reports whether the innermost axis goes through adjacent elements, or stays on an input's one.
func isRun(loop *strides.Loop) bool { return loop.Steps(0)[0] == 1 && slices.Max(loop.Steps(0)) == 1 }

// hasPackedRows reports whether each run of adjacent elements is made of whole, aligned packs.
func hasPackedRows(loop *strides.Loop, out device.Operand, in *[device.MaxInputs]device.Input) bool {
	aligned := loop.Sizes[0]%packLanes == 0 && packAligned(out.Addr, out.DType)
	for operand, step := range loop.Steps(0) {
		if step == 0 {
			continue
		}
		aligned = aligned && (operand == 0 || packAligned(in[operand-1].Addr, in[operand-1].DType))
		for axis := 1; axis < len(loop.Sizes); axis++ {
			aligned = aligned && loop.Steps(axis)[operand]%packLanes == 0
		}
	}
	return aligned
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

// fill sets every element of an operand.
func (b *Backend) fill(c *device.Context, out device.Operand, value float64) {
	b.Map(c, &device.Map{Kernel: device.KernelCopy, Out: out, In: []device.Input{{Constant: dtype.Float(value)}}})
}
