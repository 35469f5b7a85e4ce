package cpu

import (
	"math"

	"gotensor/engine/cpu/pool"
)

// A draw x moves with a parameter at the rate -(dF/dparameter) / density, where F is the
// distribution function at x. F over the density is a continued fraction, whose derivative comes
// from giving the parameter a tiny imaginary part.
const (
	imaginaryStep = 1e-20
	fractionTerms = 1 << 20
	// From this shape on, the fraction is long and inexact, and the distribution as good as normal.
	normalShape = 1e9
)

// fraction returns 1/(first + a(1)/(b(1) + a(2)/(b(2) + ...))) and its derivative, by Lentz's method.
func fraction(first complex128, term func(n int) (a, b complex128)) (value, slope float64) {
	total, upper, lower := first, first, complex128(0)
	for n := 1; n < fractionTerms; n++ {
		pool.Heed()
		a, b := term(n)
		upper, lower = b+a/upper, 1/(b+a*lower)
		change := upper * lower
		total *= change
		if !(math.Abs(real(change)-1) > 1e-14 || math.Abs(imag(change)) > 1e-13*imaginaryStep) {
			break
		}
	}
	return real(1 / total), imag(1/total) / imaginaryStep
}

func gammaSensitivity[T floating](shape, draw T) T {
	x := float64(draw)
	if x == 0 {
		return 0
	}
	if !(x > 0 && shape > 0) {
		return T(math.NaN())
	}
	if shape > normalShape {
		return T((1 + x/float64(shape)) / 2)
	}
	a, z := complex(float64(shape), imaginaryStep), complex(x, 0)
	logSlope := math.Log(x) - digamma(real(a))
	if x > real(a)+1 {
		above, slope := fraction(z+1-a, func(n int) (_, _ complex128) {
			k := complex(float64(n), 0)
			return k * (a - k), z + 2*k + 1 - a
		})
		return T(x * (above*logSlope + slope))
	}
	below, slope := fraction(a, func(n int) (_, _ complex128) {
		k, half := complex(float64(n), 0), complex(float64(n/2), 0)
		if n%2 == 0 {
			return half * z, a + k
		}
		return -(a + half) * z, a + k
	})
	return T(-x * (below*logSlope + slope))
}

// betaFraction is the distribution function of Beta(a, b) at x, over x (1 - x) times the density.
func betaFraction(a, b complex128, x float64) (value, slope float64) {
	return fraction(a, func(n int) (_, _ complex128) {
		k, half, z := complex(float64(n), 0), complex(float64(n/2), 0), complex(x, 0)
		if n%2 == 0 {
			return half * (b - half) * z, a + k
		}
		return -(a + half) * (a + b + half) * z, a + k
	})
}

// betaSensitivity is the rate for the first parameter, over 1 - x.
func betaSensitivity[T floating](first, second, draw T) T {
	a, b, x := float64(first), float64(second), float64(draw)
	if x == 0 || b == 0 {
		return 0
	}
	if !(x > 0 && x <= 1 && a > 0 && b > 0) {
		return T(math.NaN())
	}
	if total := a + b; min(a, b) > normalShape {
		return T((b/total/total + (x-a/total)*(1/a-3/total)/2) / (b / total))
	}
	logSlope := math.Log(x) - digamma(a) + digamma(a+b)
	if x > (a+1)/(a+b+2) {
		above, slope := betaFraction(complex(b, 0), complex(a, imaginaryStep), 1-x)
		return T(x * (above*logSlope + slope))
	}
	below, slope := betaFraction(complex(a, imaginaryStep), complex(b, 0), x)
	return T(-x * (below*logSlope + slope))
}
