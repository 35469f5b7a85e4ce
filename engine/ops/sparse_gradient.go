package ops

import "gotensor/engine"

// Gradients that reach the elements of a sparse tensor for which it has no entries.

// takesWholeGradient reports whether a sparse tensor's gradient matters outside its entries too.
// It doesn't if every path back ends at values that entries were assembled from.
func takesWholeGradient(s *Scope, t *Tensor) bool {
	if !s.Tracks(t) {
		return false
	}
	seen := map[*engine.Node]bool{nil: true}
	for pending := []*engine.Node{t.Edge().Node}; len(pending) > 0; pending = pending[1:] {
		node := pending[0]
		if node.Name() == assembledNode {
			continue
		}
		if !node.TakesSparse || len(node.Inputs()) == 0 {
			return true
		}
		for _, input := range node.Inputs() {
			if !seen[input.Node] {
				seen[input.Node], pending = true, append(pending, input.Node)
			}
		}
	}
	return false
}

// linearly applies a linear operator, whose gradient doesn't end at self's entries. Transposed takes
// a gradient in any layout back, with the help of one more operand, which may be nil.
func linearly(s *Scope, name string, self *Tensor, apply func(*Tensor) *Tensor,
	operand *Tensor, transposed func(s *Scope, grad, operand *Tensor) *Tensor) *Tensor {
	if !takesWholeGradient(s, self) {
		return apply(self)
	}
	// The operand's own gradient goes by way of inner.
	inner := apply(s.Detach(self))
	inner.Internal().RequirePlain()
	node, result := s.NewNode(name, self, inner), s.Detach(inner)
	node.TakesSparse = result.IsSparse()
	node.Save(0, operand)
	node.Backward = func(s *Scope, b *engine.Backward) {
		b.Set(0, transposed(s, b.Grad(0), b.Saved(0)))
		if b.Needs(1) {
			b.Set(1, b.Grad(0))
		}
	}
	node.Attach(result)
	return result
}

// bilinearly is linearly for a product of two sparse tensors. Transposed gives the gradient of the
// first factor from the second, or the reverse.
func bilinearly(s *Scope, name string, a, b *Tensor, apply func(s *Scope, a, b *Tensor) *Tensor,
	transposed func(s *Scope, grad, other *Tensor, first bool) *Tensor) *Tensor {
	if !takesWholeGradient(s, a) && !takesWholeGradient(s, b) {
		return apply(s, a, b)
	}
	node, result := s.NewNode(name, a, b), apply(s, s.Detach(a), s.Detach(b))
	node.TakesSparse = true
	node.Save(0, b)
	node.Save(1, a)
	node.Backward = func(s *Scope, b *engine.Backward) {
		for i := range 2 {
			if b.Needs(i) {
				b.Set(i, transposed(s, b.Grad(0), b.Saved(i), i == 0))
			}
		}
	}
	node.Attach(result)
	return result
}

func unchanged(_ *Scope, grad, _ *Tensor) *Tensor { return grad }
