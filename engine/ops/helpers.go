package ops

import (
	"gotensor/engine"
	"gotensor/engine/dtype"
)

// Short forms of what operators often ask of other operators.

var one = dtype.Int(1)

func number[T int | float64](s *Scope, value T) *Tensor {
	if whole, ok := any(value).(int); ok {
		return s.Number(dtype.Int(whole))
	}
	return s.Number(dtype.Float(float64(value)))
}

func plus(s *Scope, a, b *Tensor) *Tensor  { return Add(s, a, b, one) }
func minus(s *Scope, a, b *Tensor) *Tensor { return Sub(s, a, b, one) }

// scaled returns t times a factor, which is t itself for 1.
func scaled(s *Scope, t *Tensor, factor dtype.Scalar) *Tensor {
	if factor.Complex() == 1 {
		return t
	}
	return Mul(s, t, s.Number(factor))
}

// oneMinus returns 1 - t. A number stays a number, so that it doesn't affect promotion.
func oneMinus(s *Scope, t *Tensor) *Tensor {
	if t.IsNumber() && !t.DType().IsComplex() {
		return number(s, 1-s.Item(t).Float())
	}
	return minus(s, number(s, 1), t)
}

func zerosLike(s *Scope, t *Tensor) *Tensor { return s.Zeros(t.Shape(), t.Options()) }

func castIfGiven(s *Scope, t *Tensor, d dtype.DType) *Tensor { return s.Cast(t, d.Or(t.DType())) }

func moveTo(s *Scope, t *Tensor, on engine.Device) *Tensor {
	return s.Convert(t, engine.Conversion{Device: on})
}

// indexOptions makes Int64 tensors on t's device.
func indexOptions(t *Tensor) engine.Options {
	return engine.Options{DType: dtype.Int64, Device: t.Device()}
}

// atLeastVector shows a 0-dim tensor as a vector of one element.
func atLeastVector(s *Scope, t *Tensor) *Tensor {
	if t.Rank() == 0 {
		return Unsqueeze(s, t, 0)
	}
	return t
}

// packedImage returns t contiguous, unless it is a batch with its channels last. Layers lay their
// results out so, and programs count on it when they call view.
func packedImage(s *Scope, t *Tensor) *Tensor {
	if t.HasFormat(engine.ChannelsLast) || t.HasFormat(engine.ChannelsLast3d) {
		return t
	}
	return s.Contiguous(t)
}

// cloned is slices.Clone in a form that the compiler keeps on the stack, for a short list.
func cloned(values []int) []int {
	copied := make([]int, len(values))
	copy(copied, values)
	return copied
}

// withSize returns a copy of shape with another size in one dimension.
func withSize(shape []int, dim, size int) []int {
	changed := cloned(shape)
	changed[dim] = size
	return changed
}

// valuesOf and indicesOf pick from an operator's two results, for a formula's .values and .indices.
func valuesOf(values, _ *Tensor) *Tensor   { return values }
func indicesOf(_, indices *Tensor) *Tensor { return indices }
