package spectral

import (
	"errors"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

func noise[T simd.Float](count int) []T {
	source, values := rand.New(rand.NewPCG(1, uint64(count))), make([]T, count)
	for i := range values {
		values[i] = T(source.NormFloat64())
	}
	return values
}

func wide[T simd.Float](z simd.Complex[T]) complex128 { return complex(float64(z[0]), float64(z[1])) }

// coefficient follows the definition, for the element of the result at a place.
func (t Transform[T]) coefficient(signal []simd.Complex[T], place int) (sum complex128) {
	sizes := t.Shape[len(t.Shape)-t.Rank:]
	count := strides.Count(sizes)
	for i, z := range signal[place/count*count:][:count] {
		turns, k := 0.0, place
		for _, n := range slices.Backward(sizes) {
			turns, i, k = turns+float64(i%n*(k%n)%n)/float64(n), i/n, k/n
		}
		if !t.Inverse {
			turns = -turns
		}
		sum += wide(z) * cmplx.Rect(t.Scale, 2*math.Pi*turns)
	}
	return sum
}

func check[T simd.Float](t *testing.T, shape []int, rank int, tolerance float64) {
	count, n := strides.Count(shape), shape[len(shape)-1]
	size := strides.Count(shape[len(shape)-rank:])
	transform := Transform[T]{new(device.Context), shape, rank, false, 1 / math.Sqrt(float64(size))}
	signal, reals := pairs(noise[T](2*count)), noise[T](count)
	widened := table[T](count, func(i int) complex128 { return complex(float64(reals[i]), 0) })
	half, back := make([]simd.Complex[T], count/n*(n/2+1)), make([]T, count)
	transform.FromReal(half, reals)
	for _, transform.Inverse = range []bool{true, false} {
		spectrum, inPlace, whole := slices.Clone(widened), slices.Clone(signal), slices.Clone(signal)
		transform.Complex(spectrum, signal)
		transform.Complex(inPlace, inPlace)
		transform.WholeFromReal(whole, reals)
		require.True(t, slices.Equal(spectrum, inPlace), "shape %v", shape)
		for place := count - 1; place >= 0; place -= 1 + count/min(23, 1+500_000/size) {
			require.Less(t, cmplx.Abs(wide(spectrum[place])-transform.coefficient(signal, place)), tolerance, "shape %v", shape)
		}
		transform.Complex(spectrum, widened)
		for i, z := range whole {
			if !(cmplx.Abs(wide(z)-wide(spectrum[i])) < tolerance) || !transform.Inverse && i%n <= n/2 && z != half[i/n*(n/2+1)+i%n] {
				require.Fail(t, "a real signal's spectrum differs", "shape %v, element %d", shape, i)
			}
		}
	}
	if rank == 1 {
		half[0][1] = 5
	}
	transform.ToReal(back, half)
	for i, x := range reals {
		if !(math.Abs(float64(back[i]-x)) < tolerance) {
			require.Fail(t, "the signal doesn't come back", "shape %v, element %d", shape, i)
		}
	}
}

func checkBoth(t *testing.T, rank int, shape ...int) {
	check[float32](t, shape, rank, 3e-6)
	check[float64](t, shape, rank, 1e-12)
}

func TestShortTransformsMatchTheirDefinitionAndInvert(t *testing.T) {
	for n := 1; n < 140; n++ {
		checkBoth(t, 1, 1+n%7*5, n)
	}
}

func TestLongTransformsMatchTheirDefinitionAndInvert(t *testing.T) {
	for _, n := range []int{256, 257, 400, 514, 1009, 1028, 3 * 5 * 7 * 11, 4096, 8192, 8 * 1009, 67 * 71, 4 * 4096, 4*4096 + 2, 100003, 3 << 16, 61 * 59 * 53} {
		checkBoth(t, 1, n)
		if n < 1<<15 {
			checkBoth(t, 1, 9, n)
		}
	}
}

func TestTransformsOverSeveralDimensions(t *testing.T) {
	for _, shape := range [][]int{{2, 6, 8}, {5, 7, 9}, {3, 300, 1}, {1, 1, 2}, {2, 67, 40}, {9, 67, 60}, {2, 5000, 3}} {
		checkBoth(t, 2, shape...)
		checkBoth(t, 3, shape...)
	}
}

func TestTurnedSignalsGiveTheSameBits(t *testing.T) {
	in, transform := pairs(noise[float32](2*3*20*37)), Transform[float32]{new(device.Context), []int{3, 37, 20}, 1, true, 0.5}
	want, got := slices.Clone(in), slices.Clone(in)
	for i := range want {
		want[i] = in[i/740*740+i%20*37+i/20%37]
	}
	transform.Complex(want, want)
	transform.Turned(got, in, 37)
	assert.Equal(t, want, got)
}

func TestTheNumberOfThreadsChangesNoBit(t *testing.T) {
	defer pool.SetThreads(pool.Threads())
	for _, shape := range [][]int{{1, 1 << 16}, {5, 10007}, {300, 402}, {99, 1001}} {
		on := func(threads int) []simd.Complex[float32] {
			pool.SetThreads(threads)
			whole := make([]simd.Complex[float32], strides.Count(shape))
			Transform[float32]{new(device.Context), shape, 2, false, 1}.WholeFromReal(whole, noise[float32](len(whole)))
			return whole
		}
		assert.True(t, slices.Equal(on(1), on(5)), "shape %v", shape)
	}
}

type impatientHost struct{ device.Host }

func (impatientHost) Leave()              {}
func (impatientHost) Return()             {}
func (impatientHost) Interruption() error { return errors.New("stop") }

func TestEveryKindOfLongTransformCanBeInterrupted(t *testing.T) {
	for _, n := range []int{1 << 23, 1<<22 + 1} {
		signal := make([]simd.Complex[float64], n)
		transform := Transform[float64]{&device.Context{Host: impatientHost{}}, []int{n}, 1, false, 1}
		assert.PanicsWithError(t, "stop", func() { transform.Complex(signal, signal) }, "length %d", n)
	}
}
