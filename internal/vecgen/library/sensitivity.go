package library

// The rates at which gamma and beta draws move with a parameter, by the continued fractions of the scalar loops.
// Here a complex128 is a dual number: a value, and its derivative by that parameter.

// dualSum is a*b + c*d.
func dualSum(a, b, c, d complex128) complex128 {
	slope := fma(real(a), imag(b), fma(imag(a), real(b), fma(real(c), imag(d), imag(c)*real(d))))
	return complex(fma(real(a), real(b), real(c)*real(d)), slope)
}

// fractionTerms returns the numerators and the denominators of the terms 2k + 1 and 2k + 2.
func fractionTerms(a, b complex128, x, k float64, isBeta, isUpperGamma bool) (odd, even, underOdd, underEven complex128) {
	n, first := 2*k+1, a+complex(k, 0)
	odd, even = Cscale(first, complex(-x, 0)), complex((k+1)*x, 0)
	underOdd, underEven = a+complex(n, 0), a+complex(n+1, 0)
	if isBeta {
		sum := first + b
		odd = complex(real(odd)*real(sum), fma(real(odd), imag(sum), imag(odd)*real(sum)))
		return odd, Cscale(b-complex(k+1, 0), even), underOdd, underEven
	}
	under := x + 1 - real(a) + 2*n
	return Where(isUpperGamma, complex(n*(real(a)-n), n), odd), Where(isUpperGamma, complex((n+1)*(real(a)-n-1), n+1), even),
		Where(isUpperGamma, complex(under, -1), underOdd), Where(isUpperGamma, complex(under+2, -1), underEven)
}

const mostSteps = 500

// fractionRate returns a fraction times logSlope, plus its derivative. It follows the numerators and the denominators of
// the convergents, scaled so that the last denominator is 1. An element that takes long is left.
func fractionRate(a, b complex128, x, logSlope, tolerance float64, isBeta, isUpperGamma bool) float64 {
	first := Where(isUpperGamma, complex(x+1-real(a), -1), a)
	top, bottom, oldTop, oldBottom := complex(1, 0), first, complex(0, 0), complex(1, 0)
	value, slope, k := 0.0, 0.0, Where(Isnan(logSlope), mostSteps, 0.0)
	for k < mostSteps {
		odd, even, underOdd, underEven := fractionTerms(a, b, x, k, isBeta, isUpperGamma)
		oddTop, oddBottom := dualSum(underOdd, top, odd, oldTop), dualSum(underOdd, bottom, odd, oldBottom)
		evenTop, evenBottom := dualSum(underEven, oddTop, even, top), dualSum(underEven, oddBottom, even, bottom)
		scale := complex(1/real(evenBottom), 0)
		top, bottom, oldTop, oldBottom = Cscale(evenTop, scale), Cscale(evenBottom, scale), Cscale(oddTop, scale), Cscale(oddBottom, scale)
		newSlope := fma(-real(top), imag(bottom), imag(top))
		isSettled := Abs(real(top)-value)+Abs(newSlope-slope) <= tolerance*(Abs(value)+Abs(slope))
		value, slope, k = real(top), newSlope, Where(isSettled, inf, k+1)
	}
	return leave(k < inf, fma(value, logSlope, slope))
}

func ordinaryShape(a float64) float64 { return leave(a < 1e-3 || a > 1e4, a) }

// fractionTolerance allows for the terms of a rate cancelling where a shape is small.
func fractionTolerance(shape float64) float64 { return Where(single, 1e-10*lesser(shape, 1), 4e-15) }

func GammaSensitivity(shape, x float64) float64 {
	tolerance, isUpper := fractionTolerance(shape), x > shape+1
	precisely()
	logSlope := leave(!(x > 1e-300 && x < 1e30), ordinaryLog(x)-positiveDigamma(ordinaryShape(shape)))
	return Where(isUpper, x, -x) * fractionRate(complex(shape, 1), 0, x, logSlope, tolerance, false, isUpper)
}

func BetaSensitivity(a, b, x float64) float64 {
	tolerance, isUpper := fractionTolerance(lesser(a, b)), x > (a+1)/(a+b+2)
	precisely()
	a, b = ordinaryShape(a), ordinaryShape(b)
	logSlope := leave(!(x > 1e-300 && x < 1), ordinaryLog(x)-positiveDigamma(a)+positiveDigamma(a+b))
	near, far := Where(isUpper, complex(b, 0), complex(a, 1)), Where(isUpper, complex(a, 1), complex(b, 0))
	return Where(isUpper, x, -x) * fractionRate(near, far, Where(isUpper, 1-x, x), logSlope, tolerance, true, false)
}
