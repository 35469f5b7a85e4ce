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
	"gotensor/engine/device"
)

func coefficient(signal []float64, k int) (sum complex128) {
	for i, v := range signal {
		sum += cmplx.Rect(v, -2*math.Pi*float64(i*k%len(signal))/float64(len(signal)))
	}
	return sum
}

func TestTransformsMatchTheirDefinitionAndInvert(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{1, 2, 3, 4, 7, 8, 12, 16, 61, 67, 128, 134, 1009, 3 * 5 * 7 * 11, 100003, 3 << 18, 61 * 59 * 53 * 3} {
		signal, back := make([]float64, n), make([]float64, n)
		whole, half := make([]complex128, n), make([]complex128, n/2+1)
		for i := range signal {
			signal[i] = source.NormFloat64()
			whole[i] = complex(0, signal[i])
		}
		WithPlan(n, func(p *Plan) {
			p.FromReal(half, signal)
			p.Transform(whole, whole, false)
			for k := 0; k < n; k += 1 + n/20 {
				want := coefficient(signal, k)
				require.InDelta(t, 0, cmplx.Abs(whole[k]-1i*want), 1e-9, "length %d", n)
				require.InDelta(t, 0, cmplx.Abs(half[min(k, n-k)]-coefficient(signal, min(k, n-k))), 1e-9, "length %d", n)
			}
			half[0] += 5i
			p.ToReal(back, half)
			p.Transform(whole, whole, true)
		})
		worst := 0.0
		for i, v := range signal {
			worst = max(worst, math.Abs(back[i]/float64(n)-v), cmplx.Abs(whole[i]/complex(float64(n), 0)-complex(0, v)))
		}
		assert.Less(t, worst, 1e-12, "length %d", n)
	}
}

func TestALongTransformInPlaceHasStockhamsDigits(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{1 << 16, 1 << 17} {
		signal, want := make([]complex128, n), make([]complex128, n)
		for i := range signal {
			signal[i] = complex(source.NormFloat64(), source.NormFloat64())
		}
		newStockham(n).transform(want, signal)
		newInPlace(n).transform(signal, signal)
		assert.True(t, slices.Equal(want, signal), "length %d", n)
	}
}

func TestGonumGetsOnlyLengthsThatItHandlesQuickly(t *testing.T) {
	assert.False(t, isSmooth(2*1009))
	assert.False(t, isSmooth(4782969), "3 to the 14th has too many factors")
}

type impatientHost struct{ device.Host }

func (impatientHost) Leave()              {}
func (impatientHost) Return()             {}
func (impatientHost) Interruption() error { return errors.New("stop") }

// onceInterrupted is a job that does its work after the interruption has come.
type onceInterrupted func()

func (work onceInterrupted) Run(int, int) {
	defer func() {
		_ = recover()
		work()
	}()
	for {
		pool.Heed()
	}
}

func TestEveryKindOfLongTransformCanBeInterrupted(t *testing.T) {
	for _, n := range []int{2 * longestWhole, 61 * 59 * 53 * 3, longestWhole + 21} {
		transform, signal, finished := newForward(n), make([]complex128, n), false
		job := onceInterrupted(func() {
			transform(signal, signal)
			finished = true
		})
		assert.PanicsWithError(t, "stop", func() { pool.Watched(&device.Context{Host: impatientHost{}}, job, 1, n) })
		assert.False(t, finished, "length %d", n)
	}
}
