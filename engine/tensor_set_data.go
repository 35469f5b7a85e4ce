package engine

import (
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// Become gives t the geometry and the history of a view just made from it. That is how in-place view
// operators, such as squeeze_, work.
func (s InternalScope) Become(t, view *Tensor) {
	s.requireWritable(t, view.node != nil)
	if view.IsSparse() {
		t.rebind(view.storage, view.Geometry())
	}
	t.place(view.Geometry())
	t.set(claimsSpare, false)
	t.version.Add(1)
	if view.node != nil {
		t.setNode(view.node, view.output)
	}
}

// SetData makes t share data's memory, with data's shape, dtype and device, as assigning to .data does
// in PyTorch. Its history stays.
func (t *Tensor) SetData(data *Tensor) {
	if anySparse(t, data) && t.Layout() != data.Layout() {
		panic(errs.New(errs.Runtime, "a %s tensor can't hold %s data", t.Layout(), data.Layout()))
	}
	if t.wrapping() != nil || data.wrapping() != nil {
		panic(errs.New(errs.Runtime, "the data of a tensor can't be replaced inside a transform: use copy_()"))
	}
	if t.isMeta() != data.isMeta() {
		panic(errs.New(errs.Runtime, "a tensor on %s can't hold data on %s: make a new tensor, or swap the two", t.Device(), data.Device()))
	}
	if t.Edge().Node != nil && !data.dtype.IsInexact() {
		panic(errs.New(errs.Runtime, "a tensor that requires grad must hold floating-point or complex data, got %s", data.dtype))
	}
	if t.base != nil && data.storage != t.storage {
		t.forgetBase()
	}
	t.show(data)
	t.leadFollower()
}

// show makes t an alias of data. It keeps its own history and version counter.
func (t *Tensor) show(data *Tensor) {
	t.rebind(data.storage, data.Geometry())
	t.dtype, t.flags = data.dtype, t.flags&^ofData|data.flags&ofData
}

func (t *Tensor) rebind(st *device.Storage, g Geometry) {
	// A release can be put off, and until then a storage that stays would count as shared.
	if old := t.storage; st != old {
		t.storage, old.Outlived = st.Retain(), true
		t.set(recyclable, false)
		defer device.WhenIdle(old.Release)
	}
	t.place(g)
	t.set(claimsSpare, false)
}

// SetStorage makes t a view of a storage on its device, which grows if it has to.
func (s InternalScope) SetStorage(t *Tensor, st *device.Storage, g Geometry) {
	if Require(t); st.Sparse {
		panic(sparseRefused())
	}
	t.Internal().RequirePlain()
	requireUnwrapped(st)
	if s.requireMutable(t); s.Tracks(t) {
		panic(errs.New(errs.Runtime, "a tensor that requires grad can't be given another storage or size"))
	}
	if st.Device != t.Device() {
		panic(errs.New(errs.Runtime, "a tensor on %s can't view a storage on %s", t.Device(), st.Device))
	}
	if extent := strides.CheckedExtent(g.Shape, g.Strides); extent > 0 && g.Offset >= 0 {
		strides.Validate([]int{g.Offset})
		if needed := (g.Offset + extent) * t.dtype.Size(); needed > st.Bytes {
			s.ResizeStorage(st, needed)
		}
	}
	requireWithin(st, t.dtype, g)
	if t.base != nil && st != t.storage {
		t.forgetBase()
	}
	hadSpare := st == t.storage && (t.is(claimsSpare) || t.IsLazy())
	t.rebind(st, Geometry{slices.Clone(g.Shape), slices.Clone(g.Strides), g.Offset})
	t.set(claimsSpare, hadSpare && t.IsDense() && t.isAlone())
	t.version.Add(1)
}

// Resize gives t another shape, keeping the leading elements of its storage as they lie.
// The storage grows if it has to, and never shrinks. New elements are not initialised.
func (s *Scope) Resize(t *Tensor, shape []int, format MemoryFormat) {
	if anySparse(t); slices.Equal(t.shape, shape) && format == PreserveFormat {
		return
	}
	if t.RequiresGrad() {
		panic(errs.New(errs.Runtime, "a tensor that requires grad can't be resized"))
	}
	s.Internal().SetStorage(t, t.live(), Geometry{shape, format.Strides(shape), t.offset})
}

// ResizeStorage moves a storage to a block of another size, keeping the bytes that fit.
func (s InternalScope) ResizeStorage(st *device.Storage, bytes int) {
	if s.IsTracing() && bytes >= st.Bytes && s.tracing.grow(st, bytes) {
		return
	}
	s.RefuseTracing("resize this memory")
	st.Resize(&s.context, bytes)
}
