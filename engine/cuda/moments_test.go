package cuda

import (
	"slices"
	"testing"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

func checkMoments(t *testing.T, in array, kept ...int) {
	length := strides.Count(in.shape) / strides.Count(kept)
	folded := slices.Clone(in.shape)
	for dim, size := range kept {
		folded[dim] /= size
	}
	sum := func(o hostOperand, row []int, term func(float64) float64) (total float64) {
		hostOperand{Shape: folded}.each(func(at []int) {
			for dim := range at {
				at[dim] += row[dim]
			}
			total += term(o.get(at...))
		})
		return total
	}
	agree(t, float64(4*length), defined(func(b *Backend, c *device.Context, o []device.Operand) {
		b.Moments(c, o[0], o[1], o[2], float64(length-1))
	},
		func(o []hostOperand) {
			o[1].fill(func(at []int) float64 { return sum(o[2], at, func(x float64) float64 { return x }) / float64(length) })
			o[0].fill(func(at []int) float64 {
				mean := o[1].get(at...)
				return sum(o[2], at, func(x float64) float64 { return (x - mean) * (x - mean) }) / float64(length-1)
			})
		}), dense(dtype.Float64, small, kept...), dense(dtype.Float64, small, kept...), in)
}

func TestMomentsAreThoseOfTwoPasses(t *testing.T) {
	bothWidths(t, func(t *testing.T) {
		farFromZero := between(1e6, 1e6+3)
		checkMoments(t, scrambled(dtype.Float32, farFromZero, 5, 7, 33), 1, 7, 1)
		checkMoments(t, dense(dtype.Float32, farFromZero, 20011), 1)
		checkMoments(t, dense(dtype.Float32, farFromZero, 601, 37), 1, 37)
		checkMoments(t, dense(dtype.Float32, specials, 300, 2), 300, 1)
		checkMoments(t, dense(dtype.Float32, small, 3, 1), 3, 1)
	})
	checkMoments(t, scrambled(dtype.Float16, between(-6e4, 6e4), 9, 70), 9, 1)
	checkMoments(t, scrambled(dtype.BFloat16, between(-3e38, 3e38), 9, 70), 1, 1)
}
