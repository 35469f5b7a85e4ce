package cuda

import (
	"math"
	"slices"
	"testing"
	"unsafe"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// For kernels that the CPU's back end lacks, a test gives a plain definition to compare with.

// defined is work that runs a kernel on the GPU, and its definition on the CPU.
func defined(kernel func(*Backend, *device.Context, []device.Operand), definition func([]hostOperand)) work {
	return func(b device.Backend, c *device.Context, o []device.Operand) {
		if gpu, onGPU := b.(*Backend); onGPU {
			kernel(gpu, c, o)
			return
		}
		operands := make([]hostOperand, len(o))
		for i := range o {
			operands[i] = hostOperand(o[i])
		}
		definition(operands)
	}
}

type hostOperand device.Operand

func (o hostOperand) element(at []int) unsafe.Pointer {
	offset := 0
	for dim, i := range at {
		offset += i * o.Strides[dim]
	}
	return device.Pointer(o.Addr + uintptr(offset*o.DType.Size()))
}

func (o hostOperand) get(at ...int) float64 { return dtype.Load(o.DType, o.element(at)).Float() }

func (o hostOperand) set(value float64, at ...int) { dtype.Float(value).Store(o.DType, o.element(at)) }

// each visits the positions in row-major order.
func (o hostOperand) each(visit func(at []int)) {
	for i := range strides.Count(o.Shape) {
		at := make([]int, len(o.Shape))
		for dim, size := range slices.Backward(o.Shape) {
			at[dim], i = i%size, i/size
		}
		visit(at)
	}
}

func (o hostOperand) fill(value func(at []int) float64) {
	o.each(func(at []int) { o.set(value(at), at...) })
}

// eachFloat runs a test in float32 with both widths of positions, and in the other floating dtypes.
func eachFloat(t *testing.T, test func(*testing.T, dtype.DType)) {
	bothWidths(t, func(t *testing.T) { test(t, dtype.Float32) })
	for _, d := range []dtype.DType{dtype.Float16, dtype.BFloat16, dtype.Float64} {
		t.Run(d.String(), func(t *testing.T) { test(t, d) })
	}
}

func clamp(x, low, high float64) float64 { return math.Min(math.Max(x, low), high) }
