package cuda

import (
	"math"
	"testing"

	"gotensor/engine/cpu"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

func TestBisectingCountsTheElementsThatComeFirst(t *testing.T) {
	check := func(t *testing.T, d dtype.DType, size int, right bool) {
		sorted := scrambled(d, small, 3, size)
		sorted = runOn(cpu.Backend, defined(nil, func(o []hostOperand) {
			o[0].fill(func(at []int) float64 { return float64(at[0] + at[1]/3) })
		}), sorted)[0]
		agree(t, exact, defined(func(b *Backend, c *device.Context, o []device.Operand) { b.Bisect(c, o[0], o[1], o[2], right) },
			func(o []hostOperand) {
				o[0].fill(func(at []int) (count float64) {
					for i := range size {
						if element, value := o[1].get(at[0], i), o[2].get(at...); element < value || right && element == value || math.IsNaN(value) {
							count++
						}
					}
					return count
				})
			}), dense(dtype.Int64, small, 3, 101), sorted, scrambled(d, withSpecials(d, integers(0, 15), 5), 3, 101))
	}
	bothWidths(t, func(t *testing.T) {
		for _, size := range []int{1, 2, 8, 37} {
			check(t, dtype.Float32, size, size%2 == 0)
		}
	})
	eachDType(t, func(t *testing.T, d dtype.DType) { check(t, d, 37, true) })
}
