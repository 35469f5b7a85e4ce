package ops

import (
	"math"

	"gotensor/engine"
	"gotensor/engine/dtype"
)

func nanToNumImpl(s *Scope, self *Tensor, nan, posinf, neginf *float64) *Tensor {
	if !self.DType().IsInexact() {
		return s.Clone(self, engine.PreserveFormat)
	}
	largest := self.DType().Real().Largest()
	return onParts(s, self, func(t *Tensor) *Tensor {
		return replaceNonfiniteOp(s, t, valueOr(nan, 0), valueOr(posinf, largest), valueOr(neginf, -largest))
	})
}

// onParts applies a pointwise function of real numbers to t, or to both its parts if it is complex.
func onParts(s *Scope, t *Tensor, apply func(*Tensor) *Tensor) *Tensor {
	if !t.DType().IsComplex() {
		return apply(t)
	}
	return Complex(s, apply(Real(s, t)), apply(Imag(s, t)))
}

// nextafterImpl counts in the bits of the magnitude, as a kernel sees half types only widened.
func nextafterImpl(s *Scope, self, other *Tensor) *Tensor {
	self, other = promotedPair(s, self, other)
	d := self.DType()
	requireFloat(d)
	bitsType := map[int]dtype.DType{2: dtype.Int16, 4: dtype.Int32, 8: dtype.Int64}[d.Size()]
	atZero := Eq(s, self, number(s, 0))
	outward := LogicalOr(s, atZero, Eq(s, Gt(s, other, self), Gt(s, self, number(s, 0))))
	bits := plus(s, ViewDtype(s, Abs(s, self), bitsType), s.Cast(Where(s, outward, number(s, 1), number(s, -1)), bitsType))
	next := Where(s, Eq(s, self, other), other, Copysign(s, ViewDtype(s, bits, d), Where(s, atZero, other, self)))
	return Where(s, LogicalOr(s, Isnan(s, self), Isnan(s, other)), number(s, math.NaN()), next)
}

func frexpImpl(s *Scope, self *Tensor) (mantissa, exponent *Tensor) {
	exponent = s.Cast(binaryExponentOp(s, self), dtype.Int32)
	return Ldexp(s, self, Neg(s, exponent)), exponent
}
