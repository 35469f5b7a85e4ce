package engine

import (
	"slices"

	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// Saved-tensor hooks let a program keep something else in place of each tensor that a node saves: a
// pack hook makes that, and an unpack hook turns it back into a tensor.
//
// Nodes first save as usual, and are packed when the embedder's call ends. So a hook never runs in the
// middle of an operator, and never sees the nodes that an operator made and dropped.

// InternalPacking says which of a scope's nodes are packed.
type InternalPacking uint8

// Hooks that were set outside a trace get the tensors that a run of its graph saves, and so must not
// get those of the traced steps too.
const (
	InternalPackNothing InternalPacking = iota
	InternalPackEager
	InternalPackTraced
)

// InternalPacked is what a pack hook made of a tensor.
type InternalPacked interface {
	Held
	// Unpack returns the tensor, owned by s.
	Unpack(s *Scope) *Tensor
}

// packedValue is a packed tensor, with the metadata that the node's kernels were chosen for.
type packedValue struct {
	InternalPacked
	was     output
	layout  Layout
	strides []int
}

// SetPacking says which of the nodes made from now on wait for [InternalScope.PackSaved].
func (s InternalScope) SetPacking(packing InternalPacking) { s.packing = packing }

// Packs reports whether what new nodes save will be packed.
func (s InternalScope) Packs() bool {
	return s.packing != InternalPackNothing && s.IsTracing() == (s.packing == InternalPackTraced)
}

// WillSave is called before n saves anything. NewNode does that, so only a node from an earlier scope
// needs it.
func (s InternalScope) WillSave(n *Node) {
	if n.awaitsPacking = s.Packs(); n.awaitsPacking {
		s.unpacked = append(s.unpacked, n)
	}
}

// AwaitsPacking reports whether PackSaved has any nodes to look at.
func (s InternalScope) AwaitsPacking() bool { return len(s.unpacked) > 0 }

// PackSaved replaces each tensor that the scope's live nodes have saved with what pack makes of it.
func (s InternalScope) PackSaved(pack func(*Tensor) InternalPacked) {
	nodes := s.unpacked
	s.unpacked = nil
	for _, n := range nodes {
		for slot := range n.saved {
			// A hook may have freed the node, or run its backward step.
			if n.saved != nil {
				n.pack(s.Scope, slot, pack)
			}
		}
	}
}

func (n *Node) pack(s *Scope, slot int, pack func(*Tensor) InternalPacked) {
	value := n.saved[slot]
	// A tensor that has been overwritten stays, for the backward step to report.
	if t := value.tensor; t == nil || t.is(isNumber) || t.version.Load() != value.version {
		return
	}
	call := s.Enter("")
	defer call.Leave()
	s.nodes = append(s.nodes, n.Retain())
	t := s.Own(value.tensor)
	if value.follower != nil || value.source.Node != nil && value.was == nil {
		t = withHistory(s.shallowDetach(t), value.source)
		if value.source.Node == n {
			// If the hook kept a result with its history, the node would keep itself alive.
			defer t.setNode(nil, 0)
		}
	}
	source, packed := value.source, &packedValue{was: t.describe(), layout: t.Layout(), strides: t.strides}
	if source.Node == nil && t.Edge().Node != nil {
		source = t.Edge()
		s.nodes = append(s.nodes, source.Node.Retain())
	}
	packed.InternalPacked = pack(t)
	if t.version.Load() != value.version {
		packed.Release()
		panic(errs.New(errs.Runtime, "a pack hook modified its tensor in place"))
	}
	if n.spent {
		packed.Release()
		return
	}
	if value.source.Node == nil {
		source.Node.Retain()
	}
	n.saved[slot] = savedValue{source: source, packed: packed}
	value.tensor.Release()
}

// withHistory gives t, a new alias, the history that an edge leads to, and returns it.
func withHistory(t *Tensor, source Edge) *Tensor {
	if source.Node != nil && t.dtype.IsInexact() {
		t.setNode(source.Node, int32(source.Output))
	}
	return t
}

// unpackForKernels returns the tensor with the metadata that it had when it was saved, and no history.
func (p *packedValue) unpackForKernels(s *Scope) *Tensor {
	t := s.shallowDetach(p.Unpack(s))
	if !slices.Equal(t.shape, p.was.shape) || t.Layout() != p.layout {
		panic(errs.New(errs.Runtime, "an unpack hook returned a %s tensor, %s, for one that was %s", t.Layout(), t.describe(), p.was))
	}
	return s.withStrides(s.Convert(t, Conversion{DType: p.was.dtype, Device: p.was.device}), p.strides)
}

// withStrides returns t, or a copy with the given strides if it has others and those don't overlap.
func (s *Scope) withStrides(t *Tensor, steps []int) *Tensor {
	if slices.Equal(t.strides, steps) || t.IsSparse() || strides.MayOverlap(t.shape, steps) {
		return t
	}
	laidOut := s.EmptyStrided(t.shape, steps, t.Options())
	s.Internal().Copy(laidOut, t, false)
	return laidOut
}

// unpacked returns the tensor of a packed slot. The hook runs once in a step, however many gradients
// read the slot.
func (b *Backward) unpacked(slot int, value savedValue) *Tensor {
	s := b.pass.scope
	if b.fromHooks == nil {
		b.fromHooks = make([]*Tensor, len(b.node.saved))
	}
	if b.fromHooks[slot] == nil {
		b.fromHooks[slot] = value.packed.unpackForKernels(s).Retain()
	}
	if s.NoGrad {
		return s.Own(b.fromHooks[slot])
	}
	return withHistory(s.shallowDetach(b.fromHooks[slot]), value.source)
}

// unpackBehind puts the tensors back into the nodes behind the results that are newer than a sequence
// number. A trace's template needs them, since its backward graph reads what the forward graph saved.
func (s *Scope) unpackBehind(results []*Tensor, sequence uint64) {
	call, seen := s.Enter(""), map[*Node]bool{}
	var reached []*Node
	reach := func(n *Node) {
		if n != nil && n.sequence > sequence && !seen[n] {
			seen[n], reached, s.nodes = true, append(reached, n), append(s.nodes, n.Retain())
		}
	}
	for _, t := range results {
		if t != nil {
			reach(t.Edge().Node)
		}
	}
	for len(reached) > 0 {
		n := reached[0]
		reached = reached[1:]
		for _, edge := range n.inputs {
			reach(edge.Node)
		}
		for slot, value := range n.saved {
			if reach(value.source.Node); value.packed != nil {
				t := value.packed.unpackForKernels(s)
				n.saved[slot] = savedValue{tensor: t.Retain(), source: value.source, version: t.version.Load()}
				value.packed.Release()
			}
		}
	}
	call.Leave()
}
