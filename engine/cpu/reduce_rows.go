package cpu

import (
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// fewElements is the most for which planning a kernel would cost more than running it.
const fewElements = 512

// foldFewRows does a small reduction of contiguous floats over their last dimensions, if it is one.
func foldFewRows(op device.Fold, out, in device.Operand) bool {
	count, rows := strides.Count(in.Shape), strides.Count(out.Shape)
	if count > fewElements || op == device.Product || out.DType != in.DType || in.DType != dtype.Float32 && in.DType != dtype.Float64 {
		return false
	}
	folding := false
	for dim, size := range out.Shape {
		if folding = folding || size != in.Shape[dim]; folding && size != 1 {
			return false
		}
	}
	if !folding || !strides.IsContiguous(in.Shape, in.Strides) || !strides.IsContiguous(out.Shape, out.Strides) {
		return false
	}
	if in.DType == dtype.Float32 {
		foldEachRow(op, device.Slice[float32](out.Addr, rows), at[float32](in.Addr), count/rows)
	} else {
		foldEachRow(op, device.Slice[float64](out.Addr, rows), at[float64](in.Addr), count/rows)
	}
	return true
}

func foldEachRow[T floating](op device.Fold, out []T, in *T, length int) {
	linear := simd.LinearOf[T]()
	fold := linear.Sum
	switch op {
	case device.Max:
		fold = linear.Max
	case device.Min:
		fold = linear.Min
	default:
	}
	for row := range out {
		out[row] = fold(length, simd.Offset(in, row*length))
	}
}
