package ops

import (
	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// rules say which dtypes a pointwise kernel takes and gives.
type rules uint8

const (
	ruleFloating rules = 1 << iota // integers become the default floating type
	ruleFloatOnly
	ruleIntegerOnly
	ruleNoBool
	rulePredicate  // the result is Bool
	ruleRealValued // a complex input gives a real result
	ruleHost       // the kernel has no CUDA twin
	ruleExact      // a number is not rounded to a half type first
)

// pointwise is the one driver of all pointwise operators. It promotes, broadcasts, checks the
// destination, runs the kernel and attaches the node, which is nil if none is recorded.
func (to destination) pointwise(
	s *Scope, node *engine.Node, kernel device.Kernel, r rules, inputs []*Tensor, params ...dtype.Scalar,
) *Tensor {
	if like := s.Internal().Alike(inputs); like != nil && r&ruleHost == 0 {
		run, produced := r.plan(s, kernel, like.DType(), params)
		if to.tensor == nil {
			result := s.Internal().NewLike(like, produced)
			s.Internal().MapAlike(run, result, inputs, params)
			node.Attach(result)
			return result
		}
		if to.tensor == like && !to.isOut && produced == like.DType() && !s.Tracks(like) {
			s.BeginWrite(like, node)
			for i, t := range inputs {
				inputs[i] = s.Internal().Apart(t, like)
			}
			s.Internal().MapAlike(run, like, inputs, params)
			s.EndWrite(like, node)
			return like
		}
	}
	shape, leader := inputs[0].Shape(), leaderOf(inputs)
	for _, t := range inputs[1:] {
		shape = strides.Broadcast(shape, t.Shape())
	}
	promoted := inputs
	if kernel == device.KernelChoose {
		promoted = inputs[1:] // Not every dtype has a common one with the condition's.
	}
	run, produced := r.plan(s, kernel, resultType(s, promoted...), params)
	if run.Common == dtype.Float8E8M0FNU {
		run.Common = dtype.Float32 // It has no zero, so an input that passed through it could not be false.
	}
	if to.tensor == nil {
		result := emptyPointwise(s, kernel, shape, produced, leader, inputs)
		s.Internal().Map(run, result, inputs, params...)
		node.Attach(result)
		return result
	}

	out := to.tensor
	if !leader.Internal().IsHostScalar() {
		requireSameDevice(out, leader)
	}
	if requireCastable(produced, out); !to.isOut && r&ruleRealValued != 0 && run.Common.IsComplex() {
		panic(errs.New(errs.Runtime, "the result is real, so it can't be stored in place in a complex tensor"))
	}
	if to.isOut {
		rejectGradients(s, out, node != nil)
		resizeOut(s, out, shape, inputs...)
	} else if requireInPlaceShape(shape, out); node == nil && s.Tracks(out) {
		node = s.NewNode("ConstantBackward", out)
		node.Backward = func(s *Scope, b *engine.Backward) { b.Set(0, zerosLike(s, b.Grad(0))) }
	}
	s.BeginWrite(out, node)
	for i, t := range inputs {
		inputs[i] = s.Internal().Apart(t, out)
	}
	s.Internal().Map(run, out, inputs, params...)
	s.EndWrite(out, node)
	return out
}

// plan returns how a kernel runs on inputs that promote to a dtype, and the dtype that it produces.
func (r rules) plan(s *Scope, kernel device.Kernel, promoted dtype.DType, params []dtype.Scalar) (device.Pointwise, dtype.DType) {
	run := device.Pointwise{ID: kernel, Common: r.common(s, promoted, params), Exact: r&ruleExact != 0, OnHost: r&ruleHost != 0}
	if r&rulePredicate != 0 {
		return run, dtype.Bool
	}
	if r&ruleRealValued != 0 {
		return run, run.Common.Real()
	}
	return run, run.Common
}

// common returns the dtype that a kernel runs in, given what its inputs promote to.
func (r rules) common(s *Scope, promoted dtype.DType, params []dtype.Scalar) dtype.DType {
	for _, p := range params {
		if p.DType().IsComplex() && !promoted.IsComplex() {
			panic(errs.New(errs.Runtime, "the argument %s is complex, but the tensors are %s", p, promoted))
		}
	}
	switch {
	case promoted.IsInexact():
		if r&ruleIntegerOnly != 0 {
			panic(errs.New(errs.NotImplemented, "expected integer or bool tensors, got %s", promoted))
		}
		return promoted
	case r&ruleFloating != 0:
		return s.FloatDType()
	case r&ruleFloatOnly != 0:
		requireFloat(promoted)
	case r&ruleNoBool != 0 && promoted == dtype.Bool:
		panic(errs.New(errs.NotImplemented, "bool tensors are not supported: use the logical operators, or convert them"))
	}
	for _, p := range params {
		if requireUnwrapped(p, promoted); p.DType().IsFloat() && p.Float() != float64(p.Int()) {
			panic(errs.New(errs.Runtime, "the argument %s isn't whole, but the tensors are %s", p, promoted))
		}
	}
	return promoted
}

// leaderOf returns an operand that is on the device where the work happens. The others must be
// there too, or be 0-dim CPU tensors.
func leaderOf(operands []*Tensor) *Tensor {
	leader := operands[0]
	for _, t := range operands[1:] {
		if leader.Internal().IsHostScalar() {
			leader = t
		} else if !t.Internal().IsHostScalar() {
			requireSameDevice(leader, t)
		}
	}
	return leader
}
