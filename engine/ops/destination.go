package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// destination says where a result goes: to a new tensor if tensor is nil, else in place or to an out=.
type destination struct {
	tensor *Tensor
	isOut  bool
}

func inPlace(self *Tensor) destination {
	self.IsSparse() // Refuses nil, which would stand for a new tensor.
	return destination{tensor: self}
}

func outOf(out *Tensor) destination {
	engine.Require(out)
	return destination{tensor: out, isOut: true}
}

// roundedAs has a kernel that calculates in a wider dtype round its result to t's as it stores it. No gradient may be recorded.
func roundedAs(s *Scope, t *Tensor) destination {
	return outOf(s.EmptyLike(t, engine.Options{}, engine.PreserveFormat))
}

// before returns an input in a form that the write to the destination leaves alone, to be saved.
func (to destination) before(s *Scope, input *Tensor) *Tensor {
	if input != nil && input == to.tensor {
		return s.Clone(input, engine.PreserveFormat)
	}
	return input
}

// stable returns self, or a copy if the operator that is about to overwrite it may save it.
func stable(s *Scope, self *Tensor, others ...*Tensor) *Tensor {
	if engine.Require(self); mayRecord(s, self) || mayRecord(s, others...) {
		return s.Clone(self, engine.PreserveFormat)
	}
	return self
}

// toOverwrite returns a tensor like self for an operator to fill. Only a gradient needs it to be a clone.
func toOverwrite(s *Scope, self *Tensor) *Tensor {
	if self.IsSparse() || mayRecord(s, self) {
		return s.Clone(self, engine.PreserveFormat)
	}
	return s.EmptyLike(self, self.Options(), engine.PreserveFormat)
}

// finish writes a result that no kernel has written to the destination.
func (to destination) finish(s *Scope, result *Tensor) *Tensor {
	switch {
	case to.tensor == nil:
		return result
	case to.isOut:
		store(s, to.tensor, result)
	default:
		assign(s, to.tensor, result)
	}
	return to.tensor
}

// assign is the in-place form of an operator that has none of its own: it stores value in self.
func assign(s *Scope, self, value *Tensor) {
	requireInPlaceShape(value.Shape(), self)
	requireSameDevice(self, value)
	requireCastable(value.DType(), self)
	if value == self {
		return
	}
	s.BeginWrite(self, value.GradFn())
	s.Internal().Copy(self, s.Internal().Apart(value, self), false)
	s.Internal().EndWriteFrom(self, s.Cast(value, self.DType()))
}

// store is the out= form of an operator that has none of its own.
func store(s *Scope, out, value *Tensor) {
	rejectGradients(s, out, s.Tracks(value))
	requireSameDevice(out, value)
	requireCastable(value.DType(), out)
	resizeOut(s, out, value.Shape(), value)
	s.CopyFrom(out, value, false)
}

// storeExactly is store for a result that may not be converted, such as indices.
func storeExactly(s *Scope, out, value *Tensor) {
	requireAlike(value, out)
	store(s, out, value)
}

// resizeOut gives an out= tensor the result's shape, laid out as the inputs are, unless that would change an input.
func resizeOut(s *Scope, out *Tensor, shape []int, inputs ...*Tensor) {
	if slices.Equal(out.Shape(), shape) {
		return
	}
	if slices.Contains(inputs, out) {
		panic(errs.New(errs.Runtime, "out is also an input, so it can't be resized from %s to %s",
			shapeOf(out), strides.Format(shape)))
	}
	g := engine.Geometry{Shape: shape, Strides: s.Internal().ResultStrides(shape, inputs), Offset: out.Offset()}
	s.Internal().SetStorage(out, out.Internal().Storage(), g)
}

func rejectGradients(s *Scope, out *Tensor, tracked bool) {
	if tracked || s.Tracks(out) {
		panic(errs.New(errs.Runtime, "out= doesn't record gradients, but an argument requires grad"))
	}
}

func requireInPlaceShape(result []int, to *Tensor) {
	if !slices.Equal(result, to.Shape()) {
		panic(errs.New(errs.Runtime, "a result of shape %s can't be stored in place in shape %s",
			strides.Format(result), shapeOf(to)))
	}
}

func requireCastable(from dtype.DType, to *Tensor) {
	if !dtype.CanCast(from, to.DType()) {
		panic(errs.New(errs.Runtime, "a %s result can't be stored in a %s tensor", from, to.DType()).With(errs.ResultTooWide))
	}
}

// optionsOf returns the options of a factory that fills out.
func optionsOf(out *Tensor, options engine.Options) engine.Options {
	if options.DType.Or(out.DType()) != out.DType() {
		panic(errs.New(errs.Runtime, "dtype is %s, but out is a %s tensor", options.DType, out.DType()))
	}
	return engine.Options{DType: out.DType(), Device: options.Device.Or(out.Device())}
}

func finishFactory(result *Tensor, options engine.Options) {
	if options.RequiresGrad {
		result.SetRequiresGrad(true)
	}
}
