package cpu

import (
	"math"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

func (backend) Iota(c *device.Context, out device.Operand, start, step dtype.Scalar) {
	to, n := grid{addr: out.Addr, dtype: out.DType, step: out.Strides[0]}, out.Shape[0]
	isExactAsFloats := math.Abs(start.Float())+math.Abs(step.Float())*float64(n) < 0x1p53
	switch {
	case start.DType() != dtype.Float64 && step.DType() != dtype.Float64 && (!out.DType.IsFloat() || !isExactAsFloats):
		pool.For(c, integerProgression{to, start.Int(), step.Int()}, n, 2)
	case to.step < 0:
		// Counting up to 0 by the opposite step gives the same products, in the order of memory.
		pool.For(c, progression{grid{addr: to.from(n-1, 0).addr, dtype: to.dtype, step: -to.step}, 1 - n, start.Float(), -step.Float()}, n, 2)
		// All but the first: it is a zero of the other sign.
		progression{to, 0, start.Float(), step.Float()}.Run(0, 1)
	default:
		pool.For(c, progression{to, 0, start.Float(), step.Float()}, n, 2)
	}
}

const iotaPiece = 512

// progression is the job of setting element i to start + (first+i)*step. An item is an element.
type progression struct {
	out         grid
	first       int
	start, step float64
}

func (j progression) Run(from, to int) {
	buffer := newScratch(8 * min(iotaPiece, to-from))
	defer buffer.free()
	for ; from < to; from += iotaPiece {
		e, target := extent{min(iotaPiece, to-from), 1}, j.out.from(from, 0)
		written := target.writable(dtype.Float64, e, buffer.addr)
		simd.Ramp(e.width, at[float64](written.addr), float64(j.first+from), j.step, j.start)
		target.commit(written, e)
	}
}

// integerProgression is progression in int64.
type integerProgression struct {
	out         grid
	start, step int64
}

func (j integerProgression) Run(from, to int) {
	size := j.out.dtype.Size()
	add := simd.BinaryFor(device.KernelAdd, j.out.dtype)
	if to-from >= 2*iotaPiece && add != nil && j.out.dtype.IsInteger() && j.out.step == 1 {
		// After the first piece, each element follows from the one a piece before it.
		j.write(from, from+iotaPiece)
		gap := newScratch(size)
		defer gap.free()
		dtype.Int(iotaPiece*j.step).Store(j.out.dtype, device.Pointer(gap.addr))
		for from += iotaPiece; from+iotaPiece <= to; from += iotaPiece {
			piece, before := j.out.from(from, 0).addr, j.out.from(from-iotaPiece, 0).addr
			add(iotaPiece*size, 1, piece, 0, before, 0, gap.addr, 0, simd.RepeatsB)
		}
	}
	j.write(from, to)
}

func (j integerProgression) write(from, to int) {
	buffer := newScratch(8 * min(iotaPiece, to-from+1))
	defer buffer.free()
	for ; from < to; from += iotaPiece {
		e, target := extent{min(iotaPiece, to-from), 1}, j.out.from(from, 0)
		written := target.writable(dtype.Int64, e, buffer.addr)
		values, next := rowOf[int64](written, 0, e.width), j.start+int64(from)*j.step
		for i := range values {
			values[i], next = next, next+j.step
		}
		target.commit(written, e)
	}
}
