package engine

import (
	"slices"
	"sync"
	"sync/atomic"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
	"gotensor/engine/strides"
)

// A Graph is the work of a function, as [Scope.Trace] recorded it. Running it fuses chains of
// pointwise operators, reuses temporary memory, and on a GPU queues runs of kernels as CUDA graphs.
// Goroutines may share one.
type Graph struct {
	program *graph.Program
	// inputs begins with the arguments.
	inputs    []binding
	arguments []graph.View
	// absent lists the gradients that were missing when the function looked.
	absent   []source
	storages []fixedStorage
	// modified lists the captured tensors that are written in a way that autograd has to notice.
	modified []*Tensor
	results  []result
	held     []Held
	noGrad   bool
	template

	compiled sync.Once
	plan     *graph.Plan
	// symbols lists the storages that were made in the trace, and once compiled, those still in use.
	symbols           []*symbol
	filled            atomic.Bool
	leaks, usesLeaked bool
	refs              atomic.Int32
}

// source names a tensor in a run: a captured one, or else an argument; or the gradient of either.
type source struct {
	tensor   *Tensor
	argument int
	isGrad   bool
}

func (from source) find(arguments []*Tensor) *Tensor {
	t := from.tensor
	if t == nil {
		t = arguments[from.argument]
	}
	if from.isGrad {
		return t.Grad()
	}
	return t
}

func (from source) isArgument() bool { return from.tensor == nil && !from.isGrad }

func (r *replay) find(from source) *Tensor { return from.find(r.arguments) }

// binding is a tensor whose memory is a given buffer, and what the graph takes for granted about it.
// An argument's buffer begins at its first element; any other's is its whole storage.
type binding struct {
	source
	buffer *graph.Buffer
	form   form
	// edge, which is uncounted, is a captured tensor's.
	edge                   Edge
	mustBeLeaf, isModified bool
	// hadPeer is set if the embedder had an object for a captured tensor.
	hadPeer bool
}

// form is all about a tensor but its memory and its history.
type form struct {
	shape, strides []int
	offset         int
	dtype          dtype.DType
	device         Device
	requiresGrad   bool
	// values tells a sparse tensor's entries from any others.
	values *Tensor
}

func formOf(t *Tensor) form {
	f := form{t.shape, t.strides, t.offset, t.dtype, t.Device(), t.RequiresGrad(), nil}
	if t.IsSparse() {
		f.values = t.Entries().Values
	}
	return f
}

func (f form) sameElements(t *Tensor) bool { return f.offset == t.offset && f.sameLayout(t) }

func (f form) sameLayout(t *Tensor) bool {
	return f.dtype == t.dtype && f.device == t.live().Device && slices.Equal(f.shape, t.shape) && slices.Equal(f.strides, t.strides) &&
		(f.values != nil) == t.IsSparse() && (f.values == nil || f.values == t.Entries().Values)
}

// fixedStorage is memory that the function reached without a tensor that the tracer met.
type fixedStorage struct {
	buffer  *graph.Buffer
	storage *device.Storage
}

// result is one that the function returned. Nil has no buffer.
type result struct {
	graph.View
	name string
	// same is set if it returned a tensor that it was given.
	same *source
}

// compile waits for the first use, by when the function's own references to its tensors have gone.
// Those that it stored somewhere get that run's values.
func (g *Graph) compile(c *device.Context) {
	g.compiled.Do(func() {
		g.symbols = slices.DeleteFunc(g.symbols, func(y *symbol) bool { return y.storage == nil })
		for _, y := range g.symbols {
			y.buffer.Kept, g.leaks = !y.buffer.Given, g.leaks || !y.buffer.Given
			g.passOn(y.storage, y.buffer, false)
		}
		for i := range g.inputs {
			in := &g.inputs[i]
			in.hadPeer = in.tensor != nil && in.tensor.hasPeer()
		}
		g.plan = graph.Compile(c, g.program)
	})
}

// leaked marks a storage that a traced function stored somewhere, and that a run has since filled.
type leaked struct{}

func (leaked) Restore(*device.Storage) {}
func (leaked) Release()                {}

// Leaks is internal. It reports whether the function stored a new tensor somewhere, which a run
// doesn't do again, and whether it used one that an earlier trace had stored.
func (g *Graph) Leaks() (stores, usesStored bool) {
	return g.leaks, g.usesLeaked
}

