package cpu

import (
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// descentPiece is how many elements go through all of an update while they are in the nearest cache.
const descentPiece = 512

func (backend) Adam(c *device.Context, parameter, mean, square, grad device.Operand, rule device.AdamRule) {
	count := strides.Count(parameter.Shape)
	if pieces := strides.CeilDiv(count, descentPiece); parameter.DType == dtype.Float64 {
		pool.For(c, adam[float64]{rule, count, parameter.Addr, mean.Addr, square.Addr, grad.Addr}, pieces, 16*descentPiece)
	} else {
		pool.For(c, adam[float32]{rule, count, parameter.Addr, mean.Addr, square.Addr, grad.Addr}, pieces, 8*descentPiece)
	}
}

// adam is Adam's job. It runs the loops that the pointwise kernels would. An item is a piece.
type adam[T floating] struct {
	device.AdamRule
	count                         int
	parameter, mean, square, grad uintptr
}

func (j adam[T]) Run(from, to int) {
	m, memory := simd.MathOf[T](), newScratch(2*descentPiece*dtype.Of[T]().Size())
	defer memory.free()
	spare, shares, share := at[T](memory.addr), at[T](memory.part(1, 2)), T(1-j.Beta1)
	fill(device.Slice[T](memory.part(1, 2), min(j.count, descentPiece)), share)
	for start := from * descentPiece; start < min(to*descentPiece, j.count); start += descentPiece {
		n, piece := min(descentPiece, j.count-start), func(addr uintptr) *T { return simd.Offset(at[T](addr), start) }
		parameter, mean, square, grad := piece(j.parameter), piece(j.mean), piece(j.square), piece(j.grad)
		if j.Shrink != 1 {
			m.Scale(n, parameter, parameter, nil, nil, T(j.Shrink))
		}
		if j.Decay != 0 {
			m.Add(n, spare, grad, parameter, nil, T(j.Decay))
			grad = spare
		}
		m.Lerp(n, mean, mean, grad, shares, 0)
		m.Scale(n, square, square, nil, nil, T(j.Beta2))
		m.AddCMul(n, square, square, grad, grad, T(1-j.Beta2))
		m.Sqrt(n, spare, square, nil, nil, 0)
		m.DivBy(n, spare, spare, nil, nil, T(j.Correction))
		m.Shift(n, spare, spare, nil, nil, T(j.Eps))
		m.AddCDiv(n, parameter, parameter, mean, spare, T(-j.Rate))
	}
}
