package engine

import (
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// isDisposable reports whether a gradient may be overwritten or kept without a copy: it is dense, has
// no history, and nothing else refers to it or to its memory.
func (t *Tensor) isDisposable() bool {
	t.forgetUnreachableBase()
	return !t.Shared() && !t.storage.Shared() && !t.storage.Fixed && !t.mayWrap() && t.node == nil && t.IsDense()
}

// addGradients returns a + b, written into a if that is allowed and no graph is being recorded.
func (s *Scope) addGradients(a, b *Tensor, overwrite bool) *Tensor {
	if !slices.Equal(a.shape, b.shape) || a.Device() != b.Device() {
		panic(errs.New(errs.Runtime, "can't add a gradient of shape %s on %s to one of shape %s on %s",
			strides.Format(b.shape), b.Device(), strides.Format(a.shape), a.Device()))
	}
	if a.dtype.IsComplex() != b.dtype.IsComplex() {
		panic(errs.New(errs.Runtime, "can't add a %s gradient to a %s one: set grad to None after a change of dtype", b.dtype, a.dtype))
	}
	if anySparse(a, b) {
		return s.addSparseGradients(a, b, overwrite)
	}
	if l := s.Internal().TopLevel(a, b); l != nil {
		sum := s.linear(l, []*Tensor{a, b}, func(t []*Tensor) *Tensor { return s.addGradients(t[0], t[1], false) })
		return s.passGradient("AddBackward0", sum, a, b)
	}
	sum, terms := a, []*Tensor{a, b}
	if overwrite && s.NoGrad && !a.Overlaps(b) {
		s.BeginWrite(a, nil)
		s.EndWrite(a, nil)
	} else {
		sum = s.Internal().EmptyResult(a.shape, a.dtype, a, terms)
	}
	s.Internal().Map(device.Pointwise{ID: device.KernelAdd, Common: a.dtype}, sum, terms, dtype.Int(1))
	return s.passGradient("AddBackward0", sum, a, b)
}

// accumulateRetained adds a gradient to the Grad of one of n's results, on which RetainGrad was called.
func (s *Scope) accumulateRetained(n *Node, result, grad *Tensor) {
	s.context.WaitFor(n.lock.TryLock)
	defer n.lock.Unlock()
	if old := s.Own(s.Internal().GradOf(result)); old != nil {
		s.Internal().SetGradOf(result, s.addGradients(old, grad, false))
	} else {
		s.Internal().SetGradOf(result, s.Clone(grad, ContiguousFormat))
	}
}

// accumulate adds a gradient to a leaf's Grad. The first one becomes the Grad, and is copied unless it
// is disposable and already has the leaf's strides.
func (s *Scope) accumulate(accumulator *Node, grad *Tensor) {
	s.context.WaitFor(accumulator.lock.TryLock)
	defer accumulator.lock.Unlock()
	leaf := accumulator.leaf
	if l := grad.Internal().Level(); l != nil && l.Kind != InternalDual {
		panic(errs.New(errs.Runtime, "a gradient from inside a transform can't be added to .grad: use torch.func.grad or autograd.grad"))
	}
	format := ContiguousFormat
	if leaf.IsDense() {
		format = PreserveFormat
	}
	switch old := s.Own(s.Internal().GradOf(leaf)); {
	case old != nil:
		grad = s.addGradients(old, grad, true)
	case !s.NoGrad || grad.IsSparse() || !slices.Equal(grad.shape, leaf.shape):
		grad = s.Clone(grad, format)
	case !grad.isDisposable() || !sameSteps(leaf.shape, grad.strides, format.stridesLike(leaf)):
		own := s.EmptyLike(leaf, Options{}, format)
		s.Internal().Copy(own, grad, false)
		grad = own
	}
	if grad != leaf.Grad() {
		s.Internal().SetGradOf(leaf, grad)
	}
}
