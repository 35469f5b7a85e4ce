package engine

import (
	"slices"

	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// BackwardOptions steer a backward pass.
type BackwardOptions struct {
	// Seeds are the gradients of the outputs. A missing or nil one is 1, for a single element.
	Seeds []*Tensor
	// Inputs, if given, limits the pass to the gradients of these tensors.
	Inputs []*Tensor
	// RetainGraph keeps the saved values, so that the graph can be walked again.
	RetainGraph bool
	// CreateGraph records the pass itself, so that its results can be differentiated.
	CreateGraph bool
}

// Backward adds the gradients of the outputs to the Grad of each leaf, or of each of the Inputs.
func (s *Scope) Backward(outputs []*Tensor, options BackwardOptions) {
	call := s.Enter("backward")
	p := s.newPass(outputs, options, true)
	defer p.release()
	for _, t := range options.Inputs {
		if !t.is(standsForEdge) {
			t.RetainGrad()
		}
	}
	p.run()
	call.Leave()
}

// Gradients returns the gradients of the outputs with respect to the Inputs, and changes no Grad.
// An input that the outputs don't depend on gets nil.
func (s *Scope) Gradients(outputs []*Tensor, options BackwardOptions) []*Tensor {
	call := s.Enter("grad")
	if len(options.Inputs) == 0 {
		panic(errs.New(errs.Runtime, "there are no inputs to differentiate with respect to"))
	}
	p := s.newPass(outputs, options, false)
	defer p.release()
	p.run()
	call.Leave(p.captured...)
	return slices.Clone(p.captured)
}

// StandIn returns a tensor with no values whose gradient is the one along an edge, to serve as an
// output or an input of a backward pass.
func (s InternalScope) StandIn(e Edge) *Tensor {
	if e.Output < 0 || e.Output >= max(len(e.Node.outputs), 1) || e.Node.leaf == nil && (len(e.Node.outputs) == 0 || !e.describe().dtype.IsInexact()) {
		panic(errs.New(errs.Runtime, "%s has no result %d with a gradient", e.Node.name, e.Output))
	}
	if leaf := e.Node.leaf; leaf != nil {
		return s.Own(leaf)
	}
	t := symbolic(e.describe())
	defer t.Release()
	t.flags |= standsForEdge
	return s.Own(withHistory(t, e))
}

// rootEdge returns where the gradient of output number i goes.
func rootEdge(i int, out *Tensor) Edge {
	if anySparse(out); out.Edge().Node == nil {
		panic(errs.New(errs.Runtime, "output %d doesn't require grad, and has no grad_fn", i))
	}
	return out.Edge()
}

// seed returns the gradient that output number i starts with.
func (s *Scope) seed(i int, out *Tensor, seeds []*Tensor) *Tensor {
	switch {
	case i < len(seeds) && seeds[i] != nil:
		if !slices.Equal(seeds[i].shape, out.shape) {
			panic(errs.New(errs.Runtime, "output %d has shape %s, but its gradient has shape %s",
				i, strides.Format(out.shape), strides.Format(seeds[i].shape)).
				WithIf(out.Numel() == 1 && seeds[i].Numel() == 1, errs.ScalarAsVector))
		}
		return seeds[i]
	case out.dtype.IsComplex():
		panic(errs.New(errs.Runtime, "output %d is complex, so its gradient must be given", i))
	case out.Numel() != 1:
		panic(errs.New(errs.Runtime, "output %d has shape %s, so its gradient must be given: "+
			"only a scalar's is implied", i, strides.Format(out.shape)))
	}
	one := s.Empty(out.shape, out.Options())
	s.Internal().Fill(one, dtype.Int(1))
	return one
}

// Backward is what a node's Backward function works with.
type Backward struct {
	pass  *pass
	node  *Node
	grads []*Tensor
	// withheld is set if the node has hooks that run after it. Set then collects the inputs' gradients
	// here, for the hooks to see before they are sent on.
	withheld []*Tensor
	// fromHooks owns the tensors that unpack hooks have returned in this step, by slot.
	fromHooks []*Tensor
}

// Given reports whether a gradient reached result i.
func (b *Backward) Given(i int) bool { return b.grads[i] != nil }

// Grad returns the gradient of result i, which is zeros if none reached it. It must not be written.
func (b *Backward) Grad(i int) *Tensor {
	if b.grads[i] == nil {
		out := b.node.outputs[i]
		return b.pass.scope.Zeros(out.shape, Options{DType: out.dtype, Device: out.device})
	}
	if b.node.TakesSparse {
		return b.grads[i]
	}
	return b.conjugated(b.pass.scope.Dense(b.grads[i]))
}

func (b *Backward) conjugated(grad *Tensor) *Tensor {
	if b.node.Holomorphic && !grad.IsSparse() {
		return b.pass.scope.ConjPhysical(grad)
	}
	return grad
}

// Needs reports whether this pass wants the gradient of input i.
func (b *Backward) Needs(i int) bool { return b.pass.wants(b.node.inputs[i]) }

// Saved returns the tensor that the node saved in a slot.
func (b *Backward) Saved(slot int) *Tensor {
	value := b.node.check(slot)
	if value.packed != nil {
		return b.unpacked(slot, value)
	}
	if t := value.tensor; t != nil && t.storage.Absent && !t.mayWrap() {
		b.pass.borrow(t)
	}
	if s := b.pass.scope; s.NoGrad {
		return s.Internal().Settle(value.steady(s))
	}
	return b.node.Saved(b.pass.scope, slot)
}

// Set gives input i its gradient, which is summed to the input's shape if that was broadcast,
// and converted to its dtype. Nil means zeros.
func (b *Backward) Set(i int, grad *Tensor) {
	if grad == nil || !b.Needs(i) {
		return
	}
	edge := b.node.inputs[i]
	grad = b.pass.scope.fit(b.conjugated(grad), edge.describe(), i, b.node.anyDevice)
	if b.withheld == nil {
		b.pass.send(edge, grad)
	} else {
		b.withheld[i].Release()
		b.withheld[i] = grad.Retain()
	}
}

// fit gives gradient number i the shape, dtype and device of its tensor, or panics.
func (s *Scope) fit(grad *Tensor, want output, i int, anyDevice bool) *Tensor {
	if !strides.ExpandsTo(want.shape, grad.shape) {
		panic(errs.New(errs.Runtime, "gradient %d has shape %s, which doesn't fit its tensor's shape %s",
			i, strides.Format(grad.shape), strides.Format(want.shape)))
	}
	grad = s.SumTo(grad, want.shape)
	if grad.Device() != want.device && !anyDevice && grad.Rank() > 0 {
		panic(errs.New(errs.Runtime, "gradient %d is on %s, but its tensor is on %s", i, grad.Device(), want.device))
	}
	if grad.dtype.IsComplex() && grad.dtype.Real() == want.dtype && s.NoGrad && !grad.is(isNumber|pending) && !grad.IsSparse() && !grad.mayWrap() {
		grad = s.part(grad, 0)
	}
	return s.Convert(grad, Conversion{DType: want.dtype, Device: want.device, Copy: grad.is(isNumber | pending)})
}
