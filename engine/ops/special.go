package ops

import (
	"math"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

func requireDerivativeOrder(_ *Scope, order int) {
	if order < 0 {
		panic(errs.New(errs.Runtime, "n can't be negative, got %d", order))
	}
}

func mvlgammaImpl(s *Scope, self *Tensor, p int) *Tensor {
	if p < 1 || self.DType() == dtype.Bool {
		panic(errs.New(errs.Runtime, "expected numbers and p >= 1, got a %s tensor and %d", self.DType(), p))
	}
	d := inexactType(s, self.DType())
	x := Unsqueeze(s, s.Cast(self, d.Compute()), -1)
	shifts := sequence(s, p, dtype.Float(0), dtype.Float(0.5), engine.Options{DType: x.DType(), Device: x.Device()})
	sums := SumDim(s, Lgamma(s, minus(s, x, shifts)), []int{-1}, false, dtype.None)
	return s.Cast(plus(s, sums, number(s, float64(p)*float64(p-1)/4*math.Log(math.Pi))), d)
}

// gammaDensity is the density at x of the gamma distribution of a shape.
func gammaDensity(s *Scope, shape, x *Tensor) *Tensor {
	shape, x = promotedPair(s, shape, x)
	shape, x = widened(s, shape), widened(s, x)
	return Exp(s, minus(s, minus(s, Xlogy(s, minus(s, shape, number(s, 1)), x), x), Lgamma(s, shape)))
}

// zetaSlope is the derivative of zeta(power, offset), which is result, by the offset.
func zetaSlope(s *Scope, power, offset, result *Tensor) *Tensor {
	power = s.Cast(power, result.DType())
	return Mul(s, Neg(s, power), SpecialZeta(s, plus(s, power, number(s, 1)), offset))
}

// besselRatio returns i1 / x, or its limit of 1/2 at 0.
func besselRatio(s *Scope, i1, x *Tensor) *Tensor {
	atZero := Eq(s, x, number(s, 0))
	return Where(s, atZero, number(s, 0.5), Div(s, i1, Where(s, atZero, number(s, 1), x)))
}
