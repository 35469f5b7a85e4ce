package cpu

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// Bessel functions, whose order is 0 or 1, and Airy's.

func besselj0[T floating](x T) T { return T(math.J0(float64(x))) }
func bessely0[T floating](x T) T { return T(math.Y0(float64(x))) }
func bessely1[T floating](x T) T { return T(math.Y1(float64(x))) }

// besselj1 mends the sign, which math.J1 loses for a tiny argument.
func besselj1[T floating](x T) T { return T(math.J1(math.Abs(float64(x)))) * copysign(1, x) }

// besselie is I times exp(-|x|), by the series of DLMF 10.25.2, or for a large argument 10.40.1.
func besselie[T floating](order, x T) T {
	size, sum, term := math.Abs(float64(x)), 1.0, 1.0
	if size < 25 {
		for k := 1.0; term > 0x1p-54*sum; k++ {
			term *= size * size / (4 * k * (k + float64(order)))
			sum += term
		}
		return T(sum * math.Exp(-size) * where(order == 0, 1, float64(x)/2))
	}
	for k := 1.0; math.Abs(term) > 0x1p-54; k++ {
		term *= ((2*k-1)*(2*k-1) - 4*float64(order)) / (8 * k * size)
		sum += term
	}
	return copysign(T(sum/(math.Sqrt2*math.SqrtPi)/math.Sqrt(size)), where(order == 0, 1, x))
}

func besseli[T floating](order, x T) T {
	// exp(|x|) overflows a little before the result does.
	root := exp(math.Abs(float64(x)) / 2)
	return T(besselie(float64(order), float64(x)) * root * root)
}

// besselke is K times exp(x). It integrates DLMF 10.32.9 by the trapezoidal rule, which converges
// geometrically on so smooth a function.
func besselke[T floating](order, at T) T {
	const eulerGamma = 0.5772156649015329
	x := float64(at)
	switch {
	case !(x >= 0):
		return T(math.NaN())
	case isinf(x):
		return 0
	case x < 1e-17:
		return T(where(order == 0, math.Ln2-eulerGamma-log(x), 1/math.Abs(x)))
	}
	step, sum, term := min(0.2, 0.5/math.Sqrt(x)), 0.5, 1.0
	for k := 1.0; term > 0x1p-56*sum; k++ {
		half := math.Sinh(k * step / 2)
		coshLessOne := 2 * half * half
		term = math.Exp(-x*coshLessOne) * (1 + float64(order)*coshLessOne)
		sum += term
	}
	return T(sum * step)
}

func airyai[T floating](at T) T {
	switch x := float64(at); {
	case isnan(x) || isinf(x):
		return T(math.NaN())
	case x > 110:
		return 0
	case x < -1e5:
		// Gonum gives up far out, where the first terms of DLMF 9.7.9 are enough.
		phase := -2. / 3 * x * math.Sqrt(-x)
		sine, cosine := math.Sincos(phase - math.Pi/4)
		return T((cosine + sine*5/(72*phase)) / (math.SqrtPi * math.Sqrt(math.Sqrt(-x))))
	default:
		return T(real(mathext.AiryAi(complex(x, 0))))
	}
}
