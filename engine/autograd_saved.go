package engine

import (
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// savedValue is a tensor that a node saves for its backward step, with the version that it had then.
//
// Usually tensor is a detached alias, and source holds the original's history. Holding the original
// would make a reference cycle if that is a result of this node, or becomes one by a later write.
//
// These are held themselves, with no alias: numbers and leaves that require grad, which can't become
// results; a custom function's constants, since its code may rely on their identity; and tensors with a
// pin ([InternalPin]), whose objects have to stay alive. So is a program's tensor until a pack hook gets it.
type savedValue struct {
	tensor  *Tensor
	source  Edge
	version uint32
	// was, if not nil, has the shape, dtype and device of a tensor that is held itself. SetData can
	// change those without changing the version counter.
	was *output
	// follower is set if tensor is the alias inside a follower (autograd_saved_alias.go).
	follower *follower
	// packed, if not nil, is there in place of tensor (autograd_saved_hooks.go).
	packed *packedValue
}

// Save keeps t, which may be nil, in a slot for [Backward.Saved]. Attach a result before saving it.
// If an input is given other data meanwhile, the backward step gets that, as in PyTorch.
func (n *Node) Save(slot int, t *Tensor) {
	if t != nil && t.node == n {
		// t is n's own result, so save only its data and its place among the results. If t is a view
		// that n has just written, t.Edge would refresh it to a history that holds n: a reference
		// cycle.
		n.Internal().SaveData(slot, t)
		return
	}
	t.Internal().RequireSavable()
	switch leaf := t.gradLeaf(); {
	case t == nil:
		n.put(slot, savedValue{})
	case t.is(isNumber) || n.Context != nil && (leaf == t || t.Edge().Node == nil):
		n.put(slot, savedValue{tensor: t.Retain(), version: t.version.Load()})
	case leaf != nil:
		n.put(slot, savedValue{tensor: leaf.Retain(), version: leaf.version.Load(), was: new(leaf.describe())})
	case t.is(pinsPeer) || n.awaitsPacking && t.peer != 0:
		source := t.Edge()
		source.Node.Retain()
		n.put(slot, savedValue{tensor: t.Retain(), source: source, version: t.version.Load(), was: new(t.describe())})
	default:
		f, source := t.retainFollower(), t.Edge()
		source.Node.Retain()
		n.put(slot, savedValue{tensor: &f.alias, source: source, version: t.version.Load(), follower: f})
	}
}

// gradLeaf returns t if it is a leaf that requires grad. If t is an alias of such a leaf, as
// [Node.Saved] returns, it returns the leaf. Otherwise it returns nil.
func (t *Tensor) gradLeaf() *Tensor {
	if t == nil || !t.is(requiresGrad) {
		return nil
	}
	leaf := t.node.leaf
	if leaf == t || leaf != nil && leaf.isGradLeaf() && leaf.storage == t.storage && formOf(leaf).sameElements(t) {
		return leaf
	}
	return nil
}

// SaveData is Save for the data that t has now: a later SetData on t doesn't reach the backward step.
func (n InternalNode) SaveData(slot int, t *Tensor) {
	if t == nil {
		n.put(slot, savedValue{})
		return
	}
	t.Internal().RequireSavable()
	alias := new(Tensor)
	alias.initAlias(t)
	value := savedValue{tensor: alias, source: Edge{n.Node, int(t.output)}, version: t.version.Load()}
	if t.node != n.Node {
		value.source = t.Edge()
		value.source.Node.Retain()
	}
	n.put(slot, value)
}

// initAlias makes a zero Tensor an alias of another, with one reference and no history.
func (t *Tensor) initAlias(of *Tensor) {
	t.storage, t.shape, t.strides, t.offset = of.live().Retain(), of.shape, of.strides, of.offset
	t.version, t.dtype, t.flags = of.version, of.dtype, of.flags&(contiguous|rowMajor|pending|cutOff)
	if t.refs.Store(1); of.Name() != "" {
		t.SetName(of.Name())
	}
}

func (n *Node) put(slot int, value savedValue) {
	if missing := slot + 1 - len(n.saved); missing > 0 {
		n.saved = append(n.saved, make([]savedValue, missing)...)
	}
	n.saved[slot] = value
}

// Saved returns the tensor in a slot, with its history. It panics if the tensor has been
// overwritten since it was saved, or released by a backward pass.
func (n *Node) Saved(s *Scope, slot int) *Tensor {
	return s.Internal().Settle(n.savedWithHistory(s, slot))
}

func (n *Node) savedWithHistory(s *Scope, slot int) *Tensor {
	value := n.check(slot)
	if value.packed != nil {
		return withHistory(s.shallowDetach(value.packed.Unpack(s)), value.source)
	}
	if value.was != nil && value.source.Node == nil {
		value.source = value.tensor.Edge()
	}
	if value.source.Node == nil {
		return value.steady(s)
	}
	var t *Tensor
	if value.follower != nil {
		t = value.follower.steady(s)
	} else {
		t = s.shallowDetach(value.tensor)
	}
	t.setNode(value.source.Node, int32(value.source.Output))
	return t
}

// steady returns the saved tensor. A follower, or a tensor that the field was describes, is returned as
// a private alias, so that SetData on another thread can't change it during the backward step.
func (v savedValue) steady(s *Scope) *Tensor {
	switch {
	case v.follower != nil:
		return v.follower.steady(s)
	case v.was != nil:
		return s.shallowDetach(v.tensor)
	}
	return s.Own(v.tensor)
}

// check returns a slot's value, and panics if that has been freed, written in place or given unfit
// data.
func (n *Node) check(slot int) savedValue {
	if n.spent {
		panic(errs.New(errs.Runtime, "the values saved for this backward pass were freed by an earlier one: "+
			"pass retain_graph=True to go through a graph a second time"))
	}
	if slot >= len(n.saved) {
		panic(errs.New(errs.Runtime, "nothing has been saved in slot %d", slot))
	}
	value := n.saved[slot]
	if t := value.tensor; t != nil && t.version.Load() != value.version {
		panic(withNames(errs.New(errs.Runtime, "a %s tensor of shape %s that the gradient needs was modified in place: "+
			"it was saved at version %d and is now at version %d",
			t.dtype, strides.Format(t.shape), value.version, t.version.Load()).With(errs.SavedTensorWrite), []*Tensor{t}))
	}
	value.requireUnreplaced()
	return value
}

func (v savedValue) requireUnreplaced() {
	var was, now output
	switch t := v.tensor; {
	case v.was != nil && !v.was.describes(t):
		was, now = *v.was, t.describe()
	case v.follower != nil && v.follower.misfit != nil:
		was, now = t.describe(), *v.follower.misfit
	default:
		return
	}
	panic(withNames(errs.New(errs.Runtime, "a tensor that the gradient needs was given other data: it was %s, and is now %s",
		was, now), []*Tensor{v.tensor}))
}

func (n *Node) releaseSaved() {
	values := n.saved
	// Concurrent passes share a leaf's node, which saves nothing and must not be written.
	if len(values) == 0 {
		return
	}
	n.saved, n.spent = nil, true
	for _, value := range values {
		if value.tensor.Release(); value.packed != nil {
			value.packed.Release()
		}
		if value.source.Node != n {
			value.source.Node.Release()
		}
	}
}
