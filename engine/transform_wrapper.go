package engine

import (
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// A wrapping is what a wrapper's storage has in place of memory. So no kernel can read a wrapper, and all
// its views and aliases share what it wraps. A view needs no rule: Unwrap turns its geometry into the
// same view of the value.
type wrapping struct {
	level *InternalLevel
	// value is the wrapped tensor. Under vmap it has the batch as an extra first dimension.
	// tangent has value's strides, or is nil for zeros.
	value, tangent *Tensor
	// whole and dtype describe the wrapper that stands for all of value.
	whole Geometry
	dtype dtype.DType
	// from is the storage that a promoted tensor had before. The reference is uncounted.
	from *device.Storage
}

// Restore refuses to supply memory.
func (w *wrapping) Restore(*device.Storage) { panic(w.level.refusal()) }

// Release lets go of what is wrapped.
func (w *wrapping) Release() {
	w.value.Release()
	w.tangent.Release()
}

// hollow returns a storage, with one reference, that wraps a value.
func hollow(l *InternalLevel, value *Tensor, whole Geometry) *device.Storage {
	h := new(struct {
		device.Storage
		wrapping
	})
	h.wrapping = wrapping{level: l, value: value.Retain(), whole: whole, dtype: value.dtype}
	bytes := (whole.Offset + strides.Extent(whole.Shape, whole.Strides)) * value.dtype.Size()
	h.Init(device.Block{Bytes: bytes}, value.storage.Backend, value.storage.Device)
	h.Outlived, h.Absent, h.Source = true, true, &h.wrapping
	return &h.Storage
}

// mayWrap is the quick test for a wrapper, or a view that has yet to follow its base's promotion.
// A storage that was promoted from is Outlived, and so is each that wraps.
func (t *Tensor) mayWrap() bool { return t.storage.Outlived }

// wrapping returns what t, which may be nil, wraps, or nil for a plain tensor.
func (t *Tensor) wrapping() *wrapping {
	if t == nil || t.storage == nil || !t.mayWrap() {
		return nil
	}
	t.followPromotion()
	w, _ := t.storage.Source.(*wrapping)
	return w
}

// MayBeWrapper is the quick part of Level.
func (t InternalTensor) MayBeWrapper() bool { return t.storage != nil && t.mayWrap() }

// Level returns the level whose wrapper t is, or nil. t may be nil.
func (t InternalTensor) Level() *InternalLevel {
	if w := t.wrapping(); w != nil {
		return w.level
	}
	return nil
}

// IsBatched reports whether t is, or wraps, a wrapper of vmap.
func (t InternalTensor) IsBatched() bool {
	w := t.wrapping()
	return w != nil && (w.level.Kind == InternalVmap || w.value.Internal().IsBatched())
}

// CarriesGradient reports whether t, which may be nil, or anything that it wraps requires grad.
func (t InternalTensor) CarriesGradient() bool {
	if t.Tensor == nil {
		return false
	}
	w := t.wrapping()
	return t.RequiresGrad() || w != nil && (w.value.Internal().CarriesGradient() || w.tangent.Internal().CarriesGradient())
}

// RequirePlain panics if t is a wrapper.
func (t InternalTensor) RequirePlain() {
	if w := t.wrapping(); w != nil {
		panic(w.level.refusal())
	}
}

func requireUnwrapped(st *device.Storage) {
	if w, ok := st.Source.(*wrapping); ok {
		panic(w.level.refusal())
	}
}

// Wrap returns a level's wrapper for a value. In forward mode it has the tangent, which may be nil, and is
// broadcast and converted to fit.
func (s InternalScope) Wrap(l *InternalLevel, value, tangent *Tensor) *Tensor {
	if value.IsSparse() {
		panic(InternalSparseTransformed())
	}
	// Elements that share an address can't be told apart by a view's geometry.
	mergesGradients := !value.is(contiguous) && strides.MayOverlap(value.shape, value.strides) &&
		(l.HasTangents() || value.wrapping() != nil || value.RequiresGrad())
	if value.is(pending) || mergesGradients {
		value = s.Clone(value, ContiguousFormat)
	}
	whole := value.Geometry()
	if l.Kind == InternalVmap {
		whole.Shape, whole.Strides = whole.Shape[1:], whole.Strides[1:]
	}
	st := hollow(l, value, whole)
	t := s.over(st, value.version, value.dtype, whole)
	if st.Release(); tangent != nil {
		t.wrapping().tangent = s.laidOutLike(value, tangent).Retain()
	}
	return t
}

// InternalSparseTransformed returns the error for a sparse result that would have to be a wrapper.
func InternalSparseTransformed() *Error {
	return errs.New(errs.NotImplemented, "a sparse tensor can't be batched, or followed by grad or jvp")
}

// WrapVariable is Wrap, where at forward_ad's level a backward pass from the wrapper goes on to the value.
func (s InternalScope) WrapVariable(l *InternalLevel, value, tangent *Tensor) *Tensor {
	if l.Kind != InternalDual {
		return s.Wrap(l, value, tangent)
	}
	return s.passGradient("AliasBackward0", s.Wrap(l, value, tangent), value)
}

// laidOutLike returns t, or else a copy, with a model's shape, strides, dtype and device.
func (s *Scope) laidOutLike(model, t *Tensor) *Tensor {
	if model.describe().describes(t) && !t.is(pending|isNumber) && sameSteps(model.shape, model.strides, t.strides) {
		return t
	}
	copied := s.EmptyStrided(model.shape, model.strides, model.Options())
	s.CopyFrom(copied, t, false)
	return copied
}

// Unwrap returns what t, which may be nil, stands for below a level: t itself, unless it is that level's wrapper.
func (s InternalScope) Unwrap(l *InternalLevel, t *Tensor) *Tensor {
	if w := t.wrapping(); w != nil && w.level == l {
		return s.partOf(w, w.value, t)
	}
	return t
}

// Tangent returns the tangent that t, which may be nil, has at a level, or nil.
func (s InternalScope) Tangent(l *InternalLevel, t *Tensor) *Tensor {
	if w := t.wrapping(); w != nil && w.level == l && w.tangent != nil {
		return s.partOf(w, w.tangent, t)
	}
	return nil
}

// partOf returns the view of inner, a wrapping's value or tangent, that t is of the whole wrapper.
func (s *Scope) partOf(w *wrapping, inner, t *Tensor) *Tensor {
	if t.offset == w.whole.Offset && t.dtype == w.dtype && !t.is(pending|cutOff) &&
		slices.Equal(t.shape, w.whole.Shape) && slices.Equal(t.strides, w.whole.Strides) {
		return s.Own(inner)
	}
	g := w.geometryIn(inner, t)
	requireWithin(inner.live(), t.dtype, g)
	noGrad := s.NoGrad
	if t.is(cutOff) {
		s.NoGrad, w.level.Unrecorded = true, true
	}
	view := s.Internal().View(inner, g)
	if view.dtype, view.flags = t.dtype, view.flags|t.flags&pending; s.Tracks(inner) {
		view.deriveFrom(inner)
	}
	s.NoGrad = noGrad
	return view
}

// geometryIn places the elements of the wrapper t in the storage of inner, counting in t's dtype.
func (w *wrapping) geometryIn(inner, t *Tensor) Geometry {
	recount := func(elements int) int {
		if elements*w.dtype.Size()%t.dtype.Size() != 0 {
			panic(errs.New(errs.Runtime, "the transformed tensor's layout doesn't divide into elements of %s: clone() it first", t.dtype))
		}
		return elements * w.dtype.Size() / t.dtype.Size()
	}
	g := Geometry{t.shape, t.strides, t.offset + recount(inner.offset-w.whole.Offset)}
	if t.Numel() == 0 {
		g.Offset = 0
	} else if t.offset*t.dtype.Size() < w.whole.Offset*w.dtype.Size() {
		panic(errs.New(errs.Runtime, "a view of a transformed tensor can't begin before that tensor's first element"))
	}
	if w.level.Kind == InternalVmap {
		g = g.batched(inner.shape[0], recount(inner.strides[0]))
	}
	return g
}

func (g Geometry) batched(size, step int) Geometry {
	return Geometry{append([]int{size}, g.Shape...), append([]int{step}, g.Strides...), g.Offset}
}

// Batch returns t below a level of vmap, with the batch as its first dimension. A tensor that is not
// the level's wrapper is repeated along that.
func (s InternalScope) Batch(l *InternalLevel, t *Tensor) *Tensor {
	if t.Internal().Level() == l {
		return s.Unwrap(l, t)
	}
	return s.Expand(t, append([]int{l.Size}, t.shape...))
}

// Settle makes t, which may be nil, what it wraps, if its level has ended and is not vmap's.
func (s InternalScope) Settle(t *Tensor) *Tensor {
	for w := t.wrapping(); w != nil && w.level.ended && w.level.Kind != InternalVmap; w = t.wrapping() {
		call := s.Enter("")
		s.NoGrad = false
		inner := s.partOf(w, w.value, t)
		if t.base != nil {
			t.forgetBase()
		}
		if t.show(inner); !t.isGradLeaf() {
			t.stopRetaining()
			edge := inner.Edge()
			t.setNode(edge.Node, int32(edge.Output))
		}
		call.Leave()
	}
	return t
}

// Innermost returns the values that t stands for, with no history: under vmap, those of the whole batch.
func (s InternalScope) Innermost(t *Tensor) *Tensor {
	for t = s.Detach(t); t.wrapping() != nil; {
		t = s.Unwrap(t.Internal().Level(), t)
	}
	return t
}

// detachWrapper cuts a wrapper off from the gradients and tangents of all levels. Only its batches stay.
func (s *Scope) detachWrapper(w *wrapping, t *Tensor, detach func(*Scope, *Tensor) *Tensor) *Tensor {
	inner := detach(s, s.partOf(w, w.value, t))
	if w.level.Kind == InternalVmap {
		return s.Internal().Wrap(w.level, inner, nil)
	}
	return inner
}

// Track returns a grad level's wrapper for a value, as a variable to differentiate by, and the stand-in
// for it among a backward pass's inputs.
func (s InternalScope) Track(l *InternalLevel, value *Tensor) (wrapper, input *Tensor) {
	wrapper = s.Wrap(l, value, nil)
	node := s.NewNode("TransformInput")
	node.Backward = func(*Scope, *Backward) {}
	node.Attach(wrapper)
	return wrapper, s.Root(l, wrapper)
}

// Root returns a stand-in for t in a backward pass that runs once the level has ended, or nil if t has no
// gradient at that level.
func (s InternalScope) Root(l *InternalLevel, t *Tensor) *Tensor {
	if t.Internal().Level() != l || t.Edge().Node == nil {
		return nil
	}
	return s.StandIn(t.Edge())
}

// linear applies a linear function to what a level's wrappers wrap, and to their tangents. Under vmap, each
// of its arguments has the batch first. The result has no node at the level.
func (s *Scope) linear(l *InternalLevel, tensors []*Tensor, function func(inner []*Tensor) *Tensor) *Tensor {
	in := s.Internal()
	above, inner := in.Descend(l), make([]*Tensor, len(tensors))
	for i, t := range tensors {
		if l.Kind == InternalVmap {
			inner[i] = in.Batch(l, t)
		} else {
			inner[i] = in.Unwrap(l, t)
		}
	}
	var tangent *Tensor
	value := function(inner)
	if l.HasTangents() {
		for i, t := range tensors {
			if inner[i] = in.Tangent(l, t); inner[i] == nil {
				inner[i] = s.Expand(s.Zeros(nil, t.Options()), t.shape)
			}
		}
		tangent = function(inner)
	}
	result := in.Wrap(l, value, tangent)
	s.Settings = above
	return result
}

// requireOwnLevel panics unless a backward pass from out finds all of the gradient. A wrapper's graph
// has only the steps that involved its own level.
func (p *pass) requireOwnLevel(out *Tensor) {
	l := out.Internal().Level()
	if l == nil || l.Kind != InternalGrad {
		return
	}
	if p.accumulates || slices.ContainsFunc(p.options.Inputs, func(t *Tensor) bool { return t.Internal().Level() != l }) {
		panic(errs.New(errs.Runtime, "inside a function that torch.func differentiates, backward() can't be used, "+
			"and autograd.grad() only for that function's inputs: use torch.func.grad"))
	}
}
