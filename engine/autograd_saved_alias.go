package engine

import "slices"

// A follower is the alias that nodes save in place of an input. When SetData gives the input other
// data, the follower gets it too. So the nodes see what they would if they held the input itself, as
// PyTorch's do, but a later write to the input can't make a reference cycle.
type follower struct {
	alias Tensor
	// strides are those that the forward pass's kernels were chosen for.
	strides []int
	// misfit, if not nil, describes new data of another shape, dtype or device. The alias doesn't take
	// that, and the backward step fails.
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

// leadFollower gives t's follower, if it has one, the data that t has just been given.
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

// dismissFollower cuts the link to t's follower, so that the nodes which saved t keep its present data.
func (t *Tensor) dismissFollower() {
	if t.follower.Load() != nil {
		t.follower.Store(nil)
	}
}

// steady returns the data with the strides that the forward pass saw, in a private alias or a copy,
// which no other thread can call SetData on.
func (f *follower) steady(s *Scope) *Tensor {
	return s.withStrides(s.Detach(&f.alias), f.strides)
}
