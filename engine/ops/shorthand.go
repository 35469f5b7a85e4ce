package ops

import (
	"slices"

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

type sparseEntries = engine.InternalEntries

func storedEntries(t *Tensor) *sparseEntries     { return t.Internal().Entries() }
func operandOf(t *Tensor) engine.InternalOperand { return t.Internal().Operand() }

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

// valuesOf and indicesOf pick from an operator's two results, for a formula's .values and .indices.
func valuesOf(values, _ *Tensor) *Tensor   { return values }
func indicesOf(_, indices *Tensor) *Tensor { return indices }

// packedCopy returns a contiguous copy of t.
func packedCopy(s *Scope, t *Tensor) *Tensor { return s.Clone(t, engine.ContiguousFormat) }

// trailedBy shows t with some dimensions of size 1 after its own.
func trailedBy(s *Scope, t *Tensor, ones int) *Tensor {
	return Reshape(s, t, slices.Concat(t.Shape(), slices.Repeat([]int{1}, ones)))
}

// neighbours returns t without its last slice along dim, and without its first.
func neighbours(s *Scope, t *Tensor, dim int) (earlier, later *Tensor) {
	size := t.Size(dim)
	return Narrow(s, t, dim, 0, max(size-1, 0)), Narrow(s, t, dim, min(size, 1), max(size-1, 0))
}

// positions returns the indices 0 to count-1, on near's device.
func positions(s *Scope, count int, near *Tensor) *Tensor {
	return sequence(s, count, dtype.Int(0), one, indexOptions(near))
}

// safeReciprocal returns 1/t, or 0 where t is 0.
func safeReciprocal(s *Scope, t *Tensor) *Tensor {
	return Where(s, Eq(s, t, number(s, 0)), number(s, 0), Reciprocal(s, t))
}

// apartFrom returns t, or a copy if a write to written could change it.
func apartFrom(s *Scope, t, written *Tensor) *Tensor {
	if t.Overlaps(written) {
		return s.Clone(t, engine.PreserveFormat)
	}
	return t
}

// eachOf applies change to each tensor, of which there must be some.
func eachOf(s *Scope, tensors []*Tensor, change func(*Scope, *Tensor) *Tensor) []*Tensor {
	requireSomeTensors(tensors)
	changed := make([]*Tensor, len(tensors))
	for i, t := range tensors {
		s.Internal().Context().Spend(pieceCost)
		changed[i] = change(s, t)
	}
	return changed
}

// between marks the elements from low to high.
func between[T int | float64](s *Scope, t *Tensor, low, high T) *Tensor {
	return LogicalAnd(s, Ge(s, t, number(s, low)), Le(s, t, number(s, high)))
}

// valueOr returns an optional argument, or its default.
func valueOr[T any](given *T, fallback T) T {
	if given == nil {
		return fallback
	}
	return *given
}
