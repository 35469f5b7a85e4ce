package engine

import (
	"slices"
	"sync/atomic"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// restriction says why autograd can't follow a write through a view.
type restriction uint8

const (
	unrestricted restriction = iota
	madeWithoutGrad
	oneOfSeveral
	fromCustomFunction
)

// View is internal: it returns a view of t's memory with no node yet.
func (s *Scope) View(t *Tensor, g Geometry) *Tensor {
	Require(t)
	view, base := s.over(t.storage, t.version, t.dtype, g), t
	// A view that was made a leaf is where gradients end, so it is a base in its own right.
	if t.base != nil && !t.isGradLeaf() {
		base, view.restriction = t.base, t.restriction
	}
	view.base, view.history = base.Retain(), base.history
	if s.NoGrad {
		view.restriction = madeWithoutGrad
	}
	return view
}

// AsStrided returns any view of t's storage, through which gradients flow.
func (s *Scope) AsStrided(t *Tensor, g Geometry) *Tensor {
	Require(t)
	requireWithin(t.storage, t.dtype, g)
	view := s.View(t, g)
	if s.Tracks(t) {
		view.deriveFrom(t)
	}
	return view
}

// deriveFrom gives a view the node that maps its gradient back to source, whose memory it shares.
func (t *Tensor) deriveFrom(source *Tensor) {
	node := newNode("AsStridedBackward0", source)
	move := newRelayout(t, source)
	move.shared = move.to
	node.Backward = func(s *Scope, b *Backward) { b.Set(0, move.apply(s, b.Grad(0))) }
	node.Attach(t)
	node.Release()
}

// refresh brings a view's node up to date with the writes that its base has had.
func (t *Tensor) refresh() {
	if t.base == nil || t.history == t.base.history || t.isGradLeaf() {
		return
	}
	t.history = t.base.history
	if !t.base.is(requiresGrad) || t.base.storage != t.storage {
		return
	}
	t.deriveFrom(t.base)
	if t.restriction == madeWithoutGrad || t.restriction == fromCustomFunction {
		// The view's history was cut or replaced on purpose, and the write has made that untrue.
		t.node.name = "Invalid"
		t.node.Backward = func(*Scope, *Backward) {
			panic(errs.New(errs.Runtime, "a view that was made with gradients off, or returned by a custom "+
				"Function, was used after its base had been modified in place: clone() it first"))
		}
	}
}

// forgetUnreachableBase makes a view an ordinary tensor if nothing else can see its base.
// So a result that an operator shaped from a temporary can be written like any other.
func (t *Tensor) forgetUnreachableBase() {
	if t.base != nil && !t.base.Shared() && !t.is(keepsBase) {
		t.refresh()
		t.forgetBase()
	}
}

func (t *Tensor) forgetBase() {
	base := t.base
	t.base, t.restriction = nil, unrestricted
	base.Release()
}

// Detach returns a tensor that shares t's memory, and has no history.
// Autograd still notices when a value that it saved is overwritten through it.
func (s *Scope) Detach(t *Tensor) *Tensor {
	AnySparse(t)
	return s.over(t.storage, t.version, t.dtype, t.Geometry())
}

// Data is like Detach, but autograd doesn't notice writes through the result.
func (s *Scope) Data(t *Tensor) *Tensor {
	AnySparse(t)
	return s.over(t.storage, new(atomic.Uint32), t.dtype, t.Geometry())
}

// Reinterpret is internal: it returns t's memory as another dtype, with no history.
func (s *Scope) Reinterpret(t *Tensor, d dtype.DType, g Geometry) *Tensor {
	return s.over(t.live(), t.version, d, g)
}

// DetachInPlace makes t a leaf that doesn't require gradients.
func (t *Tensor) DetachInPlace() {
	if AnySparse(t); t.base != nil {
		panic(errs.New(errs.Runtime, "a view can't be detached in place: use detach()"))
	}
	if t.GradFn() != nil {
		t.setNode(nil, 0)
	}
	t.set(requiresGrad, false)
}

// Become is internal: it gives t the geometry and the history of a view just made from it.
func (s *Scope) Become(t, view *Tensor) {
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

// SetData makes t show data's elements, in its dtype and on its device. Its history stays.
func (t *Tensor) SetData(data *Tensor) {
	if AnySparse(t, data) && t.Layout() != data.Layout() {
		panic(errs.New(errs.Runtime, "a %s tensor can't hold %s data", t.Layout(), data.Layout()))
	}
	if t.RequiresGrad() && !data.dtype.IsInexact() {
		panic(errs.New(errs.Runtime, "a tensor that requires grad must hold floating-point or complex data, got %s", data.dtype))
	}
	if t.base != nil && data.storage != t.storage {
		t.forgetBase()
	}
	t.rebind(data.storage, data.Geometry())
	t.dtype = data.dtype
}

func (t *Tensor) rebind(st *device.Storage, g Geometry) {
	old := t.storage
	t.storage = st.Retain()
	if st != old {
		old.Outlived = true
		t.set(recyclable, false)
	}
	t.place(g)
	t.set(claimsSpare, false)
	device.WhenIdle(old.Release)
}

// SetStorage is internal: it makes t a view of a storage on its device, which grows if it has to.
func (s *Scope) SetStorage(t *Tensor, st *device.Storage, g Geometry) {
	if Require(t); st.Sparse {
		panic(sparseRefused())
	}
	if s.Tracks(t) {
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
	if AnySparse(t); slices.Equal(t.shape, shape) && format == PreserveFormat {
		return
	}
	if t.RequiresGrad() {
		panic(errs.New(errs.Runtime, "a tensor that requires grad can't be resized"))
	}
	s.SetStorage(t, t.live(), Geometry{shape, format.Strides(shape), t.offset})
}

// ResizeStorage is internal: it moves a storage to a block of another size, keeping the bytes that fit.
func (s *Scope) ResizeStorage(st *device.Storage, bytes int) {
	if s.tracer != nil && bytes >= st.Bytes && s.tracer.grow(st, bytes) {
		return
	}
	s.RefuseTracing("resize this memory")
	st.Resize(&s.context, bytes)
}
