package simd

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPairsAreJoinedAndConjugated(t *testing.T) {
	forBoth(t, testPairs[float32], testPairs[float64])
}

func testPairs[T Float](t *testing.T, r *rand.Rand) {
	for n := 1; n < 50; n++ {
		re, im := samples[T](r, n, []float64{0}), samples[T](r, n, []float64{0})
		got := slices.Repeat([]T{7}, 2*n+2)
		want := slices.Clone(got)
		for i := range n {
			want[1+2*i], want[2+2*i] = re[guard+i], -im[guard+i]
		}
		MathOf[T]().Pair(n, &got[1], &re[guard], &im[guard], nil, 0)
		MathOf[T]().Conjugate(2*n, &got[1], &got[1], nil, nil, 0)
		require.Equal(t, want, got)
	}
}
