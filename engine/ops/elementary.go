package ops

import (
	"math"

	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

func logitImpl(s *Scope, to destination, self *Tensor, eps *float64) *Tensor {
	return logOddsTo(s, to, self, valueOr(eps, -1))
}

func logitGradient(s *Scope, grad, self *Tensor, eps float64) *Tensor {
	if eps < 0 {
		return logOddsBackwardOp(s, grad, self, 0, 1, math.NaN())
	}
	return logOddsBackwardOp(s, grad, self, eps, 1-eps, 0)
}

// sincCurvature is the second derivative of sinc, given the first.
func sincCurvature(s *Scope, x, slope *Tensor) *Tensor {
	atZero := Eq(s, x, number(s, 0))
	ratio := Where(s, atZero, number(s, -math.Pi*math.Pi/3), Div(s, slope, Where(s, atZero, number(s, 1), x)))
	return Add(s, Mul(s, ratio, number(s, -2)), Sinc(s, x), dtype.Float(-math.Pi*math.Pi))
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
