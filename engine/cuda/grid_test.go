package cuda

import (
	"math"
	"slices"
	"testing"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// pixelShare is how much of a pixel along an axis a coordinate reads.
func pixelShare(g device.GridSampling, size int, coordinate float64, pixel int) (share float64) {
	low, high := -0.5, float64(size)-0.5
	if g.Aligned {
		low, high = 0, float64(size-1)
	}
	confined := func(x float64) float64 {
		for g.Reflects && low < high && (x < low || x > high) {
			x = 2*clamp(x, low, high) - x
		}
		if g.Clamps {
			return clamp(x, 0, float64(size-1))
		}
		return x
	}
	x := low + (coordinate+1)/2*(high-low)
	if g.Filter == device.Nearest {
		x = math.RoundToEven(confined(x))
	}
	if g.Filter != device.Cubic {
		return max(1-math.Abs(confined(x)-float64(pixel)), 0)
	}
	for tap := math.Floor(x) - 1; tap < math.Floor(x)+3; tap++ {
		if d := math.Abs(tap - x); confined(tap) == float64(pixel) && d < 1 {
			share += 1.25*d*d*d - 2.25*d*d + 1
		} else if confined(tap) == float64(pixel) {
			share -= 0.75 * (d - 1) * (d - 2) * (d - 2)
		}
	}
	return share
}

func checkGrid(t *testing.T, d dtype.DType, g device.GridSampling, sizes ...int) {
	const batch, channels, points = 2, 5, 37
	eighths := among(-3.25, -1.5, -1, -0.625, -0.125, 0, 0.375, 0.5, 1, 1.125, 2.75)
	agree(t, 64, defined(func(b *Backend, c *device.Context, o []device.Operand) { b.SampleGrid(c, o[0], o[1], o[2], g) },
		func(o []hostOperand) {
			o[0].fill(func(at []int) (sum float64) {
				hostOperand{Shape: sizes}.each(func(pixel []int) {
					term := o[1].get(slices.Concat(at[:2], pixel)...)
					for k, size := range sizes {
						term *= pixelShare(g, size, o[2].get(at[0], at[2], len(sizes)-1-k), pixel[k])
					}
					sum += term
				})
				return sum
			})
		}), dense(d, small, batch, channels, points), scrambled(d, small, append([]int{batch, channels}, sizes...)...),
		scrambled(d, eighths, batch, points, len(sizes)))
}

func TestGridsAreSampledByEachFilterAndPadding(t *testing.T) {
	eachFloat(t, func(t *testing.T, d dtype.DType) {
		for _, filter := range []device.Filter{device.Nearest, device.Linear, device.Cubic} {
			for choice := range 6 {
				g := device.GridSampling{Filter: filter, Clamps: choice >= 2, Reflects: choice >= 4, Aligned: choice%2 == 0}
				if checkGrid(t, d, g, 3, 6); filter == device.Linear {
					checkGrid(t, d, g, 2, 1, 5)
				}
			}
		}
	})
}
