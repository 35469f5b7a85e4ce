package cpu

import (
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

func (backend) Adam(c *device.Context, parameter, mean, square, grad device.Operand, rule device.AdamRule) {
	if count := strides.Count(parameter.Shape); parameter.DType == dtype.Float64 {
		pool.For(c, adam[float64]{rule, parameter.Addr, mean.Addr, square.Addr, grad.Addr}, count, 16)
	} else {
		pool.For(c, adam[float32]{rule, parameter.Addr, mean.Addr, square.Addr, grad.Addr}, count, 8)
	}
}

// adam is Adam's job. An item is an element.
type adam[T floating] struct {
	device.AdamRule
	parameter, mean, square, grad uintptr
}

func (j adam[T]) Run(from, to int) {
	var decayed scratch
	if j.Decay != 0 {
		decayed = newScratch(tileArea * dtype.Of[T]().Size())
		defer decayed.free()
	}
	for start := from; start < to; start += tileArea {
		n, piece := min(tileArea, to-start), func(addr uintptr) *T { return simd.Offset(at[T](addr), start) }
		grad, shrink := piece(j.grad), T(j.Shrink)
		if j.Decay != 0 {
			// The decay is that of the parameter once it has shrunk.
			if shrink != 1 {
				simd.MathOf[T]().Scale(n, piece(j.parameter), piece(j.parameter), nil, nil, shrink)
				shrink = 1
			}
			simd.MathOf[T]().Add(n, at[T](decayed.addr), grad, piece(j.parameter), nil, T(j.Decay))
			grad = at[T](decayed.addr)
		}
		simd.LayersOf[T]().Adam(n, piece(j.parameter), piece(j.mean), piece(j.square), grad,
			shrink, T(1-j.Beta1), T(j.Beta2), T(1-j.Beta2), T(j.Correction), T(j.Eps), T(-j.Rate))
	}
}
