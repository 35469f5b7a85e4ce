package engine

import (
	"slices"
	"sync/atomic"

	"gotensor/engine/device"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
	"gotensor/engine/strides"
)

// tracer records a Graph. Nothing is computed meanwhile: new tensors have no memory, and what
// happens to older ones is undone at the end, and left to each run.
type tracer struct {
	recording
	graph *Graph
	// nodesBefore counts the nodes that are older than the trace.
	nodesBefore uint64
	// known holds the tensors that have been captured, or were made meanwhile.
	known   map[*Tensor]bool
	proxies []*Tensor
	watched []*watch
	// arguments are those that the proxies stand for.
	arguments []*Tensor
	// grads has a nil slot for a proxy whose gradient hasn't been used.
	grads map[*Tensor]*gradSlot
	// inherited holds the storages of the forward graph's template, and whether each is checked.
	inherited map[*device.Storage]bool
}

// watch follows an older tensor, which the function may give other data or another flag.
type watch struct {
	tensor *Tensor
	// before is an alias of the tensor as it was, and latest as the last recorded step leaves it.
	before, latest *Tensor
	edge           Edge
	requiresGrad   bool
	version        uint32
}

// gradSlot is the Grad of an older tensor, or of an argument.
type gradSlot struct {
	owner  source
	before *Tensor
}

// IsTracing reports whether the scope is within [Scope.Trace], where tensors have no values.
func (s *Scope) IsTracing() bool { return s.tracer != nil }

// RefuseTracing is internal: it panics while tracing.
func (s *Scope) RefuseTracing(action string) {
	if s.tracer != nil {
		panic(errs.New(errs.Runtime, "can't %s %s", action, whileTracing))
	}
}

// Trace calls fn once, on stand-ins for the arguments that have shapes but no values, and returns
// its work as a graph. Nothing is computed, and no tensor changes, until the graph runs. Reading
// a value in fn is an error. Other tensors that fn uses are read anew by each run.
// The caller must Release the graph.
func (s *Scope) Trace(arguments []*Tensor, fn func(s *Scope, arguments []*Tensor) []*Tensor) *Graph {
	s.RefuseTracing("begin another trace")
	return s.trace(nil, arguments, fn)
}

func (s *Scope) trace(forward *Graph, arguments []*Tensor, fn func(*Scope, []*Tensor) []*Tensor) *Graph {
	r := &tracer{
		recording: newRecording(), nodesBefore: nodeCount.Load(),
		known: map[*Tensor]bool{}, grads: map[*Tensor]*gradSlot{}, inherited: map[*device.Storage]bool{}, arguments: arguments,
	}
	g := &Graph{program: r.program, noGrad: s.NoGrad}
	g.refs.Store(1)
	r.graph = g
	call, op, outer, finished := s.Enter(""), s.op, s.SetRecorder(r), false
	defer func() {
		s.SetRecorder(outer)
		r.undo()
		if call.Leave(); !finished {
			g.Release()
		}
		s.op = op
	}()
	s.op = ""
	r.inherit(forward)
	for i, t := range arguments {
		r.proxies = append(r.proxies, r.proxyOf(s, i, t))
	}
	results := fn(s, slices.Clone(r.proxies))
	r.recordChanges(s)
	r.finish(s, results)
	finished = true
	return g
}

func (r *tracer) proxyOf(s *Scope, i int, t *Tensor) *Tensor {
	if AnySparse(t) {
		panic(errs.New(errs.NotImplemented, "a sparse tensor can't be an argument of a traced function: let the function capture it"))
	}
	proxy := s.EmptyStrided(t.shape, t.strides, Options{DType: t.dtype, Device: t.Device(), RequiresGrad: t.RequiresGrad()})
	y := proxy.storage.Source.(*symbol)
	y.sealed, y.buffer.Given, y.buffer.Moves, y.buffer.Name = true, true, true, t.Name()
	proxy.SetName(t.Name())
	r.graph.inputs = append(r.graph.inputs, binding{source: source{argument: i}, buffer: y.buffer, form: formOf(t)})
	r.graph.arguments = append(r.graph.arguments, viewOf(y.buffer, proxy.Operand()))
	r.grads[proxy] = nil
	return proxy
}

func (r *tracer) adopt(st *device.Storage) bool {
	r.addSymbol(st)
	return false
}

func (r *tracer) record(_ *Scope, step *graph.Step, operands []Operand, _ func()) {
	r.addStep(step, operands, r.bufferOf)
}

func (r *tracer) endCall(*Scope) {}

// bufferOf finds a storage's buffer. One that came with no tensor is captured as it is.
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

// seal takes away what the host wrote to a traced storage, if it did, as the buffer's initial contents.
func (y *symbol) seal() {
	if st := y.storage; !st.Absent {
		y.buffer.Initial = new(device.Storage)
		y.buffer.Initial.Init(st.Block, st.Backend, st.Device)
		st.Block, st.Absent = device.Block{Bytes: st.Bytes}, true
	}
	y.sealed = true
}