// Fits reports whether the graph can run on the arguments. They, and the tensors that it captured,
// must have the shapes, strides, dtypes, devices and requires-grad flags that it was traced with.
func (g *Graph) Fits(s *Scope, arguments []*Tensor) bool {
	if g.program == nil {
		panic(errs.New(errs.Runtime, "the graph has been released"))
	}
	AnySparse(arguments...)
	if g.compile(&s.context); len(arguments) != len(g.arguments) || s.NoGrad != g.noGrad {
		return false
	}
	for _, from := range g.absent {
		if from.find(arguments) != nil {
			return false
		}
	}
	storages := make([]*device.Storage, len(g.program.Buffers))
	for i := range g.inputs {
		in := &g.inputs[i]
		t, id := in.find(arguments), in.buffer.ID
		if t == nil || !in.fits(t) || storages[id] != nil && storages[id] != t.storage {
			return false
		}
		storages[id] = t.storage
	}
	return true
}

func (in *binding) fits(t *Tensor) bool {
	if !in.form.sameLayout(t) || t.RequiresGrad() != in.form.requiresGrad {
		return false
	}
	if in.isArgument() {
		return !in.mustBeLeaf || t.GradFn() == nil
	}
	// A captured tensor that its program has let go of has been replaced by another.
	return t.offset == in.form.offset && t.storage.Bytes >= in.buffer.Bytes && t.Edge() == in.edge &&
		(!in.hadPeer || in.tensor.hasPeer())
}

// Run does the function's work on the arguments, and returns its results. Gradients flow through
// them, and random numbers are drawn anew. It panics unless the graph [Graph.Fits].
func (g *Graph) Run(s *Scope, arguments []*Tensor) []*Tensor {
	results, fits := g.TryRun(s, arguments)
	if !fits {
		panic(errs.New(errs.Runtime, "the graph was traced for other shapes, strides, dtypes, devices or gradients"))
	}
	return results
}

// TryRun is Run, except that it does nothing and returns false if the graph doesn't fit.
func (g *Graph) TryRun(s *Scope, arguments []*Tensor) (results []*Tensor, fits bool) {
	if !g.Fits(s, arguments) {
		return nil, false
	}
	return g.run(s, arguments, inheritance{}), true
}

func (g *Graph) run(s *Scope, arguments []*Tensor, inherited inheritance) []*Tensor {
	s.RefuseTracing("run a graph, or its backward pass,")
	defer s.SetRecorder(s.SetRecorder(nil))
	call, op := s.Enter(""), s.op
	r := s.newReplay(g.plan.NewFrame())
	defer r.release()
	r.graph, r.arguments = g, arguments
	r.bind(inherited.saved)
	r.fillLeaked()
	edges := r.edges(inherited.edges)
	g.plan.Run(&r.launch, func(op string) { s.op = op })
	s.op = op
	results := r.results()
	r.attach(results, edges)
	call.Leave(results...)
	return results
}

// bind places the given and the kept buffers, and notes the writes that are to come.
func (r *replay) bind(saved []*Tensor) {
	g := r.graph
	for i := range g.inputs {
		in := &g.inputs[i]
		t, offset := r.find(in.source), 0
		if in.isArgument() {
			offset = t.checkedOffset()
		}
		r.give(in.buffer, t.storage, offset)
		r.versions[in.buffer.ID] = t.version
	}
	for _, fixed := range g.storages {
		r.give(fixed.buffer, fixed.storage, 0)
	}
	for i, t := range saved {
		r.give(g.inherited[i], t.storage, t.offset)
		r.versions[g.inherited[i].ID] = t.version
	}
	r.requireApart()
	for i, t := range r.arguments {
		if g.inputs[i].isModified {
			t.version.Add(1)
		}
	}
	for _, t := range g.modified {
		t.version.Add(1)
	}
	for _, b := range g.program.Buffers {
		if b.Kept {
			r.hold(b, b.NewStorage(&r.scope.context), 0)
		}
	}
}

func (r *replay) give(b *graph.Buffer, st *device.Storage, offset int) {
	if st.Restore(); offset+b.Bytes > st.Bytes && b.Bytes > 0 {
		panic(errs.New(errs.Runtime, "a storage that the graph uses has shrunk since it was traced"))
	}
	if b.Written {
		if st.Writes++; st.ReadOnly {
			st.MakeWritable(&r.scope.context)
		}
	}
	r.hold(b, st.Retain(), offset)
}

