package dtype

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A format is a 16-bit floating type, with the conversions under test.
type format struct {
	fractionBits, bias int
	widen              func(uint16) float32
	narrow             func(float32) uint16
}

var formats = map[string]format{
	"float16":  {10, 15, func(b uint16) float32 { return Half(b).Float32() }, func(f float32) uint16 { return uint16(ToHalf(f)) }},
	"bfloat16": {7, 127, func(b uint16) float32 { return Brain(b).Float32() }, func(f float32) uint16 { return uint16(ToBrain(f)) }},
}

const sign = 0x8000

func (f format) infinity() uint16 { return uint16(2*f.bias+1) << f.fractionBits }

// value follows IEEE 754's definition, and takes infinity for the next power of two, as rounding does.
func (f format) value(bits uint16) float64 {
	exponent, fraction := int(bits>>f.fractionBits), int(bits)%(1<<f.fractionBits)
	if exponent > 0 {
		fraction += 1 << f.fractionBits
	}
	return math.Ldexp(float64(fraction), max(exponent, 1)-f.bias-f.fractionBits)
}

func TestEveryFiniteValueWidensExactlyAndComesBack(t *testing.T) {
	for name, f := range formats {
		for bits := range f.infinity() {
			want := math.Float32bits(float32(f.value(bits)))
			require.Equal(t, [2]uint32{want, want | signBit32},
				[2]uint32{math.Float32bits(f.widen(bits)), math.Float32bits(f.widen(bits | sign))}, name)
			require.Equal(t, [2]uint16{bits, bits | sign}, [2]uint16{f.narrow(f.widen(bits)), f.narrow(-f.widen(bits))}, name)
		}
	}
}

func TestEveryMidpointRoundsToEvenAndItsNeighboursToTheNearest(t *testing.T) {
	for name, f := range formats {
		for low := range f.infinity() {
			middle := float32((f.value(low) + f.value(low+1)) / 2)
			below, above := math.Nextafter32(middle, 0), math.Nextafter32(middle, math.MaxFloat32)
			require.Equal(t, [3]uint16{low, low + low%2, low + 1}, [3]uint16{f.narrow(below), f.narrow(middle), f.narrow(above)}, name)
		}
	}
}

func TestInfinityAndNaNStayWhatTheyAre(t *testing.T) {
	for name, f := range formats {
		assert.Equal(t, float32(math.Inf(-1)), f.widen(f.infinity()|sign), name)
		assert.Equal(t, f.infinity(), f.narrow(float32(math.Inf(1))), name)
		assert.Equal(t, f.infinity()|sign, f.narrow(-math.MaxFloat32), name)
		for bits := f.infinity() + 1; bits < sign; bits++ {
			require.True(t, math.IsNaN(float64(f.widen(bits))), name)
		}
		for _, nan := range []uint32{0x7f800001, 0x7fc00000, 0xffffffff} {
			assert.Greater(t, f.narrow(math.Float32frombits(nan))&^sign, f.infinity(), name)
		}
	}
}
