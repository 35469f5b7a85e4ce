package engine

import (
	"slices"

	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// Every write that involves a wrapper is a copy: an in-place operator first makes its result apart.
// If the target lies below the source's level, it is promoted: it becomes a wrapper, with all its views.

// copyAtLevel is [InternalScope.Copy] where a level has a wrapper among the two. That level's graph
// doesn't see it, but those below do.
func (s *Scope) copyAtLevel(l *InternalLevel, t, src *Tensor, async bool) {
	in, call := s.Internal(), s.Enter("")
	seen := s.writesSeen || t.peer != 0 || t.base != nil && (t.base.peer != 0 || t.base == s.seenBase)
	followed := t.dtype.IsInexact() && (l.HasTangents() || !s.NoGrad)
	above := in.Descend(l)
	s.writesSeen = false
	switch {
	case t.Internal().Level() == l:
	case l.Kind == InternalVmap && seen:
		panic(errs.New(errs.Runtime, "under vmap, a batch can't be written in place into a tensor that has none: "+
			"use the operator's out-of-place form, or make the tensor from a batched one, as with new_zeros()"))
	case l.Kind == InternalVmap || followed:
		s.promote(l, t)
	}
	from := in.Unwrap(l, src)
	if l.Kind == InternalVmap && from != src && src.Rank() < t.Rank() {
		shape := slices.Concat([]int{l.Size}, slices.Repeat([]int{1}, t.Rank()-src.Rank()), src.shape)
		steps, _ := strides.View(from.shape, from.strides, shape)
		from = s.AsStrided(from, Geometry{shape, steps, from.offset})
	}
	tangent := in.Tangent(l, src)
	if tangent != nil && (src.peer != 0 || src.base != nil) {
		tangent = s.Clone(tangent, PreserveFormat) // The program may yet write to the source's.
	}
	s.writesSeen = seen
	s.CopyFrom(in.Unwrap(l, t), from, async)
	if s.writesSeen = false; l.HasTangents() && t.Internal().Level() == l {
		s.writeTangent(t, tangent)
	}
	s.Settings = above
	call.Leave()
}

// WillWritePartOf notes that the rest of the embedder's call writes through a view of t.
func (s InternalScope) WillWritePartOf(t *Tensor) {
	if t.peer != 0 {
		s.seenBase = t.base
	}
}

// writeTangent gives the elements of t a tangent, where nil is zeros. It makes a new tangent for the
// storage, since other wrappers may share the old one.
func (s *Scope) writeTangent(t, part *Tensor) {
	w, zero := t.wrapping(), s.Number(dtype.Int(0))
	tangent := part
	isWhole := t.dtype == w.dtype && !t.is(pending) && t.offset == w.whole.Offset &&
		slices.Equal(t.shape, w.whole.Shape) && slices.Equal(t.strides, w.whole.Strides)
	switch {
	case part == nil && (isWhole || w.tangent == nil):
	case isWhole:
		tangent = s.laidOutLike(w.value, part)
	default:
		tangent = s.EmptyStrided(w.whole.Shape, w.whole.Strides, w.value.Options())
		s.CopyFrom(tangent, orElse(w.tangent, zero), false)
		s.CopyFrom(s.partOf(w, tangent, t), orElse(part, zero), false)
	}
	old := w.tangent
	w.tangent = tangent.Retain()
	old.Release()
}

func orElse(t, fallback *Tensor) *Tensor {
	if t == nil {
		return fallback
	}
	return t
}

// promote makes t's base a level's wrapper for what it was, before all of t is overwritten.
func (s *Scope) promote(l *InternalLevel, t *Tensor) {
	base := t
	if t.base != nil && t.base.storage == t.storage {
		base = t.base
	}
	if base.is(pending) || !base.is(contiguous) && strides.MayOverlap(base.shape, base.strides) {
		panic(errs.New(errs.NotImplemented, "a transformed tensor can't be written into a conjugate or expanded one: clone() that first"))
	}
	value := withHistory(s.alias(base, base.version, base.Geometry()), base.Edge())
	if l.Kind == InternalVmap {
		value = s.repeated(value, l.Size, t.Numel()*t.dtype.Size() < base.Numel()*base.dtype.Size())
	}
	st := hollow(l, value, base.Geometry())
	st.Source.(*wrapping).from = base.storage
	base.rebind(st, base.Geometry())
	st.Release()
	if base.isGradLeaf() {
		l.leaves = append(l.leaves, base.Retain())
	} else if !l.Records() {
		base.setNode(nil, 0)
	}
	t.followPromotion()
}

// makeDualLeaf makes a wrapper of forward_ad's level a leaf, which the graph below it leads to as well.
func (s *Scope) makeDualLeaf(w *wrapping, t *Tensor) {
	t.node = &Node{name: "AccumulateGrad", leaf: t}
	t.set(requiresGrad, true)
	value := withHistory(s.shallowDetach(s.partOf(w, w.value, t)), t.Edge())
	t.show(s.Internal().Wrap(w.level, value, s.Internal().Tangent(w.level, t)))
	w.level.leaves = append(w.level.leaves, t.Retain())
}

// repeated returns room for count tensors that are laid out as t is. With filled, each is a copy of t.
func (s *Scope) repeated(t *Tensor, count int, filled bool) *Tensor {
	g := t.Geometry().batched(count, strides.Extent(t.shape, t.strides))
	batch := s.EmptyStrided(g.Shape, g.Strides, t.Options())
	if noGrad := s.NoGrad; filled {
		s.NoGrad = false
		s.CopyFrom(batch, t, false)
		s.NoGrad = noGrad
	}
	return batch
}

// Repeat returns so many copies of t, with its strides, along a new first dimension.
func (s InternalScope) Repeat(t *Tensor, count int) *Tensor {
	return s.repeated(s.Detach(t), count, true)
}

// followPromotion moves a view to the storage that its base has been promoted to, if it is behind.
func (t *Tensor) followPromotion() {
	if t.base == nil || t.base.storage == t.storage {
		return
	}
	top, _ := t.base.storage.Source.(*wrapping)
	for w := top; w != nil; w, _ = w.from.Source.(*wrapping) {
		if w.from == t.storage {
			if t.rebind(t.base.storage, t.Geometry()); !top.level.Records() && !t.isGradLeaf() {
				t.setNode(nil, 0)
			}
		}
		if w.from == nil || t.storage == t.base.storage {
			return
		}
	}
}

// Replace makes t an alias of value in place of a copy, if t is an operator's own temporary.
// It reports whether it did.
func (s InternalScope) Replace(t, value *Tensor) bool {
	if t.peer != 0 || t.base != nil || t.Shared() || t.storage.Shared() || t.mayWrap() || t.storage.Fixed ||
		value.base != nil || !t.describe().describes(value) || !sameSteps(t.shape, t.strides, value.strides) {
		return false
	}
	t.show(value)
	t.version = value.version
	edge := value.Edge()
	t.setNode(edge.Node, int32(edge.Output))
	return true
}
