package engine

import (
	"cmp"
	"math"
	"slices"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/device"
	"gotensor/engine/errs"
)

// pass is one backward walk through a graph. It runs on the caller's goroutine and streams.
type pass struct {
	scope   *Scope
	options BackwardOptions
	outputs []*Tensor
	roots   []Edge
	// tasks is made once there are too many to search order for one.
	tasks map[*Node]*task
	// spareTasks are allocated together, and not yet in use.
	spareTasks []task
	// order lists the tasks so that each comes after all that send it a gradient.
	order []*task
	// limited is set if only the gradients of options.Inputs are wanted.
	limited bool
	// accumulates is set if gradients go to Grad, and not to captured.
	accumulates bool
	captured    []*Tensor
	// borrowed holds the storages that [Scope.Drop] had freed, and that the pass has recomputed for a
	// time.
	borrowed []*device.Storage
	// gatherings holds the gradients for hooks on several tensors (autograd_group_hooks.go).
	gatherings map[*InternalGroup]*gathering
	// backward is for the node that is running.
	backward Backward
}

// task is a node's part in a pass.
type task struct {
	node *Node
	// grads are the gradients of the node's results, added up so far. The task owns them.
	grads []*Tensor
	// rank orders the tasks, highest first. An accumulator runs right after the last node that sends it
	// a gradient.
	rank uint64
	// place is the task's index in the pass's order.
	place int
	// ends lists the gatherings that are complete once the task has had its turn.
	ends []*gathering
	// wanted is set if the pass needs the gradients of the node's results. runs is set if it also needs
	// those of its inputs, so that the node has to run.
	wanted, runs bool
	captures     []capture
	// gradRoom holds the grads of a node with one result.
	gradRoom [1]*Tensor
}

// capture says that the gradient of a node's result number output is that of Inputs[input].
type capture struct{ output, input int }

func (s *Scope) newPass(outputs []*Tensor, options BackwardOptions, accumulates bool) *pass {
	if len(options.Seeds) > len(outputs) {
		panic(errs.New(errs.Runtime, "got %d gradients for %d outputs", len(options.Seeds), len(outputs)))
	}
	for i, t := range options.Inputs {
		if anySparse(t); !t.RequiresGrad() {
			panic(errs.New(errs.Runtime, "input %d doesn't require grad", i))
		}
	}
	return &pass{
		scope: s, options: options, outputs: outputs,
		limited: len(options.Inputs) > 0, accumulates: accumulates, captured: make([]*Tensor, len(options.Inputs)),
	}
}

// taskOf returns a node's task, or nil.
func (p *pass) taskOf(n *Node) *task {
	if p.tasks != nil {
		return p.tasks[n]
	}
	for _, t := range p.order {
		if t.node == n {
			return t
		}
	}
	return nil
}

func (p *pass) addTask(n *Node) *task {
	const mostSearched, leastTogether, mostTogether = 24, 4, 128
	if len(p.spareTasks) == 0 {
		p.spareTasks = make([]task, min(max(len(p.order), leastTogether), mostTogether))
		p.order = slices.Grow(p.order, len(p.spareTasks))
	}
	t := &p.spareTasks[0]
	t.node, p.spareTasks, p.order = n, p.spareTasks[1:], append(p.order, t)
	if p.tasks != nil {
		p.tasks[n] = t
	} else if len(p.order) > mostSearched {
		p.tasks = make(map[*Node]*task, 4*mostSearched)
		for _, each := range p.order {
			p.tasks[each.node] = each
		}
	}
	return t
}

// nodesPerPoll is how many nodes a pass handles between two pauses.
const nodesPerPoll = 4096

// pause lets the embedder run its other threads and handle Ctrl-C, and checks that Go's heap has room
// for the next tasks.
func (p *pass) pause() {
	const taskBytes = 512
	p.scope.context.Poll()
	memory.RequireHeap(nodesPerPoll, taskBytes)
}

