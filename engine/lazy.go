package engine

import (
	"slices"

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
	if s.IsTracing() {
		return s.Empty(shape, options)
	}
	strides.Validate(shape)
	on, d, f := s.Resolve(options.Device), options.DType.Or(s.FloatDType()), new(fresh)
	f.storage.Init(device.Block{Bytes: strides.Count(shape) * d.Size()}, Backend(on), on)
	f.storage.Absent = f.storage.Bytes > 0
	t := s.adopt(f, d)
	t.place(Geometry{Shape: slices.Clone(shape), Strides: strides.Contiguous(shape)})
	t.SetRequiresGrad(options.RequiresGrad)
	return t
}

// IsAllocated reports whether t has memory: whether it is neither lazy, freed nor dropped.
func (t *Tensor) IsAllocated() bool {
	st := t.live()
	_, symbolic := st.Source.(*symbol)
	return !st.Absent || symbolic
}

// FreeMemory makes t a lazy tensor of its shape. Views and arrays that were taken from it keep
// the old memory, and so does a graph of gradients that needs it.
func (s *Scope) FreeMemory(t *Tensor) {
	Require(t)
	s.RefuseTracing("free memory")
	if t.GradFn() != nil {
		panic(errs.New(errs.Runtime, "the tensor is part of a graph of gradients: detach() it, or use drop_()"))
	}
	t.SetData(s.Lazy(t.shape, t.Options()))
}

// prepareOverwrite gives a lazy tensor memory, if the write that follows sets all of its storage.
func (s *Scope) prepareOverwrite(t *Tensor) {
	st := t.live()
	if !st.Absent || st.Source != nil {
		return
	}
	if !t.IsDense() || t.Numel()*t.dtype.Size() != st.Bytes {
		panic(errs.New(errs.Runtime, "the tensor has no memory, so the first write must be to all of it"))
	}
	s.RefuseTracing("allocate a lazy tensor")
	st.Block, st.Absent = st.Backend.Allocate(&s.context, st.Bytes), false
}
