package engine

import (
	"slices"
	"sync"
	"sync/atomic"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
)

// template is the autograd graph that tracing built, with a placeholder for each real tensor.
//
// A run of the Graph makes a single node. When a gradient reaches that, a backward pass through the
// template is itself traced. The result is another Graph, which reads the buffers that the run saved.
// That has a template too, so gradients of every order work.
type template struct {
	// roots stand for the results, and are nil for those that need no gradient.
	roots  []*Tensor
	leaves []leaf
	// saved lists the buffers that a run saves for its backward graph. savedAt maps a storage in the
	// template to its position in that list.
	saved    []savedBuffer
	savedAt  map[*device.Storage]int
	followed []followedInput
	// inherited holds a backward graph's buffers for what its forward graph saved.
	inherited []*graph.Buffer

	lock      sync.Mutex
	backwards []backwardGraph
}

// leaf stands for an edge that leads out of the trace.
type leaf struct {
	standIn *Tensor
	// In a run, the gradient goes to the argument of this number. If that is negative, it goes to edge.
	// If that is zero too, the leaf is inherited, and it goes where the forward run's does.
	argument int
	edge     Edge
}

type savedBuffer struct {
	buffer *graph.Buffer
	// isChecked is set if a write to it after the run has to be an error.
	isChecked bool
}

// passOn adds a buffer to those that a run saves for its backward graph. st stands for it in the
// template.
func (t *template) passOn(st *device.Storage, b *graph.Buffer, isChecked bool) {
	at := slices.IndexFunc(t.saved, func(s savedBuffer) bool { return s.buffer == b })
	if at < 0 {
		at, t.saved = len(t.saved), append(t.saved, savedBuffer{buffer: b})
	}
	if t.savedAt == nil {
		t.savedAt = map[*device.Storage]int{}
	}
	t.savedAt[st], t.saved[at].isChecked = at, t.saved[at].isChecked || isChecked
	b.Kept = !b.Given
}

// cutter turns the nodes that a trace made into the template. It replaces each edge that leads out of
// the trace, and each saved tensor, with a placeholder.
type cutter struct {
	*tracer
	pending  []*Node
	standIns map[Edge]Edge
	// storages holds what stands for each buffer in the template.
	storages map[*graph.Buffer]*device.Storage
	// captured holds the nodes of the captured tensors. A sequence number can't identify those, since
	// another thread may have made one during the trace.
	captured  map[*Node]bool
	followers followers
}

// cutTemplate makes the results' history the graph's template.
func (r *tracer) cutTemplate(results []*Tensor) {
	g := r.graph
	c := cutter{tracer: r, standIns: map[Edge]Edge{}, storages: map[*graph.Buffer]*device.Storage{}, captured: map[*Node]bool{}}
	for _, w := range r.watched {
		c.captured[w.edge.Node] = true
	}
	for i, t := range results {
		if t == nil || !t.RequiresGrad() || g.results[i].same != nil && !g.results[i].rewritten {
			continue
		}
		if g.roots == nil {
			g.roots = make([]*Tensor, len(results))
		}
		edge := c.cut(t.Edge())
		g.roots[i] = symbolic(t.describe())
		g.roots[i].setNode(edge.Node, int32(edge.Output))
	}
	if g.roots == nil {
		return
	}
	c.followers = r.newFollowers()
	for st, isChecked := range r.inherited {
		g.passOn(st, r.buffers[st], isChecked)
	}
	for len(c.pending) > 0 {
		n := c.pending[len(c.pending)-1]
		c.pending = c.pending[:len(c.pending)-1]
		for i := range n.inputs {
			c.replace(&n.inputs[i])
		}
		for i := range n.saved {
			c.cutSaved(n, &n.saved[i])
		}
	}
	g.followed = c.followers.list(g)
	for _, st := range c.storages {
		st.Release()
	}
}

// cut returns the edge to use in the template.
func (c *cutter) cut(edge Edge) Edge {
	n := edge.Node
	switch {
	case n == nil || n.inTemplate:
		return edge
	case n.leaf == nil && n.sequence > c.nodesBefore && !c.captured[n]:
		n.inTemplate, c.pending = true, append(c.pending, n)
		return edge
	case c.standIns[edge].Node != nil:
		return c.standIns[edge]
	}
	l := leaf{standIn: symbolic(edge.describe()), argument: c.argumentOf(n.leaf)}
	l.standIn.SetRequiresGrad(true)
	l.standIn.node.inTemplate = true
	if l.argument >= 0 {
		l.standIn.node.hooks, n.hooks = n.hooks, nil
		l.standIn.node.hookGaps, n.hookGaps = n.hookGaps, 0
	}
	if l.argument < 0 && (n.leaf == nil || c.captured[n] || c.symbolOf(n.leaf.storage) == nil) {
		l.edge = Edge{n.Retain(), edge.Output}
	}
	c.graph.leaves, c.standIns[edge] = append(c.graph.leaves, l), l.standIn.Edge()
	return c.standIns[edge]
}

func (c *cutter) replace(edge *Edge) {
	old := edge.Node
	*edge = c.cut(*edge)
	edge.Node.Retain()
	old.Release()
}

// cutSaved replaces a saved tensor with one whose memory and version belong to the template.
func (c *cutter) cutSaved(n *Node, value *savedValue) {
	t := value.tensor
	if t == nil || t.is(isNumber) || t.IsSparse() && !t.RequiresGrad() && value.source.Node == nil {
		return
	}
	if t.IsSparse() {
		panic(errs.New(errs.NotImplemented, "a traced function can't have the gradient of a sparse tensor"))
	}
	if value.requireUnreplaced(); t.isGradLeaf() {
		value.source = Edge{Node: t.node.Retain()}
	}
	if value.source.Node != n {
		c.replace(&value.source)
	}
	b := c.bufferOf(t.storage)
	if c.followers.noteSaved(t, b); c.storages[b] == nil {
		holder := symbolic(output{shape: []int{b.Bytes}, dtype: dtype.Uint8, device: b.Device})
		c.storages[b] = holder.storage
		c.graph.passOn(holder.storage, b, true)
	}
	value.was, value.follower = nil, nil
	value.tensor = &Tensor{storage: c.storages[b].Retain(), version: new(atomic.Uint32), dtype: t.dtype, flags: t.flags & pending}
	value.tensor.refs.Store(1)
	value.tensor.version.Store(t.version.Load())
	value.tensor.place(t.Geometry())
	t.Release()
}

func (t *template) releaseTemplate() {
	for _, backward := range t.backwards {
		backward.graph.Release()
	}
	releaseAll(t.roots)
	for _, l := range t.leaves {
		l.standIn.Release()
		l.edge.Node.Release()
	}
}
