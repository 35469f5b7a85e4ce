package gemm

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
)

// filler lies around and between the elements of each matrix, where a stray read or write shows.
const filler = 1 << 20

type draws struct{ *rand.Rand }

func (d draws) among(choices ...int) int { return choices[d.IntN(len(choices))] }

// stored is a batch of matrices with the memory that it lies in.
type stored[T simd.Number] struct {
	Matrix[T]
	memory []T
}

const margin = 40

func (s stored[T]) cell(batch, row, column int) *T {
	return &s.memory[margin+batch*s.BatchStep+row*s.RowStep+column*s.ColumnStep]
}

// store lays out matrices with gaps, and by columns or with spaced elements unless their rows must be adjacent.
func store[T simd.Number](d draws, batch, rows, columns int, hasAdjacentRows bool, value func() T) stored[T] {
	var s stored[T]
	if s.ColumnStep = 1; !hasAdjacentRows {
		s.ColumnStep = d.among(1, 1, 2)
	}
	if s.RowStep = columns*s.ColumnStep + d.among(0, 0, 3); !hasAdjacentRows && d.IntN(2) == 0 {
		s.RowStep, s.ColumnStep = 1, rows+d.among(0, 3)
	}
	s.BatchStep = max(rows*s.RowStep, columns*s.ColumnStep) + d.among(0, 0, 5)
	s.memory = slices.Repeat([]T{filler}, batch*s.BatchStep+2*margin)
	s.Data = &s.memory[margin]
	for i := range batch * rows * columns {
		*s.cell(i/columns/rows, i/columns%rows, i%columns) = value()
	}
	return s
}

// trial is a product, and the memory of its result as plain loops leave it.
type trial[T simd.Number] struct {
	Product[T]
	out  stored[T]
	want []T
}

// newTrial draws sizes on both sides of a tile, a panel and a block.
func newTrial[T simd.Number](d draws, batch int, value func() T) trial[T] {
	m, n, k := d.among(1, 2, 5, 6, 7, 70, 200), d.among(1, 2, 15, 16, 17, 100, 300), d.among(1, 3, 33, 600)
	most := 2_000_000
	if testing.Short() { // An emulator is a hundred times slower.
		m, most = min(m, 23), 30_000
	}
	k = min(k, 1+most/(batch*m*n))
	a, b, out := store(d, batch, m, k, false, value), store(d, batch, k, n, false, value), store(d, batch, m, n, true, value)
	if d.IntN(3) == 0 {
		b.BatchStep = 0
	}
	addend := []stored[T]{{}, out, store(d, batch, m, n, true, value)}[d.IntN(3)]
	want := stored[T]{out.Matrix, slices.Clone(out.memory)}
	for i := range batch * m * n {
		item, row, column := i/n/m, i/n%m, i%n
		var sum T
		if addend.Data != nil {
			sum = *addend.cell(item, row, column)
		}
		for term := range k {
			sum += *a.cell(item, row, term) * *b.cell(item, term, column)
		}
		*want.cell(item, row, column) = sum
	}
	return trial[T]{Product[T]{out.Matrix, a.Matrix, b.Matrix, addend.Matrix, batch, m, n, k, false}, out, want.memory}
}

// checkExactly uses small integers, whose sums are the same in any order.
func checkExactly[T simd.Number](t *testing.T, batches []int, multiply func(p *Product[T])) {
	for seed := range uint64(100) {
		d := draws{rand.New(rand.NewPCG(seed, 0))}
		p := newTrial(d, d.among(batches...), func() T { return T(d.IntN(9) - 4) })
		multiply(&p.Product)
		require.True(t, slices.Equal(p.want, p.out.memory), "seed %d", seed)
	}
}

func compute[T simd.Number](p *Product[T]) { p.Compute(new(device.Context)) }

func TestAProductOfAnyLayoutIsThatOfPlainLoops(t *testing.T) {
	checkExactly(t, []int{1, 1, 3}, compute[float32])
	checkExactly(t, []int{1, 1, 3}, compute[float64])
	checkExactly(t, []int{1, 1, 3}, compute[int64])
}

func TestAddingAProductUndoesSubtractingIt(t *testing.T) {
	checkExactly(t, []int{1, 3}, func(p *Product[float32]) {
		again := *p
		again.Addend, again.Subtracts = p.Out, true
		adding := again
		adding.Subtracts = false
		for _, step := range []Product[float32]{*p, again, adding} {
			compute(&step)
		}
	})
}

func TestAPackedFactorGivesTheSameProduct(t *testing.T) {
	checkExactly(t, []int{1}, func(p *Product[float32]) {
		packed := Pack(p.B, p.K, p.N)
		defer packed.Free()
		packed.Multiply(new(device.Context), p.Out, p.Addend, p.A, p.M)
	})
}

func TestTheNumberOfThreadsChangesNoBit(t *testing.T) {
	defer pool.SetThreads(pool.Threads())
	for seed := range uint64(40) {
		on := func(threads int) []float32 {
			d := draws{rand.New(rand.NewPCG(seed, 1))}
			p := newTrial(d, d.among(1, 3), d.Float32)
			pool.SetThreads(threads)
			compute(&p.Product)
			return p.out.memory
		}
		require.True(t, slices.Equal(on(1), on(5)), "seed %d", seed)
	}
}
