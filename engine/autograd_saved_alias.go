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
	return s.withStrides(s.shallowDetach(&f.alias), f.strides)
}

// CanFollow reports whether the embedder's program can give t, which may be nil, other data that a new
// node would see. A trace's nodes can't, so the trace takes note of t.
func (s InternalScope) CanFollow(t *Tensor) bool {
	if s.IsTracing() {
		s.tracing.follow(t)
		return false
	}
	return t != nil && t.peer != 0 && !t.is(isNumber|inference) && !t.IsSparse() && !s.Packs() && s.level == nil
}

// WithPresentData returns a tensor with t's history, for nodes to save that are to keep t's present data.
func (s InternalScope) WithPresentData(t *Tensor) *Tensor {
	if s.NoGrad || !s.CanFollow(t) {
		return t
	}
	if t.gradLeaf() != nil {
		// Save would see through an alias that leads straight to the leaf.
		return s.PassGradient("AliasBackward0", s.Detach(t), t)
	}
	return withHistory(s.Detach(t), t.Edge())
}

// Follow saves t, which may be nil, in a slot, and its present data in the next.
func (n InternalNode) Follow(slot int, t *Tensor) {
	n.SaveData(slot+1, t)
	n.Save(slot, t)
}

// HasNewData reports whether the tensor that Follow saved in a slot has been given other data. Unlike
// reading the slot, it doesn't mind a write in place.
func (n InternalNode) HasNewData(slot int) bool {
	if slot+1 >= len(n.saved) || n.saved[slot].tensor == nil {
		return false
	}
	now, old := n.saved[slot], n.saved[slot+1].tensor
	return now.follower != nil && now.follower.misfit != nil || now.tensor.version.Load() == now.version && !now.tensor.showsSame(old)
}