// requireApart checks what the steps take for granted: that a write to one buffer leaves the others alone.
func (r *replay) requireApart() {
	for _, v := range r.graph.arguments {
		a := v.Buffer
		for _, b := range r.graph.program.Buffers {
			if !b.Given || b == a || !a.Written && !b.Written || a.Device != b.Device {
				continue
			}
			from, to := r.launch.Frame[a.ID].Address(), r.launch.Frame[b.ID].Address()
			if max(from, to) < min(from+uintptr(a.Bytes), to+uintptr(b.Bytes)) {
				panic(errs.New(errs.Runtime, "a traced function writes to memory that an argument shares with another tensor that it uses: clone() one of them"))
			}
		}
	}
}

// callOut runs deferred work, and follows the captured tensors that it gives other memory.
func (r *replay) callOut(noGrad bool, work func(*Scope)) {
	s, inputs := r.scope, r.graph.inputs
	before := make([]*device.Storage, len(inputs))
	for i, in := range inputs {
		if in.tensor != nil && !in.isGrad {
			before[i] = in.tensor.storage
		}
	}
	call := s.Enter("")
	s.NoGrad = noGrad
	work(s)
	call.Leave()
	for i, in := range inputs {
		if before[i] == nil {
			continue
		}
		if t := in.tensor; t.storage != before[i] && !in.form.sameElements(t) {
			panic(errs.New(errs.Runtime, "a step of a traced function changed the layout of a tensor that the function uses, to shape %s", strides.Format(t.shape)))
		} else if t.storage != before[i] {
			r.give(in.buffer, t.storage, 0)
		}
	}
}

func (r *replay) results() []*Tensor {
	results := make([]*Tensor, len(r.graph.results))
	for i, wanted := range r.graph.results {
		switch {
		case wanted.same != nil:
			results[i] = r.find(*wanted.same)
		case wanted.Buffer != nil:
			results[i] = r.tensorAt(wanted.View)
			results[i].SetName(wanted.name)
		}
	}
	return results
}

// fillLeaked gives the tensors that the function stored somewhere the values of the first run.
func (r *replay) fillLeaked() {
	g := r.graph
	if !g.filled.CompareAndSwap(false, true) {
		return
	}
	for _, y := range g.symbols {
		if st, place := y.storage, r.launch.Frame[y.buffer.ID]; st != nil {
			st.Block = device.Block{Addr: place.Address(), Bytes: y.buffer.Bytes, Owner: device.Foreign(place.Storage.Retain().Release)}
			st.Absent, st.Source = false, leaked{}
		}
	}
}

func (g *Graph) listing() graph.Listing {
	if g.program == nil {
		panic(errs.New(errs.Runtime, "the graph has been released"))
	}
	g.compile(new(device.Context))
	l := graph.Listing{Plan: g.plan, Arguments: g.arguments}
	listed := map[*graph.Buffer]bool{}
	for _, in := range g.inputs[len(g.arguments):] {
		if !listed[in.buffer] {
			listed[in.buffer] = true
			l.Captured = append(l.Captured, graph.View{Buffer: in.buffer, Shape: in.form.shape, DType: in.form.dtype})
		}
	}
	for _, r := range g.results {
		if r.Buffer != nil {
			l.Results = append(l.Results, r.View)
		}
	}
	return l
}

// String returns the steps as text, a line each. Its wording may change.
func (g *Graph) String() string { return g.listing().Text() }

// Dot returns the graph in Graphviz's language.
func (g *Graph) Dot() string { return g.listing().Dot() }

// WorkspaceBytes returns how much memory the graph keeps between runs, for its temporary values.
func (g *Graph) WorkspaceBytes() int { return g.listing().Plan.WorkspaceBytes() }

// Release frees the graph, once no result's gradient needs it any more.
func (g *Graph) Release() {
	if g.refs.Add(-1) != 0 {
		return
	}
	if g.plan != nil {
		g.plan.Release()
	}
	g.program.Release()
	g.releaseTemplate()
	for _, in := range g.inputs {
		in.tensor.Release()
	}
	for _, from := range g.absent {
		from.tensor.Release()
	}
	for _, fixed := range g.storages {
		fixed.storage.Release()
	}
	for _, held := range g.held {
		held.Release()
	}
	g.program = nil
}
