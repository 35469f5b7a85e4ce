package cuda

import (
	"math"
	"testing"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

func TestRunningExtremesAgreeWithTheCPU(t *testing.T) {
	check := func(t *testing.T, op device.Fold, in array, dim int) {
		agree(t, exact, func(b device.Backend, c *device.Context, o []device.Operand) {
			b.(device.ExtremeScanner).ScanExtremes(c, op, o[0], o[1], o[2], dim)
		}, dense(in.dtype, small, in.shape...), dense(dtype.Int64, small, in.shape...), in)
	}
	bothWidths(t, func(t *testing.T) {
		for _, op := range []device.Fold{device.Max, device.Min} {
			d := dtype.Float32
			check(t, op, scrambled(d, withSpecials(d, small, 20), 3, 70, 5), 1)
			check(t, op, dense(d, integers(-9000, 9000), 20011), 0)
			check(t, op, dense(d, withSpecials(d, integers(-200, 200), 300), 601, 37), 0)
			check(t, op, dense(d, among(math.Inf(1), math.Inf(-1)), 40, 3), 1)
		}
	})
	eachDType(t, func(t *testing.T, d dtype.DType) { check(t, device.Max, scrambled(d, small, 3, 41), 1) })
}
