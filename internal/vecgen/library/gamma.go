package library

// positive leaves any x that isn't positive and finite.
func positive(x float64) float64 { return leave(x <= 0 || x == inf, x) }

// These are from DLMF 5.11.1, 5.11.2 and 5.15.8.
var (
	stirling = fit{{1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188}, {
		1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188, -691.0 / 360360, 1.0 / 156, -3617.0 / 122400, 43867.0 / 244188,
	}}
	digammaSeries = fit{
		{1.0 / 12, -1.0 / 120, 1.0 / 252, -1.0 / 240, 1.0 / 132, -691.0 / 32760, 1.0 / 12},
		{1.0 / 12, -1.0 / 120, 1.0 / 252, -1.0 / 240, 1.0 / 132, -691.0 / 32760, 1.0 / 12, -3617.0 / 8160, 43867.0 / 14364},
	}
	trigammaSeries = fit{
		{1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730, 7.0 / 6},
		{1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730, 7.0 / 6, -3617.0 / 510},
	}
)

// stirlingRest is what Stirling's formula lacks of lgamma(x).
func stirlingRest(x float64) float64 {
	u := 1 / x
	return u * polynomial(u*u, stirling)
}

// positiveLgamma moves a small argument to beside a zero, and so keeps its digits near them.
func positiveLgamma(x float64) float64 {
	part, steps, large := x-Floor(x), Where(x < 1, x, 1), Where(single, 4.0, 8)
	for k := range Where[int64](single, 2, 5) {
		step := float64(k) + Where(single, 1.0, 2)
		steps = Where(x < step+1, steps, steps*(part+step))
	}
	logarithm := ordinaryLog(Where(x < large, steps, x))
	near := fma(part*(part-1), polynomial(part-0.5, lgammaFit), Where(x < 1, -logarithm, logarithm))
	if !single {
		near = Where(x < 2, near, fma(part, polynomial(part-0.5, lgammaAboveFit), logarithm))
	}
	return Where(x < large, near, fma(x-0.5, logarithm-1, stirlingRest(x)+0.4189385332046727))
}

// Lgamma reflects a negative argument. The terms of that can cancel, so even a float32 needs all their digits.
func Lgamma(x float64) float64 {
	if x < 0 {
		precisely()
		return leave(x == Rint(x) || x > -1e-150, ordinaryLog(pi/Abs(x*sineOfTurns(x)))-positiveLgamma(-x))
	}
	return positiveLgamma(positive(x))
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

func largeDigamma(x float64) float64 {
	u := 1 / x
	return ordinaryLog(x) - u*fma(u, polynomial(u*u, digammaSeries), 0.5)
}

// positiveDigamma leaves a float32 that is near its zero.
func positiveDigamma(x float64) float64 {
	if single {
		return leave(Abs(x-1.4616) < 0.004, largeDigamma(x+6)-firstTerms(x, false))
	}
	part, sum, next := x-Floor(x), Where(x < 1, -1/x, 0), Where(x < 8, x-1, 0)
	for next >= 1 {
		sum, next = sum+1/next, next-1
	}
	fromZero := part - 0.46163214496836236 + 1.5522348162858677e-17
	return Where(x < 8, fma(fromZero, polynomial(part-0.5, digammaFit), sum), largeDigamma(x))
}

func Digamma(x float64) float64 {
	if x < 0 {
		precisely()
		s, c := sincos(pi * leave(x == Rint(x), x-Rint(x)))
		return positiveDigamma(1-x) - pi*c/s
	}
	return positiveDigamma(positive(x))
}

func positiveTrigamma(x float64) float64 {
	sum := 0.0
	if single {
		sum, x = firstTerms(leave(x > 1e20, x), true), x+6
	}
	if !single {
		for x < 11 {
			sum, x = sum+1/(x*x), x+1
		}
	}
	u := 1 / x
	return sum + fma(u*u, fma(u, polynomial(u*u, trigammaSeries), 0.5), u)
}

func trigamma(x float64) float64 {
	result := positiveTrigamma(positive(Where(x < 0, 1-x, x)))
	if x < 0 {
		ratio := pi / sineOfTurns(x)
		result = fma(ratio, ratio, -result)
	}
	return result
}

func Polygamma(order, x float64) float64 {
	if order == 1 {
		return trigamma(x)
	}
	if order == 0 {
		return Digamma(x)
	}
	factor, k := Where(isOdd(order), 1.0, -1), leave(order > 100, order)
	for k > 1 {
		factor, k = factor*k, k-1
	}
	return factor * Zeta(order+1, x)
}

func isSmallWhole(power float64) bool { return power <= 8 && power == Floor(power) }

// inversePower multiplies out the small whole powers that polygamma asks for.
func inversePower(x, power float64) float64 {
	if isSmallWhole(power) {
		product := 1.0
		for range 4 {
			product, x, power = Where(isOdd(power), product*x, product), x*x, Floor(power*0.5)
		}
		return 1 / product
	}
	if single {
		return Exp(-power * ordinaryLog(x))
	}
	return precisePow(x, -power)
}

// Zeta mirrors a float64's terms below 0, which makes them the difference of two more zetas. With an odd power they
// cancel the others and magnify each rounding, so the Go loop takes those.
func Zeta(power, offset float64) float64 {
	if !single && offset < 0 {
		mirrored := hurwitz(power, Ceil(offset)-offset) - hurwitz(power, 1-offset)
		return leave(!isSmallWhole(power) || isOdd(power), hurwitz(power, offset-Floor(offset))+mirrored)
	}
	return hurwitz(power, offset)
}

// hurwitz sums terms until DLMF 25.11.43 gives the rest well enough. A float32's below 0 can cancel, and so need more.
func hurwitz(power, offset float64) float64 {
	isNegative := single && offset < 0 && offset > -30 && isSmallWhole(power) && offset != Floor(offset)
	x := leave(!(power > 1) || !isNegative && !(offset > 0), offset)
	tolerance := Where(single && !isNegative, 0x1p-31, 0x1p-56)
	sum, term, ratio, goesOn := 0.0, 0.0, 0.0, true
	for goesOn {
		// The first term that the series lacks is less than this term times the ratio's 17th power.
		term, ratio = inversePower(x, power), (power+8)/(2*pi*x)
		bound := lesser(1, ratio)
		for range 4 {
			bound *= bound
		}
		goesOn = x < 0 || term > 1e-290 && term*bound > tolerance*Abs(sum+term)
		sum, x = Where(goesOn, sum+term, sum), Where(goesOn, x+1, x)
	}
	series, u := 0.0, 1/x
	for i := range 8 {
		k := float64(7 - i)
		series = fma(series*(u*u), (power+(2*k+1))*(power+(2*k+2)), eulerMaclaurin[0][7-i])
	}
	return leave(Isnan(x) || !(term > 1e-290), fma(term, Where(ratio < 1, x/(power-1)+fma(series, power*u, 0.5), 1), sum))
}

// eulerMaclaurin holds each even Bernoulli number over its index's factorial.
var eulerMaclaurin = fit{{
	1.0 / 12, -1.0 / 720, 1.0 / 30240, -1.0 / 1209600, 1.0 / 47900160, -691.0 / 1307674368000, 1.0 / 74724249600,
	-3617.0 / 10670622842880000,
}}
