package library

// Igamma and Igammac calculate the smaller of the two, or nearly so, and take the other as its complement.

func Igamma(shape, x float64) float64 {
	tail, isUpper := gammaTail(shape, x)
	return Where(isUpper, 1-tail, tail)
}

// Igammac leaves a complement that has lost digits.
func Igammac(shape, x float64) float64 {
	tail, isUpper := gammaTail(shape, x)
	return Where(isUpper, tail, leave(1-tail < Where(single, 1e-5, 0.1), 1-tail))
}

func gammaTail(shape, at float64) (tail float64, isUpper bool) {
	tolerance := Where(single, 0x1p-36, 0x1p-55)
	precisely()
	a, x := leave(shape > 1e100, positive(shape)), leave(at > 1e100, positive(at))
	isUpper = x > a && x > 1
	exponent, divisor := gammaWeight(a, x)
	if a > 200 && Abs(x-a) < 0.29*a {
		return Exp(exponent) * temmeSum(a, exponent, isUpper), isUpper
	}
	return Exp(exponent) / divisor * gammaSum(a, x, tolerance, isUpper), isUpper
}

// gammaWeight writes x^a exp(-x) / Γ(a+1) as exp(exponent) / divisor. Stirling's formula keeps large terms from cancelling.
func gammaWeight(a, x float64) (exponent, divisor float64) {
	if a < 8 {
		return fma(a, ordinaryLog(x), -x) - positiveLgamma(a+1), 1
	}
	excess := (x - a) / a
	s := excess / (excess + 2)
	lack := Where(Abs(excess) < 0.29, s*fma(s*s, polynomial(s*s, logFit), -excess), Log(x/a)-excess)
	return a * lack, Sqrt(2*pi*a) * Exp(stirlingRest(a))
}

// gammaSum is the series of DLMF 8.7.1, or the even part of the continued fraction of 8.9.2 by Steed's method.
func gammaSum(a, x, tolerance float64, isUpper bool) float64 {
	if isUpper {
		b := x - a + 1
		k, ratio := 1.0, 1/b
		term, sum := ratio, ratio
		for Abs(term) > tolerance*sum {
			for range 2 {
				above := k * (a - k) * ratio
				b, k = b+2, k+1
				ratio = 1 / (b + above)
				term *= -above * ratio
				sum += term
			}
		}
		return a * sum
	}
	term, sum := 1.0, 1.0
	for term > tolerance*sum {
		for range 4 {
			a = a + 1
			term *= x / a
			sum += term
		}
	}
	return sum
}

// temmeSum is the uniform expansion of DLMF 8.12.3 and 8.12.4, without its factor exp(exponent).
func temmeSum(a, exponent float64, isUpper bool) float64 {
	eta, sum := Sqrt(-2*exponent/a), 0.0
	for k := range 6 {
		sum = fma(sum, 1/a, polynomial(Where(isUpper, eta, -eta), temmeFits[5-k]))
	}
	return fma(0.5, positiveErfcx(Sqrt(-exponent)), Where(isUpper, sum, -sum)/Sqrt(2*pi*a))
}
