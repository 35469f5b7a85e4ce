package cuda

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/random"
)

func TestIotaAgreesWithTheCPU(t *testing.T) {
	check := func(t *testing.T, out array) {
		for _, ends := range [][2]dtype.Scalar{{dtype.Int(1<<60 + 1), dtype.Int(-3)}, {dtype.Int(-2), dtype.Float(0.1)}} {
			agree(t, exact, func(b device.Backend, c *device.Context, o []device.Operand) { b.Iota(c, o[0], ends[0], ends[1]) }, out)
		}
	}
	eachDType(t, func(t *testing.T, d dtype.DType) { check(t, scrambled(d, small, 300)) })
	bothWidths(t, func(t *testing.T) { check(t, dense(dtype.Float32, small, 20000)) })
}

func drawn(g *random.Generator, d dtype.DType, count int, draw device.Draw) array {
	return runOn(Open(0), func(b device.Backend, c *device.Context, o []device.Operand) { b.Random(c, o[0], draw, g) },
		dense(d, small, count))[0]
}

func sample(g *random.Generator, d dtype.DType, count int, draw device.Draw) []float64 {
	out, numbers := drawn(g, d, count, draw), make([]float64, count)
	for i := range numbers {
		numbers[i] = out.at(i).Float()
	}
	return numbers
}

func TestRandomBitsArePhilox(t *testing.T) {
	// The published answer for a zero key and counter begins 6627e8d5 e169c58d.
	out := drawn(random.New(0), dtype.Int64, 1, device.Draw{Distribution: device.Integers})
	assert.Equal(t, uint64(0x6627e8d5_e169c58d), uint64(out.at(0).Int()))
}

func TestRandomStreamsRepeatAndMoveOn(t *testing.T) {
	uniform := device.Draw{Distribution: device.Uniform, B: 1}
	whole := sample(random.New(7), dtype.Float32, 100, uniform)
	bothWidths(t, func(t *testing.T) {
		g := random.New(7)
		assert.Equal(t, whole[:33], sample(g, dtype.Float32, 33, uniform))
		for _, next := range sample(g, dtype.Float32, 100, uniform) {
			assert.NotContains(t, whole, next)
		}
	})
	assert.NotEqual(t, whole, sample(random.New(7+1<<32), dtype.Float32, 100, uniform))
}

func TestEveryElementHasBitsOfItsOwn(t *testing.T) {
	// The stand-in's grid goes round several times.
	const count = 20_008
	for _, run := range []int{1, 2, 4, 8} {
		numbers := sample(random.New(5), dtype.Int64, count, device.Draw{Distribution: device.Integers, Span: 1<<32 - 1, OneWord: true, Run: run})
		slices.Sort(numbers)
		assert.Len(t, slices.Compact(numbers), count, "run %d", run)
	}
}

// requireDistribution is the Kolmogorov-Smirnov test at the 0.1% level, with room for rounding.
func requireDistribution(t *testing.T, numbers []float64, rounding float64, cumulative func(float64) float64) {
	t.Helper()
	slices.Sort(numbers)
	n, gap := float64(len(numbers)), 0.0
	for i, x := range numbers {
		gap = max(gap, math.Abs(cumulative(x)-(float64(i)+0.5)/n))
	}
	require.Less(t, gap, 1.95/math.Sqrt(n)+rounding)
}

func TestRandomFloatsFollowTheirDistributions(t *testing.T) {
	for _, d := range []dtype.DType{dtype.Float16, dtype.BFloat16, dtype.Float32, dtype.Float64} {
		const count = 20000
		g := random.New(1)
		uniform := sample(g, d, count, device.Draw{Distribution: device.Uniform, A: -1, B: 3})
		assert.GreaterOrEqual(t, slices.Min(uniform), -1.0)
		assert.Less(t, slices.Max(uniform), 3.0)
		requireDistribution(t, uniform, epsilons[d], func(x float64) float64 { return (x + 1) / 4 })
		requireDistribution(t, sample(g, d, count, device.Draw{Distribution: device.Normal, A: 1, B: 2}), epsilons[d],
			func(x float64) float64 { return math.Erfc((1-x)/2/math.Sqrt2) / 2 })
		requireDistribution(t, sample(g, d, count, device.Draw{Distribution: device.Exponential, A: 4}), epsilons[d],
			func(x float64) float64 { return -math.Expm1(-4 * x) })
	}
}

func TestRandomIntegersAndCoinsInEveryDType(t *testing.T) {
	eachDType(t, func(t *testing.T, d dtype.DType) {
		const count = 6000
		g := random.New(2)
		tally := func(draw device.Draw) map[float64]int {
			counts := map[float64]int{}
			for _, x := range sample(g, d, count, draw) {
				counts[x]++
			}
			return counts
		}
		assert.Equal(t, map[float64]int{0: count}, tally(device.Draw{Distribution: device.Bernoulli, A: 0}))
		assert.Equal(t, map[float64]int{1: count}, tally(device.Draw{Distribution: device.Bernoulli, A: 1}))
		assert.InDeltaMapValues(t, map[float64]int{0: 4500, 1: 1500}, tally(device.Draw{Distribution: device.Bernoulli, A: 0.25}), 150)
		if d != dtype.Bool {
			assert.InDeltaMapValues(t, map[float64]int{5: 2000, 6: 2000, 7: 2000},
				tally(device.Draw{Distribution: device.Integers, Low: 5, Span: 3}), 150)
		}
	})
	huge := sample(random.New(3), dtype.Int64, 20000, device.Draw{Distribution: device.Integers, Low: math.MinInt64, Span: 3 << 62})
	requireDistribution(t, huge, 0, func(x float64) float64 { return (x + 0x1p63) / (3 << 62) })
}

func TestPermutationShufflesEveryNumberOnce(t *testing.T) {
	numbers := sample(random.New(4), dtype.Int64, 3000, device.Draw{Distribution: device.Permutation})
	requireDistribution(t, slices.Clone(numbers[:500]), 0, func(x float64) float64 { return x / 3000 })
	slices.Sort(numbers)
	for i, x := range numbers {
		require.EqualValues(t, i, x)
	}
}
