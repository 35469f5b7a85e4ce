package engine

import (
	"slices"

	"gotensor/engine/errs"
)

// InternalCustomResults describes what an opaque function, run with gradients off, returned.
type InternalCustomResults struct {
	// Inputs and Outputs hold nil for what is not a tensor.
	Inputs, Outputs []*Tensor
	// Dirty lists the inputs that it wrote in place, and Constant the outputs with no gradient.
	Dirty, Constant []*Tensor
}

// AttachCustom makes node the history of an opaque function's outputs, and returns
// the tensors to hand on. An output that has an identity of its own is replaced by an alias.
func (s InternalScope) AttachCustom(node *Node, r InternalCustomResults) []*Tensor {
	for _, t := range r.Dirty {
		if !slices.Contains(r.Inputs, t) || !slices.Contains(r.Outputs, t) {
			panic(errs.New(errs.Runtime, "a tensor passed to mark_dirty must be both an input and an output"))
		}
		s.requireWritable(t, true)
	}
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
			// As in PyTorch, it stays one tensor, whose gradient goes to its last place.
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
