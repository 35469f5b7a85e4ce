package ops

import (
	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
	"gotensor/engine/strides"
)

// The checks that a schema entry names take a scope first, as all that a formula calls does.

func shapeOf(t *Tensor) string { return strides.Format(t.Shape()) }

// requireSameDevice skips the others that are nil.
func requireSameDevice(t *Tensor, others ...*Tensor) {
	for _, other := range others {
		if other != nil && other.Device() != t.Device() {
			panic(errs.New(errs.Runtime, "expected all tensors on one device, got %s and %s", t.Device(), other.Device()))
		}
	}
}

// requireAlike checks that the others, which may be nil, have t's dtype and device.
func requireAlike(t *Tensor, others ...*Tensor) {
	requireSameDevice(t, others...)
	for _, other := range others {
		if other != nil {
			requireOneDType(nil, t, other)
		}
	}
}

func requireFloat(d dtype.DType) {
	if !d.IsFloat() {
		panic(errs.New(errs.NotImplemented, "expected a floating-point tensor, got %s", d))
	}
}

func requireRank(name string, t *Tensor, rank int) {
	if t.Rank() != rank {
		panic(errs.New(errs.Runtime, "%s must have %d dimensions, got shape %s", name, rank, shapeOf(t)))
	}
}

func requireFits(value dtype.Scalar, d dtype.DType) {
	if !value.Fits(d) {
		panic(errs.New(errs.Runtime, "the value %s is out of the range of %s", value, d))
	}
}

// requireNumbersFit checks that no operand is a number beyond the range of the promoted dtype.
func requireNumbersFit(s *Scope, operands ...*Tensor) {
	for _, t := range operands {
		if t.IsNumber() {
			requireFits(s.Item(t), resultType(s, operands...))
		}
	}
}

func requireMask(_ *Scope, mask *Tensor) {
	if d := mask.DType(); d != dtype.Bool {
		panic(errs.New(errs.Runtime, "a mask must be a bool tensor, got %s", d).WithIf(d == dtype.Uint8, errs.ByteMask))
	}
}

func requireNonZero(_ *Scope, name string, value float64) {
	if value == 0 {
		panic(errs.New(errs.Runtime, "%s can't be 0", name))
	}
}

func rejectBools(_ *Scope, a, b *Tensor) {
	if a.DType() == dtype.Bool || b.DType() == dtype.Bool {
		panic(errs.New(errs.Runtime, "can't subtract or negate with a bool tensor: use ~ to invert a mask, or ^").
			With(errs.BoolArithmetic))
	}
}

// holds reports whether every element of a condition is true. On a GPU it waits for the answer.
func holds(s *Scope, condition *Tensor) bool { return s.Item(All(s, condition, nil, false)).Bool() }

func onMeta(t *Tensor) bool { return t.Device().IsMeta() }

// presumed is holds for a condition that is the usual case. On the meta device, it is taken to hold.
// Under vmap it has to hold for all members.
func presumed(s *Scope, condition *Tensor) bool {
	if wrapped(condition) {
		condition = s.Internal().Innermost(condition)
	}
	return onMeta(condition) || holds(s, condition)
}

// requireData is for an operator whose result's shape depends on t's elements.
func requireData(t *Tensor) {
	if onMeta(t) {
		panic(errs.New(errs.NotImplemented, "the result depends on the elements, which a tensor on the meta device doesn't have"))
	}
}

// requireAll raises an error unless a condition holds. Unlike holds, it can be traced.
func requireAll(s *Scope, condition *Tensor, format string, args ...any) {
	if wrapped(condition) {
		condition = s.Internal().Innermost(condition)
	}
	s.Internal().WithValues("check", 0, func(s *Scope, t []*Tensor) {
		if !s.Item(t[0]).Bool() {
			panic(errs.New(errs.Runtime, format, args...))
		}
	}, All(s, condition, nil, false))
}

// requireProbabilities checks that t's elements are from 0 to 1. A GPU raises the error, whose message
// has to be a constant, at its next synchronisation.
func requireProbabilities(s *Scope, t *Tensor, message string) {
	if !offers[device.RangeChecker](t) || !t.DType().IsFloat() {
		requireAll(s, between(s, t, 0, 1), "%s", message)
		return
	}
	s.Internal().Launch("check", 0, func(l *graph.Launch) {
		l.Backend.(device.RangeChecker).CheckRange(l.Context, l.Operands[0], 0, 1, message)
	}, along(t))
}

func requireOneDType(_ *Scope, a, b *Tensor) {
	if a.DType() != b.DType() {
		panic(errs.New(errs.Runtime, "expected tensors of one dtype, got %s and %s", a.DType(), b.DType()))
	}
}

func requireInexact(d dtype.DType) {
	if !d.IsInexact() {
		panic(errs.New(errs.Runtime, "expected a floating-point or complex dtype, got %s", d))
	}
}

func requireComparable(t *Tensor) {
	if t.DType().IsComplex() {
		panic(errs.New(errs.NotImplemented, "complex numbers have no order, got a %s tensor", t.DType()))
	}
}

func requireDimensions(t *Tensor) {
	if t.Rank() == 0 {
		panic(errs.New(errs.Runtime, "expected a tensor with at least one dimension, got a 0-dim one"))
	}
}

func requireRankOfAtLeast(t *Tensor, rank int) {
	if t.Rank() < rank {
		panic(errs.New(errs.Runtime, "expected %d or more dimensions, got shape %s", rank, shapeOf(t)))
	}
}

func requireMatrixRank(name string, t *Tensor) {
	if t.Rank() < 2 {
		panic(errs.New(errs.Runtime, "%s must be a matrix or a batch of them, got shape %s", name, shapeOf(t)))
	}
}

func requireSomeTensors(tensors []*Tensor) {
	if engine.Require(tensors...); len(tensors) == 0 {
		panic(errs.New(errs.Runtime, "expected at least one tensor"))
	}
}

// noDerivative is the gradient that an operator lacks: asking for it fails, where leaving it
// out would give a silent zero.
func noDerivative(_ *Scope, of string) *Tensor {
	panic(errs.New(errs.NotImplemented, "the derivative of %s is not supported", of))
}
