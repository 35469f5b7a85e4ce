package cuda

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

func TestARangeIsCheckedByTheNextWait(t *testing.T) {
	check := func(in array, message string) {
		runOn(Open(0), defined(func(b *Backend, c *device.Context, o []device.Operand) { b.CheckRange(c, o[0], 0, 1, message) }, nil), in)
	}
	eachFloat(t, func(t *testing.T, d dtype.DType) {
		check(scrambled(d, among(0, 0.5, 1), 7, 61), "it holds")
		for message, bad := range map[string]float64{"none is less": -0.25, "none is greater": 1.5, "none is NaN": math.NaN()} {
			assert.ErrorContains(t, raised(t, func() { check(scrambled(d, mostly(among(0.5), among(bad), 20), 7, 61), message) }), message)
		}
	})
}
