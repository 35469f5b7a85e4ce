package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLookupsMatchTheirTwins(t *testing.T) {
	forBoth(t, testLookups[float32], testLookups[float64])
}

func testLookups[T Float](t *testing.T, r *rand.Rand) {
	const height, width = 5, 40
	strays := []T{-1, -2, width - 1, width, 1 << 31, -1 << 40, T(math.Inf(1)), T(math.NaN())}
	array := guarded[T](r, height*width)[guard:]
	for n := 1; n < 70; n++ {
		outer, places, next := make([]int32, n), make([]T, n), make([]T, n)
		for i := range n {
			if outer[i], places[i] = r.Int32N(height), T(r.IntN(width-1)); r.IntN(8) == 0 {
				outer[i] = Outside
			}
			if r.IntN(8) == 0 {
				places[i] = strays[r.IntN(len(strays))]
			}
			next[i] = places[i] + 1
		}
		blank := guarded[T](r, 3*(n+1))
		run := func(f Lookup[T]) ([]int32, []T) {
			offsets, picked := make([]int32, 2*(n+1)), slices.Clone(blank)
			f.Offsets(n, &offsets[0], &outer[0], &places[0], width)
			f.Offsets(n, &offsets[n+1], &outer[0], &next[0], width)
			f.Pick(n, &picked[guard], &array[0], &offsets[0])
			f.PickPairs(n, &picked[guard+n+1], &picked[guard+2*(n+1)], &array[0], &offsets[0], &offsets[n+1])
			return offsets, picked
		}
		wantOffsets, want := run(portableLookup[T]())
		gotOffsets, got := run(*LookupOf[T]())
		require.Equal(t, wantOffsets, gotOffsets, "%d points", n)
		require.Equal(t, want, got, "%d points", n)
	}
}
