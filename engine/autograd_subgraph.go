package engine

import "slices"

// WholeNodes reports whether each layer has to end in the same node as PyTorch's. That is so while a
// module with a register_backward_hook hook runs, since the hook sees the last node's gradients.
func (s InternalScope) WholeNodes() bool { return s.wholeNodes }

// SetWholeNodes turns that on or off.
func (s InternalScope) SetWholeNodes(on bool) { s.wholeNodes = on }

// InternalWhole is an operator in progress under [InternalScope.WholeNodes]. Its steps build a
// graph of their own on aliases of its inputs, and one node then stands for that graph.
type InternalWhole struct{ inputs, aliases []*Tensor }

// BeginWhole replaces the inputs, which may be nil, with aliases. It does nothing
// and returns nil unless a node is to be recorded.
func (s InternalScope) BeginWhole(inputs ...**Tensor) *InternalWhole {
	w := new(InternalWhole)
	for _, t := range inputs {
		w.inputs = append(w.inputs, *t)
	}
	// A tracer has to see every node.
	if !s.Tracks(w.inputs...) || s.IsTracing() {
		return nil
	}
	for _, t := range inputs {
		if s.Tracks(*t) {
			*t = s.PassGradient("AliasBackward0", s.Detach(*t), *t)
		}
		w.aliases = append(w.aliases, *t)
	}
	return w
}

// End gives the result the one node, and returns the result. The node gets as many outputs as results
// says, to match PyTorch's, but only the first is used.
func (w *InternalWhole) End(s *Scope, name string, results int, result *Tensor) *Tensor {
	if i := slices.Index(w.aliases, result); i >= 0 {
		return w.inputs[i]
	}
	if !result.RequiresGrad() {
		return result
	}
	node := s.NewNode(name, w.inputs...)
	for slot, t := range append(w.aliases, result) {
		node.saveHistory(slot, t)
	}
	node.Attach(append([]*Tensor{result}, make([]*Tensor, results-1)...)...)
	node.Backward = backwardOfWhole
	return result
}

// saveHistory keeps where the gradient of t, which may be nil, goes, and none of its data.
func (n *Node) saveHistory(slot int, t *Tensor) {
	var value savedValue
	if t != nil {
		value.source = t.Edge()
		value.source.Node.Retain()
	}
	n.put(slot, value)
}

func backwardOfWhole(s *Scope, b *Backward) {
	standIn := func(slot int) *Tensor {
		edge := b.node.check(slot).source
		t := symbolic(edge.describe())
		defer t.Release()
		t.setNode(edge.Node, int32(edge.Output))
		return s.Own(t)
	}
	// The inner graph is retained, since a second derivative may pass through it too. It is freed when
	// the outer node releases its saved values.
	options := BackwardOptions{Seeds: []*Tensor{b.Grad(0)}, RetainGraph: true, CreateGraph: !s.NoGrad}
	var wanted []int
	for i := range b.node.inputs {
		if b.Needs(i) && b.node.check(i).source.Node != nil {
			wanted, options.Inputs = append(wanted, i), append(options.Inputs, standIn(i))
		}
	}
	if len(wanted) == 0 {
		return
	}
	for k, grad := range s.Gradients([]*Tensor{standIn(len(b.node.inputs))}, options) {
		b.Set(wanted[k], grad)
	}
}
