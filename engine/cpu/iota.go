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
	const piece = 1024
	buffer := newScratch(8 * min(piece, to-from))
	defer buffer.free()
	for ; from < to; from += piece {
		e, target := extent{min(piece, to-from), 1}, j.out.from(from, 0)
		written := target.writable(dtype.Of[T](), e, buffer.addr)
		values, start, step := rowOf[T](written, 0, e.width), j.start, j.step
		if isFloat := T(1)/2 != 0; isFloat {
			for i := range values {
				values[i] = T(math.FMA(float64(from+i), float64(step), float64(start)))
			}
		} else {
			next := start + T(from)*step
			for i := range values {
				values[i], next = next, next+step
			}
		}
		target.commit(written, e)
	}
}
