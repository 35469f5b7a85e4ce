package cuda

import (
	"testing"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

func TestATriangleKeepsOneSideOfADiagonal(t *testing.T) {
	check := func(t *testing.T, d dtype.DType, diagonal int, lower bool, shape ...int) {
		agree(t, exact, defined(func(b *Backend, c *device.Context, o []device.Operand) { b.Triangle(c, o[0], o[1], diagonal, lower) },
			func(o []hostOperand) {
				o[0].fill(func(at []int) float64 {
					if past := at[2] - at[1] - diagonal; past != 0 && (past > 0) == lower {
						return 0
					}
					return o[1].get(at...)
				})
			}), dense(d, small, shape...), scrambled(d, withSpecials(d, small, 4), shape...))
	}
	bothWidths(t, func(t *testing.T) {
		for diagonal := -1; diagonal <= 1; diagonal++ {
			for _, shape := range [][]int{{3, 17, 19}, {2, 1, 5}, {2, 5, 1}} {
				check(t, dtype.Float32, diagonal, true, shape...)
				check(t, dtype.Float32, diagonal, false, shape...)
			}
		}
	})
	eachDType(t, func(t *testing.T, d dtype.DType) { check(t, d, 2, true, 2, 5, 7) })
}

func TestATrapezoidIsListedRowByRow(t *testing.T) {
	bothWidths(t, func(t *testing.T) {
		for _, z := range []device.Trapezoid{
			{Top: 2, Height: 31, Width: 19, Shortest: 1, Lower: true}, {Left: 3, Height: 5, Width: 9, Shortest: 5}, {Height: 7, Width: 1, Shortest: 1},
		} {
			var pairs [][2]int
			hostOperand{Shape: []int{z.Height, z.Width}}.each(func(at []int) {
				if z.Lower && at[1] < z.Shortest+at[0] || !z.Lower && z.Width-at[1] < z.Shortest+z.Height-at[0] {
					pairs = append(pairs, [2]int{z.Top + at[0], z.Left + at[1]})
				}
			})
			agree(t, exact, defined(func(b *Backend, c *device.Context, o []device.Operand) { b.ListTrapezoid(c, o[0], z) },
				func(o []hostOperand) { o[0].fill(func(at []int) float64 { return float64(pairs[at[1]][at[0]]) }) }),
				dense(dtype.Int64, small, 2, len(pairs)))
		}
	})
}
