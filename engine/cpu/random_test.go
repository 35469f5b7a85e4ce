package cpu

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

func drawn(g *random.Generator, d dtype.DType, n int, draw device.Draw) []float64 {
	out, memory := newOperand([]int{n}, d)
	defer memory.free()
	Backend.Random(new(device.Context), out, draw, g)
	return tensor{out}.floats()
}

// The figures are PyTorch 2.13's for seed 7: the first and last elements, and the
// torch.randint(1000000, ()) that follows, which shows where the stream stands.
func TestDrawsArePyTorchs(t *testing.T) {
	uniform := device.Draw{Distribution: device.Uniform, A: -0.3, B: 1.7}
	normal := device.Draw{Distribution: device.Normal, A: 0.3, B: 1.7}
	sequential := device.Draw{Distribution: device.Normal, A: 0.3, B: 1.7, Sequential: true}
	integers := func(low int64, span uint64) device.Draw {
		return device.Draw{Distribution: device.Integers, Low: low, Span: span}
	}
	for _, c := range []struct {
		draw              device.Draw
		dtype             dtype.DType
		n                 int
		first, last, next float64
	}{
		{uniform, dtype.Float32, 700, 0.7698450684547424, 1.103675127029419, 53478},
		{uniform, dtype.Float64, 700, 0.258760859812808, 1.0794768709694347, 265686},
		{uniform, dtype.Float16, 700, 0.77001953125, 1.103515625, 53478},
		{normal, dtype.Float32, 5, 0.05044833570718765, 3.1743431091308594, 296008},
		{normal, dtype.Float32, 260, -1.094228744506836, 1.299845814704895, 19966},
		{normal, dtype.Float64, 260, 0.412654817429649, -1.1282288628207888, 957170},
		{normal, dtype.BFloat16, 260, -1.09375, 0.5078125, 729792},
		{sequential, dtype.Float32, 20, 0.05044833570718765, 3.743523120880127, 337979},
		{device.Draw{Distribution: device.Exponential, A: 0.3}, dtype.Float32, 300, 1.092146396636963, 4.9221367835998535, 258398},
		{device.Draw{Distribution: device.Bernoulli, A: 0.3}, dtype.Bool, 300, 1, 0, 258398},
		{integers(-5, 105), dtype.Int8, 300, 70, 18, 601856},
		{integers(0, 1<<28), dtype.Int64, 300, 171107524, 145718422, 258398},
		{integers(math.MinInt64, 0), dtype.Int64, 300, 1407639518939636932, -4370548915390415722, 258398},
		{device.Draw{Distribution: device.Permutation}, dtype.Int64, 257, 52, 177, 193037},
	} {
		// Logarithms, sines and fused sums may differ in the last place from one processor to another.
		tolerance := map[dtype.DType]float64{dtype.Float32: 3e-7, dtype.Float64: 1e-15}[c.dtype]
		g := random.New(7)
		got := drawn(g, c.dtype, c.n, c.draw)
		assert.InDelta(t, c.first, got[0], tolerance, "%+v", c)
		assert.InDelta(t, c.last, got[c.n-1], tolerance, "%+v", c)
		assert.Equal(t, []float64{c.next}, drawn(g, dtype.Int64, 1, integers(0, 1000000)), "%+v", c)
	}
}

func TestUniformNumbersStayBelowTheUpperBound(t *testing.T) {
	for _, d := range []dtype.DType{dtype.Float16, dtype.BFloat16, dtype.Float32} {
		got := drawn(random.New(1), d, 100_000, device.Draw{Distribution: device.Uniform, A: 4096, B: 4160})
		assert.Equal(t, 4096.0, slices.Min(got))
		assert.Less(t, slices.Max(got), 4160.0)
	}
}

func TestAPermutationHasEachNumberOnce(t *testing.T) {
	for _, n := range []int{1, 2, drawBatch, drawBatch + 1, 50_000} {
		got := drawn(random.New(1), dtype.Int64, n, device.Draw{Distribution: device.Permutation})
		slices.Sort(got)
		require.Equal(t, float64(n-1), got[n-1])
		require.Len(t, slices.Compact(got), n)
	}
}
