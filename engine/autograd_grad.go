package engine

import (
	"slices"

	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// RequiresGrad reports whether operators on t record their gradients. As in PyTorch, it is true for any
// view of a tensor that requires grad. But a view that was made with gradients off passes no gradient
// on to its base.
func (t *Tensor) RequiresGrad() bool {
	if t.base == nil {
		return t.is(requiresGrad)
	}
	t.refresh()
	return t.is(requiresGrad) || t.base.flags&(requiresGrad|inference) == requiresGrad
}

// SetRequiresGrad says whether a leaf collects gradients.
func (t *Tensor) SetRequiresGrad(on bool) {
	anySparse(t)
	switch {
	case t.GradFn() != nil && on:
		return
	case t.GradFn() != nil:
		panic(errs.New(errs.Runtime, "requires_grad can be turned off only on a leaf: use detach()"))
	case on && t.node == nil && t.wrapping() != nil:
		panic(errs.New(errs.Runtime, "a tensor can't be made to require grad inside a transform: use torch.func.grad, or do so outside"))
	case on && !t.dtype.IsInexact():
		panic(errs.New(errs.Runtime, "only floating-point and complex tensors can require gradients, got %s", t.dtype))
	case on && t.node == nil:
		t.node = &Node{name: "AccumulateGrad", leaf: t}
	}
	t.set(requiresGrad, on)
}

func (t *Tensor) isGradLeaf() bool { return t.is(requiresGrad) && t.node.leaf == t }

// GradFn returns the node that made t, or nil for a leaf.
func (t *Tensor) GradFn() *Node {
	if t.refresh(); t.node == nil || t.node.leaf == t {
		return nil
	}
	return t.node
}

// Edge returns where t's gradient goes, which is the zero Edge if it goes nowhere.
func (t *Tensor) Edge() Edge {
	if !t.RequiresGrad() || !t.is(requiresGrad) {
		return Edge{}
	}
	return Edge{t.node, int(t.output)}
}

func (t *Tensor) setNode(n *Node, output int32) {
	if n != nil && t.mayWrap() {
		if l := t.Internal().Level(); l != nil && !l.Records() {
			return // The graph is that of the level below.
		}
	}
	old, retains := t.node, t.is(retainsGrad)
	t.stopRetaining()
	t.node, t.output = n.Retain(), output
	t.set(requiresGrad, n != nil)
	if retains && n != nil {
		t.startRetaining()
	}
	if old != nil && old.leaf == t {
		old.removeHooks()
	} else {
		old.Release()
	}
}

// Grad returns the gradient that backward passes have added up for t, or nil.
// It stays valid until it is replaced; Retain it to keep it longer.
func (t *Tensor) Grad() *Tensor {
	if t.extras == nil {
		return nil
	}
	return t.extras.grad
}

// SetGrad replaces t's gradient. Nil clears it.
func (t *Tensor) SetGrad(grad *Tensor) {
	anySparse(t)
	switch {
	case grad == nil:
	case grad == t:
		panic(errs.New(errs.Runtime, "a tensor can't be its own gradient"))
	case grad.dtype != t.dtype || grad.Device() != t.Device() || !slices.Equal(grad.shape, t.shape):
		panic(errs.New(errs.Runtime, "the gradient of a %s tensor of shape %s on %s must match it, got %s, %s and %s",
			t.dtype, strides.Format(t.shape), t.Device(), grad.dtype, strides.Format(grad.shape), grad.Device()))
	}
	if old := t.Grad(); old != grad {
		t.extra().grad = grad.Retain()
		old.Release()
	}
}

// RetainGrad makes a tensor that is not a leaf keep its gradient too.
func (t *Tensor) RetainGrad() {
	anySparse(t)
	if !t.RequiresGrad() {
		panic(errs.New(errs.Runtime, "a tensor that doesn't require grad has no gradient to retain"))
	}
	if t.GradFn() != nil {
		t.startRetaining()
	}
}

// RetainsGrad reports whether RetainGrad took effect on t.
func (t *Tensor) RetainsGrad() bool { return t.is(retainsGrad) }

func (t *Tensor) startRetaining() {
	t.set(retainsGrad, true)
	t.node.outputs[t.output].retainer = t
}

func (t *Tensor) stopRetaining() {
	if t.is(retainsGrad) {
		t.set(retainsGrad, false)
		if out := &t.node.outputs[t.output]; out.retainer == t {
			out.retainer = nil
		}
	}
}

// GradOf is [Tensor.Grad], and also tells a tracer of the read.
func (s InternalScope) GradOf(t *Tensor) *Tensor {
	if s.tracing != nil {
		s.tracing.readGrad(s.Scope, t)
	}
	return t.Grad()
}

// SetGradOf is [Tensor.SetGrad]. While tracing, it also makes each run of the graph repeat the
// assignment.
func (s InternalScope) SetGradOf(t, grad *Tensor) {
	if s.tracing != nil {
		s.tracing.setGrad(s.Scope, t, grad)
	} else {
		t.SetGrad(grad)
	}
}
