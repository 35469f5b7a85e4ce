package cpu

import (
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// matMulAsFloats does a large product of integers with the vector routines for float64, if no partial sum
// can be too large for that to hold exactly.
func matMulAsFloats(c *device.Context, out, a, b, addend *device.Operand) bool {
	const leastSize, mostExact = 32, 1 << 52
	if min(out.Shape[1], out.Shape[2], a.Shape[2]) < leastSize {
		return false
	}
	bound := greatestMagnitude(c, a) * greatestMagnitude(c, b) * float64(a.Shape[2])
	if addend != nil {
		bound += greatestMagnitude(c, addend)
	}
	if bound > mostExact {
		return false
	}
	matMulIn(c, dtype.Float64, out, a, b, addend)
	return true
}

func greatestMagnitude(c *device.Context, x *device.Operand) float64 {
	extreme, memory := newOperand([]int{1, 1, 1}, dtype.Int64)
	defer memory.free()
	distinct := *x
	distinct.Shape = appendDistinct(nil, x.Shape, x.Strides)
	backend{}.Reduce(c, device.Max, extreme, distinct)
	greatest := float64(*at[int64](extreme.Addr))
	backend{}.Reduce(c, device.Min, extreme, distinct)
	return max(greatest, -float64(*at[int64](extreme.Addr)))
}
