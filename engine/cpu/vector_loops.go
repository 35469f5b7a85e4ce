package cpu

import (
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// vectorLoop is a hot kernel's floating loop, and the cost of one element in it.
type vectorLoop struct {
	loop loop
	cost int
}

func vectorLoops[T floating]() map[device.Kernel]vectorLoop {
	m := simd.MathOf[T]()
	return map[device.Kernel]vectorLoop{
		device.KernelAdd:               {scaledBy(1, m.Add), 1},
		device.KernelSub:               {scaledBy(-1, m.Add), 1},
		device.KernelMul:               {plain(m.Mul), 1},
		device.KernelDiv:               {plain(m.Div), 1},
		device.KernelAddcmul:           {scaledBy(1, m.AddCMul), 1},
		device.KernelAddcdiv:           {scaledBy(1, m.AddCDiv), 2},
		device.KernelLerp:              {plain(m.Lerp), 2},
		device.KernelRelu:              {plain(m.Relu), 1},
		device.KernelThresholdBackward: {scaledBy(1, m.Gate), 1},
		device.KernelSqrt:              {plain(m.Sqrt), 2},
		device.KernelExp:               {plain(m.Exp), 3},
		device.KernelLog:               {plain(m.Log), 4},
		device.KernelTanh:              {plain(m.Tanh), 4},
		device.KernelSigmoid:           {plain(m.Sigmoid), 4},
	}
}

func plain[T floating](routine simd.Pointwise[T]) loop {
	return func(b block) { routine(b.n, (*T)(b.out), (*T)(b.in[0]), (*T)(b.in[1]), (*T)(b.in[2]), 0) }
}

// scaledBy passes the kernel's one parameter, times sign.
func scaledBy[T floating](sign T, routine simd.Pointwise[T]) loop {
	return func(b block) {
		routine(b.n, (*T)(b.out), (*T)(b.in[0]), (*T)(b.in[1]), (*T)(b.in[2]), sign*param[T](b.params[0]))
	}
}

// vectorCosts is 0 for a kernel that has no vector loop.
var vectorCosts [len(loops)]int

func init() {
	for kernel, v := range vectorLoops[float32]() {
		loops[kernel].float32, vectorCosts[kernel] = v.loop, v.cost
	}
	for kernel, v := range vectorLoops[float64]() {
		loops[kernel].float64 = v.loop
	}
}

func elementCost(kernel device.Kernel, compute dtype.DType) int {
	if cost := vectorCosts[kernel]; cost > 0 && compute != dtype.Int64 {
		return cost * compute.Size() / 4
	}
	// Many of the generated loops call a function for each element.
	return 2 * pool.ScalarCost
}
