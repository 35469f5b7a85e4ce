package engine

import (
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// BeginWrite panics unless t may be written in place by an operator with the given node,
// which is nil if it records none. Call EndWrite after the write.
func (s *Scope) BeginWrite(t *Tensor, node *Node) {
	anySparse(t)
	if !t.is(contiguous) && strides.Repeats(t.shape, t.strides) {
		panic(errs.New(errs.Runtime,
			"can't write to an expanded tensor, several of whose elements share an address: clone() it first"))
	}
	s.BeginFill(t, node)
}

// BeginFill is BeginWrite for an operator that writes one value everywhere,
// so that elements may share an address.
func (s *Scope) BeginFill(t *Tensor, node *Node) {
	anySparse(t)
	s.requireWritable(t, node != nil)
	if st := t.live(); st.ReadOnly || st.Guard != nil {
		st.BeginWrite(&s.context)
	}
}

func (s *Scope) requireWritable(t *Tensor, recorded bool) {
	s.requireMutable(t)
	if s.NoGrad || !recorded && (t.base == nil || !t.base.is(requiresGrad)) {
		return
	}
	var what string
	switch {
	case t.isGradLeaf():
		what = "a leaf that requires grad"
	case t.base == nil:
		return
	case t.restriction == madeWithoutGrad:
		what = "a view that was made with gradients off"
	case t.restriction == oneOfSeveral:
		what = "one of several views that an operator returned"
	case t.restriction == fromCustomFunction:
		what = "a view that a custom Function returned"
	case t.base.isGradLeaf():
		what = "a view of a leaf that requires grad"
	case t.base.storage != t.storage || t.base.dtype == t.dtype && !t.liesWithin(t.base):
		what = "a view whose base has since been resized or given other data"
	default:
		return
	}
	panic(errs.New(errs.Runtime, "%s can't be modified in place while gradients are recorded: "+
		"use no_grad(), or clone() it first", what))
}

func (t *Tensor) liesWithin(base *Tensor) bool {
	extent := strides.Extent(t.shape, t.strides)
	return extent == 0 || t.offset >= base.offset && t.offset+extent <= base.offset+strides.Extent(base.shape, base.strides)
}

// EndWrite increments t's version counter after a write. If node is not nil, it becomes t's history.
func (s *Scope) EndWrite(t *Tensor, node *Node) {
	anySparse(t)
	t.version.Add(1)
	if node != nil && t.dtype.IsInexact() {
		node.Attach(t)
		s.rebase(t)
	}
}

// EndWriteFrom is EndWrite after value has been copied into t, which takes on value's history.
func (s InternalScope) EndWriteFrom(t, value *Tensor) {
	t.version.Add(1)
	if edge := value.Edge(); edge.Node != nil && t.dtype.IsInexact() && !s.NoGrad {
		t.setNode(edge.Node, int32(edge.Output))
		s.rebase(t)
	}
}

// rebase updates the history of the tensors that share t's memory, after a write has given t a new
// node. If t is a view, its base gets a node that splits the gradient: the part that t covers goes to
// t's node, and the rest to the base's old one. Each view of the base, t included, gets its new node
// from refresh, when it is next used.
func (s *Scope) rebase(t *Tensor) {
	base := t.base
	if base == nil {
		t.history++
		return
	}
	t.history = base.history
	node := s.NewNode("CopySlices", base, t)
	inside := newRelayout(base, t)
	inside.shared = inside.to
	outside := relayout{from: inside.from, to: inside.from, erased: &inside.to, fromPairs: inside.fromPairs, toPairs: inside.fromPairs}
	node.Backward = func(s *Scope, b *Backward) {
		if b.Needs(0) {
			b.Set(0, outside.apply(s, b.Grad(0)))
		}
		if b.Needs(1) {
			b.Set(1, inside.apply(s, b.Grad(0)))
		}
	}
	node.Attach(base)
	base.history++
}