func (p *pass) run() {
	s := p.scope
	if !s.IsTracing() {
		defer s.Internal().SetRecorder(s.Internal().SetRecorder(nil))
	} else {
		s.tracing.noteBackward()
	}
	defer func(outer *pass) { s.pass = outer }(s.pass)
	s.pass = p
	s.SetGradEnabled(p.options.CreateGraph)
	seeds := make([]*Tensor, len(p.outputs))
	for i, out := range p.outputs {
		root := rootEdge(i, out)
		p.requireOwnLevel(out)
		p.roots = append(p.roots, Edge{root.Node.Retain(), root.Output})
		seeds[i] = s.fit(s.seed(i, out, p.options.Seeds), root.describe(), i, false)
	}
	p.plan()
	for i, root := range p.roots {
		p.send(root, seeds[i])
	}
	// The forward pass may have run on other streams, which will also reuse the memory that this pass
	// frees. So wait for those GPUs before and after.
	gpus := p.gpusWithOtherStreams()
	p.synchronize(gpus)
	defer p.synchronize(gpus)
	if !s.defers && s.queue != nil && slices.ContainsFunc(p.order, func(t *task) bool { return t.node.defers }) {
		s.defers = true
		defer func() {
			s.defers = false
			s.Internal().Flush()
		}()
	}
	for i, t := range p.order {
		if i%nodesPerPoll == nodesPerPoll-1 {
			p.pause()
		}
		if t.wanted && slices.ContainsFunc(t.grads, func(grad *Tensor) bool { return grad != nil }) {
			if len(p.borrowed) > 0 && t.node.leaf == nil {
				p.giveBack(t.node.sequence)
			}
			p.step(t)
		}
		t.endGatherings()
	}
}

func (p *pass) release() {
	for _, t := range p.order {
		t.release()
	}
	for _, g := range p.gatherings {
		g.release()
	}
	releaseAll(p.captured)
	p.giveBack(0)
	for _, root := range p.roots {
		root.Node.Release()
	}
}

func (t *task) release() {
	releaseAll(t.grads)
	t.grads, t.gradRoom[0] = nil, nil
}

func releaseAll(tensors []*Tensor) {
	for _, t := range tensors {
		t.Release()
	}
}

// plan finds the nodes that the roots reach, orders them, and marks those that have work to do.
func (p *pass) plan() {
	reach := func(n *Node, from uint64) {
		t := p.taskOf(n)
		if t == nil {
			n.requireReal(p.scope)
			t = p.addTask(n)
			t.rank, t.wanted, t.runs = 2*n.sequence+1, !p.limited, !p.limited
			if n.leaf != nil {
				t.rank = 2 * from
			}
		}
		if n.leaf != nil {
			t.rank = min(t.rank, 2*from)
		}
	}
	for _, root := range p.roots {
		reach(root.Node, nodeCount.Load()+1)
	}
	oldest := p.oldestInput()
	for visited := 0; visited < len(p.order); {
		n := p.order[visited].node
		if visited++; visited%nodesPerPoll == 0 {
			p.pause()
		}
		for _, edge := range n.inputs {
			if edge.Node != nil && edge.Node.sequence >= oldest {
				reach(edge.Node, n.sequence)
			}
		}
	}
	slices.SortStableFunc(p.order, func(a, b *task) int { return cmp.Compare(b.rank, a.rank) })
	for i, t := range p.order {
		t.place = i
	}
	if p.limited {
		p.limit()
	}
}

// oldestInput returns the lowest sequence number among the nodes of the Inputs. No older node can lead
// to one of them, so the search stops there. An accumulator's number is 0, so a leaf among the Inputs
// leaves out nothing.
func (p *pass) oldestInput() uint64 {
	if !p.limited {
		return 0
	}
	oldest := uint64(math.MaxUint64)
	for _, input := range p.options.Inputs {
		if n := input.Edge().Node; n != nil {
			oldest = min(oldest, n.sequence)
		}
	}
	return oldest
}

// wants reports whether the pass needs the gradient along an edge.
func (p *pass) wants(e Edge) bool {
	if e.Node == nil || !p.limited {
		return e.Node != nil
	}
	t := p.taskOf(e.Node)
	return t != nil && t.wanted
}

// limit marks the tasks that lie on a path to one of the Inputs.
func (p *pass) limit() {
	for i, input := range p.options.Inputs {
		edge := input.Edge()
		if t := p.taskOf(edge.Node); t != nil {
			t.captures = append(t.captures, capture{edge.Output, i})
		}
	}
	for _, t := range slices.Backward(p.order) {
		t.runs = slices.ContainsFunc(t.node.inputs, p.wants)
		t.wanted = t.runs || len(t.captures) > 0
	}
}

