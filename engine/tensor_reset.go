package engine

import (
	"slices"
	"sync/atomic"

	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// Reset makes t an alias of other, whatever its shape, dtype or device. It keeps t's name and clears
// its Grad. Earlier views of t keep the old memory. Gradients flow through t to other, unless t is a
// leaf that requires grad. Such a leaf stays one, with its hooks, if the new dtype can have gradients.
func (s *Scope) Reset(t, other *Tensor) {
	anySparse(t, other)
	t.Internal().RequirePlain()
	other.Internal().RequirePlain()
	s.Internal().RefuseTracing("reset a tensor")
	if t == other {
		return
	}
	t.refresh()
	isLeaf := t.isGradLeaf()
	if isLeaf && !s.NoGrad && other.GradFn() != nil {
		panic(errs.New(errs.Runtime, "a leaf that requires grad can't take on another tensor's history: use no_grad(), or detach() that"))
	}
	call := s.Enter("")
	alias := s.Detach(other)
	if !isLeaf && s.Tracks(other) {
		if !other.IsSparse() && !other.descendsFrom(t) {
			alias = s.Internal().View(other, other.Geometry())
		}
		s.Internal().PassGradient("AliasBackward0", alias, other)
	}
	t.shareVersion(other.version)
	t.SetGrad(nil)
	t.stopRetaining()
	if !isLeaf || !alias.dtype.IsInexact() {
		t.setNode(alias.node, 0)
	}
	if t.base != nil {
		t.forgetBase()
	}
	if alias.base != nil {
		t.base, t.history, t.restriction = alias.base.Retain(), alias.history, alias.restriction
	}
	t.dismissFollower()
	t.show(alias)
	t.set(unversioned, other.is(unversioned))
	t.set(isNumber, false)
	call.Leave()
}

func (t *Tensor) descendsFrom(ancestor *Tensor) bool {
	for t != nil && t != ancestor {
		t = t.base
	}
	return t != nil
}

// shareVersion gives t another version counter. A node may have saved t itself, as it does a leaf or a
// constant, and has to see that t changed. So the new counter is then moved past the old one.
func (t *Tensor) shareVersion(counter *atomic.Uint32) {
	if old := t.version.Load(); t.Shared() && t.GradFn() == nil && counter.Load() <= old {
		counter.Store(old + 1)
	}
	t.version = counter
}

// Reinitialize gives t a shape and options, and does nothing if it has them already. Otherwise its
// elements are not initialised. It keeps its memory if that is large enough, has the right dtype and
// device, and is not shared. A dtype or a device that is not given stays as it is.
func (s *Scope) Reinitialize(t *Tensor, shape []int, options Options) {
	Require(t)
	strides.Validate(shape)
	options.DType, options.Device = options.DType.Or(t.dtype), s.Resolve(options.Device.Or(t.Device()))
	suits := options.DType == t.dtype && options.Device == t.Device() && (!options.Pinned || t.Internal().IsPinned())
	if !suits || !slices.Equal(shape, t.shape) {
		s.Internal().RefuseTracing("reinitialise a tensor")
		if t.RequiresGrad() {
			panic(errs.New(errs.Runtime, "a tensor that requires grad can't be given another shape, dtype or device"))
		}
		if suits && t.isAlone() && t.IsAllocated() && (t.offset+strides.Count(shape))*t.dtype.Size() <= t.storage.Bytes {
			s.Resize(t, shape, ContiguousFormat)
		} else {
			call := s.Enter("")
			s.Reset(t, s.Data(s.Empty(shape, options)))
			call.Leave()
		}
	}
	if options.RequiresGrad {
		t.SetRequiresGrad(true)
	}
}

// ReinitializeAndCopyFrom makes t a copy of src, in src's shape: it is [Scope.Reinitialize] and then
// [Scope.CopyFrom]. Unless the options say otherwise, t takes src's dtype and stays on its device.
func (s *Scope) ReinitializeAndCopyFrom(t, src *Tensor, options Options, async bool) {
	Require(t, src)
	src.Internal().RequireValue()
	call := s.Enter("")
	if src == t {
		src = s.Detach(t)
	}
	options.DType = options.DType.Or(src.dtype)
	leaf := options.RequiresGrad
	options.RequiresGrad = false
	s.Reinitialize(t, src.shape, options)
	if s.CopyFrom(t, src, async); leaf {
		t.SetRequiresGrad(true)
	}
	call.Leave()
}
