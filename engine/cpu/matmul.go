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
		if !matMulAsFloats(c, out, a, b, addend) {
			matMul[int64](c, out, a, b, addend)
		}
	default:
		if matMulPaired(c, out, a, b, addend) || matMulNarrow(c, out, a, b, addend) {
			return
		}
		// With few rows, widening b is most of the work, and goes best by parts that stay in the cache.
		const fewRows, partElements, leastColumns = 64, 1 << 17, 64
		n := out.Shape[2]
		width := n
		if out.Shape[1] <= fewRows {
			width = max(partElements/b.Shape[1], leastColumns)
		}
		for left := 0; left < n; left += width {
			part := min(width, n-left)
			matMulIn(c, out.DType.Compute(), columns(out, left, part), a, columns(b, left, part), columns(addend, left, part))
		}
	}
}

// columns returns some columns of a batch of matrices, which may be nil.
func columns(x *device.Operand, left, width int) *device.Operand {
	if x == nil {
		return nil
	}
	return &device.Operand{
		Addr: x.Addr + uintptr(left*x.Strides[2]*x.DType.Size()), DType: x.DType,
		Shape: []int{x.Shape[0], x.Shape[1], width}, Strides: x.Strides,
	}
}

// matMulIn multiplies copies of the operands in another dtype.
func matMulIn(c *device.Context, d dtype.DType, out, a, b, addend *device.Operand) {
	wideA, memoryA := newOperand(appendDistinct(nil, a.Shape, a.Strides), d)
	defer memoryA.free()
	wideB, memoryB := newOperand(appendDistinct(nil, b.Shape, b.Strides), d)
	defer memoryB.free()
	if b.Strides[1] < b.Strides[2] { // A transposed matrix stays so.
		wideB.Strides[1], wideB.Strides[2] = 1, wideB.Shape[1]
	}
	wideOut, memoryOut := newOperand(out.Shape, d)
	defer memoryOut.free()
	if addend != nil {
		copyOperand(c, wideOut, *addend)
	}
	copyOperand(c, wideA, *a)
	copyOperand(c, wideB, *b)
	backend{}.MatMul(c, wideOut, expanded(wideA, a.Shape), expanded(wideB, b.Shape), addend != nil)
	copyOperand(c, *out, wideOut)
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

func matrix[T any](x *device.Operand) gemm.Matrix[T] {
	return gemm.Matrix[T]{Data: at[T](x.Addr), BatchStep: x.Strides[0], RowStep: x.Strides[1], ColumnStep: x.Strides[2]}
}

func expanded(x device.Operand, shape []int) device.Operand {
	x.Shape, x.Strides = shape, strides.Expand(x.Shape, x.Strides, shape)
	return x
}
