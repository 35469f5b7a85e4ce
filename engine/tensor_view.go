package engine

import (
	"sync/atomic"

	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// restriction says why autograd can't follow a write through a view.
type restriction uint8

const (
	unrestricted restriction = iota
	madeWithoutGrad
	oneOfSeveral
	fromCustomFunction
)

// View returns a view of t's memory with no node yet.
func (s InternalScope) View(t *Tensor, g Geometry) *Tensor {
	if Require(t); t.mayWrap() {
		t.followPromotion()
	}
	view, base := s.over(t.storage, t.version, t.dtype, g), t
	view.flags |= t.flags & (ofData | unversioned)
	// A view of a view has the same base. The exception is a view that was made a leaf: gradients end
	// there, so it is a base itself.
	if t.base != nil && !t.isGradLeaf() {
		base, view.restriction = t.base, t.restriction
	}
	view.base, view.history = base.Retain(), base.history
	if s.NoGrad {
		if view.restriction = madeWithoutGrad; t.mayWrap() && t.wrapping() != nil && t.Internal().CarriesGradient() {
			view.flags |= cutOff
		}
	}
	return view
}

// AsStrided returns any view of t's storage, through which gradients flow.
func (s *Scope) AsStrided(t *Tensor, g Geometry) *Tensor {
	Require(t)
	requireWithin(t.storage, t.dtype, g)
	view := s.Internal().View(t, g)
	if s.Tracks(t) {
		view.deriveFrom(t)
	}
	return view
}

// deriveFrom gives a view the node that maps its gradient back to source, whose memory it shares.
func (t *Tensor) deriveFrom(source *Tensor) { t.deriveBy(source, newRelayout(t, source)) }

func (t *Tensor) deriveBy(source *Tensor, move relayout) {
	node := newNode("AsStridedBackward0", source)
	move.shared = move.to
	node.Backward = func(s *Scope, b *Backward) { b.Set(0, move.apply(s, b.Grad(0))) }
	node.Attach(t)
	node.Release()
}

// refresh gives a view a new node if a write in place has changed its base's history since.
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
		// This view's gradient was meant to be cut off, or to go through a custom function. The new
		// node would do neither, so a backward pass through it is an error.
		t.node.name = "Invalid"
		t.node.Backward = func(*Scope, *Backward) {
			panic(errs.New(errs.Runtime, "a view that was made with gradients off, or returned by a custom "+
				"Function, was used after its base had been modified in place: clone() it first"))
		}
	}
}

// forgetUnreachableBase makes a view an ordinary tensor if nothing else refers to its base. So when an
// operator returns a view of its own temporary, the limits on writing to views don't apply to that.
func (t *Tensor) forgetUnreachableBase() {
	if t.base != nil && !t.base.Shared() && !t.is(keepsBase) {
		t.wrapping() // A view has to follow its base's promotion first.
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
	if w := t.wrapping(); w != nil {
		return s.detachWrapper(w, t, (*Scope).Detach)
	}
	return s.shallowDetach(t)
}

// shallowDetach is Detach for the graph that t itself is in: what a wrapper wraps keeps its history and tangent.
func (s *Scope) shallowDetach(t *Tensor) *Tensor {
	anySparse(t)
	return s.alias(t, t.version, t.Geometry())
}

// Data is like Detach, but autograd doesn't notice writes through the result.
func (s *Scope) Data(t *Tensor) *Tensor {
	if w := t.wrapping(); w != nil {
		return s.detachWrapper(w, t, (*Scope).Data)
	}
	anySparse(t)
	return s.alias(t, new(atomic.Uint32), t.Geometry())
}

// alias returns some of t's elements, with no history.
func (s *Scope) alias(t *Tensor, version *atomic.Uint32, g Geometry) *Tensor {
	alias := s.over(t.storage, version, t.dtype, g)
	if alias.flags |= t.flags & ofData; s.Inference {
		alias.flags |= t.flags & unversioned
	}
	return alias
}

// Reinterpret returns t's memory as another dtype, with no history.
func (s InternalScope) Reinterpret(t *Tensor, d dtype.DType, g Geometry) *Tensor {
	if t.Internal().RequireResolved(); t.wrapping() != nil {
		// The elements have no gradient as another dtype, so only the batches stay.
		t = s.Detach(t)
	}
	return s.stamp(s.over(t.live(), t.version, d, g))
}

// DetachInPlace makes t a leaf that doesn't require gradients.
func (t *Tensor) DetachInPlace() {
	if anySparse(t); t.base != nil {
		panic(errs.New(errs.Runtime, "a view can't be detached in place: use detach()"))
	}
	if t.wrapping() != nil {
		panic(errs.New(errs.Runtime, "a transformed tensor can't be detached in place: use detach()"))
	}
	if t.GradFn() != nil {
		t.setNode(nil, 0)
	}
	t.set(requiresGrad, false)
}
