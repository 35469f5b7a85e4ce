package decompose

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	blasgonum "gonum.org/v1/gonum/blas/gonum"
	lapackgonum "gonum.org/v1/gonum/lapack/gonum"

	"gotensor/engine/cpu/gemm"
	"gotensor/engine/cpu/memory"
	"gotensor/engine/device"
)

var lapack64 lapackgonum.Implementation

func init() { blas64.Use(fastProducts{}) }

// fastProducts is gonum's BLAS with the engine's matrix product.
type fastProducts struct{ blasgonum.Implementation }

// leastProduct is the number of multiplications from which packing the operands pays.
const leastProduct = 1 << 10

func (f fastProducts) Dgemm(tA, tB blas.Transpose, m, n, k int, alpha float64, a []float64, lda int,
	b []float64, ldb int, beta float64, c []float64, ldc int) {
	// Every user of gonum in the process gets this routine, so gonum is left to reject bad arguments.
	left, okA := operand(tA, a, m, k, lda)
	right, okB := operand(tB, b, k, n, ldb)
	out, okC := operand(blas.NoTrans, c, m, n, ldc)
	if !okA || !okB || !okC || m*n*k < leastProduct || alpha == 0 || beta != 0 && beta != 1 {
		f.Implementation.Dgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
		return
	}
	if math.Abs(alpha) != 1 && m <= n {
		left = scaledCopy(left, a, m, k, alpha)
	} else if math.Abs(alpha) != 1 {
		right = scaledCopy(right, b, k, n, alpha)
	}
	product := gemm.Product[float64]{Out: out, A: left, B: right, Batch: 1, M: m, N: n, K: k, Subtracts: alpha == -1}
	if beta == 1 {
		product.Addend = out
	}
	product.Compute(new(device.Context))
}

// operand describes a matrix that has the given size once transposed, if data holds one.
func operand(t blas.Transpose, data []float64, rows, cols, stride int) (m gemm.Matrix[float64], ok bool) {
	m.RowStep, m.ColumnStep = stride, 1
	if t == blas.Trans || t == blas.ConjTrans {
		rows, cols, m.RowStep, m.ColumnStep = cols, rows, 1, stride
	} else if t != blas.NoTrans {
		return m, false
	}
	if rows <= 0 || cols <= 0 || stride < cols || len(data) < (rows-1)*stride+cols {
		return m, false
	}
	m.Data = &data[0]
	return m, true
}

func scaledCopy(m gemm.Matrix[float64], data []float64, rows, cols int, factor float64) gemm.Matrix[float64] {
	scaled := allocate(rows * cols)
	for i := range rows {
		for j := range cols {
			scaled[i*cols+j] = factor * data[i*m.RowStep+j*m.ColumnStep]
		}
	}
	return gemm.Matrix[float64]{Data: &scaled[0], RowStep: cols, ColumnStep: 1}
}

// allocate is make for what may be as large as a matrix.
func allocate(count int) []float64 {
	memory.Require(count, 8)
	return make([]float64, count)
}
