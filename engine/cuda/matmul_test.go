package cuda

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

func multiplying(accumulate bool) work {
	return func(b device.Backend, c *device.Context, o []device.Operand) {
		b.MatMul(c, o[0], o[1], o[2], accumulate)
	}
}

// matrixLayouts has strides that cuBLAS takes as they are, takes transposed, and can't take.
func matrixLayouts(rows, columns int) [][]int {
	area := rows * columns
	return [][]int{
		{area, columns, 1}, {area, 1, rows}, {3 * area, columns + 2, 1}, {0, columns, 1},
		{2 * area, 2 * columns, 2}, {0, 2, 2 * rows}, {columns, 0, 1}, {rows, 1, 0}, {1, 1, 1}, {0, 0, 0},
	}
}

func TestMatMulTakesAnyStrides(t *testing.T) {
	bothWidths(t, func(t *testing.T) {
		for _, d := range []dtype.DType{dtype.Float32, dtype.Int32} {
			for _, size := range [][4]int{{1, 4, 5, 3}, {3, 4, 5, 3}, {2, 1, 5, 3}, {2, 4, 1, 3}, {1, 4, 5, 1}, {1, 1, 1, 7}} {
				batch, m, n, k := size[0], size[1], size[2], size[3]
				for i, left := range matrixLayouts(m, k) {
					for j, right := range matrixLayouts(k, n) {
						outs := [][]int{{m * n, n, 1}, {m * (n + 3), n + 3, 1}, {n, batch * n, 1}}
						agree(t, exact, multiplying(j%2 == 0), strided(d, small, []int{batch, m, n}, outs[(i+j)%3]),
							strided(d, small, []int{batch, m, k}, left), strided(d, small, []int{batch, k, n}, right))
					}
				}
			}
		}
	})
}

func TestMatMulInEveryDType(t *testing.T) {
	for _, d := range dtype.Reals()[1:] {
		// The old contents of the result, even NaN, don't count.
		agree(t, exact, multiplying(false), dense(d, among(math.NaN()), 2, 9, 17), dense(d, small, 2, 9, 33), dense(d, small, 2, 33, 17))
		agree(t, exact, multiplying(true), dense(d, small, 1, 9, 17), dense(d, small, 1, 9, 5), dense(d, small, 1, 5, 17))
	}
}

func TestMatMulKeepsFullPrecision(t *testing.T) {
	// TF32 has 11 bits, and would drop the ones of these odd numbers.
	const d = dtype.Float32
	agree(t, exact, multiplying(false), dense(d, small, 1, 64, 64), dense(d, among(4097, 8195), 1, 64, 64), dense(d, small, 1, 64, 64))
	// A sum kept in 16 bits would stop growing.
	for _, d := range []dtype.DType{dtype.Float16, dtype.BFloat16} {
		agree(t, exact, multiplying(false), dense(d, small, 1, 2, 2), dense(d, among(1), 1, 2, 8192), dense(d, among(1), 1, 8192, 2))
	}
}

func TestMatMulSplitsALongBatch(t *testing.T) {
	const d, batch = dtype.Float64, maxBatch + 2
	agree(t, exact, multiplying(false), dense(d, small, batch, 1, 2), dense(d, small, batch, 1, 2), dense(d, small, batch, 2, 2))
}

func TestAPaddedCopyThatFailsFreesItsMemory(t *testing.T) {
	b, c := Open(0), new(device.Context)
	before := b.MemoryStats().Allocated
	// Map has no copy for elements of 16 bytes.
	assert.Panics(t, func() { b.padded(c, contiguous(0, dtype.Complex128, 1, 3, 3), 3, 3) })
	assert.Equal(t, before, b.MemoryStats().Allocated)
}

func TestMatMulPadsHalves(t *testing.T) {
	lowered(t, &leastPaddedSide, 1)
	const d, batch, m, n, k = dtype.BFloat16, 2, 4, 5, 3
	for i, left := range matrixLayouts(m, k) {
		for _, right := range matrixLayouts(k, n) {
			agree(t, exact, multiplying(i%2 == 0), dense(d, small, batch, m, n),
				strided(d, small, []int{batch, m, k}, left), strided(d, small, []int{batch, k, n}, right))
		}
	}
}
