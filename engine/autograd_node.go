package engine

import (
	"fmt"
	"slices"
	"sync/atomic"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// A Node is one operator's step in the graph of gradients.
//
// To write a differentiable function: if [Scope.Tracks] its inputs, make a node with
// [Scope.NewNode], set Backward, [Node.Attach] the results, and [Node.Save] what Backward reads.
type Node struct {
	// Backward turns the gradients of the results into those of the inputs.
	// It must not capture tensors: only saved ones are kept alive.
	Backward func(s *Scope, b *Backward)
	// Holomorphic lets Backward multiply by the plain derivative, as it would for real numbers.
	// Complex gradients are then conjugated on their way in and out, as PyTorch's convention needs.
	Holomorphic bool
	// TakesSparse lets Backward see a sparse gradient as it is, and not made dense.
	TakesSparse bool
	// Context, if not nil, is released when the node is freed. A custom function keeps its state there.
	Context Held

	name    string
	inputs  []Edge
	outputs []output
	saved   []savedValue
	hooks   []registeredHook
	// leaf is set on an accumulator: the node that adds to a leaf's gradient.
	leaf *Tensor
	// lock is held while the Grad of the leaf, or of a result, is added to.
	lock device.Lock
	// sequence numbers the nodes as they are made. Inputs come from earlier nodes, so sorting by it
	// orders the graph topologically.
	sequence uint64
	stream   device.Stream
	peer     uintptr
	refs     atomic.Int32
	// hookGaps counts the removed hooks that still have a place in hooks.
	hookGaps int32
	// spent is set once a backward pass has released the saved values.
	spent bool
	// anyDevice lets a gradient be on another device than its input.
	anyDevice bool
	// defers is set if the node was made in a deferring scope, which makes a backward pass through it defer too.
	defers bool
	// inTemplate is set once the node belongs to a traced graph's template (trace_template.go).
	inTemplate bool
	// awaitsPacking is set if a pack hook will get what the node saves (autograd_saved_hooks.go).
	awaitsPacking bool

	// Most nodes' inputs and outputs fit in these arrays, so that the node is a single allocation.
	inputRoom  [2]Edge
	outputRoom [1]output
}

// An Edge leads to one result of a node. The zero Edge stands for an input that needs no gradient.
type Edge struct {
	Node   *Node
	Output int
}

// output describes one result of a node, which its gradient has to match.
type output struct {
	shape  []int
	dtype  dtype.DType
	device Device
	// retainer is the result itself, if RetainGrad was called on it. The reference is uncounted.
	retainer *Tensor
}

var nodeCount atomic.Uint64

var uncheckedLinks atomic.Int32

// noteLink is called before a graph or a recording grows by one part, and now and then checks that
// memory is left. Those parts lie on Go's heap, where the checks made for tensors don't reach, and Go
// ends the process when its heap can't grow.
func noteLink() {
	const linksPerCheck, linkBytes = 1 << 12, 2 << 10
	if uncheckedLinks.Add(1) >= linksPerCheck {
		memory.RequireHeap(linksPerCheck, linkBytes)
		uncheckedLinks.Store(0)
	}
}

// Tracks reports whether an operator on these tensors, which may be nil, has to record a node.
func (s *Scope) Tracks(inputs ...*Tensor) bool { return !s.NoGrad && tracks(len(inputs), inputs) }

// TracksFirst is Tracks where only the first few inputs have a gradient.
func (s InternalScope) TracksFirst(count int, inputs ...*Tensor) bool {
	return !s.NoGrad && tracks(count, inputs)
}

func tracks(count int, inputs []*Tensor) bool {
	for _, t := range inputs[:count] {
		if t != nil && t.RequiresGrad() {
			// No node is recorded if all the inputs are inference tensors.
			return !t.is(inference) || hasOrdinary(inputs)
		}
	}
	return false
}

// NewNode returns a node with an edge for each input, which may be nil.
func (s *Scope) NewNode(name string, inputs ...*Tensor) *Node {
	n := newNode(name, inputs...)
	n.defers = s.defers
	if s.nodes = append(s.nodes, n); s.packing != InternalPackNothing {
		s.Internal().WillSave(n)
	}
	for _, t := range inputs {
		if t != nil && t.Device().IsCUDA() {
			n.stream = s.context.Stream(int(t.Device().Index))
		}
	}
	return n
}

func newNode(name string, inputs ...*Tensor) *Node {
	noteLink()
	n := &Node{name: name}
	n.refs.Store(1)
	n.inputs, n.outputs = n.inputRoom[:0], n.outputRoom[:0]
	for _, t := range inputs {
		var edge Edge
		if t != nil {
			edge = t.Edge()
			edge.Node.Retain()
		}
		n.inputs = append(n.inputs, edge)
	}
	n.sequence = nodeCount.Add(1)
	return n
}

// Name returns a name such as "MulBackward0".
func (n *Node) Name() string { return n.name }

// Inputs returns an edge for each input. The caller must not change the slice.
func (n *Node) Inputs() []Edge { return n.inputs }

// Leaf returns the tensor whose gradient n accumulates, or nil if n is an operator's node.
func (n *Node) Leaf() *Tensor { return n.leaf }

// Needs reports whether input i requires a gradient.
func (n *Node) Needs(i int) bool { return n.inputs[i].Node != nil }

// ResultCount returns how many results have been attached.
func (n InternalNode) ResultCount() int { return len(n.outputs) }

// Peer returns the field in which the embedder stores the address of its object for n.
func (n InternalNode) Peer() *uintptr { return &n.peer }

// Attach makes n the history of its results, in order. Only floating-point and complex ones are
// differentiable; nil takes up a place. A nil node does nothing.
func (n *Node) Attach(results ...*Tensor) {
	if n == nil {
		return
	}
	for _, t := range results {
		if t == nil {
			n.outputs = append(n.outputs, output{})
			continue
		}
		n.outputs = append(n.outputs, t.describe())
		if t.dtype.IsInexact() {
			t.setNode(n, int32(len(n.outputs)-1))
		}
	}
}

// AttachViews is Attach for several views of one tensor, as split returns. Those can't then be written
// in place while gradients are recorded.
func (n InternalNode) AttachViews(views []*Tensor) {
	n.Attach(views...)
	for _, view := range views {
		view.restriction = max(view.restriction, oneOfSeveral)
	}
}

func (t *Tensor) describe() output { return output{shape: t.shape, dtype: t.dtype, device: t.Device()} }

func (o output) describes(t *Tensor) bool {
	return t.dtype == o.dtype && t.Device() == o.device && slices.Equal(t.shape, o.shape)
}

func (o output) String() string {
	return fmt.Sprintf("%s %s on %s", o.dtype, strides.Format(o.shape), o.device)
}

func (e Edge) describe() output {
	if leaf := e.Node.leaf; leaf != nil {
		return leaf.describe()
	}
	return e.Node.outputs[e.Output]
}
