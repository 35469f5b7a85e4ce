package engine

import (
	"gotensor/engine/errs"
	"gotensor/engine/graph"
)

// watch follows a captured tensor, whose data or requires-grad flag the function may replace.
type watch struct {
	// input is the number of its binding. A run finds the tensor through that, since a Grad may be another by then.
	input  int
	tensor *Tensor
	// before is an alias of the tensor as it was, and latest as the last recorded step leaves it.
	before, latest *Tensor
	edge           Edge
	requiresGrad   bool
	version        uint32
}

// gradSlot notes that the function uses the Grad of a captured tensor or of an argument. before is that
// Grad as it was, which is put back when tracing ends.
type gradSlot struct {
	owner  source
	before *Tensor
	// buffer and form describe the Grad that the last recorded step sets. buffer is nil if that sets none.
	buffer *graph.Buffer
	form   form
}

func (r *tracer) readGrad(s *Scope, t *Tensor) {
	slot, isNew := r.gradSlotOf(s, t)
	if !isNew {
		return
	}
	from := slot.owner
	if from.isGrad = true; t.Grad() == nil {
		from.tensor.Retain()
		r.graph.absent = append(r.graph.absent, from)
	} else {
		r.meet(s, t.Grad(), from)
	}
}

func (r *tracer) setGrad(s *Scope, t, grad *Tensor) {
	slot, _ := r.gradSlotOf(s, t)
	if t.SetGrad(grad); slot == nil {
		return
	}
	owner := slot.owner
	if slot.buffer = nil; grad == nil {
		r.effect("clear_grad", func(run *replay, _ *Tensor) { run.find(owner).SetGrad(nil) }, nil)
		return
	}
	r.effect("set_grad", func(run *replay, grad *Tensor) { run.find(owner).SetGrad(grad) }, grad)
	slot.buffer, slot.form = r.buffers[grad.storage], formOf(grad)
}

// gradSlotOf returns nil for a tensor that was made in the trace.
func (r *tracer) gradSlotOf(s *Scope, t *Tensor) (slot *gradSlot, isNew bool) {
	slot, listed := r.grads[t]
	if slot != nil {
		return slot, false
	}
	owner := source{tensor: t}
	if listed {
		owner = source{argument: r.argumentOf(t)}
		argument := r.proxies[owner.argument].argument
		if argument.GradFn() != nil {
			panic(errs.New(errs.NotImplemented, "a backward pass in a traced function can't go on into an argument's history: detach() the argument"))
		}
		t.SetGrad(argument.Grad())
	} else if s.Internal().Meet(t); r.watchOf[t] == nil {
		return nil, false
	}
	for i := range r.graph.inputs {
		if in := &r.graph.inputs[i]; in.source == owner {
			in.hasGradSlot = true
		}
	}
	r.grads[t] = &gradSlot{owner: owner, before: t.Grad().Retain()}
	return r.grads[t], true
}

// effect records a side effect, such as setting a Grad: each run calls do with its own value of the
// tensor, which may be nil.
func (r *tracer) effect(kernel string, do func(*replay, *Tensor), value *Tensor) {
	if value == nil {
		r.addStep(&graph.Step{Kernel: kernel, Run: func(l *graph.Launch) { do(l.Owner.(*replay), nil) }}, nil, nil)
		return
	}
	r.handOut(kernel, func(run *replay, values []*Tensor) { do(run, values[0]) }, value).CanWait = true
}

// handOut adds a step in which each run calls do with its own values of the tensors. They have no
// history, and do may keep them.
func (r *tracer) handOut(kernel string, do func(*replay, []*Tensor), values ...*Tensor) *graph.Step {
	if anySparse(values...) {
		panic(errs.New(errs.NotImplemented, "a sparse tensor, such as a sparse gradient, can't leave a traced function"))
	}
	step, operands := &graph.Step{Kernel: kernel}, make([]InternalOperand, len(values))
	marks := make([]flags, len(values))
	for i, value := range values {
		operands[i], marks[i] = value.Internal().Operand(), formOf(value).marks
	}
	step.Run = func(l *graph.Launch) {
		run, tensors := l.Owner.(*replay), make([]*Tensor, len(step.Views))
		for i, v := range step.Views {
			tensors[i] = run.tensorAt(v)
			tensors[i].flags |= marks[i]
		}
		do(run, tensors)
	}
	r.record(nil, step, operands, nil)
	for _, v := range step.Views {
		v.Buffer.Kept = !v.Buffer.Given
	}
	return step
}

// Defer makes each run of the graph that is being traced call work at this point, when the captured
// tensors and their gradients have real values. Outside a trace it calls work now. held, which may be
// nil, is released when the graph is freed.
func (s *Scope) Defer(name string, work func(s *Scope), held Held) {
	s.Internal().DeferWith(name, func(s *Scope, _ []*Tensor) { work(s) }, held)
}

