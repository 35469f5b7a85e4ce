package ops

import (
	"math"

	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

func logitImpl(s *Scope, self *Tensor, eps *float64) *Tensor {
	return logOddsOp(s, self, valueOr(eps, -1))
}

func logitGradient(s *Scope, grad, self *Tensor, eps float64) *Tensor {
	outside := 0.0
	if eps < 0 {
		eps, outside = 0, math.NaN()
	}
	p := widened(s, self)
	inside := between(s, p, eps, 1-eps)
	p = Where(s, inside, p, number(s, 0.5))
	return Where(s, inside, Div(s, grad, Mul(s, p, oneMinus(s, p))), number(s, outside))
}

// sincSlope takes a series near 0, where the closed form cancels.
func sincSlope(s *Scope, self *Tensor) *Tensor {
	x := widened(s, self)
	near := Lt(s, Abs(s, x), number(s, 0.03))
	far, angle := Where(s, near, number(s, 1), x), Mul(s, Where(s, near, x, number(s, 0)), number(s, math.Pi))
	closed := Div(s, minus(s, Cos(s, Mul(s, far, number(s, math.Pi))), Sinc(s, far)), far)
	square, series := Mul(s, angle, angle), number(s, 0)
	for _, divisor := range []float64{-3991680, 45360, -840, 30, -3} {
		series = plus(s, Mul(s, series, square), number(s, math.Pi/divisor))
	}
	return Where(s, near, Mul(s, series, angle), closed)
}

func floatPowerImpl(s *Scope, self, exponent *Tensor) *Tensor {
	d := dtype.Float64
	if self.DType().IsComplex() || exponent.DType().IsComplex() {
		d = dtype.Complex128
	}
	if !exponent.IsNumber() {
		exponent = s.Cast(exponent, d)
	}
	return Pow(s, s.Cast(self, d), exponent)
}

func positiveImpl(_ *Scope, self *Tensor) *Tensor {
	if self.DType() == dtype.Bool {
		panic(errs.New(errs.Runtime, "a bool tensor has no sign: convert it to numbers first"))
	}
	return self
}
