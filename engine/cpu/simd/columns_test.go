package simd

import (
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"gotensor/engine/dtype"
)

func TestColumnStepsMatchTheirTwins(t *testing.T) {
	testColumnSteps(t, dtype.Float16, dtype.Half.Float32, dtype.ToHalf)
	testColumnSteps(t, dtype.BFloat16, dtype.Brain.Float32, dtype.ToBrain)
	testColumnSteps(t, dtype.Float32, same[float32], same[float32])
	testColumnSteps(t, dtype.Float64, same[float64], same[float64])
}

func testColumnSteps[Stored any, T Float](t *testing.T, d dtype.DType, widen func(Stored) T, round func(T) Stored) {
	r := rand.New(rand.NewPCG(1, uint64(d)))
	for n := 1; n < 40; n++ {
		arrays, stored := guarded[T](r, 4*n), make([]Stored, 3*n+1)
		for i := range stored {
			stored[i] = round(T(r.IntN(1000)) / 8)
		}
		run := func(s *ColumnSteps[T]) ([]T, []Stored) {
			a, x := slices.Clone(arrays), slices.Clone(stored)
			at := func(i int) *byte { return (*byte)(unsafe.Pointer(&x[i*n])) }
			for _, step := range []ColumnStep[T]{s.Rescale, s.Sum, s.Moments, s.Recentre, s.Spread} {
				step(n, at(2), at(0), at(1), &a[guard], &a[guard+n], &a[guard+2*n], &a[guard+3*n])
				x = append(x, x[2*n:3*n]...) // This keeps each result.
			}
			return a, x
		}
		gotArrays, got := run(ColumnStepsFor[T](d))
		wantArrays, want := run(portableColumnSteps(widen, round))
		require.Equal(t, wantArrays, gotArrays, "%d of %v", n, d)
		require.Equal(t, want, got, "%d of %v", n, d)
	}
}
