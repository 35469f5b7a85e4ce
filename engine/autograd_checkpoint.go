package engine

import "slices"

// NodeCount returns how many nodes have been made. As a mark, it tells later nodes from earlier ones.
func (InternalScope) NodeCount() uint64 { return nodeCount.Load() }

// SavingNodes lists the nodes that the outputs depend on, that were made after a mark from NodeCount,
// and that have saved tensors for [InternalNode.TakeSaved]. The order depends only on the graph's
// structure, so activation checkpointing can pair each node with the matching one of a rerun.
func (InternalScope) SavingNodes(outputs []*Tensor, mark uint64) []*Node {
	var reached []*Node
	seen := map[*Node]bool{}
	reach := func(n *Node) {
		if n != nil && n.sequence > mark && !seen[n] {
			seen[n], reached = true, append(reached, n)
		}
	}
	for _, t := range outputs {
		reach(t.Edge().Node)
	}
	for visited := 0; visited < len(reached); {
		n := reached[visited]
		visited++
		for _, edge := range n.inputs {
			reach(edge.Node)
		}
	}
	return slices.DeleteFunc(reached, func(n *Node) bool { return !slices.ContainsFunc(n.saved, savedValue.movable) })
}

// movable reports whether a checkpoint takes this saved tensor. It leaves numbers, and leaves that
// require grad: those stay alive anyway, and so keep the check of their version counter.
func (v savedValue) movable() bool {
	return v.tensor != nil && !v.tensor.is(isNumber) && !v.tensor.isGradLeaf()
}

// TakeSaved moves the saved tensors to the scope, and returns them by slot, with
// nil for those that stay. The node must not run until [InternalNode.PutSaved] has replaced them.
// With checked set, it panics if one has been overwritten since it was saved.
func (n InternalNode) TakeSaved(s *Scope, checked bool) []*Tensor {
	taken := make([]*Tensor, len(n.saved))
	for slot, value := range n.saved {
		if !value.movable() {
			continue
		}
		if checked {
			n.check(slot)
		}
		taken[slot], n.saved[slot] = s.Own(value.tensor), savedValue{source: value.source}
		value.tensor.Release()
	}
	return taken
}

// PutSaved fills the slots that TakeSaved emptied, with the tensors taken from the matching node of a
// rerun.
func (n InternalNode) PutSaved(tensors []*Tensor) {
	for slot, t := range tensors {
		if t != nil && slot < len(n.saved) && n.saved[slot].tensor == nil {
			n.saved[slot].tensor, n.saved[slot].version = t.Retain(), t.version.Load()
		}
	}
}
