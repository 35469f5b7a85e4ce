package paired

import (
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// multiplyVector is MatMul for a lone matrix and a vector on the host, where copies of the matrix would be most of the
// work. It reports whether the operands are such.
func (b Backend) multiplyVector(c *device.Context, out, x, y device.Operand, accumulate bool) bool {
	const leastLength = 16
	if out.Shape[2] > 1 {
		out, x, y = transposed(out), transposed(y), transposed(x)
	}
	rows, depth := x.Shape[1], x.Shape[2]
	byRows := x.Strides[2] == 1 && depth >= leastLength
	if out.Shape[0] > 1 || out.Shape[2] > 1 || out.DType != out.DType.Compute() || !byRows && (x.Strides[1] != 1 || rows < leastLength) {
		return false
	}
	if y.Strides[1] != 1 {
		packed, free := b.scratch(c, y.Shape, y.DType)
		defer free()
		b.copy(c, packed, y)
		y = packed
	}
	// The terms are cut into parts, which bounds the rounding error and lets threads share a long row.
	const longPart, shortPart = 2048, 128
	part := shortPart
	if byRows {
		part = longPart
	}
	shape := []int{strides.CeilDiv(depth, part), rows, 1}
	parts := shape[0]
	if accumulate {
		shape[0]++
	}
	sums, free := b.scratch(c, shape, out.DType)
	defer free()
	if accumulate {
		last := device.Operand{Addr: sums.Addr + uintptr(parts*rows*out.DType.Size()), Shape: out.Shape, Strides: sums.Strides, DType: out.DType}
		b.copy(c, last, out)
	}
	if out.DType == dtype.Complex64 {
		vectorProduct[float32]{&simd.Complex32, sums, x, y, part, byRows}.start(c)
	} else {
		vectorProduct[float64]{&simd.Complex64, sums, x, y, part, byRows}.start(c)
	}
	b.Backend.Reduce(c, device.Sum, pairs(out), pairs(sums))
	return true
}

func transposed(o device.Operand) device.Operand {
	o.Shape, o.Strides = []int{o.Shape[0], o.Shape[2], o.Shape[1]}, []int{o.Strides[0], o.Strides[2], o.Strides[1]}
	return o
}

// vectorProduct is the job of multiplyVector. An item is one row's sum over one part of the terms.
type vectorProduct[T simd.Float] struct {
	routines             *simd.ComplexFactors[T]
	sums, matrix, vector device.Operand
	part                 int
	byRows               bool
}

func (j vectorProduct[T]) start(c *device.Context) {
	rows, depth := j.matrix.Shape[1], j.matrix.Shape[2]
	pool.For(c, j, strides.CeilDiv(depth, j.part)*rows, 2*min(j.part, depth)+16)
}

func (j vectorProduct[T]) Run(from, to int) {
	rows, depth := j.matrix.Shape[1], j.matrix.Shape[2]
	sums, vector := device.Slice[T](j.sums.Addr, 2*to), device.Slice[T](j.vector.Addr, 2*depth)
	cell := func(row, k int) *T { return (*T)(element(j.matrix, row*j.matrix.Strides[1]+k*j.matrix.Strides[2])) }
	for from < to {
		first, row := from/rows*j.part, from%rows
		count, end := min(rows-row, to-from), min(first+j.part, depth)
		out := sums[2*from:][:2*count]
		if from += count; j.byRows {
			for i := range count {
				out[2*i], out[2*i+1] = j.routines.Dot(2*(end-first), cell(row+i, first), &vector[2*first])
			}
			continue
		}
		clear(out)
		for k := first; k < end; k++ {
			j.routines.Add(len(out), &out[0], cell(row, k), vector[2*k], vector[2*k+1])
		}
	}
}
