package simd

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFourierStepsMatchTheirTwins(t *testing.T) {
	forBoth(t, testFourier[float32](1e-5), testFourier[float64](1e-13))
}

func testFourier[T Float](tolerance float64) func(*testing.T, *rand.Rand) {
	return func(t *testing.T, r *rand.Rand) {
		noise := func() []Complex[T] {
			values := make([]Complex[T], 800)
			for i := range values {
				values[i] = Complex[T]{T(r.Float64() - 0.5), T(r.Float64() - 0.5)}
			}
			return values
		}
		twin := portableFourier[T]()
		agree := func(step func(f *Fourier[T], data *Complex[T])) {
			got := noise()
			want := slices.Clone(got)
			step(FourierOf[T](), &got[guard])
			step(&twin, &want[guard])
			for i := range got {
				require.Less(t, cmplx.Abs(wide(got[i])-wide(want[i])), tolerance, "element %d", i)
			}
		}
		for trial := range 6 {
			width, in, weights, signs := (1+trial/2)*ComplexLanes[T](), &noise()[0], &noise()[0], new(Complex[T])
			signs[trial%2] = T(math.Copysign(0, -1))
			for _, radix := range []int{1, 2, 3, 4, 5, 7, 8} {
				if radix > 1 {
					agree(func(f *Fourier[T], data *Complex[T]) { f.Pass[radix](2, 3, width, data, weights, signs) })
				}
				agree(func(f *Fourier[T], data *Complex[T]) {
					f.LastPass[radix](3, width, data, 4, &[]int32{2, 0, 1}[0], in, signs, 0.75)
				})
			}
			half, roots := 5+trial, noise()
			for i := range half * half {
				roots[i] = rounded[T](Root((i/half+1)*(i%half+1), 2*half+1))
			}
			agree(func(f *Fourier[T], data *Complex[T]) { f.Odd(half, width, data, &roots[0], signs, &noise()[0]) })
			agree(func(f *Fourier[T], data *Complex[T]) { f.Weigh(5, width, data, in, weights) })
			agree(func(f *Fourier[T], data *Complex[T]) { f.Multiply(1+5*trial, data, in, data) })
			agree(func(f *Fourier[T], data *Complex[T]) { f.UntangleRows(3, width, data, Offset(data, 6*width), weights) })
			agree(func(f *Fourier[T], data *Complex[T]) {
				f.Untangle(width, data, Offset(data, 50), in, Offset(in, 50), weights)
			})
		}
	}
}

func TestRootsAreExactOnTheAxes(t *testing.T) {
	require.Equal(t, []complex128{1, 1i, -1, -1i}, rootsOf(4))
	for k := range 30 {
		require.InDelta(t, 0, cmplx.Abs(Root(k, 13)-cmplx.Rect(1, 2*math.Pi*math.Remainder(float64(k), 13)/13)), 1e-15)
	}
}

func TestTransposePairsMatchesItsTwin(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 49 {
		in, got := &guarded[float64](r, 120)[guard], guarded[float64](r, 120)
		want := slices.Clone(got)
		TransposePairs(&got[guard], 16, in, 14, 1+i/7, 1+i%7)
		transposePairs(&want[guard], 16, in, 14, 1+i/7, 1+i%7)
		require.Equal(t, want, got)
	}
}
