package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"gotensor/engine/internal/ordered"
	"gotensor/engine/random"
)

func TestLayersMatchTheirTwins(t *testing.T) { forBoth(t, testLayers[float32], testLayers[float64]) }

func testLayers[T Float](t *testing.T, r *rand.Rand) {
	for n := 1; n < 80; n++ {
		a, b, c := &guarded[T](r, n)[guard], &guarded[T](r, n)[guard], &guarded[T](r, n)[guard]
		for name, run := range ordered.Entries(map[string]func(l *Layers[T], out, other *T){
			"ExpGap":      func(l *Layers[T], out, _ *T) { l.ExpGap(n, out, a, b, nil, 0) },
			"AddExp":      func(l *Layers[T], out, _ *T) { l.AddExp(n, out, a, b, nil, 0.5) },
			"MulScaled":   func(l *Layers[T], out, _ *T) { l.MulScaled(n, out, a, b, nil, 3) },
			"MulShifted":  func(l *Layers[T], out, _ *T) { l.MulShifted(n, out, a, b, nil, 3) },
			"GapSlope":    func(l *Layers[T], out, _ *T) { l.GapSlope(n, out, a, b, c, 0) },
			"Rescale":     func(l *Layers[T], out, _ *T) { l.Rescale(n, out, a, 2, 3, 5) },
			"Powers":      func(l *Layers[T], out, other *T) { *other = l.Powers(n, out, a, n, 9) },
			"Spread":      func(l *Layers[T], out, _ *T) { *out = l.Spread(n, a, 2) },
			"Moments":     func(l *Layers[T], out, other *T) { *out, *other = l.Moments(n, a, b, 2) },
			"Tally":       func(l *Layers[T], out, other *T) { l.Tally(n, out, other, a, b, 2, 3) },
			"RescaleEach": func(l *Layers[T], out, other *T) { l.RescaleEach(n, out, a, b, c, other) },
			"Standardize": func(l *Layers[T], out, _ *T) { l.Standardize(n, out, a, b, c, n, 2, 3) },
			"Recentre":    func(l *Layers[T], out, _ *T) { l.Recentre(n, out, a, b, 2, 3, 5, 7) },
			"Adam": func(l *Layers[T], out, other *T) {
				squares := slices.Repeat([]T{4}, n)
				l.Adam(n, out, other, &squares[0], a, 0.5, 0.25, 0.75, 0.25, 2, 1, 0x1p-9)
			},
		}) {
			got := slices.Concat(guarded[T](r, n), guarded[T](r, n))
			want, twin := slices.Clone(got), portableLayers[T]()
			run(LayersOf[T](), &got[guard], &got[n+3*guard])
			run(&twin, &want[guard], &want[n+3*guard])
			for i, w := range want {
				if got[i] != w {
					require.InEpsilon(t, w, got[i], 2e-6, "%s, element %d of %d", name, i-guard, n)
				}
			}
		}
	}
}

func TestTheTwisterMatchesItsTwin(t *testing.T) {
	fast, twin := random.New(7).Lock(), random.New(7).Lock()
	for n := 1; n < 100; n++ {
		got, want := make([]uint32, 2*n), make([]uint32, 2*n)
		fast.FillBy(Twister, got)
		twin.Fill(want)
		require.Equal(t, want, got)
	}
}

func TestBernoulliDrawsAreComparisonsOfUniformOnes(t *testing.T) {
	fast, twin := random.New(7).Lock(), random.New(7).Lock()
	for n := 1; n < 700; n++ {
		// An odd number of words leaves a pair across each renewal of the state.
		words, units := make([]uint32, 2*n+1), make([]float64, n)
		twin.Fill(words)
		for i := range units {
			units[i] = random.Unit64(words[2*i], words[2*i+1])
		}
		// Only the second word can tell a draw from the number after it.
		tie := units[n*5/7]
		p, found, want := []float64{0, tie, tie + 0x1p-53, 0.3, 1}[n%5], make([]bool, n+guard), make([]bool, n+guard)
		for i, unit := range units {
			want[i] = unit < p
		}
		fast.Bernoulli(Twister, found[:n], p)
		fast.Fill(words[:1])
		require.Equal(t, want, found, "%d draws", n)
	}
}

func TestWeighRowsMatchesItsTwin(t *testing.T) {
	forBoth(t, testWeighRows[float32], testWeighRows[float64])
}

func testWeighRows[T Float](t *testing.T, r *rand.Rand) {
	const rows, step = 4, 90
	for n := 1; n < 80; n++ {
		biases := guarded[T](r, rows*step)[guard:]
		for i := range step {
			biases[step+i], biases[2*step+i] = T(math.Inf(-1)), T(math.Inf(-1))
		}
		biases[2*step+r.IntN(n)] = T(math.NaN())
		for _, bias := range []*T{nil, &biases[0]} {
			got, spare := guarded[T](r, rows*step), make([]T, rows)
			want := slices.Clone(got)
			LayersOf[T]().WeighRows(rows, n, &got[guard], step, bias, step, &spare[0], 0.25)
			weighRows(rows, n, &want[guard], step, bias, step, nil, 0.25)
			require.InDeltaSlice(t, want, got, 1e-6, "%d elements", n)
		}
	}
}
