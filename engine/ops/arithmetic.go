package ops

import (
	"math"
	"slices"

	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

func divModeImpl(s *Scope, to destination, self, other *Tensor, mode string) *Tensor {
	switch mode {
	case "":
		return divTo(s, to, self, other)
	case "trunc":
		return truncDivideTo(s, to, self, other)
	case "floor":
		return floorDivideTo(s, to, self, other)
	}
	panic(errs.New(errs.Runtime, `rounding_mode must be None, "trunc" or "floor", got %q`, mode))
}

func clampImpl(s *Scope, to destination, self, low, high *Tensor) *Tensor {
	switch {
	case low == nil && high == nil:
		panic(errs.New(errs.Runtime, "at least one of min and max must be given"))
	case high == nil:
		return clampMinTo(s, to, self, low)
	case low == nil:
		return clampMaxTo(s, to, self, high)
	}
	return clampBetweenTo(s, to, self, low, high)
}

func squareImpl(s *Scope, to destination, self *Tensor) *Tensor {
	return powTo(s, to, self, number(s, 2))
}

func roundDecimalsImpl(s *Scope, to destination, self *Tensor, decimals int) *Tensor {
	switch {
	case decimals == 0:
		return roundTo(s, to, self)
	case decimals < 0:
		return roundScaledDownTo(s, to, self, math.Pow(10, -float64(decimals)))
	}
	return roundScaledUpTo(s, to, self, math.Pow(10, float64(decimals)))
}

func rejectNegativeIntegerPower(s *Scope, base, exponent *Tensor) {
	if exponent.IsNumber() && !resultType(s, base, exponent).IsInexact() && s.Item(exponent).Int() < 0 {
		panic(errs.New(errs.Runtime, "an integer can't be raised to the negative power %s", s.Item(exponent)))
	}
}

func powBaseGradient(s *Scope, grad, base, exponent *Tensor) *Tensor {
	if !exponent.IsNumber() || exponent.DType().IsComplex() {
		exponent = s.Cast(exponent, grad.DType())
		slope := Mul(s, exponent, Pow(s, base, minus(s, exponent, number(s, 1))))
		return Where(s, Eq(s, exponent, number(s, 0)), number(s, 0), Mul(s, grad, slope))
	}
	power := s.Item(exponent).Float()
	if power == 0 {
		return zerosLike(s, grad)
	}
	return Mul(s, grad, Mul(s, number(s, power), Pow(s, base, number(s, power-1))))
}

// powExponentSlope is the derivative of result, which is base ** exponent, by the exponent.
func powExponentSlope(s *Scope, base, exponent, result *Tensor) *Tensor {
	slope := Mul(s, result, Log(s, s.Cast(base, result.DType())))
	if base.IsNumber() && s.Item(base).Bool() {
		return slope
	}
	return Where(s, LogicalAnd(s, Eq(s, base, number(s, 0)), Ge(s, Real(s, exponent), number(s, 0))), number(s, 0), slope)
}

// asCondition returns a mask as bools. It lets in the byte masks of old programs.
func asCondition(s *Scope, mask *Tensor) *Tensor {
	if mask.DType() != dtype.Uint8 {
		requireMask(s, mask)
	}
	return s.Cast(mask, dtype.Bool)
}

func maskedFillImpl(s *Scope, self, mask, value *Tensor) *Tensor {
	return packedImage(s, replacedWhere(s, self, mask, value), false)
}

// replacedWhere is masked_fill with the strides of a pointwise result.
func replacedWhere(s *Scope, self, mask, value *Tensor) *Tensor {
	requireMask(s, mask)
	requireSameDevice(self, mask)
	requireRank("value", value, 0)
	if value.IsNumber() {
		requireFits(s.Item(value), self.DType())
		value = s.Number(s.Item(value).As(self.DType()))
	} else {
		value = s.Cast(value, self.DType())
	}
	return s.Cast(Where(s, mask, value, self), self.DType())
}

func iscloseImpl(s *Scope, self, other *Tensor, rtol, atol float64, equalNaN bool) *Tensor {
	requireAlike(self, other)
	if !(rtol >= 0 && atol >= 0) {
		panic(errs.New(errs.Runtime, "rtol and atol can't be negative, got %g and %g", rtol, atol))
	}
	self, other = s.Detach(self), s.Detach(other)
	same := Eq(s, self, other)
	if equalNaN {
		same = LogicalOr(s, same, LogicalAnd(s, Isnan(s, self), Isnan(s, other)))
	}
	if rtol == 0 && atol == 0 {
		return same
	}
	if !self.DType().IsInexact() {
		self, other = s.Cast(self, s.FloatDType()), s.Cast(other, s.FloatDType())
	}
	gap := Abs(s, minus(s, self, other))
	allowed := plus(s, Abs(s, Mul(s, other, number(s, rtol))), number(s, atol))
	return LogicalOr(s, same, LogicalAnd(s, Isfinite(s, gap), Le(s, gap, allowed)))
}

func allcloseImpl(s *Scope, self, other *Tensor, rtol, atol float64, equalNaN bool) bool {
	return holds(s, Isclose(s, self, other, rtol, atol, equalNaN))
}

func equalImpl(s *Scope, self, other *Tensor) bool {
	requireSameDevice(self, other)
	requireData(self)
	return slices.Equal(self.Shape(), other.Shape()) && holds(s, Eq(s, self, other))
}
