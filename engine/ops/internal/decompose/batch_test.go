package decompose

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestABatchGivesEachMatrixItsOwnBits(t *testing.T) {
	for _, n := range []int{1, 2, 3, 5, 7, 12} {
		for _, width := range []int{1, 3, n} {
			checkBatch[float32](t, n, width)
			checkBatch[float64](t, n, width)
			checkBatch[complex128](t, n, width)
		}
	}
}

func checkBatch[T Field](t *testing.T, n, width int) {
	const count = 77
	batch := func(data Matrix[T], cols int) *Batch[T] {
		return &Batch[T]{Matrix[T]{Data: data.Data, Rows: n, Cols: cols, RowStep: 1, ColStep: n}, []int{7, 11}, []int{11 * n * cols, n * cols}}
	}
	a, b := batch(random[T](count, n*n), n), batch(random[T](count, n*width), width)
	// Most are positive definite, and some singular.
	for i := range count {
		m := a.At(i)
		for j := range n {
			*m.cell(j, j) += fromReal[T](float64(i % 4 * n))
		}
		if i%9 == 0 {
			clear(m.col(n / 2))
		}
	}
	inRanges := func(size int) string {
		lu, factors, x, y := random[T](count, n*n), random[T](count, n*n), random[T](count, n*width), random[T](count, n*width)
		pivots, failures, determinants := make([]int32, count*n), make([]int32, 2*count), make([]any, count)
		for from := 0; from < count; from += size {
			r := Range{worker(t), from, from + size}
			EachLU(r, batch(lu, n), a, pivots, failures, true)
			EachSolveLU(r, batch(x, width), batch(lu, n), pivots, b, width == 3)
			EachCholesky(r, batch(factors, n), a, failures[count:])
			EachSolveTriangular(r, batch(y, width), a, b, width%2 == 0, n%2 == 0)
			EachDeterminant(r, a, width > 1, func(i int, value complex128, logarithm float64) {
				determinants[i] = []any{value, logarithm}
			})
		}
		return fmt.Sprint(elements(lu), elements(factors), elements(x), elements(y), pivots, failures, determinants)
	}
	assert.True(t, inRanges(1) == inRanges(count), "side %d, width %d", n, width)
}
