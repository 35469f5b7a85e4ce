package cpu

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// productOf draws operands with sizes on both sides of a tile, a band, a block and a depth.
func (t trial) productOf(d dtype.DType, value func() float64) (out, a, b tensor) {
	sizes, room := make([]int, 3), 1_500_000
	for _, dim := range t.Perm(3) {
		sizes[dim] = min(room, pick(t, 1, 1, 2, 6, 7, 9, 16, 23, 50, 64, 270, 530, 1600))
		room /= sizes[dim]
	}
	batch, m, n, k := min(room, pick(t, 1, 3)), sizes[0], sizes[1], sizes[2]
	gap := pick(t, 0, 5)
	out = t.output(d, []int{batch, m, n}, pick(t, []int{m * (n + gap), n + gap, 1}, []int{n, batch * n, 1}))
	return out, t.input(d, []int{batch, m, k}, value), t.input(d, []int{batch, k, n}, value)
}

func TestMatMulTakesAnyStrides(t *testing.T) {
	check(t, func(t trial) {
		for _, d := range []dtype.DType{dtype.Float32, pick(t, dtype.Float64, pick(t, dtype.Reals()[1:]...))} {
			out, a, b := t.productOf(d, t.small)
			accumulate := t.coin()
			if accumulate {
				out.filled(t.small)
			}
			before, x, y := out.floats(), a.floats(), b.floats()
			if !accumulate && t.coin() {
				addend := t.output(d, out.Shape, pick(t, []int{0, 0, 1}, []int{0, out.Shape[2] + 1, 1})).filled(t.small)
				before, accumulate = addend.floats(), true
				Backend.(device.ProductAdder).MatMulAdd(t.c, out.Operand, a.Operand, b.Operand, addend.Operand)
			} else {
				Backend.MatMul(t.c, out.Operand, a.Operand, b.Operand, accumulate)
			}
			m, n, k := out.Shape[1], out.Shape[2], a.Shape[2]
			for p := range positions(out.Shape) {
				want := where(accumulate, before[(p[0]*m+p[1])*n+p[2]], 0)
				for i := range k {
					want += x[(p[0]*m+p[1])*k+i] * y[(p[0]*k+i)*n+p[2]]
				}
				t.holds(out, p, dtype.Float(want))
			}
		}
	})
}

func TestMatMulIgnoresTheThreadCount(t *testing.T) {
	check(t, func(t trial) {
		out, a, b := t.productOf(dtype.Float32, t.fraction)
		Backend.MatMul(t.c, out.Operand, a.Operand, b.Operand, false)
		want := out.floats()
		SetThreads(Threads() + 1)
		Backend.MatMul(t.c, out.Operand, a.Operand, b.Operand, false)
		require.Equal(t, want, out.floats())
	})
}

func TestMatMulKeepsANaNToItsRow(t *testing.T) {
	check(t, func(t trial) {
		out, _, b := t.productOf(dtype.Float32, t.small)
		a, row := t.contiguous(dtype.Float32, b.Shape[0], out.Shape[1], b.Shape[1]).filled(t.small), t.IntN(out.Shape[1])
		a.set([]int{0, row, 0}, dtype.Float(math.NaN()))
		Backend.MatMul(t.c, out.Operand, a.Operand, b.Operand, false)
		for p := range positions(out.Shape) {
			require.True(t, isnan(out.get(p...).Float()) == (p[0] == 0 && p[1] == row), p)
		}
	})
}

func TestASmallBFloat16ProductKeepsSubnormalNumbers(t *testing.T) {
	check(t, func(t trial) {
		filled := func(x float64) tensor {
			return t.contiguous(dtype.BFloat16, 1, 16, 16).filled(func() float64 { return x })
		}
		out := filled(0)
		Backend.MatMul(t.c, out.Operand, filled(0x1p-130).Operand, filled(0x1p126).Operand, false)
		require.Equal(t, filled(1).floats(), out.floats())
	})
}