// grow lets a traced storage hold more, and reports whether it is one. A run allocates its final size.
func (r *tracer) grow(st *device.Storage, bytes int) bool {
	y := r.symbolOf(st)
	if y == nil {
		return false
	}
	if y.buffer.Given {
		panic(errs.New(errs.Runtime, "can't resize an argument %s", whileTracing))
	}
	y.seal()
	st.Bytes, y.buffer.Bytes = bytes, bytes
	return true
}

// Meet is internal: it tells a tracer that the function uses t, so that each run looks at
// t itself, and not just at the memory that it has now.
func (s *Scope) Meet(t *Tensor) {
	if s.tracer != nil {
		s.tracer.meet(s, t, source{tensor: t})
	}
}

func (r *tracer) meet(s *Scope, t *Tensor, from source) {
	if b := r.buffers[t.live()]; b != nil && t.Name() != "" {
		b.Name = t.Name()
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
		w := &watch{t.Retain(), alias.Retain(), alias.Retain(), in.edge, t.RequiresGrad(), t.version.Load()}
		w.edge.Node.Retain()
		r.known[t], r.watched = true, append(r.watched, w)
	}
}

// GradOf is internal: it is [Tensor.Grad] in a way that a tracer sees.
func (s *Scope) GradOf(t *Tensor) *Tensor {
	if r := s.tracer; r != nil {
		if slot, isNew := r.gradSlotOf(s, t); isNew {
			from := slot.owner
			if from.isGrad = true; t.Grad() == nil {
				from.tensor.Retain()
				r.graph.absent = append(r.graph.absent, from)
			} else {
				r.meet(s, t.Grad(), from)
			}
		}
	}
	return t.Grad()
}

// SetGradOf is internal: it is [Tensor.SetGrad] in a way that a tracer sees.
func (s *Scope) SetGradOf(t, grad *Tensor) {
	var slot *gradSlot
	if s.tracer != nil {
		slot, _ = s.tracer.gradSlotOf(s, t)
	}
	if t.SetGrad(grad); slot == nil {
		return
	}
	owner := slot.owner
	if grad == nil {
		s.tracer.effect("clear_grad", func(r *replay, _ *Tensor) { r.find(owner).SetGrad(nil) }, nil)
		return
	}
	s.tracer.effect("set_grad", func(r *replay, grad *Tensor) { r.find(owner).SetGrad(grad) }, grad)
}

// gradSlotOf returns nil for a tensor that was made in the trace.
func (r *tracer) gradSlotOf(s *Scope, t *Tensor) (slot *gradSlot, isNew bool) {
	slot, listed := r.grads[t]
	if slot != nil {
		return slot, false
	}
	owner := source{tensor: t}
	if listed {
		owner = source{argument: slices.Index(r.proxies, t)}
		argument := r.arguments[owner.argument]
		if argument.GradFn() != nil {
			panic(errs.New(errs.NotImplemented, "a backward pass in a traced function can't go on into an argument's history: detach() the argument"))
		}
		r.graph.inputs[owner.argument].mustBeLeaf = true
		t.SetGrad(argument.Grad())
	} else if s.Meet(t); !slices.ContainsFunc(r.watched, func(w *watch) bool { return w.tensor == t }) {
		return nil, false
	}
	r.grads[t] = &gradSlot{owner, t.Grad().Retain()}
	return r.grads[t], true
}

// effect records a change that hands a tensor, which may be nil, to something outside the trace.
func (r *tracer) effect(kernel string, do func(*replay, *Tensor), value *Tensor) {
	step := &graph.Step{Kernel: kernel}
	if value == nil {
		step.Run = func(l *Launch) { do(l.Owner.(*replay), nil) }
		r.addStep(step, nil, nil)
		return
	}
	if value.IsSparse() {
		panic(errs.New(errs.NotImplemented, "a sparse tensor, such as a sparse gradient, can't leave a traced function"))
	}
	step.Run = func(l *Launch) { do(l.Owner.(*replay), l.Owner.(*replay).tensorAt(step.Views[0])) }
	r.addStep(step, []Operand{value.Operand()}, r.bufferOf)
	b := step.Views[0].Buffer
	b.Kept = !b.Given
}

// Defer makes each run of the graph that is being traced call work at this point, with real
// values in the tensors that it captured and in their gradients. Outside a trace it calls work now.
// The graph releases held, which may be nil, when it goes.
func (s *Scope) Defer(name string, work func(s *Scope), held Held) {
	r := s.tracer
	if r == nil {
		if work(s); held != nil {
			held.Release()
		}
		return
	}
	if held != nil {
		r.graph.held = append(r.graph.held, held)
	}
	r.recordChanges(s)
	noGrad := s.NoGrad
	r.addStep(&graph.Step{Kernel: name, Run: func(l *Launch) { l.Owner.(*replay).callOut(noGrad, work) }}, nil, nil)
}

