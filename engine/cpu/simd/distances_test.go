package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDistancesMatchTheirTwins(t *testing.T) {
	forBoth(t, testDistances[float32], testDistances[float64])
}

func testDistances[T Float](t *testing.T, r *rand.Rand) {
	for norm, twin := range portableDistances[T]() {
		fast := DistancesOf[T]()[norm]
		for width := 1; width < 140; width++ {
			height := 1 + r.IntN(9)
			in, x, numbers := guarded[T](r, height*(width+1))[guard:], guarded[T](r, width)[guard:], guarded[T](r, 2*height)[guard:]
			for i, length := range numbers[height : 2*height] {
				// Powers of two have exact reciprocals.
				numbers[height+i] = []T{0, 1, 2, 4, 8}[int(length+9)%5]
			}
			got := guarded[T](r, width)
			want := slices.Clone(got)
			for f, all := range map[*Distance[T]][]T{&fast: got, &twin: want} {
				if f.Add(&all[guard], &in[0], width+1, width, height, &numbers[0], 2); f.AddSlopes != nil {
					f.AddSlopes(&all[guard], &x[0], &in[0], width+1, width, height, &numbers[0], &numbers[height])
				}
			}
			require.Equal(t, want, got, "norm %d, width %d", norm, width)
			in[r.IntN(height)*(width+1)] = T(math.NaN())
			fast.Add(&got[guard], &in[0], width+1, width, height, &numbers[0], 2)
			fast.Add(&got[guard], &x[0], 0, width, 1, &numbers[0], 2)
			require.Equal(t, norm != GreatestKnownNorm, math.IsNaN(float64(got[guard])))
		}
	}
}
