package main

import (
	"math"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

func (p *precision) transcendentals() {
	p.unary("exp", 3, p.exp)
	p.unary("powerOfTwo", 2, p.exp2)
	p.unary("expm1", 2, p.expm1)
	p.unary("log", 2, p.log)
	p.unary("log1p", 2, p.log1p)
	p.unary("tanh", 2, p.tanh)
	p.unary("erf", 2, p.erf)
	p.unary("nearSin", 2, func(x vector) vector { return xor(p.sine(p.abs(x), 0), and(x, p.signBit())) })
	p.unary("nearCos", 2, func(x vector) vector { return p.sine(p.abs(x), 1) })
}

// ln2 returns log 2 in two parts. The first is short enough that its product with an exponent is exact.
func (p *precision) ln2() (high, low float64) {
	const short, long = 0x1.62e4p-1, 0x1.62e42feep-1
	return choose(p, short, long), choose(p, math.Ln2-short, math.Ln2-long)
}

// inverseFactorials returns the Taylor coefficients of exp for the powers first to last.
func inverseFactorials(first, last int) []float64 {
	all, factorial := []float64{1}, 1.0
	for power := 1; power <= last; power++ {
		factorial *= float64(power)
		all = append(all, 1/factorial)
	}
	return all[first:]
}

// nearestPower returns the integer n nearest to x/log 2, and a vector whose low bits hold n+offset.
func (p *precision) nearestPower(x vector, offset int) (n, lowBits vector) {
	// At this size a float's last place is 1, so the addition rounds.
	rounder := p.constant(math.Ldexp(1.5, p.mantissa) + float64(offset))
	lowBits = p.plusProduct(rounder, x, p.constant(math.Log2E))
	return p.sub(lowBits, rounder), lowBits
}

// exp finds 2^n * exp(r), where x = n*log 2 + r.
func (p *precision) exp(x vector) vector {
	limit := choose(p, 105.0, 750.0)
	x = p.atMost(p.atLeast(x, -limit), limit)
	high, low := p.ln2()
	n, exponents := p.nearestPower(x, 2*p.bias)
	r := p.minusProduct(p.minusProduct(x, n, p.constant(high)), n, p.constant(low))
	return target.timesPower(p, p.polynomial(r, inverseFactorials(0, choose(p, 7, 13))), n, exponents)
}

// exp2 finds 2^n * 2^r. In float32 the last three steps keep what they round away, so it is nearly always correctly rounded.
func (p *precision) exp2(x vector) vector {
	limit := choose(p, 152.0, 1080.0)
	x = p.atMost(p.atLeast(x, -limit), limit)
	rounder := math.Ldexp(1.5, p.mantissa) + float64(2*p.bias)
	exponents := p.add(x, p.constant(rounder))
	n := p.sub(exponents, p.constant(rounder))
	r, terms := p.sub(x, n), inverseFactorials(0, choose(p, 8, 13))
	for i := range terms {
		terms[i] *= math.Pow(math.Ln2, float64(i))
	}
	if p.size == 8 {
		return target.timesPower(p, p.polynomial(r, terms), n, exponents)
	}
	y, lost := p.polynomial(r, terms[3:]), vector(nil)
	for power, term := range slices.Backward(terms[:3]) {
		sum := p.plusProduct(p.constant(term), r, y)
		dropped := p.plusProduct(p.sub(value(p.constant(term)), sum), r, y)
		if lost != nil {
			dropped = p.plusProduct(dropped, r, lost)
		}
		if y, lost = sum, dropped; power == 1 {
			lost = p.add(lost, p.constant(term-float64(float32(term))))
		}
	}
	return target.timesPower(p, p.add(y, lost), n, exponents)
}

// expPlusOne is quicker than exp, as a tiny exponential doesn't matter. It scales twice exp(r) by half of 2^n,
// which can't overflow.
func (p *precision) expPlusOne(x vector) vector {
	x = p.atMost(p.atLeast(x, -50), choose(p, 89.0, 710.0))
	high, low := p.ln2()
	n, exponent := p.nearestPower(x, p.bias-1)
	r := p.minusProduct(p.minusProduct(x, n, p.constant(high)), n, p.constant(low))
	doubled := inverseFactorials(0, choose(p, 7, 13))
	for i := range doubled {
		doubled[i] *= 2
	}
	return p.plusProduct(p.constant(1), p.polynomial(r, doubled), apply(p.vpsll, exponent, U8(p.mantissa)))
}

// expm1 works on half the result, since 2^n alone can overflow where the result doesn't.
func (p *precision) expm1(x vector) vector {
	half := p.scaledExpm1(p.atMost(p.atLeast(x, -50), choose(p, 89.0, 710.0)), -1)
	return where(p.compare(p.abs(x), less, p.constant(0x1p-60)), x, p.add(half, half))
}

// scaledExpm1 finds 2^scale * (exp(x) - 1), adding the terms that may cancel while they are exact.
func (p *precision) scaledExpm1(x vector, scale int) vector {
	high, low := p.ln2()
	n, exponent := p.nearestPower(x, p.bias+scale)
	power := apply(p.vpsll, exponent, U8(p.mantissa))
	exact := p.minusProduct(x, n, p.constant(high))
	r := p.minusProduct(exact, n, p.constant(low))
	curve := p.mul(p.mul(r, r), p.polynomial(r, inverseFactorials(2, choose(p, 8, 14))))
	leading := p.plusProduct(p.sub(power, p.constant(math.Ldexp(1, scale))), power, exact)
	return p.plusProduct(leading, power, p.minusProduct(curve, n, p.constant(low)))
}

// tanh finds t/(t+2), where t = exp(2|x|) - 1.
func (p *precision) tanh(x vector) vector {
	size := p.atMost(p.abs(x), choose(p, 10.0, 20.0))
	t := p.scaledExpm1(p.add(size, size), 0)
	y := p.div(t, p.add(t, p.constant(2)))
	// y = (t - t*y)/2 as well, which for a small y damps the roundings of the sum and the quotient.
	half := p.mul(t, p.constant(0.5))
	y = where(p.compare(y, less, p.constant(0.25)), p.minusProduct(half, half, y), y)
	return or(y, and(x, p.signBit()))
}

// split writes a normal number as 2^k * (1+f), where 1+f is within a factor of √2 of 1.
func (p *precision) split(x vector) (k, f vector) {
	whole := math.Ldexp(1, p.mantissa)
	lowest := p.bitsOf(math.Sqrt2 / 2)
	moved := apply(p.vpadd, x, p.pattern(p.bitsOf(1)-lowest))
	k = p.sub(or(apply(p.vpsrl, moved, U8(p.mantissa)), p.constant(whole)), p.constant(whole+float64(p.bias)))
	return k, p.sub(apply(p.vpadd, and(moved, p.pattern(1<<p.mantissa-1)), p.pattern(lowest)), p.constant(1))
}

func (p *precision) log(x vector) vector {
	subnormal := p.compare(x, less, p.constant(math.Ldexp(1, 1-p.bias)))
	k, f := p.split(where(subnormal, p.mul(x, p.constant(math.Ldexp(1, p.mantissa))), x))
	k = p.sub(k, and(subnormal, p.constant(float64(p.mantissa))))
	_, low := p.ln2()
	return p.logLimits(x, p.logOfParts(k, f, p.mul(k, p.constant(low))))
}

func (p *precision) log1p(x vector) vector {
	y := p.ordinaryLog1p(x)
	return or(p.logLimits(p.add(x, p.constant(1)), y), and(x, p.signBit()))
}

// ordinaryLog1p takes a finite x above -1. It corrects the logarithm of 1+x by what that sum rounds away.
func (p *precision) ordinaryLog1p(x vector) vector {
	sum := p.add(x, p.constant(1))
	lost := p.div(p.sub(x, p.sub(sum, p.constant(1))), sum)
	k, f := p.split(sum)
	_, low := p.ln2()
	return p.logOfParts(k, f, p.plusProduct(lost, k, p.constant(low)))
}

// logOfParts finds k*log 2 + log(1+f). The caller puts k times the low part of log 2 in rest.
func (p *precision) logOfParts(k, f, rest vector) vector {
	// log(1+f) = 2*atanh(s) = f - s*(f - series), where s = f/(2+f) and series = 2s²/3 + 2s⁴/5 + ...
	var coefficients []float64
	for term := range choose(p, 4, 10) {
		coefficients = append(coefficients, 2/float64(2*term+3))
	}
	s := p.div(f, p.add(f, p.constant(2)))
	square := p.mul(s, s)
	series := p.polynomial(square, coefficients)
	// These two overwrite what is no longer needed, so that two logarithms fit the registers.
	choose(p, VFNMADD213PS, VFNMADD213PD)(f, square, series)
	choose(p, VFNMADD213PS, VFNMADD213PD)(rest, s, series)
	high, _ := p.ln2()
	return p.plusProduct(p.add(f, series), k, p.constant(high))
}

// logLimits returns y if x is positive and finite, and otherwise the logarithm of x.
func (p *precision) logLimits(x, y vector) vector {
	y = where(p.compare(x, notLess, p.constant(math.Inf(1))), x, y)
	y = where(p.compare(x, equal, zero()), p.constant(math.Inf(-1)), y)
	return where(p.compare(x, less, zero()), p.constant(math.NaN()), y)
}
