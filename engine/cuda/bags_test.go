package cuda

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"gotensor/engine/cpu"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

const tableRows, tableWidth, paddingRow = 9, 37, 4

// bagArrays returns the result, the sizes, the table, the indices, the starts and the factors. The last start ends the bags.
func bagArrays(result, d dtype.DType, indices values, starts ...int) []array {
	const total = 50
	count, bounds := len(starts)-1, dense(dtype.Int64, small, len(starts))
	bounds = runOn(cpu.Backend, defined(nil, func(o []hostOperand) { o[0].fill(func(at []int) float64 { return float64(starts[at[0]]) }) }), bounds)[0]
	return []array{
		dense(result, small, count, tableWidth), dense(dtype.Int64, small, count), scrambled(d, withSpecials(d, small, 30), tableRows, tableWidth),
		dense(dtype.Int64, indices, total), bounds, dense(d.Compute(), small, total),
	}
}

func bagsOf(o []device.Operand, mean bool) *device.Bags {
	bags := &device.Bags{Table: o[2], Indices: o[3], Starts: o[4], Padding: paddingRow, Mean: mean}
	if !mean {
		bags.Factors = o[5]
	}
	return bags
}

func summingBags(mean bool) work {
	return func(b device.Backend, c *device.Context, o []device.Operand) {
		b.(device.BagSummer).SumBags(c, o[0], o[1], bagsOf(o, mean))
	}
}

func TestBagsAgreeWithTheCPU(t *testing.T) {
	starts, rows := []int{0, 0, 1, 9, 9, 47}, integers(0, tableRows-1)
	eachFloat(t, func(t *testing.T, d dtype.DType) {
		agree(t, exact, summingBags(false), bagArrays(d, d, rows, starts...)...)
		agree(t, 1, summingBags(true), bagArrays(d, d, rows, starts...)...)
		agree(t, exact, defined(func(b *Backend, c *device.Context, o []device.Operand) {
			b.GreatestInBags(c, o[0], o[1], bagsOf(o, true))
		},
			func(o []hostOperand) {
				o[0].fill(func(at []int) float64 {
					var members, elements []float64
					for i := starts[at[0]]; i < starts[at[0]+1]; i++ {
						if row := o[3].get(i); row != paddingRow {
							members, elements = append(members, row), append(elements, o[2].get(int(row), at[1]))
						}
					}
					if o[1].set(float64(len(members)), at[0]); len(members) == 0 {
						return 0
					}
					return members[slices.IndexFunc(elements, func(x float64) bool { return x == slices.Max(elements) || math.IsNaN(x) })]
				})
			}), bagArrays(dtype.Int64, d, rows, starts...)...)
	})
}

func TestBadBagsAreReported(t *testing.T) {
	failure := func(indices values, starts ...int) error {
		return raised(t, func() {
			runOn(Open(0), summingBags(true), bagArrays(dtype.Float32, dtype.Float32, indices, starts...)...)
		})
	}
	for _, starts := range [][]int{{1, 2}, {0, 5, 3}, {0, -1 << 40, 3}, {0, 1 << 40}} {
		assert.ErrorContains(t, failure(among(1), starts...), "offsets must rise")
	}
	assert.ErrorContains(t, failure(among(-1), 0, 3), "index -1 is out of range")
}