// recordChanges adds a step for each older tensor that has been given other data or another flag.
func (r *tracer) recordChanges(s *Scope) {
	for _, w := range r.watched {
		t, requiresGrad := w.tensor, w.tensor.RequiresGrad()
		if t.GradFn() != nil && t.Edge() != w.edge || t.GradFn() == nil && w.edge.Node != nil && w.edge.Node.leaf != t {
			panic(errs.New(errs.NotImplemented, "a traced function can't change the history of a tensor that it captures: use no_grad(), or clone() it"))
		}
		if t.storage != w.latest.storage || !formOf(w.latest).sameElements(t) {
			r.effect("set_data", func(_ *replay, data *Tensor) { t.SetData(data) }, t)
			w.latest.Release()
			w.latest = s.Detach(t).Retain()
		}
		if requiresGrad != w.requiresGrad {
			w.requiresGrad = requiresGrad
			r.effect("set_requires_grad", func(*replay, *Tensor) { t.SetRequiresGrad(requiresGrad) }, nil)
		}
	}
	for i, proxy := range r.proxies {
		form := r.graph.inputs[i].form
		if form.offset = 0; proxy.GradFn() != nil || r.buffers[proxy.storage] != r.graph.inputs[i].buffer || !form.sameElements(proxy) {
			panic(errs.New(errs.NotImplemented, "a traced function can't change the shape or the history of an argument: clone() it first"))
		}
	}
}

// undo puts the older tensors back as they were.
func (r *tracer) undo() {
	for _, w := range r.watched {
		t := w.tensor
		if t.storage != w.before.storage || !formOf(w.before).sameElements(t) {
			t.rebind(w.before.storage, w.before.Geometry())
			t.dtype = w.before.dtype
		}
		if t.GradFn() != nil && t.Edge() != w.edge || w.edge.Node != nil && w.edge.Node.leaf != t {
			t.setNode(w.edge.Node, int32(w.edge.Output))
		}
		t.set(requiresGrad, w.edge.Node != nil)
	}
	for t, slot := range r.grads {
		if slot != nil {
			t.Grad().Release()
			t.extra().grad = slot.before
		}
	}
	for _, w := range r.watched {
		w.tensor.version.Store(w.version)
		w.edge.Node.Release()
		releaseAll([]*Tensor{w.tensor, w.before, w.latest})
	}
	for _, y := range r.symbols {
		if y.storage != nil {
			y.seal()
		}
	}
}

// finish notes the results, and what their gradients will need.
func (r *tracer) finish(s *Scope, results []*Tensor) {
	g := r.graph
	for _, t := range results {
		g.results = append(g.results, r.resultOf(s, t))
	}
	for i := range g.inputs {
		in := &g.inputs[i]
		if in.tensor == nil && !in.isGrad {
			in.isModified = r.proxies[in.argument].version.Load() > 0
		}
	}
	for _, w := range r.watched {
		if w.tensor.version.Load() != w.version {
			g.modified = append(g.modified, w.tensor)
		}
	}
	r.cutTemplate(results)
	g.symbols = r.symbols
}

func (r *tracer) resultOf(s *Scope, t *Tensor) result {
	if t == nil {
		return result{}
	}
	if i := slices.Index(r.proxies, t); i >= 0 {
		return result{View: r.graph.arguments[i], same: &source{argument: i}}
	}
	if s.Meet(t); t.IsSparse() {
		panic(errs.New(errs.NotImplemented, "a sparse tensor can't leave a traced function"))
	}
	found := result{View: viewOf(r.bufferOf(t.storage), t.Operand()), name: t.Name()}
	if slices.ContainsFunc(r.watched, func(w *watch) bool { return w.tensor == t }) {
		if at := slices.IndexFunc(r.graph.inputs, func(in binding) bool { return in.tensor == t && !in.isGrad }); at >= 0 {
			found.same = &r.graph.inputs[at].source
		}
	}
	found.Buffer.Kept = !found.Buffer.Given
	return found
}

// symbolic returns a tensor of the given kind that never has memory, with one reference.
func symbolic(kind output) *Tensor {
	st := &device.Storage{Absent: true, Source: &symbol{sealed: true}}
	st.Init(device.Block{Bytes: strides.Count(kind.shape) * kind.dtype.Size()}, Backend(kind.device), kind.device)
	t := &Tensor{storage: st, version: new(atomic.Uint32), dtype: kind.dtype}
	t.refs.Store(1)
	t.place(Geometry{Shape: kind.shape, Strides: strides.Contiguous(kind.shape)})
	return t
}
