package cpu

import (
	"fmt"
	"math"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPowersAndLogarithmsAreExactWhereTheyCanBe(t *testing.T) {
	for k := -22; k <= 22; k++ {
		power, err := strconv.ParseFloat(fmt.Sprint("1e", k), 64)
		require.NoError(t, err)
		assert.Equal(t, power, pow(10, float64(k)))
		assert.Equal(t, float64(k), log10(power))
		assert.Equal(t, float32(power), pow(10, float32(k)))
	}
	for k := -1074; k < 1024; k++ {
		assert.Equal(t, float64(k), log2(math.Ldexp(1, k)))
		assert.Equal(t, math.Ldexp(1, k), pow(2, float64(k)))
	}
	assert.Equal(t, 27.0, pow(81, 0.75))
	assert.Equal(t, -243.0, pow(-3.0, 5))
	assert.True(t, isnan(pow(-3, 0.5)))
}

// The references are mpmath's.
func TestFunctionsKeepTheirDigitsAtTheEndsOfTheirRange(t *testing.T) {
	for name, c := range map[string]struct{ got, want float64 }{
		"exp(709.7)":             {exp(709.7), 1.6549840276802644e+308},
		"cosh(710.4)":            {cosh(710.4), 1.6663642832806496e+308},
		"sinh(-710.4)":           {sinh(-710.4), -1.6663642832806496e+308},
		"log(5e-324)":            {log(5e-324), -744.4400719213812},
		"log2(1.0000001)":        {log2(1.0000001), 1.4426949695965583e-07},
		"acos(0.99999999)":       {acos(0.99999999), 0.00014142135671046477},
		"pow(1.0000001, 1e9)":    {pow(1.0000001, 1e9), 2.6881038582144647e+43},
		"digamma(-2.3)":          {digamma(-2.3), 3.3173231575618227},
		"polygamma(3, -1000.25)": {polygamma(3, -1000.25), 1558.5454565420434},
		"zeta(1.001, 0.5)":       {zeta(1.001, 0.5), 1001.9648639703559},
		"erfcx(30.0)":            {erfcx(30.0), 0.01879588886141675},
		"logndtr(-50.0)":         {logndtr(-50.0), -1254.8313611394199},
		"besseli(1, -712.0)":     {besseli(1, -712.0), -2.4666770135246153e+307},
		"besselke(0, 0.001)":     {besselke(0, 0.001), 7.030716002378251},
		"besselke(1, 900.0)":     {besselke(1, 900.0), 0.041794539013033705},
		"besselj0(2.0)":          {besselj0(2.0), 0.22389077914123567},
		"besselj1(2.0)":          {besselj1(2.0), 0.5767248077568734},
		"bessely0(2.0)":          {bessely0(2.0), 0.5103756726497451},
		"bessely1(2.0)":          {bessely1(2.0), -0.10703243154093754},
	} {
		assert.InEpsilon(t, c.want, c.got, 2e-15, name)
	}
}

// Gonum's Airy function, on which this one stands, keeps about 14 digits.
func TestAiryHasFourteenDigits(t *testing.T) {
	assert.InEpsilon(t, -0.37881429367765807, airyai(-3.0), 1e-14)
}

func TestLgammaKeepsItsDigitsBetweenPolynomials(t *testing.T) {
	assert.InDelta(t, -0.08331967516516796, lgamma(1.193), 3e-16)
	assert.InDelta(t, 1.5617454149120835, lgamma(0.193), 5e-16)
}
