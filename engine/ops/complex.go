package ops

import (
	"math/cmplx"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

func requireParts(_ *Scope, a, b *Tensor) {
	if requireAlike(a, b); a.DType().Complex().Real() != a.DType() {
		panic(errs.New(errs.Runtime, "expected float16, float32 or float64 tensors, got %s", a.DType()))
	}
}

func complexImpl(s *Scope, re, im *Tensor) *Tensor {
	requireParts(s, re, im)
	shape, d := strides.Broadcast(re.Shape(), im.Shape()), re.DType().Complex()
	result := emptyPointwise(s, device.KernelAdd, shape, d, re, []*Tensor{re, im})
	setParts(s, result, re, im)
	return result
}

// setParts fills a complex tensor. A deferred or recorded launch has to copy each part.
func setParts(s *Scope, t, re, im *Tensor) {
	if s.Internal().LaunchesAtOnce() {
		s.Internal().Map(device.Pointwise{ID: device.KernelCopy, Common: t.DType()}, t, []*Tensor{re, im})
		return
	}
	s.Internal().Copy(Real(s, t), re, false)
	s.Internal().Copy(Imag(s, t), im, false)
}

// conjugated is Conj for a saved tensor, which is seldom complex.
func conjugated(s *Scope, t *Tensor) *Tensor {
	if t == nil || !t.DType().IsComplex() {
		return t
	}
	return s.Conj(t)
}

func conjugatedScalar(x dtype.Scalar) dtype.Scalar {
	if !x.DType().IsComplex() {
		return x
	}
	return dtype.Complex(cmplx.Conj(x.Complex()))
}

func viewAsRealImpl(s *Scope, self *Tensor) *Tensor    { return s.ViewAsReal(self) }
func viewAsComplexImpl(s *Scope, self *Tensor) *Tensor { return s.ViewAsComplex(self) }

func conjImpl(s *Scope, self *Tensor) *Tensor {
	if self.IsSparse() {
		return ConjPhysical(s, self)
	}
	return s.Conj(self)
}

func conjPhysicalImpl(s *Scope, self *Tensor) *Tensor { return s.ConjPhysical(self) }

func resolveConjImpl(s *Scope, self *Tensor) *Tensor {
	if self.IsConj() {
		return s.Resolved(self)
	}
	return self
}

func resolveNegImpl(s *Scope, self *Tensor) *Tensor {
	if self.IsNeg() {
		return s.Resolved(self)
	}
	return self
}

// storedPairs is view_as_real of a tensor, or of the one that it is a conjugate view of.
func storedPairs(s *Scope, t *Tensor) *Tensor {
	if t.IsConj() {
		t = Conj(s, t)
	}
	return ViewAsReal(s, t)
}

// inPairs has write set all of a complex tensor, through a view with a last dimension for its parts.
func inPairs(s *Scope, t *Tensor, write func(pairs *Tensor)) {
	resolved := resolveConjImpl(s, t)
	if write(ViewAsReal(s, resolved)); resolved != t {
		s.Internal().Copy(t, resolved, false)
	}
}

func realImpl(s *Scope, self *Tensor) *Tensor {
	if !self.DType().IsComplex() {
		return self
	}
	return Select(s, storedPairs(s, self), -1, 0)
}

func imagImpl(s *Scope, self *Tensor) *Tensor {
	pairs := storedPairs(s, self)
	if self.IsConj() {
		pairs = s.Internal().NegView(pairs)
	}
	return Select(s, pairs, -1, 1)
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
