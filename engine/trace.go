package engine

import (
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
)

// tracer records a Graph. Nothing is computed meanwhile, and new tensors have no memory. A tensor that
// the function uses, but neither made nor got as an argument, is said to be captured. Changes to such
// tensors are recorded for each run to make, and are undone when tracing ends.
type tracer struct {
	recording
	graph *Graph
	// nodesBefore counts the nodes that are older than the trace.
	nodesBefore uint64
	// known holds the tensors that have been captured, or were made meanwhile.
	known   map[*Tensor]bool
	proxies []proxy
	watched []*watch
	picks   []pick
	exposed map[*graph.Buffer]exposedGrad
	// grads holds each Grad that the function has used. Every proxy is a key, with nil until then.
	grads map[*Tensor]*gradSlot
	// rerunsWith holds the tensors that were given to follow.
	rerunsWith map[*Tensor]bool
	// watchOf finds a tensor's place in watched.
	watchOf map[*Tensor]*watch
	// inherited is for tracing a backward graph. It holds the storages that the forward graph saved,
	// each with its savedBuffer.isChecked.
	inherited map[*device.Storage]bool
}

var _ tracingRecorder = (*tracer)(nil)

// tracerOf returns the scope's tracer, or nil outside a trace.
func tracerOf(s *Scope) *tracer {
	r, _ := s.tracing.(*tracer)
	return r
}

// proxy is what the function gets in place of an argument.
type proxy struct {
	tensor, argument *Tensor
	// leaf is where the argument's gradient arrives. It is the proxy's tensor, unless the argument is
	// not a leaf. The tensor then has the node history, which leads to leaf, so that it can be written
	// in place as the argument can.
	leaf    *Tensor
	history *Node
	// requiresGrad is as the last recorded step leaves it.
	requiresGrad bool
}

// argumentOf returns the number of the argument that t stands for, or -1.
func (r *tracer) argumentOf(t *Tensor) int {
	return slices.IndexFunc(r.proxies, func(p proxy) bool { return p.tensor == t || p.leaf == t })
}

// Trace calls fn once, on stand-ins for the arguments that have shapes but no values, and returns
// its work as a graph. Nothing is computed, and no tensor changes, until the graph runs. Reading
// a value in fn is an error. Other tensors that fn uses are read anew by each run.
// The caller must Release the graph.
func (s *Scope) Trace(arguments []*Tensor, fn func(s *Scope, arguments []*Tensor) []*Tensor) *Graph {
	s.Internal().RefuseTracing("begin another trace")
	return s.trace(nil, arguments, fn)
}

func (s *Scope) trace(forward *Graph, arguments []*Tensor, fn func(*Scope, []*Tensor) []*Tensor) *Graph {
	r := &tracer{
		recording: newRecording(), nodesBefore: nodeCount.Load(), exposed: map[*graph.Buffer]exposedGrad{},
		known: map[*Tensor]bool{}, grads: map[*Tensor]*gradSlot{}, inherited: map[*device.Storage]bool{},
		rerunsWith: map[*Tensor]bool{}, watchOf: map[*Tensor]*watch{},
	}
	g := &Graph{program: r.program, noGrad: s.NoGrad, inference: s.Inference}
	g.refs.Store(1)
	r.graph = g
	call, op, outer, finished := s.Enter(""), s.op, s.Internal().SetRecorder(r), false
	defer func() {
		s.Internal().SetRecorder(outer)
		r.undo()
		if call.Leave(); !finished {
			g.Release()
		}
		s.op = op
	}()
	s.op = ""
	r.inherit(forward)
	proxies := make([]*Tensor, len(arguments))
	for i, t := range arguments {
		proxies[i] = r.addProxy(s, t, forward == nil)
	}
	results := fn(s, proxies)
	s.unpackBehind(slices.Concat(results, proxies), r.nodesBefore)
	r.recordChanges(s)
	r.finish(s, results)
	finished = true
	return g
}

func (r *tracer) addProxy(s *Scope, argument *Tensor, mayBeWritten bool) *Tensor {
	if anySparse(argument) {
		panic(errs.New(errs.NotImplemented, "a sparse tensor can't be an argument of a traced function: let the function capture it"))
	}
	t := s.EmptyStrided(argument.shape, argument.strides, argument.Options())
	t.flags = t.flags&^(ofData|unversioned) | formOf(argument).marks
	y := t.storage.Source.(*symbol)
	y.sealed, y.buffer.Given, y.buffer.Moves, y.buffer.Name = true, true, true, argument.Name()
	t.SetName(argument.Name())
	p := proxy{tensor: t, argument: argument, leaf: t, requiresGrad: argument.RequiresGrad()}
	if mayBeWritten && argument.GradFn() != nil && !s.NoGrad {
		p.leaf = s.Detach(t)
	}
	if p.leaf.SetRequiresGrad(p.requiresGrad); p.leaf != t {
		p.history = s.Internal().PassGradient("AliasBackward0", t, p.leaf).GradFn()
	}
	r.graph.inputs = append(r.graph.inputs, binding{source: source{argument: len(r.proxies)}, buffer: y.buffer, form: formOf(argument)})
	r.graph.arguments = append(r.graph.arguments, viewOf(y.buffer, t.Internal().Operand()))
	r.proxies, r.grads[t], r.grads[p.leaf] = append(r.proxies, p), nil, nil
	return t
}

func (r *tracer) adopt(st *device.Storage) bool {
	r.addSymbol(st)
	return false
}

func (r *tracer) record(_ *Scope, step *graph.Step, operands []InternalOperand, _ func()) {
	r.addStep(step, operands, r.bufferOf)
	r.followPicks(step)
	r.followExposed(step)
}

