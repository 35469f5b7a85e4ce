package dtype

import (
	"math"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
)

func TestEveryFloat8ValueRoundsToItsOwnCode(t *testing.T) {
	for _, d := range Limited() {
		for code := 0; d.IsFloat8() && code < 256; code++ {
			element := uint8(code)
			if value := Load(d, unsafe.Pointer(&element)); !math.IsNaN(value.Float()) {
				assert.EqualValues(t, code, d.InternalFloat8().Round(float32(value.Float())), d)
			}
		}
	}
}

func TestAScalarHoldsAllOfUint64(t *testing.T) {
	top := Uint(math.MaxUint64)
	assert.Equal(t, "18446744073709551615", top.As(Uint64).String())
	assert.Equal(t, Float(0x1p64), top.As(Float64))
	assert.Equal(t, Uint(1<<63+2048), Float(0x1p63+2048).As(Uint64))
	assert.True(t, top.Fits(Uint64))
	assert.False(t, top.Fits(Int64))
}

func TestLimitedTypesMixOnlyAsInPyTorch(t *testing.T) {
	assert.Equal(t, Float16, Promote(Uint64, Float16))
	assert.Equal(t, Complex64, Promote(Complex32, BFloat16))
	assert.Panics(t, func() { Promote(Uint16, Int64) })
	assert.Panics(t, func() { Promote(Float32, Float8E5M2) })
}
