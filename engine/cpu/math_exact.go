package cpu

import (
	"math"
	"unsafe"

	"gotensor/engine/cpu/simd"
)

// These stand in for functions of package math that fall short of C's: at the ends of their range,
// near a zero, or where the result is exact.

func exp[T floating](x T) T { return T(simd.Exp(float64(x))) }
func log[T floating](x T) T { return T(simd.Log(float64(x))) }

func cosh[T floating](x T) T {
	if abs(x) > 709 {
		return T(exp(float64(abs(x))-2) * (math.E * math.E / 2))
	}
	return T(math.Cosh(float64(x)))
}

func sinh[T floating](x T) T {
	if abs(x) > 709 {
		return copysign(cosh(x), x)
	}
	return T(math.Sinh(float64(x)))
}

func acos[T floating](x T) T { return T(math.Atan2(otherLeg(float64(x)), float64(x))) }
func asin[T floating](x T) T { return T(math.Atan2(float64(x), otherLeg(float64(x)))) }

// otherLeg is sqrt(1 - x*x), accurate near 1.
func otherLeg(x float64) float64 { return math.Sqrt((1 - x) * (1 + x)) }

// nearOne splits x into a power of two and a factor between 1/√2 and √2.
func nearOne(x float64) (factor, exponent float64) {
	factor, whole := math.Frexp(x)
	if factor < math.Sqrt2/2 {
		return 2 * factor, float64(whole - 1)
	}
	return factor, float64(whole)
}

func log2[T floating](x T) T {
	factor, exponent := nearOne(float64(x))
	return T(exponent + math.Log(factor)*math.Log2E)
}

func log10[T floating](x T) T {
	estimate := log(float64(x)) * math.Log10E
	if whole := math.RoundToEven(estimate); math.Abs(estimate-whole) < 1e-9 && whole > -308 {
		return T(whole + math.Log(float64(x)/math.Pow10(int(whole)))*math.Log10E)
	}
	return T(estimate)
}

// isSingle reports whether T is float32, for which a quick formula in float64 has digits to spare.
func isSingle[T floating]() bool { return unsafe.Sizeof(T(0)) == 4 }

func exp2[T floating](x T) T {
	if isSingle[T]() {
		return T(math.Exp(float64(x) * math.Ln2))
	}
	return T(math.Exp2(float64(x)))
}

// pow is correctly rounded in nearly all cases, and so exact where the power can be.
// math.Pow loses digits in proportion to the exponent.
func pow[T floating](x, y T) T {
	base, exponent := float64(x), float64(y)
	if base == 0 || math.IsNaN(base) || math.IsInf(base, 0) || !(math.Abs(exponent) < 0x1p63) {
		return T(math.Pow(base, exponent))
	}
	if base < 0 && exponent != math.Trunc(exponent) {
		return T(math.NaN())
	}
	var size float64
	if isSingle[T]() {
		size = math.Exp(exponent * math.Log(math.Abs(base)))
	} else {
		size = preciseExp(preciseLog(math.Abs(base)).times(twofold{exponent, 0}))
	}
	return T(where(base < 0 && int64(exponent)&1 != 0, -size, size))
}

// twofold is a number held as a sum, which gives it about twice the digits of a float64.
type twofold struct{ high, low float64 }

var (
	preciseLn2      = twofold{0.6931471805599453, 2.3190468138462996e-17}
	preciseOneThird = twofold{0.3333333333333333, 1.850371707708594e-17}
)

func (a twofold) plus(b twofold) twofold {
	sum := a.high + b.high
	taken := sum - a.high
	lost := a.high - (sum - taken) + (b.high - taken) + a.low + b.low
	high := sum + lost
	return twofold{high, lost - (high - sum)}
}

func (a twofold) times(b twofold) twofold {
	// The conversion keeps the compiler from fusing the product with what follows.
	product := float64(a.high * b.high)
	return twofold{product, math.FMA(a.high, b.high, -product) + a.high*b.low + a.low*b.high}
}

// preciseLog sums the series of 2 atanh(t), with t = (m-1)/(m+1) for the factor m near 1.
func preciseLog(x float64) twofold {
	m, exponent := nearOne(x)
	divisor := twofold{m, 0}.plus(twofold{1, 0})
	t := twofold{high: (m - 1) / divisor.high}
	t.low = (math.FMA(-t.high, divisor.high, m-1) - t.high*divisor.low) / divisor.high
	square, tail := t.times(t), 0.0
	for _, c := range [...]float64{1. / 25, 1. / 23, 1. / 21, 1. / 19, 1. / 17, 1. / 15, 1. / 13, 1. / 11, 1. / 9, 1. / 7, 1. / 5} {
		tail = (tail + c) * square.high
	}
	half := t.plus(t.times(square).times(preciseOneThird.plus(twofold{tail, 0})))
	return preciseLn2.times(twofold{exponent, 0}).plus(twofold{2 * half.high, 2 * half.low})
}

// preciseExp takes out a power of two, and sums Taylor's series of the rest.
func preciseExp(x twofold) float64 {
	if math.Abs(x.high) > 800 {
		return math.Exp(x.high)
	}
	exponent := math.RoundToEven(x.high * math.Log2E)
	r, tail := x.plus(preciseLn2.times(twofold{-exponent, 0})), 0.0
	for _, c := range [...]float64{
		1. / 87178291200, 1. / 6227020800, 1. / 479001600, 1. / 39916800, 1. / 3628800, 1. / 362880,
		1. / 40320, 1. / 5040, 1. / 720, 1. / 120, 1. / 24, 1. / 6,
	} {
		tail = (tail + c) * r.high
	}
	sum := twofold{1, 0}.plus(r).plus(r.times(r).times(twofold{0.5, 0}.plus(twofold{tail, 0})))
	return math.Ldexp(sum.high, int(exponent))
}
