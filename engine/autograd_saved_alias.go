package engine

import (
	"slices"

	"gotensor/engine/strides"
)

// A follower is the alias under which nodes save an input. If the input is given other data, so is
// its follower. The nodes then see what they would if they held the input itself, without the
// cycle that a later write to that could close.
type follower struct {
	alias Tensor
	// strides are those that the forward pass's kernels were chosen for.
	strides []int
	// misfit, if not nil, describes the input's new data, which the alias can't take.
	misfit *output
}

// retainFollower returns t's follower with a new reference to its alias, and makes one if need be.
func (t *Tensor) retainFollower() *follower {
	if f := t.follower.Load(); f != nil && f.alias.retainIfAlive() {
		if f.alias.showsSame(t) && slices.Equal(f.strides, t.strides) && f.alias.Name() == t.Name() {
			return f
		}
		f.alias.Release()
	}
	f := &follower{strides: t.strides}
	f.alias.initAlias(t)
	t.follower.Store(f)
	return f
}

func (t *Tensor) retainIfAlive() bool {
	for refs := t.refs.Load(); refs > 0; refs = t.refs.Load() {
		if t.refs.CompareAndSwap(refs, refs+1) {
			return true
		}
	}
	return false
}

func (t *Tensor) showsSame(other *Tensor) bool {
	return t.storage == other.storage && t.version == other.version && t.offset == other.offset && t.dtype == other.dtype &&
		t.flags&pending == other.flags&pending && slices.Equal(t.shape, other.shape) && slices.Equal(t.strides, other.strides)
}

// leadFollower passes t's new data on to its follower.
func (t *Tensor) leadFollower() {
	f := t.follower.Load()
	if f == nil || !f.alias.retainIfAlive() {
		return
	}
	defer f.alias.Release()
	if f.misfit = nil; f.alias.describe().describes(t) {
		f.alias.show(t)
	} else {
		f.misfit = new(t.describe())
	}
}

// dismissFollower leaves the nodes that have saved t with the data that they have.
func (t *Tensor) dismissFollower() {
	if t.follower.Load() != nil {
		t.follower.Store(nil)
	}
}

// steady returns the data in its first layout, and in a form that no other thread can replace.
func (f *follower) steady(s *Scope) *Tensor {
	t := s.Detach(&f.alias)
	if slices.Equal(t.strides, f.strides) || t.IsSparse() || strides.MayOverlap(t.shape, f.strides) {
		return t
	}
	laidOut := s.EmptyStrided(t.shape, f.strides, t.Options())
	s.Internal().Copy(laidOut, t, false)
	return laidOut
}
