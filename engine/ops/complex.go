package ops

import (
	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

func requireParts(_ *Scope, a, b *Tensor) {
	if requireAlike(a, b); a.DType() != dtype.Float32 && a.DType() != dtype.Float64 {
		panic(errs.New(errs.Runtime, "expected float32 or float64 tensors, got %s", a.DType()))
	}
}

func complexImpl(s *Scope, re, im *Tensor) *Tensor {
	requireParts(s, re, im)
	result := s.Empty(strides.Broadcast(re.Shape(), im.Shape()), engine.Options{DType: re.DType().Complex(), Device: re.Device()})
	s.Copy(Real(s, result), re, false)
	s.Copy(Imag(s, result), im, false)
	return result
}

func viewAsRealImpl(s *Scope, self *Tensor) *Tensor    { return s.ViewAsReal(self) }
func viewAsComplexImpl(s *Scope, self *Tensor) *Tensor { return s.ViewAsComplex(self) }
func conjImpl(s *Scope, self *Tensor) *Tensor          { return s.Conj(self) }

func realImpl(s *Scope, self *Tensor) *Tensor {
	if !self.DType().IsComplex() {
		return self
	}
	return Select(s, ViewAsReal(s, self), -1, 0)
}

func isrealImpl(s *Scope, self *Tensor) *Tensor {
	if !self.DType().IsComplex() {
		return OnesLike(s, self, engine.Options{DType: dtype.Bool}, engine.PreserveFormat)
	}
	return Eq(s, Imag(s, self), number(s, 0))
}

func angleGradient(s *Scope, grad, self *Tensor) *Tensor {
	if !self.DType().IsComplex() {
		return zerosLike(s, grad)
	}
	size := Abs(s, self)
	return Mul(s, Mul(s, self, s.Number(dtype.Complex(1i))), Mul(s, grad, safeReciprocal(s, Mul(s, size, size))))
}

// sgnGradient keeps the part of the gradient that lies along the circle.
func sgnGradient(s *Scope, grad, self, result *Tensor) *Tensor {
	if !self.DType().IsComplex() {
		return zerosLike(s, grad)
	}
	radial := Mul(s, result, Real(s, Mul(s, grad, Conj(s, result))))
	return Mul(s, minus(s, grad, radial), safeReciprocal(s, Abs(s, self)))
}
