package cpu

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// The gamma function's kin, and the normal distribution's. Gonum's digamma has only ten digits, and
// its zeta takes time in proportion to a negative offset, so those two are summed here.

func lgamma[T floating](x T) T {
	if isinf(x) {
		return abs(x)
	}
	if math.Abs(float64(x)) < 0x1p-1022 {
		return -log(abs(x)) // math.Lgamma is wrong for a subnormal number.
	}
	// In these two ranges math.Lgamma uses a polynomial beyond where it fits, and loses two digits.
	if size := abs(x); !isSingle[T]() && (0.19 < size && size < 0.232 || 1.19 < size && size < 1.232) {
		return lgamma(x+1) - log(size)
	}
	value, _ := math.Lgamma(float64(x))
	return T(value)
}

// digamma reflects a negative argument, raises a small one, and sums the series of DLMF 5.11.2.
func digamma[T floating](at T) T {
	x, sum := float64(at), 0.0
	if x == 0 {
		return -1 / at
	}
	if x < 0 {
		if x == math.Floor(x) {
			return T(math.NaN())
		}
		sum, x = -math.Pi/math.Tan(math.Pi*(x-math.RoundToEven(x))), 1-x
	}
	for ; x < 12; x++ {
		sum -= 1 / x
	}
	z := 1 / (x * x)
	tail := z * (1./12 - z*(1./120-z*(1./252-z*(1./240-z*(1./132-z*(691./32760-z/12))))))
	return T(sum + (math.Log(x) - 0.5/x - tail))
}

// eulerMaclaurin holds each even Bernoulli number over its index's factorial.
var eulerMaclaurin = [...]float64{
	1. / 12, -1. / 720, 1. / 30240, -1. / 1209600, 1. / 47900160,
	-691. / 1307674368000, 1. / 74724249600, -3617. / 10670622842880000,
}

// inversePower multiplies out the small whole powers that polygamma asks for.
func inversePower(x, power float64) float64 {
	if power > 8 || power != math.Floor(power) {
		return pow(x, -power)
	}
	product := 1.0
	for range int(power) {
		product *= x
	}
	return 1 / product
}

// hurwitz sums the first terms of zeta, for x > 0, and the rest by DLMF 25.11.43.
func hurwitz(power, x float64) float64 {
	sum := 0.0
	for ; x < 12+power; x++ {
		term := inversePower(x, power)
		if sum += term; term <= 0x1p-60*sum {
			return sum
		}
	}
	series, rising := 0.5, power/x
	for k, coefficient := range eulerMaclaurin {
		series += coefficient * rising
		rising *= (power + float64(2*k+1)) / x * ((power + float64(2*k+2)) / x)
	}
	return sum + inversePower(x, power-1)*(1/(power-1)+series/x)
}

func zeta[T floating](exponent, offset T) T {
	power, x := float64(exponent), float64(offset)
	switch {
	case power == 1:
		return T(math.Inf(1))
	case !(power > 1) || isnan(x):
		return T(math.NaN())
	case x > 0 && isinf(power):
		return T(pow(x, -power))
	case x > 0:
		return T(hurwitz(power, x))
	case x == math.Floor(x):
		return T(math.Inf(1))
	case power != math.Floor(power) || isinf(power):
		return T(math.NaN())
	}
	// The terms below zero, mirrored, are the difference of two more zetas.
	mirrored := hurwitz(power, math.Ceil(x)-x) - hurwitz(power, 1-x)
	return T(hurwitz(power, x-math.Floor(x)) + pow(-1, power)*mirrored)
}

func polygamma[T floating](order, x T) T {
	if order == 0 {
		return digamma(x)
	}
	factor := where(fmod(order, 2) == 0, -1.0, 1.0)
	// The factorial is infinite before 200.
	for k := 2.0; k <= float64(order) && k < 200; k++ {
		factor *= k
	}
	return T(factor * zeta(float64(order)+1, float64(x)))
}

// igammaLimit returns igamma where the arguments are not both positive and finite.
func igammaLimit(shape, x float64) (value float64, ok bool) {
	switch {
	case !(shape >= 0 && x >= 0) || shape == x && (x == 0 || isinf(x)):
		return math.NaN(), true
	case shape == 0 || isinf(x):
		return 1, true
	}
	return 0, x == 0 || isinf(shape)
}

func igamma[T floating](shape, x T) T {
	if limit, ok := igammaLimit(float64(shape), float64(x)); ok {
		return T(limit)
	}
	return T(mathext.GammaIncReg(float64(shape), float64(x)))
}

func igammac[T floating](shape, x T) T {
	if limit, ok := igammaLimit(float64(shape), float64(x)); ok {
		return T(1 - limit)
	}
	return T(mathext.GammaIncRegComp(float64(shape), float64(x)))
}

func erfcx[T floating](at T) T {
	x := float64(at)
	if x < -27 {
		return T(math.Inf(1))
	}
	if x < 25 {
		// The head's square is exact, so exp has no rounding error to magnify.
		head := float64(float32(x))
		return T(exp(head*head) * math.Erfc(x) * math.Exp((x-head)*(x+head)))
	}
	// DLMF 7.12.1.
	sum, z := 1.0, 0.5/(x*x)
	for k := 15.0; k > 0; k -= 2 {
		sum = 1 - k*z*sum
	}
	return T(sum / math.SqrtPi / x)
}

func logndtr[T floating](x T) T {
	t := float64(x) * (1 / math.Sqrt2)
	if x < -1 {
		return T(log(erfcx(-t)/2) - t*t)
	}
	return T(math.Log1p(-math.Erfc(t) / 2))
}

func ndtri[T floating](p T) T {
	if isnan(p) || p < 0 || p > 1 {
		return T(math.NaN())
	}
	return T(mathext.NormalQuantile(float64(p)))
}
