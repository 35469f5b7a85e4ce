package cpu

import (
	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

func (backend) Iota(c *device.Context, out device.Operand, start, step dtype.Scalar) {
	to := grid{addr: out.Addr, dtype: out.DType, step: out.Strides[0]}
	if start.DType() == dtype.Float64 || step.DType() == dtype.Float64 {
		pool.For(c, progression[float64]{to, start.Float(), step.Float()}, out.Shape[0], pool.ScalarCost)
		return
	}
	pool.For(c, progression[int64]{to, start.Int(), step.Int()}, out.Shape[0], pool.ScalarCost)
}

// progression is Iota's job. An item is an element.
type progression[T int64 | float64] struct {
	out         grid
	start, step T
}

func (j progression[T]) Run(from, to int) {
	var buffer [128]T
	for ; from < to; from += len(buffer) {
		values := buffer[:min(len(buffer), to-from)]
		for i := range values {
			values[i] = j.start + T(T(from+i)*j.step) //nolint:unconvert // It keeps arm64 from fusing the two.
		}
		convertRow(j.out.from(from, 0), &values[0], 1, len(values))
	}
}
