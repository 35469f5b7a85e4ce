package cpu

import (
	"math"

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
			if isFloat := T(1)/2 != 0; isFloat {
				values[i] = T(math.FMA(float64(from+i), float64(j.step), float64(j.start)))
			} else {
				values[i] = j.start + T(from+i)*j.step
			}
		}
		convertRow(j.out.from(from, 0), &values[0], 1, len(values))
	}
}
