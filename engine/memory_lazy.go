package engine

import (
	"slices"
	"sync/atomic"

	"gotensor/engine/device"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// Lazy returns a contiguous tensor with a shape and no memory. Reading it is an error until
// a write of the whole tensor has allocated it.
func (s *Scope) Lazy(shape []int, options Options) *Tensor {
	if options.Pinned {
		panic(errs.New(errs.NotImplemented, "a lazy tensor can't be pinned"))
	}
	if s.IsTracing() || s.Resolve(options.Device).IsMeta() {
		return s.Empty(shape, options)
	}
	strides.Validate(shape)
	on, d, f := s.Resolve(options.Device), options.DType.Or(s.FloatDType()), new(fresh)
	f.storage.Init(device.Block{Bytes: strides.Count(shape) * d.Size()}, backendOf(on), on)
	f.storage.Absent = f.storage.Bytes > 0
	t := s.stamp(s.adopt(f, d))
	t.place(Geometry{Shape: slices.Clone(shape), Strides: strides.Contiguous(shape)})
	t.SetRequiresGrad(options.RequiresGrad)
	return t
}

// IsAllocated reports whether t has memory: whether it is not lazy, freed, dropped or on Meta.
func (t *Tensor) IsAllocated() bool {
	anySparse(t)
	_, symbolic := t.storage.Source.(*symbol)
	return !t.storage.Absent || symbolic || t.storage.IsPending()
}

// IsLazy reports whether t has no memory and, unlike a dropped tensor, no value either.
func (t *Tensor) IsLazy() bool {
	anySparse(t)
	return t.storage.Absent && t.storage.Source == nil
}

// RequireValue panics if t is lazy.
func (t InternalTensor) RequireValue() {
	if t.IsLazy() && t.Numel() > 0 {
		t.restore()
	}
}

// FreeMemory makes t a lazy tensor of its shape. Views and arrays that were taken from it keep
// the old memory, and so does a graph of gradients that needs it.
func (s *Scope) FreeMemory(t *Tensor) {
	Require(t)
	s.Internal().RefuseTracing("free memory")
	if t.GradFn() != nil {
		panic(errs.New(errs.Runtime, "the tensor is part of a graph of gradients: detach() it, or use drop_()"))
	}
	call := s.Enter("")
	t.dismissFollower()
	t.SetData(s.Lazy(t.shape, t.Options()))
	t.shareVersion(new(atomic.Uint32))
	call.Leave()
}

// prepareOverwrite gives a lazy tensor memory, if the write that follows sets all of it.
func (s *Scope) prepareOverwrite(t *Tensor) {
	st := t.live()
	if !st.Absent || st.Source != nil {
		return
	}
	if !t.coversStorage() {
		panic(errs.New(errs.Runtime, "the tensor has no memory, so the first write must be to all of it"))
	}
	s.Internal().RefuseTracing("allocate a lazy tensor")
	defer s.context.Alone().End()
	st.Block, st.Absent = st.Backend.Allocate(&s.context, st.Bytes), false
}

// coversStorage reports whether t covers its whole storage, not counting spare capacity.
func (t *Tensor) coversStorage() bool {
	owner, bytes := t, t.storage.Bytes
	if t.base != nil && t.base.storage == t.storage {
		owner = t.base
	}
	if owner.is(claimsSpare) {
		bytes = owner.Numel() * owner.dtype.Size()
	}
	return t.IsDense() && t.offset == 0 && t.Numel()*t.dtype.Size() >= bytes
}
