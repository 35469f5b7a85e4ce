package engine

import (
	"slices"

	"gotensor/engine/dtype"
	"gotensor/engine/graph"
)

// backwardGraph is the traced backward pass of a Graph, cached under the gradients that it takes and
// gives.
type backwardGraph struct {
	// wanted says for each result whether it has a gradient, and for each leaf whether it needs one.
	wanted []bool
	graph  *Graph
}

// inheritance is what a backward graph gets from the forward run: its saved tensors, and its node's
// edges.
type inheritance struct {
	saved []*Tensor
	edges []Edge
}

func (r *tracer) inherit(forward *Graph) {
	if forward == nil {
		return
	}
	g := r.graph
	for _, saved := range forward.saved {
		b := saved.buffer
		g.inherited = append(g.inherited, r.program.Add(&graph.Buffer{Name: b.Name, Bytes: b.Bytes, Device: b.Device, Backend: b.Backend, Given: true}))
	}
	for st, i := range forward.savedAt {
		r.buffers[st] = g.inherited[i]
		r.inherited[st] = forward.saved[i].isChecked
	}
	for _, l := range forward.leaves {
		g.leaves = append(g.leaves, leaf{standIn: l.standIn.Retain(), argument: -1})
	}
}

// edges returns where the gradient of each leaf goes in this run.
func (r *replay) edges(inherited []Edge) []Edge {
	if r.graph.roots == nil {
		return nil
	}
	edges := make([]Edge, len(r.graph.leaves))
	for i, l := range r.graph.leaves {
		switch {
		case i < len(inherited):
			edges[i] = inherited[i]
		case l.argument >= 0:
			edges[i] = r.arguments[l.argument].Edge()
		default:
			edges[i] = l.edge
		}
	}
	return edges
}

// attach gives the results one autograd node, which stands for the whole run.
func (r *replay) attach(results []*Tensor, edges []Edge) {
	g, s := r.graph, r.scope
	if g.roots == nil {
		return
	}
	node := s.NewNode("TracedBackward")
	for _, edge := range edges {
		node.inputs = append(node.inputs, Edge{edge.Node.Retain(), edge.Output})
	}
	g.refs.Add(1)
	node.Context, node.Backward = g, g.backward
	for i, root := range g.roots {
		if root == nil {
			node.Attach(nil)
			continue
		}
		t, b := results[i], g.results[i].Buffer
		if node.Attach(t); t.Device().IsCUDA() {
			node.stream = s.context.Stream(int(t.Device().Index))
		}
		if g.results[i].rewritten {
			continue
		}
		// This result shares memory with an input or another result, whose history a write through it
		// would have to change too. So make it a view that can't be written while gradients are
		// recorded.
		others := slices.Concat(g.results[:i], g.results[i+1:])
		if b.Given || slices.ContainsFunc(others, func(other result) bool { return other.Buffer == b }) {
			t.base, t.restriction = s.Detach(t).Retain(), fromCustomFunction
			t.flags |= keepsBase
		}
	}
	for _, argument := range results[g.returned:] {
		s.rebase(argument)
	}
	for slot, saved := range g.saved {
		whole := r.tensorAt(graph.View{Buffer: saved.buffer, Shape: []int{saved.buffer.Bytes}, Strides: []int{1}, DType: dtype.Uint8})
		if !saved.isChecked {
			whole = s.Data(whole)
		}
		whole.SetName(saved.buffer.Name)
		node.Save(slot, whole)
	}
	r.followInputs(node)
}

func (g *Graph) backward(s *Scope, b *Backward) {
	inherited := inheritance{edges: b.node.inputs}
	for slot := range g.saved {
		inherited.saved = append(inherited.saved, b.Saved(slot))
	}
	g.takeNewData(s, b, inherited.saved)
	var wanted []bool
	var seeds []*Tensor
	for i := range g.roots {
		if wanted = append(wanted, b.Given(i)); b.Given(i) {
			seeds = append(seeds, b.Grad(i))
		}
	}
	for i := range g.leaves {
		wanted = append(wanted, b.Needs(i))
	}
	if !slices.Contains(wanted[len(g.roots):], true) {
		return
	}
	grads := g.backwardFor(s, wanted, seeds).run(s, seeds, inherited)
	for i := range g.leaves {
		if b.Needs(i) {
			b.Set(i, grads[0])
			grads = grads[1:]
		}
	}
}

// backwardFor finds or traces the backward graph for a set of gradients.
func (g *Graph) backwardFor(s *Scope, wanted []bool, seeds []*Tensor) *Graph {
	g.lock.Lock()
	known := g.backwards
	g.lock.Unlock()
	for _, candidate := range known {
		if slices.Equal(candidate.wanted, wanted) && candidate.graph.Fits(s, seeds) {
			return candidate.graph
		}
	}
	s.Internal().RefuseTracing("run a graph, or its backward pass,")
	options := BackwardOptions{RetainGraph: true, CreateGraph: !s.NoGrad}
	var outputs []*Tensor
	for i, root := range g.roots {
		if wanted[i] {
			outputs = append(outputs, root)
		}
	}
	for i, l := range g.leaves {
		if wanted[len(g.roots)+i] {
			options.Inputs = append(options.Inputs, l.standIn)
		}
	}
	made := s.trace(g, seeds, func(s *Scope, seeds []*Tensor) []*Tensor {
		options.Seeds = seeds
		return s.Gradients(outputs, options)
	})
	made.compile(&s.context)
	g.lock.Lock()
	defer g.lock.Unlock()
	g.backwards = append(slices.Clip(g.backwards), backwardGraph{wanted, made})
	return made
}