func (r *tracer) endCall(*Scope) {}

func (r *tracer) capture(s *Scope, t *Tensor)  { r.meet(s, t, source{tensor: t}) }
func (r *tracer) noteAlias(t *Tensor)          { r.known[t] = true }
func (r *tracer) noteBackward()                { r.graph.runsBackward = true }
func (r *tracer) made(st *device.Storage) bool { return r.symbolOf(st) != nil }
func (r *tracer) uses(st *device.Storage) bool { return r.buffers[st] != nil }

// bufferOf returns a storage's buffer. An unknown storage, which no captured tensor accounts for,
// becomes a fixedStorage of the graph.
func (r *tracer) bufferOf(st *device.Storage) *graph.Buffer {
	if y := r.symbolOf(st); y != nil {
		y.seal()
	} else if r.buffers[st] == nil {
		r.graph.storages = append(r.graph.storages, fixedStorage{r.given(st), st.Retain()})
	}
	return r.buffers[st]
}

func (r *tracer) given(st *device.Storage) *graph.Buffer {
	if r.buffers[st] == nil {
		r.addBuffer(st).Given = true
		r.graph.usesLeaked = r.graph.usesLeaked || st.Source == leaked{}
	}
	return r.buffers[st]
}

// seal makes a traced storage absent for good. If Go code has written its first contents directly, that
// memory becomes the buffer's initial contents.
func (y *symbol) seal() {
	if st := y.storage; !st.Absent {
		y.buffer.Initial = new(device.Storage)
		y.buffer.Initial.Init(st.Block, st.Backend, st.Device)
		st.Block, st.Absent = device.Block{Bytes: st.Bytes}, true
	}
	y.sealed = true
}

// grow enlarges a storage that was made in the trace, and reports false for any other. A run allocates
// the final size from the start.
func (r *tracer) grow(st *device.Storage, bytes int) bool {
	y := r.symbolOf(st)
	if y == nil {
		return false
	}
	if y.buffer.Given {
		panic(errs.New(errs.Runtime, "can't resize an argument %s", whileTracing).With(errs.Untraceable))
	}
	y.seal()
	st.Bytes, y.buffer.Bytes = bytes, bytes
	return true
}

// meet makes t an input of the graph if it comes from outside, and starts to watch it for changes.
func (r *tracer) meet(s *Scope, t *Tensor, from source) {
	if b := r.buffers[t.live()]; b != nil && t.Name() != "" {
		b.Name = t.Name()
	}
	if w := r.watchOf[t]; w != nil && from.isGrad {
		from.tensor.Retain()
		r.graph.twins = append(r.graph.twins, twin{from, w.input})
		return
	}
	if _, inherited := r.inherited[t.storage]; inherited || r.known[t] && !from.isGrad || r.symbolOf(t.storage) != nil {
		return
	}
	in := binding{source: from, buffer: r.given(t.storage), form: formOf(t), edge: t.Edge()}
	if in.tensor.Retain(); t.Name() != "" {
		in.buffer.Name = t.Name()
	}
	r.graph.inputs = append(r.graph.inputs, in)
	if !r.known[t] {
		alias := s.Detach(t)
		w := &watch{len(r.graph.inputs) - 1, t.Retain(), alias.Retain(), alias.Retain(), in.edge, t.RequiresGrad(), t.version.Load()}
		w.edge.Node.Retain()
		r.known[t], r.watchOf[t], r.watched = true, w, append(r.watched, w)
	}
}

// finish notes the results, and what their gradients will need.
func (r *tracer) finish(s *Scope, results []*Tensor) {
	g := r.graph
	for _, t := range results {
		g.results = append(g.results, r.resultOf(s, t))
	}
	r.closePicks()
	g.returned = len(results)
	for i, p := range r.proxies {
		if p.tensor.GradFn() != p.history {
			results = append(slices.Clip(results), p.tensor)
			g.results = append(g.results, result{View: g.arguments[i], same: &source{argument: i}, rewritten: true})
		}
	}
	for i := range g.inputs {
		in := &g.inputs[i]
		if in.tensor == nil && !in.isGrad {
			in.isModified = r.proxies[in.argument].tensor.version.Load() > 0
		} else if in.tensor != nil && !in.isGrad {
			in.hooks = in.tensor.Edge().Node.hookHandles()
		}
	}
	for _, w := range r.watched {
		g.inputs[w.input].isModified = w.tensor.version.Load() != w.version
	}
	r.cutTemplate(results)
	g.symbols = r.symbols
}

func (r *tracer) resultOf(s *Scope, t *Tensor) result {
	if t == nil {
		return result{}
	}
	if i := r.argumentOf(t); i >= 0 {
		return result{View: r.graph.arguments[i], same: &source{argument: i}}
	}
	if s.Internal().Meet(t); t.IsSparse() {
		panic(errs.New(errs.NotImplemented, "a sparse tensor can't leave a traced function"))
	}
	found := result{View: viewOf(r.bufferOf(t.storage), t.Internal().Operand()), name: t.Name(), pending: t.flags & pending}
	if found.same = r.sourceOf(t); t.base != nil && !t.base.RequiresGrad() && !t.RequiresGrad() && t.base.dtype == t.dtype {
		found.base = r.sourceOf(t.base)
	}
	found.Buffer.Kept = !found.Buffer.Given
	return found
}

// sourceOf returns nil unless t is an argument's proxy, or has been captured.
func (r *tracer) sourceOf(t *Tensor) *source {
	if i := r.argumentOf(t); i >= 0 {
		return &source{argument: i}
	}
	if slices.ContainsFunc(r.graph.inputs, func(in binding) bool { return in.tensor == t && !in.isGrad }) {
		return &source{tensor: t}
	}
	return nil
}
