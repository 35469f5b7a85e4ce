package main

import (
	"math"

	. "github.com/mmcloughlin/avo/operand"
)

// The tanh form of GELU is x * sigmoid(geluSlope * (x + geluCubic * x³)).
const geluSlope, geluCubic = 2 * math.Sqrt2 / math.SqrtPi, 0.044715

func (p *precision) activations() {
	p.rectifiers()
	p.unary("sigmoid", 3, func(x vector) vector { return p.softGate(p.one(), x) })
	p.binary("softGate", 3, p.softGate)
	p.binary("oppositeGate", 3, func(x, logit vector) vector { return p.div(x, p.expPlusOne(logit)) })
	p.pointwise("gateBackward", 3, 2, func(x []vector, _ vector) vector {
		scale := p.mul(x[0], x[1])
		_, slope := p.sigmoidAndSlope(x[2])
		return p.mul(scale, slope)
	})
	p.binary("sigmoidBackward", 2, func(upstream, y vector) vector { return p.mul(p.mul(upstream, p.sub(p.one(), y)), y) })
	p.binary("tanhBackward", 2, func(upstream, y vector) vector { return p.mul(upstream, p.minusProduct(p.constant(1), y, y)) })
	p.binary("siluBackward", 2, func(upstream, x vector) vector {
		y, slope := p.sigmoidAndSlope(x)
		return p.mul(upstream, p.plusProduct(y, slope, x))
	})
	p.unary("logSigmoid", 2, func(x vector) vector {
		rest := p.ordinaryLog1p(p.exp(or(x, p.signBit())))
		return p.sub(p.atMost(x, 0), rest)
	})
	p.parametric("softplus", 2, func(x vector, beta, threshold, _ Op) vector {
		// max(z, 0) + log(1 + exp(-|z|)) keeps the logarithm away from its limits.
		rest := p.ordinaryLog1p(p.exp(or(p.mul(x, beta), p.signBit())))
		y := p.div(p.add(p.atLeast(p.mul(x, beta), 0), rest), beta)
		return where(p.compare(p.mul(x, beta), greater, threshold), x, y)
	})
	p.parametric("elu", 2, func(x vector, below, above, inner Op) vector {
		y := p.mul(p.expm1(p.mul(x, inner)), below)
		return where(p.compare(x, greater, zero()), p.mul(x, above), y)
	})
	p.parametric("softplusSlope", 2, func(x vector, beta, threshold, _ Op) vector {
		z := p.mul(x, beta)
		y := p.softGate(p.one(), z)
		return where(p.compare(z, greater, threshold), p.constant(1), y)
	})
	p.parametric("eluSlope", 2, func(x vector, below, above, inner Op) vector {
		y := p.mul(p.exp(p.mul(x, inner)), below)
		return where(p.compare(x, greater, zero()), above, y)
	})
	p.gelus()
}

func (p *precision) rectifiers() {
	p.pointwise("leakyGate", 2, 2, func(x []vector, slope vector) vector {
		return where(p.compare(x[1], greater, zero()), x[0], p.mul(x[0], slope))
	})
	ramp := func(x vector) vector { return p.atMost(p.atLeast(p.add(x, p.constant(3)), 0), 6) }
	p.unary("hardSigmoid", 1, func(x vector) vector { return p.div(ramp(x), p.constant(6)) })
	p.unary("hardSwish", 1, func(x vector) vector { return p.div(p.mul(x, ramp(x)), p.constant(6)) })
}

// softGate finds x * sigmoid(logit).
func (p *precision) softGate(x, logit vector) vector {
	return p.div(x, p.add(p.exp(xor(logit, p.signBit())), p.constant(1)))
}

// sigmoidAndSlope finds the sigmoid and its complement from the lesser exponential, so that neither cancels.
func (p *precision) sigmoidAndSlope(x vector) (y, slope vector) {
	e := p.exp(or(x, p.signBit()))
	major := p.div(p.one(), p.add(e, p.constant(1)))
	minor := p.mul(e, major)
	return p.whereTop(x, minor, major), p.mul(minor, major)
}

func (p *precision) gelus() {
	p.unary("gelu", choose(p, 3, 2), func(x vector) vector { return p.mul(x, p.normalCDF(x)) })
	p.binary("geluBackward", choose(p, 2, 1), func(upstream, x vector) vector {
		below := p.normalCDF(x)
		bell := p.exp(p.mul(p.mul(x, p.constant(-0.5)), x))
		return p.mul(upstream, p.plusProduct(below, p.mul(x, bell), p.constant(1/(math.Sqrt2*math.SqrtPi))))
	})
	even := func(x vector, factor float64) vector {
		return p.polynomial(p.mul(x, x), []float64{geluSlope, geluSlope * geluCubic * factor})
	}
	p.unary("geluTanh", 3, func(x vector) vector { return p.softGate(x, p.mul(x, even(x, 1))) })
	p.binary("geluTanhBackward", 2, func(upstream, x vector) vector {
		y, slope := p.sigmoidAndSlope(p.mul(x, even(x, 1)))
		return p.mul(upstream, p.plusProduct(y, p.mul(slope, x), even(x, 3)))
	})
}
