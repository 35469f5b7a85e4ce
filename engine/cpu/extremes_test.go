package cpu

import (
	"testing"

	"github.com/stretchr/testify/require"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

func TestSortFirstGivesTheStartOfASort(t *testing.T) {
	check(t, func(t trial) {
		d, shape, descending := t.anyDType(), t.shape(1+t.IntN(3)), t.coin()
		in, dim := t.input(d, shape, t.awkward(d)), t.IntN(len(shape))
		sorted, order := t.contiguous(d, shape...), t.contiguous(dtype.Int64, shape...)
		Backend.Sort(t.c, sorted.Operand, order.Operand, in.Operand, dim, descending)
		shape = with(shape, dim, min(shape[dim], pick(t, 1, 2, 7, 100)))
		values, indices := t.anyOutput(d, shape), t.anyOutput(dtype.Int64, shape)
		Backend.(device.Selector).SortFirst(t.c, values.Operand, indices.Operand, in.Operand, dim, descending)
		for p := range positions(shape) {
			// Equal elements may come in any order, and zeros of either sign are equal.
			want, got := sorted.get(p...).Float(), values.get(p...).Float()
			require.True(t, got == want || isnan(got) && isnan(want), "%v at %v, want %v", got, p, want)
			t.holds(values, p, in.get(with(p, dim, int(indices.get(p...).Int()))...))
		}
	})
}

func TestScanExtremesKeepsTheLastExtremeOrNaN(t *testing.T) {
	check(t, func(t trial) {
		d, shape, op := t.anyDType(), t.shape(1+t.IntN(3)), pick(t, device.Max, device.Min)
		in, dim := t.input(d, shape, t.awkward(d)), t.IntN(len(shape))
		values, indices := t.anyOutput(d, shape), t.anyOutput(dtype.Int64, shape)
		Backend.(device.ExtremeScanner).ScanExtremes(t.c, op, values.Operand, indices.Operand, in.Operand, dim)
		for p := range positions(with(shape, dim, 1)) {
			lane, best := in.lane(p, dim), 0
			for i, element := range lane {
				if v := element.Float(); isnan(v) || v == combine(op, v, lane[best].Float()) {
					best = i
				}
				t.holds(values, with(p, dim, i), lane[best])
				t.holds(indices, with(p, dim, i), dtype.Int(best))
			}
		}
	})
}
