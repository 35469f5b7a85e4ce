package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

func geluImpl(s *Scope, self *Tensor, approximate string) *Tensor {
	switch approximate {
	case "none":
		return geluExactOp(s, self)
	case "tanh":
		return geluTanhOp(s, self)
	}
	panic(errs.New(errs.Runtime, `approximate must be "none" or "tanh", got %q`, approximate))
}

func geluTanhGradient(s *Scope, grad, self *Tensor) *Tensor {
	const scale, cubic = 0.7978845608028654, 0.044715
	x := s.Cast(self, self.DType().Compute())
	square, half := Mul(s, x, x), number(s, 0.5)
	polynomial := func(factor float64) *Tensor {
		return plus(s, Mul(s, square, number(s, factor*scale)), number(s, scale))
	}
	t := Tanh(s, Mul(s, x, polynomial(cubic)))
	slope := Addcmul(s, plus(s, t, number(s, 1)), tanhBackwardOp(s, x, t), polynomial(3*cubic), one)
	return Mul(s, grad, Mul(s, slope, half))
}

func preluImpl(s *Scope, self, weight *Tensor) *Tensor {
	requireAlike(self, weight)
	requireFloat(self.DType())
	shape := slices.Repeat([]int{1}, self.Rank())
	if weight.Numel() != 1 {
		if self.Rank() < 2 || weight.Rank() != 1 || weight.Numel() != self.Size(1) {
			panic(errs.New(errs.Runtime, "expected one weight, or one for each channel of shape %s, got shape %s",
				shapeOf(self), shapeOf(weight)))
		}
		shape[1] = weight.Numel()
	}
	return Where(s, Gt(s, self, number(s, 0)), self, Mul(s, self, Reshape(s, weight, shape)))
}

func runSoftmax(s *Scope, self *Tensor, dim int, log bool) *Tensor {
	requireFloat(self.DType())
	dim = strides.Dim(dim, self.Rank())
	result := s.EmptyLike(self, engine.Options{}, engine.ContiguousFormat)
	if self.Numel() == 0 {
		return result
	}
	outer := strides.Count(self.Shape()[:dim])
	shape := []int{outer, self.Size(dim), self.Numel() / outer / self.Size(dim)}
	self.Backend().Softmax(s.Context(), reshaped(result, shape), reshaped(s.Contiguous(self), shape), log)
	return result
}

// reshaped returns a contiguous tensor as a kernel's operand of another shape.
func reshaped(t *Tensor, shape []int) device.Operand {
	return device.Operand{Addr: t.Address(), Shape: shape, Strides: strides.Contiguous(shape), DType: t.DType()}
}
