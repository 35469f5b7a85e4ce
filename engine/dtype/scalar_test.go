package dtype

import (
	"math"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
)

func TestAScalarKeepsItsKindAndEveryBit(t *testing.T) {
	assert.False(t, Scalar{}.Given())
	assert.True(t, Truth(false).Given())
	assert.Equal(t, int64(math.MaxInt64), Int(math.MaxInt64).Int())
	assert.Equal(t, int64(-2), Float(-2.9).Int())
	assert.True(t, Complex(1i).Bool())
	for text, s := range map[string]Scalar{"none": {}, "true": Truth(true), "-3": Int(-3), "0.1": Float(0.1), "(1-2i)": Complex(1 - 2i)} {
		assert.Equal(t, text, s.String())
	}
}

func TestStoringRoundsTruncatesOrWraps(t *testing.T) {
	assert.Equal(t, Int(255), Int(-1).As(Uint8))
	assert.Equal(t, Int(-128), Int(128).As(Int8))
	assert.Equal(t, Int(-1), Float(-1.9).As(Int32))
	assert.Equal(t, Truth(true), Float(math.NaN()).As(Bool))
	assert.Equal(t, Float(2048), Int(2049).As(Float16))
	assert.Equal(t, Float(256), Int(257).As(BFloat16))
	assert.Equal(t, Float(1), Complex(1+2i).As(Float32))
	assert.Equal(t, Complex(complex128(complex64(0.1i))), Complex(0.1i).As(Complex64))
}

func TestStoringWritesOneElementAndNoMore(t *testing.T) {
	for _, d := range All() {
		memory := [3]uint64{math.MaxUint64, math.MaxUint64, math.MaxUint64}
		Int(1).Store(d, unsafe.Pointer(&memory))
		assert.Equal(t, complex128(1), Load(d, unsafe.Pointer(&memory)).Complex(), d)
		for _, guard := range (*[24]byte)(unsafe.Pointer(&memory))[d.Size():] {
			assert.Equal(t, byte(0xff), guard, d)
		}
	}
}

func TestAScalarFitsUpToTheEdgeOfARange(t *testing.T) {
	for _, c := range []struct {
		d               DType
		inside, outside Scalar
	}{
		{Uint8, Int(255), Int(256)}, {Uint8, Int(-255), Float(-1)}, {Int8, Int(-128), Int(-129)},
		{Int32, Int(math.MaxInt32), Float(math.NaN())}, {Int64, Float(-0x1p63), Float(0x1p63)},
		{Float16, Int(65504), Int(65505)}, {Float32, Float(math.Inf(1)), Float(1e39)},
		{Float64, Complex(1), Complex(1i)}, {Complex64, Complex(1e38i), Complex(1e39i)},
	} {
		assert.True(t, c.inside.Fits(c.d), "%s in %s", c.inside, c.d)
		assert.False(t, c.outside.Fits(c.d), "%s in %s", c.outside, c.d)
	}
}

func TestGoTypesNameTheirDTypes(t *testing.T) {
	assert.Equal(t, All(), []DType{
		Of[bool](), Of[uint8](), Of[int8](), Of[int16](), Of[int32](), Of[int64](),
		Of[Half](), Of[Brain](), Of[float32](), Of[float64](), Of[complex64](), Of[complex128](),
	})
}
