package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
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

// geluTanhCurvature returns grad times the second derivative of x/2 * (1 + tanh(u)), which is
// (1 - tanh(u)²) * (u′ + x*u″/2 - x*u′²*tanh(u)).
func geluTanhCurvature(s *Scope, grad, self *Tensor) *Tensor {
	const scale, cubic = 0.7978845608028654, 0.044715
	x := s.Cast(self, self.DType().Compute())
	square := Mul(s, x, x)
	polynomial := func(factor float64) *Tensor {
		return plus(s, Mul(s, square, number(s, factor*scale)), number(s, scale))
	}
	t, slope := Tanh(s, Mul(s, x, polynomial(cubic))), polynomial(3*cubic)
	bend := minus(s, polynomial(6*cubic), Mul(s, Mul(s, x, t), Mul(s, slope, slope)))
	return Mul(s, grad, tanhBackwardOp(s, bend, t))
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
	if weight.Rank() != self.Rank() {
		weight = Reshape(s, weight, shape)
	}
	var whole *engine.InternalWhole
	if s.Internal().WholeNodes() {
		whole = s.Internal().BeginWhole(&self, &weight)
	}
	result := slopeNegativesOp(s, self, weight)
	if whole != nil {
		return whole.End(s, "PreluKernelBackward0", 1, result)
	}
	return result
}

func requireShrinkage(_ *Scope, amount float64, d dtype.DType) {
	if requireFloat(d); !(amount >= 0 && amount <= d.Largest()) {
		panic(errs.New(errs.Runtime, "lambd must be from 0 to the greatest %s, got %g", d, amount))
	}
}

func gluImpl(s *Scope, self *Tensor, dim int) *Tensor {
	if self.Rank() == 0 || self.Size(dim)%2 != 0 {
		panic(errs.New(errs.Runtime, "can't halve dimension %d of shape %s", dim, shapeOf(self)))
	}
	half := self.Size(dim) / 2
	halves := SplitSizes(s, self, []int{half, half}, dim)
	return gateOp(s, halves[0], halves[1])
}

func thresholdImpl(s *Scope, to destination, self *Tensor, threshold, value dtype.Scalar) *Tensor {
	d := self.DType()
	if requireFits(value, d); d.IsInteger() {
		requireFits(threshold, d)
		threshold = threshold.As(d)
	}
	return replaceLowTo(s, to, self, threshold, value.As(d))
}

func seluImpl(s *Scope, to destination, self *Tensor) *Tensor {
	return eluTo(s, to, self, dtype.Float(1.6732632423543772), dtype.Float(1.0507009873554805), one)
}

func celuImpl(s *Scope, to destination, self *Tensor, alpha float64) *Tensor {
	requireNonZero(s, "alpha", alpha)
	return eluTo(s, to, self, dtype.Float(alpha), one, dtype.Float(1/alpha))
}

func rreluImpl(s *Scope, self *Tensor, lower, upper float64, training bool, g *engine.Generator) *Tensor {
	if requireFloat(self.DType()); !(lower <= upper) {
		panic(errs.New(errs.Runtime, "lower, %g, can't be greater than upper, %g", lower, upper))
	}
	if !training {
		return LeakyRelu(s, self, dtype.Float((lower+upper)/2))
	}
	if s.Internal().Level().Vmap() != nil {
		slopes := UniformInPlace(s, s.Empty(self.Shape(), self.Options()), lower, upper, g)
		return Where(s, Le(s, self, number(s, 0)), Mul(s, self, slopes), self)
	}
	// Only the elements that aren't positive take a draw, in order.
	leaking := Le(s, atLeastVector(s, self), number(s, 0))
	slopes := Ones(s, leaking.Shape(), self.Options())
	s.Internal().WithValues("random", 1, func(s *Scope, t []*Tensor) {
		slopes, leaking := t[0], t[1]
		draws := s.Empty([]int{int(s.Item(Sum(s, leaking, dtype.None)).Int())}, engine.Options{DType: dtype.Float64, Device: slopes.Device()})
		IndexPutInPlace(s, slopes, []*Tensor{leaking}, s.Cast(UniformInPlace(s, draws, lower, upper, g), slopes.DType()), false)
	}, slopes, leaking)
	return Mul(s, s.Contiguous(self), Reshape(s, slopes, self.Shape()))
}
