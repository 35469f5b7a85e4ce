package engine

import (
	"gotensor/engine/device"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
)

// InternalRecorder turns what a scope launches into a program. A tracer only records;
// the recorder of [Scope.Recompute] runs each step too.
type InternalRecorder interface {
	// adopt is told of each new storage, and says whether to allocate memory for it.
	adopt(st *device.Storage) (needsMemory bool)
	// record adds a step on the operands to the program. Calling now runs the step.
	record(s *Scope, step *graph.Step, operands []InternalOperand, now func())
	// endCall is called when an outermost operator has returned.
	endCall(s *Scope)
}

// tracingRecorder is a recorder that runs nothing. So it also has to be told of side effects other than
// kernels, for each run to repeat them.
type tracingRecorder interface {
	InternalRecorder
	// capture notes that the traced function uses a tensor, which may come from outside.
	capture(s *Scope, t *Tensor)
	// noteAlias notes a new tensor over an existing storage.
	noteAlias(t *Tensor)
	// noteBackward notes that the traced function runs a backward pass.
	noteBackward()
	// follow notes that an operator would run again in the backward pass, if t had other data by then.
	follow(t *Tensor)
	// readGrad notes a read of t's Grad. setGrad sets t's Grad, and makes each run do so too.
	readGrad(s *Scope, t *Tensor)
	setGrad(s *Scope, t, grad *Tensor)
	// made reports whether a storage was made in the trace, and uses whether the trace involves it at all.
	made(st *device.Storage) bool
	uses(st *device.Storage) bool
	// grow enlarges a storage that was made in the trace. It reports false for any other.
	grow(st *device.Storage, bytes int) bool
}

// Recorder returns what records the scope's work, or nil.
func (s InternalScope) Recorder() InternalRecorder { return s.recorder }

// SetRecorder replaces the recorder, and returns the one before.
func (s InternalScope) SetRecorder(r InternalRecorder) InternalRecorder {
	old := s.recorder
	s.recorder = r
	s.tracing, _ = r.(tracingRecorder)
	return old
}

// IsTracing reports whether the scope is within [Scope.Trace], where tensors have no values.
func (s *Scope) IsTracing() bool { return s.tracing != nil }

// RefuseTracing panics, naming the action, if the scope is tracing.
func (s InternalScope) RefuseTracing(action string) {
	if s.tracing != nil {
		panic(errs.New(errs.Runtime, "can't %s %s", action, whileTracing).With(errs.Untraceable))
	}
}

// Meet tells a tracer that the function uses t. Each run then reads the memory that t has at that time,
// which may not be the memory that it has now.
func (s InternalScope) Meet(t *Tensor) {
	if s.tracing != nil {
		s.tracing.capture(s.Scope, t)
	} else if s.defers && s.queue.listing != nil {
		s.queue.listing.meet(t)
	}
}