func (p *pass) gpusWithOtherStreams() []Device {
	var gpus []Device
	for _, t := range p.order {
		for _, out := range t.node.outputs {
			on := out.device
			if on.IsCUDA() && t.node.stream != p.scope.context.Stream(int(on.Index)) && !slices.Contains(gpus, on) {
				gpus = append(gpus, on)
			}
		}
	}
	return gpus
}

func (p *pass) synchronize(gpus []Device) {
	for _, gpu := range gpus {
		p.scope.Internal().Flush()
		backendOf(gpu).Synchronize(&p.scope.context)
	}
}

// send adds a gradient to the running sum for the result that an edge leads to.
func (p *pass) send(edge Edge, grad *Tensor) {
	t := p.taskOf(edge.Node)
	if t.grads == nil {
		if t.grads = t.gradRoom[:]; len(t.node.outputs) > 1 {
			t.grads = make([]*Tensor, len(t.node.outputs))
		}
	}
	old := t.grads[edge.Output]
	if old != nil {
		grad = p.scope.addGradients(old, grad, old.isDisposable())
	}
	t.grads[edge.Output] = grad.Retain()
	old.Release()
}

// step runs one node, between an Enter and a Leave of its own, so that its temporaries are freed at
// once.
func (p *pass) step(t *task) {
	s, n := p.scope, t.node
	call, op := s.Enter(""), s.op
	s.op = n.name
	n.runHooks(s, t.grads)
	t.endGatherings()
	p.keep(t)
	if t.runs || n.leaf != nil && p.accumulates {
		if s.observer == nil {
			p.runNode(t)
		} else {
			number := s.observer.BeginNode(s, n.name, t.grads)
			p.runNode(t)
			s.observer.End(s, number, nil)
		}
	}
	t.release()
	call.Leave()
	s.op = op
}

func (p *pass) runNode(t *task) {
	s, n, grads, b := p.scope, t.node, t.grads, &p.backward
	*b = Backward{pass: p, node: n, grads: grads}
	defer func() { releaseAll(b.fromHooks) }()
	if n.hasHooksAfter() {
		b.withheld = make([]*Tensor, len(n.inputs))
		defer releaseAll(b.withheld)
	}
	n.runNodeHooks(s, beforeNode, grads, nil)
	if n.leaf == nil {
		n.secure(s, grads)
		n.Backward(s, b)
	} else if n.leaf.is(requiresGrad) && grads[0] != nil {
		s.accumulate(n, grads[0])
	}
	if b.withheld != nil {
		n.runNodeHooks(s, afterNode, grads, b.withheld)
		for i, grad := range b.withheld {
			if grad != nil {
				p.send(n.inputs[i], grad)
			}
		}
	}
	if !p.options.RetainGraph {
		n.releaseSaved()
	}
}

// secure panics if a hook has changed a gradient's shape, dtype or device in place. It also replaces
// each gradient that the embedder has an object for with an alias, which no other thread can change in
// that way while the node runs.
func (n *Node) secure(s *Scope, grads []*Tensor) {
	for i, out := range n.outputs {
		switch grad := grads[i]; {
		case grad == nil:
		case !out.describes(grad):
			panic(errs.New(errs.Runtime, "a gradient was changed in place from %s to %s", out, grad.describe()))
		case grad.peer != 0:
			replaceGradient(&grads[i], s.passGradient("AliasBackward0", s.shallowDetach(grad), grad))
		}
	}
}

// keep stores the gradients of a node's results where they were asked for: in captured for
// [Scope.Gradients], and in the Grad of a result that retains it.
func (p *pass) keep(t *task) {
	if !p.accumulates {
		for _, c := range t.captures {
			p.captured[c.input] = t.grads[c.output].Retain()
		}
	}
	for i, out := range t.node.outputs {
		if out.retainer != nil && t.grads[i] != nil {
			p.scope.accumulateRetained(t.node, p.scope.Own(out.retainer), t.grads[i])
		}
	}
}

// requireReal panics if an ordinary backward pass reaches a node of a traced graph's template. The
// template leads to no real leaf, so the gradient would be lost.
func (n *Node) requireReal(s *Scope) {
	if n.inTemplate && !s.IsTracing() {
		panic(errs.New(errs.Runtime, "a tensor that a traced function stored has no gradient: have the function return it"))
	}
}
