package cpu

import (
	"gotensor/engine/cpu/gemm"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// matMulPaired multiplies bfloat16 matrices without widening them, if the processor can and the product repays it.
func matMulPaired(c *device.Context, out, a, b, addend *device.Operand) bool {
	// A factor that has to be rearranged should be used by so many rows or columns of the other.
	const leastUses, leastDepth, leastWidth = 12, 16, 8
	// A product of up to so many terms keeps its subnormal numbers, as PyTorch's does.
	const fewTerms = 4096
	m, n, k := out.Shape[1], out.Shape[2], a.Shape[2]
	if simd.Paired == nil || out.DType != dtype.BFloat16 || out.Shape[0]*m*n <= fewTerms/k || k < leastDepth || n < leastWidth || m < leastUses && !holdsPairs(b) {
		return false
	}
	pairedA := newPairs(transposed(a))
	defer pairedA.free()
	pairedB := newPairs(b)
	defer pairedB.free()
	pairedA.fill(c)
	pairedB.fill(c)
	sums, memory := newOperand(out.Shape, dtype.Float32)
	defer memory.free()
	p := gemm.Product[float32]{Out: matrix[float32](&sums), A: pairedA.Transposed(), B: pairedB.Matrix, Batch: out.Shape[0], M: m, N: n, K: (k + 1) / 2}
	if addend != nil {
		wide, memory := newOperand(append(appendDistinct(nil, addend.Shape[:2], addend.Strides), n), dtype.Float32)
		defer memory.free()
		copyOperand(c, wide, *addend)
		wide = expanded(wide, out.Shape)
		p.Addend = matrix[float32](&wide)
	}
	gemm.ComputePaired(c, &p)
	copyOperand(c, *out, sums)
	return true
}
