package library

// These serve float32 alone, for which a short formula in float64 has digits to spare.

// positiveErfcx takes x from 0 up.
func positiveErfcx(x float64) float64 {
	u := 1 / (x + 3)
	return u * polynomial(fma(u, -6, 1), erfcxFit)
}

func Erfc(x float64) float64 {
	tail := Exp(-(x * x)) * positiveErfcx(Abs(x))
	return Where(x < 0, 2-tail, tail)
}

func Erfcx(x float64) float64 {
	return Where(x < 0, 2*Exp(x*x)-positiveErfcx(Abs(x)), positiveErfcx(Abs(x)))
}

func Logndtr(x float64) float64 {
	scaledTail := 0.5 * positiveErfcx(Abs(x)*0.7071067811865476)
	return Where(x < 0, Log(scaledTail)-0.5*x*x, Log1p(-scaledTail*Exp(-0.5*x*x)))
}

// inverseErf is erfinv(x), given 1 - x² as well.
func inverseErf(x, gap float64) float64 {
	return leave(gap < 0x1p-23-0x1p-47, x*polynomial(Sqrt(4-ordinaryLog(gap))-3, erfinvFit))
}

func Erfinv(x float64) float64 { return inverseErf(x, fma(-x, x, 1)) }
func Ndtri(p float64) float64  { return 1.4142135623730951 * inverseErf(2*p-1, 4*p*(1-p)) }

// positive leaves any x that isn't positive and finite.
func positive(x float64) float64 { return leave(x <= 0 || x == inf, x) }

var (
	stirling = fit{{1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188}}
	// These are from DLMF 5.11.2 and 5.15.8.
	digammaSeries  = fit{{1.0 / 12, -1.0 / 120, 1.0 / 252, -1.0 / 240, 1.0 / 132, -691.0 / 32760, 1.0 / 12}}
	trigammaSeries = fit{{1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730, 7.0 / 6}}
)

// Lgamma moves a small argument to between its two zeros, and so keeps its digits near them.
func Lgamma(at float64) float64 {
	x := positive(at)
	steps := Where(x < 1, x, Where(x < 2, 1, x-1)*Where(x < 3, 1, x-2))
	logarithm := ordinaryLog(Where(x < 4, steps, x))
	part := x - Floor(x)
	near := fma(part*(part-1), polynomial(part-0.5, lgammaFit), Where(x < 1, -logarithm, logarithm))
	u := 1 / x
	return Where(x < 4, near, fma(x-0.5, logarithm, fma(u, polynomial(u*u, stirling), 0.9189385332046728-x)))
}

// firstTerms is 1/f(x) + ... + 1/f(x+5), where f squares or not, with one division.
func firstTerms(x float64, squared bool) float64 {
	above, below := 0.0, 1.0
	for k := range 6 {
		term := x + float64(k)
		if squared {
			term = term * term
		}
		above, below = fma(above, term, below), below*term
	}
	return above / below
}

// Digamma leaves the elements near its zero.
func Digamma(at float64) float64 {
	x := leave(Abs(at-1.4616) < 0.004, positive(at))
	u := 1 / (x + 6)
	return ordinaryLog(x+6) - u*fma(u, polynomial(u*u, digammaSeries), 0.5) - firstTerms(x, false)
}

// Polygamma has only the order 1, which is digamma's gradient.
func Polygamma(order, at float64) float64 {
	x := leave(order != 1 || at > 1e20, positive(at))
	u := 1 / (x + 6)
	return firstTerms(x, true) + fma(u*u, fma(u, polynomial(u*u, trigammaSeries), 0.5), u)
}

// Zeta sums the first terms, and the rest by DLMF 25.11.43.
func Zeta(power, offset float64) float64 {
	if !single {
		scalarOnly()
	}
	x, sum := leave(power <= 1 || power > 30, positive(offset)), 0.0
	for range 6 {
		sum, x = sum+Exp(-power*ordinaryLog(x)), x+1
	}
	series, u := 0.0, 1/x
	for i := range 7 {
		k := float64(6 - i)
		series = fma(series*(u*u), (power+(2*k+1))*(power+(2*k+2)), eulerMaclaurin[0][6-i])
	}
	return fma(Exp(-power*ordinaryLog(x)), x/(power-1)+fma(series, power*u, 0.5), sum)
}

// eulerMaclaurin holds each even Bernoulli number over its index's factorial.
var eulerMaclaurin = fit{{
	1.0 / 12, -1.0 / 720, 1.0 / 30240, -1.0 / 1209600, 1.0 / 47900160, -691.0 / 1307674368000, 1.0 / 74724249600,
}}

func Besselie(order, x float64) float64 {
	u := 1 / (leave(Isinf(x), Abs(x)) + 4)
	if order == 0 {
		return Sqrt(u) * polynomial(fma(u, -8, 1), i0Fit)
	}
	return x * u * Sqrt(u) * polynomial(fma(u, -8, 1), i1Fit)
}

func Besseli(order, x float64) float64 { return Besselie(order, x) * Exp(Abs(x)) }

func Besselke(order, at float64) float64 {
	x := leave(at < 0.01 || at == inf, at)
	t := 1 - 2/(Sqrt(Sqrt(x))+1)
	if order == 0 {
		return polynomial(t, k0Fit) / Sqrt(x)
	}
	return polynomial(t, k1Fit) * Sqrt(x+1) / x
}
