package cpu

import (
	"gotensor/engine/cpu/gemm"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

func (backend) MatMul(c *device.Context, out, a, b device.Operand, accumulate bool) {
	var addend *device.Operand
	if accumulate {
		addend = &out
	}
	matMulAdd(c, &out, &a, &b, addend)
}

func (backend) MatMulAdd(c *device.Context, out, a, b, addend device.Operand) {
	matMulAdd(c, &out, &a, &b, &addend)
}

func matMulAdd(c *device.Context, out, a, b, addend *device.Operand) {
	switch out.DType {
	case dtype.Float32:
		matMul[float32](c, out, a, b, addend)
	case dtype.Float64:
		matMul[float64](c, out, a, b, addend)
	case dtype.Int64:
		matMul[int64](c, out, a, b, addend)
	default:
		wideA, memoryA := newOperand(appendDistinct(nil, a.Shape, a.Strides), a.DType.Compute())
		defer memoryA.free()
		wideB, memoryB := newOperand(appendDistinct(nil, b.Shape, b.Strides), b.DType.Compute())
		defer memoryB.free()
		wideOut, memoryOut := newOperand(out.Shape, out.DType.Compute())
		defer memoryOut.free()
		if addend != nil {
			copyOperand(c, wideOut, *addend)
		}
		copyOperand(c, wideA, *a)
		copyOperand(c, wideB, *b)
		backend{}.MatMul(c, wideOut, expanded(wideA, a.Shape), expanded(wideB, b.Shape), addend != nil)
		copyOperand(c, *out, wideOut)
	}
}

func matMul[T number](c *device.Context, out, a, b, addend *device.Operand) {
	p := gemm.Product[T]{
		Out: matrix[T](out), A: matrix[T](a), B: matrix[T](b),
		Batch: out.Shape[0], M: out.Shape[1], N: out.Shape[2], K: a.Shape[2],
	}
	if addend != nil {
		p.Addend = matrix[T](addend)
	}
	p.Compute(c)
}

func matrix[T number](x *device.Operand) gemm.Matrix[T] {
	return gemm.Matrix[T]{Data: at[T](x.Addr), BatchStep: x.Strides[0], RowStep: x.Strides[1], ColumnStep: x.Strides[2]}
}

func expanded(x device.Operand, shape []int) device.Operand {
	x.Shape, x.Strides = shape, strides.Expand(x.Shape, x.Strides, shape)
	return x
}
