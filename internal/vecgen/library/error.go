package library

const halfRootOfTwo = 0.7071067811865476

// positiveErfcx takes x from 0 up. For a float64 it mends the rounding of both quotients.
func positiveErfcx(x float64) float64 {
	if single {
		u := 1 / (x + 3)
		return u * polynomial(fma(u, -6, 1), erfcxFit)
	}
	u, v := 1/(leave(x > 1e150, x)+4), 0.5/(x+0.5)
	q := (x - 4) * u
	excess := polynomial(fma(fma(-q, x, fma(q+1, -4, x)), u, q), preciseErfcxFit)
	estimate := fma(excess, v, v)
	return fma(fma(-2*estimate, x, 1)+(excess-estimate), v, estimate)
}

// expOfProduct makes up for the product's rounding, which exp would magnify.
func expOfProduct(a, b float64) float64 {
	if single {
		return Exp(a * b)
	}
	return Exp(a*b) * (1 + fma(a, b, -(a*b)))
}

func Erfc(x float64) float64 {
	size := lesser(30, Abs(x))
	tail := expOfProduct(-size, size) * positiveErfcx(size)
	return Where(x < 0, 2-tail, tail)
}

func Erfcx(x float64) float64 {
	result := positiveErfcx(Abs(x))
	if x < 0 {
		result = 2*expOfProduct(within(x, 30), within(x, 30)) - result
	}
	return result
}

func Logndtr(x float64) float64 {
	scaledTail := 0.5 * positiveErfcx(Abs(x)*halfRootOfTwo)
	return Where(x < 0, Log(scaledTail)-0.5*x*x, Log1p(-scaledTail*expOfProduct(-0.5*within(x, 40), within(x, 40))))
}

// inverseErf is erfinv(x), given 1 - x² as well.
func inverseErf(x, gap float64) float64 {
	w := -ordinaryLog(gap)
	result := x * polynomial(w-3.125, erfinvFit)
	if w > 6.25 {
		share := polynomial(ordinaryLog(w)-2.5, erfinvTailFits[0])
		if w > 25 {
			share = polynomial(ordinaryLog(w)-5, erfinvTailFits[1])
		}
		result = Copysign(share*Sqrt(w), x)
	}
	return leave(!(gap > 0), result)
}

func Erfinv(x float64) float64 { return inverseErf(x, fma(-x, x, 1)) }
func Ndtri(p float64) float64  { return 1.4142135623730951 * inverseErf(2*p-1, 4*p*(1-p)) }
