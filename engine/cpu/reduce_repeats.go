package cpu

import (
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// reduceRepeats does a reduction of an operand that is expanded along some axis, if reading each element once is quicker.
func reduceRepeats(c *device.Context, op device.Fold, term device.Term, out, in device.Operand) bool {
	const fewCopies, fewTerms = 32, 1 << 13
	axis := slices.Index(in.Strides, 0)
	if axis < 0 || in.Shape[axis] < fewCopies || strides.Count(in.Shape) < fewTerms {
		return false
	}
	copies, once, first := in.Shape[axis], resized(in, axis, 1), resized(out, axis, 1)
	switch {
	case out.Shape[axis] > 1:
		reduce(c, op, term, first, once)
		others := resized(out, axis, copies-1)
		others.Addr = advance(out.Addr, out.DType, out.Strides[axis])
		first.Shape, first.Strides = others.Shape, slices.Clone(out.Strides)
		first.Strides[axis] = 0
		copyOperand(c, others, first)
	case op == device.Max || op == device.Min:
		reduce(c, op, term, out, once)
	case op == device.Sum && out.DType != dtype.Bool:
		sums, memory := newOperand(out.Shape, out.DType.Compute())
		defer memory.free()
		reduce(c, op, term, sums, once)
		scaleSums(sums, copies)
		copyOperand(c, out, sums)
	default:
		return false
	}
	return true
}

func resized(o device.Operand, axis, size int) device.Operand {
	o.Shape = slices.Clone(o.Shape)
	o.Shape[axis] = size
	return o
}

// scaleSums multiplies a contiguous operand of a compute type by a count. A sum starts from 0, so it is never -0.
func scaleSums(sums device.Operand, count int) {
	switch n := strides.Count(sums.Shape); sums.DType {
	case dtype.Float32:
		scaleIn[float32, float64](device.Slice[float32](sums.Addr, n), float64(count))
	case dtype.Float64:
		scaleIn(device.Slice[float64](sums.Addr, n), float64(count))
	default:
		scaleIn(device.Slice[int64](sums.Addr, n), int64(count))
	}
}

func scaleIn[T, Wide number](sums []T, factor Wide) {
	for i, sum := range sums {
		sums[i] = T(Wide(sum)*factor + 0)
	}
}
