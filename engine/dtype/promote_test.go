package dtype

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPromotionFindsTheSmallestTypeThatHoldsBoth(t *testing.T) {
	for _, c := range [][3]DType{
		{Bool, Uint8, Uint8}, {Uint8, Int8, Int16}, {Uint8, Int32, Int32}, {Int64, Float16, Float16},
		{Float16, BFloat16, Float32}, {Float32, Complex64, Complex64}, {Float64, Complex64, Complex128}, {None, Int8, Int8},
	} {
		assert.Equal(t, c[2], Promote(c[0], c[1]), "%s and %s", c[0], c[1])
	}
}

func TestPromotionIgnoresOrderAndGrouping(t *testing.T) {
	for _, a := range All() {
		for _, b := range All() {
			assert.Equal(t, Promote(a, b), Promote(b, a))
			assert.True(t, CanCast(a, Promote(a, b)))
			for _, c := range All() {
				assert.Equal(t, Promote(Promote(a, b), c), Promote(a, Promote(b, c)), "%s, %s and %s", a, b, c)
			}
		}
	}
}

func TestAWeakOperandCountsOnlyFromAHigherCategory(t *testing.T) {
	for _, c := range [][3]DType{
		{Uint8, Int64, Uint8}, {Bool, Int64, Int64}, {Int64, Float16, Float16}, {Float16, Float64, Float16},
		{Float32, Complex128, Complex64}, {Float64, Complex64, Complex128}, {Complex64, Float64, Complex64},
	} {
		assert.Equal(t, c[2], PromoteWeak(c[0], c[1]), "%s and %s", c[0], c[1])
	}
}

func TestACastMayNarrowButNotLowerTheCategory(t *testing.T) {
	assert.True(t, CanCast(Float64, Float16))
	assert.True(t, CanCast(Int64, Uint8))
	assert.False(t, CanCast(Uint8, Bool))
	assert.False(t, CanCast(Float16, Int64))
	assert.False(t, CanCast(Complex64, Float64))
}
