package engine

import (
	"slices"

	"gotensor/engine/cpu"
	"gotensor/engine/device"
	"gotensor/engine/graph"
	"gotensor/engine/strides"
)

// Launch calls run to launch a kernel, unseen by autograd. The kernel may change the leading operands,
// as many as written says. A recorder keeps run to call it again, so run must capture nothing that
// changes.
func (s InternalScope) Launch(kernel string, written int, run func(*graph.Launch), operands ...InternalOperand) {
	s.launchAs(graph.Opaque, 0, kernel, written, run, operands)
}

// LaunchProduct is Launch for the operands of a [graph.Product].
func (s InternalScope) LaunchProduct(run func(*graph.Launch), operands ...InternalOperand) {
	kind, out, a := graph.Opaque, &operands[0], &operands[1]
	if s.recorder != nil || s.defers {
		columns, terms := out.Shape[len(out.Shape)-1], a.Shape[len(a.Shape)-1]
		if out.Storage.Device.OnHost() && cpu.MayNestProduct(out.DType, strides.Count(out.Shape)/columns, columns, terms) {
			kind = graph.Product
		}
	}
	s.launchAs(kind, 0, "matmul", 1, run, operands)
}

func (s InternalScope) launchAs(kind graph.Kind, fold device.Fold, kernel string, written int, run func(*graph.Launch), operands []InternalOperand) {
	if operands[0].Storage.Device.IsMeta() {
		return
	}
	for i := range operands {
		if operands[i].pending != nil {
			s.launchPending(kernel, written, run, operands)
			return
		}
	}
	if s.recorder != nil || s.defers && (kind != graph.Opaque || !s.queue.isIdle()) {
		step := graph.Step{Op: s.op, Kernel: kernel, Kind: kind, Fold: fold, Written: written, Backend: operands[0].backend(), Run: run}
		if s.recorder != nil {
			kept := slices.Clone(operands)
			s.recorder.record(s.Scope, new(step), kept, func() { s.launchNow(written, run, kept) })
			return
		}
		if s.deferLaunch(&step, operands) {
			return
		}
	}
	s.launchNow(written, run, operands)
}

func (s *Scope) launchNow(written int, run func(*graph.Launch), operands []InternalOperand) {
	s.context.Check()
	l := &s.kernel
	l.Context, l.Backend = &s.context, operands[0].backend()
	l.Operands = slices.Grow(l.Operands[:0], len(operands))[:len(operands)]
	for i := range operands {
		from, to := &operands[i], &l.Operands[i]
		if from.Storage.Absent && i < written {
			from.Storage.Restore()
		} else if from.Storage.Absent {
			from.Storage.RestoreToRead()
		}
		to.Addr, to.Shape, to.Strides, to.DType = from.Storage.Addr+uintptr(from.Offset), from.Shape, from.Strides, from.DType
	}
	for i := range written {
		operands[i].Storage.CountWrite()
	}
	run(l)
}

// WithValues calls work, which may use the tensors' elements on the host and draw random numbers. It
// may change the leading tensors, as many as written says. As with Launch, a recorder keeps work, and
// may call it later or never. So work must reach tensors only through its argument. It isn't called if
// the first tensor is on Meta.
func (s InternalScope) WithValues(kernel string, written int, work func(s *Scope, tensors []*Tensor), tensors ...*Tensor) {
	if len(tensors) > 0 && tensors[0].isMeta() {
		return
	}
	if slices.ContainsFunc(tensors, (*Tensor).isPending) {
		s.withPendingValues(kernel, written, work, tensors)
		return
	}
	now := func() {
		for _, t := range tensors[:written] {
			t.storage.CountWrite()
		}
		work(s.Scope, tensors)
	}
	if s.recorder == nil {
		if s.defers {
			// The work takes addresses, and expects each kernel that it launches to have run.
			s.makeWayForValues(kernel, written, tensors)
			defer s.SetDeferring(s.SetDeferring(false))
		}
		now()
		return
	}
	operands, numbers := make([]InternalOperand, len(tensors)), make([]bool, len(tensors))
	for i, t := range tensors {
		operands[i], numbers[i] = t.Internal().Operand(), t.is(isNumber)
	}
	step, drawn := &graph.Step{Op: s.op, Kernel: kernel, Written: written}, new(draws)
	step.Run = func(l *graph.Launch) {
		r := l.Owner.(*replay)
		call, tensors := r.scope.Enter(""), make([]*Tensor, len(numbers))
		for i := range tensors {
			tensors[i] = r.tensorAt(step.Views[i])
			tensors[i].set(isNumber, numbers[i])
		}
		r.scope.drawing(drawn.again(), func() { work(r.scope, tensors) })
		call.Leave()
	}
	s.recorder.record(s.Scope, step, operands, func() { s.drawing(drawn, now) })
}
