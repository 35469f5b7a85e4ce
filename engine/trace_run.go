package engine

import (
	"gotensor/engine/device"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
	"gotensor/engine/strides"
)

// Run does the function's work on the arguments, and returns its results. Gradients flow through
// them, and random numbers are drawn anew. It panics unless the graph [Graph.Fits].
func (g *Graph) Run(s *Scope, arguments []*Tensor) []*Tensor {
	results, fits := g.TryRun(s, arguments)
	if !fits {
		panic(errs.New(errs.Runtime, "the graph was traced for other shapes, strides, dtypes, devices or gradients, "+
			"or writes to memory that an argument shares with another tensor"))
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
	s.Internal().RefuseTracing("run a graph, or its backward pass,")
	defer s.Internal().SetRecorder(s.Internal().SetRecorder(nil))
	defer s.Internal().SetDeferring(s.Internal().SetDeferring(false))
	call, op := s.Enter(""), s.op
	r := s.newReplay(g.plan.NewFrame())
	defer r.release()
	r.graph, r.arguments = g, arguments
	for _, hidden := range g.results[g.returned:] {
		s.requireWritable(r.find(*hidden.same), true)
	}
	r.bind(inherited.saved)
	r.fillLeaked()
	g.plan.Run(&r.launch, func(op string) { s.op = op })
	s.op = op
	results := r.results()
	r.attach(results, r.edges(inherited.edges))
	results = results[:g.returned]
	call.Leave(results...)
	return results
}

// bind gives memory to the buffers that the inputs supply, and to those that outlive the run. It also
// increments the version counters of the inputs that the run will write.
func (r *replay) bind(saved []*Tensor) {
	g := r.graph
	r.inputs = make([]*Tensor, 0, len(g.inputs))
	for i := range g.inputs {
		in := &g.inputs[i]
		t, offset := r.find(in.source), 0
		if r.inputs = append(r.inputs, t); in.isGrad {
			t.Retain()
		}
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
	for i, t := range r.inputs {
		if g.inputs[i].isModified {
			t.version.Add(1)
		}
	}
	for _, b := range g.program.Buffers {
		if b.Kept {
			r.hold(b, b.NewStorage(&r.scope.context), 0)
		}
	}
}

func (r *replay) give(b *graph.Buffer, st *device.Storage, offset int) {
	if st.Restore(); !(graph.Place{Storage: st, Offset: offset}).Holds(b) {
		panic(errs.New(errs.Runtime, "a storage that the graph uses has shrunk since it was traced"))
	}
	if b.Written {
		st.CountWrite()
		st.BeginWrite(&r.scope.context)
	}
	r.hold(b, st.Retain(), offset)
}

// callOut runs work from [Scope.Defer]. If that gives a captured tensor other memory, the later steps
// use the new memory.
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
			if results[i] = r.tensorAt(wanted.View); !wanted.Buffer.Given {
				r.scope.stamp(results[i])
			}
			if wanted.base != nil && r.find(*wanted.base).storage == results[i].storage {
				// Make it a real view, so that a later write through it updates its base's history.
				results[i] = r.scope.Internal().View(r.find(*wanted.base), results[i].Geometry())
			}
			results[i].flags = results[i].flags&^pending | wanted.pending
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
