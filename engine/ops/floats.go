package ops

import (
	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

func nanToNumImpl(s *Scope, to destination, self *Tensor, nan, posinf, neginf *float64) *Tensor {
	if !self.DType().IsInexact() {
		if to.tensor == self {
			return self
		}
		return to.finish(s, s.Clone(self, engine.PreserveFormat))
	}
	largest := self.DType().Real().Largest()
	replace := func(to destination, t *Tensor) *Tensor {
		return replaceNonfiniteTo(s, to, t, valueOr(nan, 0), valueOr(posinf, largest), valueOr(neginf, -largest))
	}
	switch {
	case !self.DType().IsComplex():
		return replace(to, self)
	case to.tensor == self && !self.IsConj():
		return replace(inPlace(ViewAsReal(s, self)), ViewAsReal(s, self))
	case to.tensor == nil && self.IsContiguous() && !mayRecord(s, self):
		result := s.EmptyLike(self, engine.Options{}, engine.PreserveFormat)
		replace(outOf(ViewAsReal(s, result)), ViewAsReal(s, s.Resolved(self)))
		return result
	}
	return to.finish(s, onParts(s, self, func(t *Tensor) *Tensor { return replace(destination{}, t) }))
}

// onParts applies a pointwise function of real numbers to t, or to both its parts if it is complex.
func onParts(s *Scope, t *Tensor, apply func(*Tensor) *Tensor) *Tensor {
	if !t.DType().IsComplex() {
		return apply(t)
	}
	return Complex(s, apply(Real(s, t)), apply(Imag(s, t)))
}

func nextafterImpl(s *Scope, self, other *Tensor) *Tensor {
	self, other = promotedPair(s, self, other)
	requireFloat(self.DType())
	inputs := []*Tensor{self, other}
	result := emptyPointwise(s, device.KernelNextBits, strides.Broadcast(self.Shape(), other.Shape()), self.DType(), self, inputs)
	stepBits(s, result, self, other)
	return result
}

func nextafterDirectly(s *Scope, self, other *Tensor) {
	if other.DType() != self.DType() || other.Device() != self.Device() {
		result := nextafterImpl(s, self, other)
		requireInPlaceShape(result.Shape(), self)
		requireSameDevice(self, result)
		requireCastable(result.DType(), self)
		s.Internal().Copy(self, result, false)
		return
	}
	requireFloat(self.DType())
	requireInPlaceShape(strides.Broadcast(self.Shape(), other.Shape()), self)
	resolved := s.Resolved(self)
	if stepBits(s, resolved, resolved, s.Internal().Apart(other, self)); resolved != self {
		s.Internal().Copy(self, resolved, false)
	}
}

// stepBits does nextafter on the bits, as a floating kernel sees half types only widened.
func stepBits(s *Scope, out, self, other *Tensor) {
	d := out.DType()
	bitsType, ok := map[int]dtype.DType{2: dtype.Int16, 4: dtype.Int32, 8: dtype.Int64}[d.Size()]
	if !ok {
		panic(errs.New(errs.NotImplemented, "%s tensors are not supported", d))
	}
	bits := func(t *Tensor) *Tensor {
		t = s.Resolved(t)
		return s.Internal().Reinterpret(t, bitsType, t.Geometry())
	}
	infinity := map[dtype.DType]int{dtype.Float16: 0x1f << 10, dtype.BFloat16: 0xff << 7, dtype.Float32: 0xff << 23, dtype.Float64: 0x7ff << 52}[d]
	s.Internal().Map(device.Pointwise{ID: device.KernelNextBits, Common: bitsType}, bits(out), []*Tensor{bits(self), bits(other)},
		dtype.Int(1<<(8*d.Size()-1)-1), dtype.Int(infinity))
}

func frexpImpl(s *Scope, self *Tensor) (mantissa, exponent *Tensor) {
	exponent = s.Cast(binaryExponentOp(s, self), dtype.Int32)
	return Ldexp(s, self, Neg(s, exponent)), exponent
}