// DeferWith is Defer for work that also needs the values of some tensors.
func (s InternalScope) DeferWith(name string, work func(*Scope, []*Tensor), held Held, values ...*Tensor) {
	r := tracerOf(s.Scope)
	if r == nil {
		if work(s.Scope, values); held != nil {
			held.Release()
		}
		return
	}
	if held != nil {
		r.graph.held = append(r.graph.held, held)
	}
	r.recordChanges(s.Scope)
	noGrad, kept := s.NoGrad, new([]keptGrad)
	r.handOut(name, func(run *replay, values []*Tensor) {
		run.callOut(noGrad, func(s *Scope) { work(s, values) })
		for _, k := range *kept {
			k.require(run, name)
		}
	}, values...).WritesUnseen = true
	for t, slot := range r.grads {
		if grad := t.Grad(); slot != nil && grad != nil && r.buffers[grad.storage] != nil {
			r.exposed[r.buffers[grad.storage]] = exposedGrad{slot.owner, kept}
		}
	}
}

// exposedGrad is a Grad that deferred work can see, and so could replace. A later step would still read
// the old memory. So if one uses it, it is added to kept: the gradients that each run checks the work
// has not replaced.
type exposedGrad struct {
	owner source
	kept  *[]keptGrad
}

type keptGrad struct {
	owner  source
	buffer *graph.Buffer
}

func (r *tracer) followExposed(step *graph.Step) {
	for _, v := range step.Views {
		if exposed, ok := r.exposed[v.Buffer]; ok && step.Backend != nil {
			*exposed.kept = append(*exposed.kept, keptGrad{exposed.owner, v.Buffer})
			delete(r.exposed, v.Buffer)
		}
	}
}

func (k keptGrad) require(run *replay, work string) {
	if grad := run.find(k.owner).Grad(); grad == nil || grad.storage != run.launch.Frame[k.buffer.ID].Storage {
		panic(errs.New(errs.Runtime, "%s replaced a gradient that the traced function goes on to use: change it in place", work))
	}
}

// recordChanges adds a step for each captured tensor whose data or requires-grad flag has been
// replaced, for each argument whose flag has, and for each new Grad whose data has.
func (r *tracer) recordChanges(s *Scope) {
	for _, w := range r.watched {
		t, input, requiresGrad := w.tensor, w.input, w.tensor.RequiresGrad()
		if t.GradFn() != nil && t.Edge() != w.edge || t.GradFn() == nil && w.edge.Node != nil && w.edge.Node.leaf != t {
			panic(errs.New(errs.NotImplemented, "a traced function can't change the history of a tensor that it captures: use no_grad(), or clone() it"))
		}
		if t.storage != w.latest.storage || !formOf(w.latest).sameElements(t) {
			r.effect("set_data", func(run *replay, data *Tensor) { run.inputs[input].SetData(data) }, t)
			r.graph.replacesData = true
			w.latest.Release()
			w.latest = s.Detach(t).Retain()
		}
		if requiresGrad != w.requiresGrad {
			w.requiresGrad = requiresGrad
			r.effect("set_requires_grad", func(run *replay, _ *Tensor) { run.inputs[input].SetRequiresGrad(requiresGrad) }, nil)
		}
	}
	for i := range r.proxies {
		r.recordArgumentChanges(i)
	}
	for t, slot := range r.grads {
		if slot == nil || slot.buffer == nil {
			continue
		}
		if grad := t.Grad(); grad != nil && (r.buffers[grad.storage] != slot.buffer || !slot.form.sameElements(grad)) {
			r.setGrad(s, t, grad)
		}
	}
}

func (r *tracer) recordArgumentChanges(i int) {
	p, in := &r.proxies[i], r.graph.inputs[i]
	t := p.tensor
	if in.form.offset = 0; r.buffers[t.storage] != in.buffer || !in.form.sameElements(t) || t.GradFn() == nil && p.history != nil {
		panic(errs.New(errs.NotImplemented, "a traced function can't reshape or detach an argument in place, or give it other data: clone() it first"))
	}
	if requiresGrad := t.RequiresGrad(); t.GradFn() == nil && requiresGrad != p.requiresGrad {
		p.requiresGrad = requiresGrad
		r.effect("set_requires_grad", func(run *replay, _ *Tensor) {
			if argument := run.arguments[i]; argument.GradFn() == nil {
				argument.SetRequiresGrad(requiresGrad)
			}
		}, nil)
	}
}

// undo puts the captured tensors back as they were before tracing.
func (r *tracer) undo() {
	for _, w := range r.watched {
		t := w.tensor
		if t.storage != w.before.storage || !formOf(w.before).sameElements(t) {
			t.show(w.before)
			t.leadFollower()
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
