package main

import (
	"math"

	. "github.com/mmcloughlin/avo/operand"
)

// sine finds sin(x + quarters*π/2), for x from 0 to 2^20 in float32 and to 2^40 in float64.
func (p *precision) sine(x vector, quarters int) vector {
	halfPi := choose(p,
		[]float64{0x1.921fb6p+0, -0x1.777a5cp-25, -0x1.ee59dap-50},
		[]float64{0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110})
	rounder := p.constant(math.Ldexp(1.5, p.mantissa) + float64(quarters))
	turns := p.plusProduct(rounder, x, p.constant(2/math.Pi))
	n := p.sub(turns, rounder)

	// x - n*π/2 = r + low. The first step is exact, and low gathers what the second rounds away.
	first, taken := p.minusProduct(x, n, p.constant(halfPi[0])), p.mul(n, p.constant(halfPi[1]))
	r := p.sub(first, taken)
	low := p.add(p.sub(p.sub(first, r), taken), p.minusProduct(taken, n, p.constant(halfPi[1])))
	low = p.minusProduct(low, n, p.constant(halfPi[2]))

	square := p.mul(r, r)
	sin := p.add(r, p.plusProduct(low, p.mul(r, square), p.polynomial(square, alternating(3, choose(p, 9, 17)))))
	cos := p.plusProduct(p.minusProduct(p.constant(1), r, low), square, p.polynomial(square, alternating(2, choose(p, 10, 16))))

	// A quarter turn swaps the two, and a half turn changes the sign.
	odd := apply(p.vpsll, turns, U8(8*p.size-1))
	return xor(p.whereTop(odd, cos, sin), and(apply(p.vpsll, turns, U8(8*p.size-2)), p.signBit()))
}

// alternating returns every other Taylor coefficient of sin or cos, starting with a negative one.
func alternating(first, last int) (coefficients []float64) {
	sign := -1.0
	for power := first; power <= last; power += 2 {
		coefficients = append(coefficients, sign*inverseFactorials(power, power)[0])
		sign = -sign
	}
	return coefficients
}
