package engine

import (
	"slices"

	"gotensor/engine/errs"
)

// InternalCustomResults describes a call of a custom function's forward, as in Python's
// autograd.Function. That runs with gradients off, so autograd sees none of its steps.
type InternalCustomResults struct {
	// Inputs and Outputs hold nil for what is not a tensor.
	Inputs, Outputs []*Tensor
	// Dirty lists the inputs that it wrote in place, and Constant the outputs with no gradient.
	Dirty, Constant []*Tensor
}

// AttachCustom makes node the history of a custom function's outputs, and returns the tensors for its
// caller. An output that is also an input, or already requires grad, is replaced by a view, so that the
// original keeps its history. A Dirty one is not replaced.
func (s InternalScope) AttachCustom(node *Node, r InternalCustomResults) []*Tensor {
	for _, t := range r.Dirty {
		if !slices.Contains(r.Inputs, t) || !slices.Contains(r.Outputs, t) {
			panic(errs.New(errs.Runtime, "a tensor passed to mark_dirty must be both an input and an output"))
		}
		s.requireWritable(t, true)
	}
	s.WillSave(node)
	results := slices.Clone(r.Outputs)
	for i, t := range results {
		switch {
		case t == nil:
			node.Attach(nil)
		case slices.Contains(r.Constant, t):
			node.outputs = append(node.outputs, t.describe())
			if t.RequiresGrad() {
				results[i] = s.Detach(t)
			}
		case slices.Contains(r.Dirty, t) && t.dtype.IsInexact():
			t.version.Add(1)
			node.Attach(t)
		case slices.Contains(r.Outputs[:i], t) && !slices.Contains(r.Inputs, t):
			// As in PyTorch, a tensor that is returned twice stays one tensor. Its gradient arrives at
			// the last position that it has among the outputs.
			results[i] = results[slices.Index(r.Outputs, t)]
			node.Attach(results[i])
		default:
			if slices.Contains(r.Inputs, t) || t.Edge().Node != nil {
				t = s.View(t, t.Geometry())
			}
			if t.forgetUnreachableBase(); t.base != nil {
				t.restriction = fromCustomFunction
			}
			node.Attach(t)
			results[i] = t
		}
	}
	for _, t := range r.Dirty {
		if t.node == node {
			s.rebase(t)
		}
	}
	return results
}
