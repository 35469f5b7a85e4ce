package cpu

import (
	"gotensor/engine/cpu/gemm"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// matMulNarrow multiplies half types or narrow integers without a wide copy of the larger factor.
// It reports whether the product suits that.
func matMulNarrow(c *device.Context, out, a, b, addend *device.Operand) bool {
	switch out.DType {
	case dtype.Float16, dtype.BFloat16:
		// With more rows, the general product's speed repays the copy. So does its sharing of a lone dot product.
		return out.Shape[0]*out.Shape[1]*out.Shape[2] > 1 && min(out.Shape[1], out.Shape[2]) <= gemm.ThinRows && matMulThin[float32](c, dtype.Float32, out, a, b, addend)
	case dtype.Int32:
		return matMulThin[int32](c, dtype.Int32, out, a, b, addend)
	case dtype.Int16, dtype.Int8, dtype.Uint8:
		return matMulThin[int16](c, dtype.Int16, out, a, b, addend)
	}
	return false
}

// transposed swaps the rows and columns of a batch of matrices, which may be nil.
func transposed(x *device.Operand) *device.Operand {
	if x == nil {
		return nil
	}
	return &device.Operand{
		Addr: x.Addr, DType: x.DType,
		Shape: []int{x.Shape[0], x.Shape[2], x.Shape[1]}, Strides: []int{x.Strides[0], x.Strides[2], x.Strides[1]},
	}
}

func matMulThin[T simd.Summand](c *device.Context, sum dtype.DType, out, a, b, addend *device.Operand) bool {
	if m, n := out.Shape[1], out.Shape[2]; n < m && n <= gemm.ThinRows {
		out, a, b, addend = transposed(out), transposed(b), transposed(a), transposed(addend)
	}
	if !gemm.SuitsThin[T](b.Shape[1], b.Shape[2], b.Strides[1], b.Strides[2]) {
		return false
	}
	wideA, memoryA := newOperand(append(appendDistinct(nil, a.Shape[:2], a.Strides), a.Shape[2]), sum)
	defer memoryA.free()
	wideOut, memoryOut := newOperand(out.Shape, sum)
	defer memoryOut.free()
	copyOperand(c, wideA, *a)
	wideA = expanded(wideA, a.Shape)
	size := b.DType.Size()
	p := gemm.Thin[T]{
		Thin: simd.ThinOf[T](b.DType), Out: matrix[T](&wideOut), A: matrix[T](&wideA),
		B:     gemm.Matrix[byte]{Data: at[byte](b.Addr), BatchStep: b.Strides[0] * size, RowStep: b.Strides[1] * size, ColumnStep: b.Strides[2] * size},
		Batch: out.Shape[0], M: out.Shape[1], N: out.Shape[2], K: a.Shape[2],
	}
	if addend != nil {
		copyOperand(c, wideOut, *addend)
		p.Addend = p.Out
	}
	p.Compute(c)
	copyOperand(c, *out, wideOut)
	return true
}
