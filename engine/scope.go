package engine

import (
	"runtime"
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/graph"
)

// Settings steer the operators of a scope. The zero value tracks gradients, and makes
// float32 tensors on the CPU.
type Settings struct {
	NoGrad bool
	// Inference makes new tensors inference tensors. Set NoGrad with it. Outside inference mode, those
	// can't be modified in place, or saved for a backward pass.
	Inference bool
	// DefaultDType is the floating type that factories make, and that integers promote to.
	DefaultDType dtype.DType
	// DefaultDevice is where factories put their results.
	DefaultDevice Device
	// CPUGenerator, if not nil, stands in for the CPU's default generator.
	CPUGenerator *Generator
	// CurrentGPU is the index of a CUDA device that names none.
	CurrentGPU int8

	wholeNodes bool
	packing    InternalPacking
	flops      *InternalFlops
	transformState
}

// A Scope owns the tensors made in it, and carries the settings that operators run under.
// One goroutine uses it at a time. The zero Scope is ready; end it with Close.
type Scope struct {
	Settings

	context device.Context
	tensors []*Tensor
	nodes   []*Node
	// unpacked lists the nodes that await packing. The references are uncounted.
	unpacked []*Node
	// pass is the innermost backward pass now running.
	pass *pass
	// op is the outermost operator now running, which a failure is reported under.
	op       string
	launch   mapLaunch
	kernel   graph.Launch
	recycler *InternalRecycler
	// recorder, if not nil, is told of every kernel launch. If it is a tracer, tracing holds it too.
	recorder InternalRecorder
	tracing  tracingRecorder
	draws    *draws
	// While defers is set and there is no recorder, kernels may wait in the queue.
	queue  *InternalQueue
	defers bool
}

// Run calls work in a new scope, and returns the error that it panicked with, if any.
func Run(work func(s *Scope)) error {
	var s Scope
	return s.Try(func() { work(&s) })
}

// Try calls work, releases what it made, restores the settings, and returns the error that it
// panicked with, if any. A training loop wraps each step in Try to keep memory flat.
func (s *Scope) Try(work func()) (err error) {
	call, settings, op := s.Enter(""), s.Settings, s.op
	defer func() {
		problem := recover()
		err = s.Internal().Blame(problem)
		call.Leave()
		s.Settings, s.op = settings, op
		if problem != nil && err == nil {
			panic(problem)
		}
	}()
	work()
	return nil
}

// Close releases all that the scope owns. The scope can then be used again.
func (s *Scope) Close() {
	s.unwind(0, 0)
	if s.context.Rest(); s.unpacked != nil {
		s.unpacked = nil
	}
	if s.op = ""; s.recorder != nil {
		s.recorder.endCall(s)
	}
}

// SetGradEnabled turns the recording of gradients on or off.
func (s *Scope) SetGradEnabled(enabled bool) { s.NoGrad = !enabled || s.Inference }

// Own gives the scope a reference to t, which may be nil, and returns t.
func (s *Scope) Own(t *Tensor) *Tensor {
	if t != nil {
		s.tensors = append(s.tensors, t.Retain())
	}
	return t
}

// Take returns t with a reference for the caller. If t is the scope's newest tensor, the scope hands
// over its own, which saves two atomic operations. No call that was entered after t was made may be open.
func (s InternalScope) Take(t *Tensor) *Tensor {
	last := len(s.tensors) - 1
	if last < 0 || s.tensors[last] != t {
		return t.Retain()
	}
	s.tensors[last], s.tensors = nil, s.tensors[:last]
	return t
}

// FloatDType returns the default floating type.
func (s *Scope) FloatDType() dtype.DType { return s.DefaultDType.Or(dtype.Float32) }

// Context returns what the back ends know of the scope.
func (s InternalScope) Context() *device.Context { return &s.context }

// Blame returns a recovered value as an error that names the running operator,
// or nil if the value is not an error or is a runtime error.
func (s InternalScope) Blame(recovered any) error {
	switch problem := recovered.(type) {
	case *Error:
		if problem.Op == "" {
			blamed := *problem
			blamed.Op = s.op
			return &blamed
		}
		return problem
	case runtime.Error:
		return nil
	case error:
		return problem
	}
	return nil
}

// Call is an operator's frame in a scope, from Enter to Leave. It marks what the scope owned before.
type Call struct {
	scope             *Scope
	tensors, nodes    int32
	noGrad, outermost bool
}

// Enter begins an operator, whose failures are reported under name unless another one called it.
func (s *Scope) Enter(name string) Call {
	call := Call{s, int32(len(s.tensors)), int32(len(s.nodes)), s.NoGrad, s.op == ""}
	if call.outermost {
		s.op = name
	}
	return call
}

// Leave ends the operator: it restores the grad mode, and releases all that was made since Enter
// except the results.
func (c Call) Leave(results ...*Tensor) {
	c.release(results)
	s := c.scope
	if s.NoGrad = c.noGrad; c.outermost {
		if s.op = ""; s.recorder != nil {
			s.recorder.endCall(s)
		}
	}
}

func (c Call) release(results []*Tensor) {
	s, made := c.scope, c.scope.tensors[c.tensors:]
	if len(made) == 1 && len(results) == 1 && made[0] == results[0] {
		if len(s.nodes) > int(c.nodes) {
			s.unwind(len(s.tensors), int(c.nodes))
		}
		return
	}
	for _, t := range results {
		t.Retain()
	}
	s.unwind(int(c.tensors), int(c.nodes))
	for _, t := range results {
		if t != nil {
			t.forgetUnreachableBase()
			s.tensors = append(s.tensors, t)
		}
	}
}

// NameNode names the node of a composite's result, if this call made the node.
func (c InternalCall) NameNode(result *Tensor, name string) {
	if node := result.node; node != nil && node.leaf == nil && slices.Contains(c.scope.tensors[c.tensors:], result) {
		node.name = name
	}
}

func (s *Scope) unwind(tensors, nodes int) {
	for i := len(s.tensors) - 1; i >= tensors; i-- {
		if r := s.spares(); r != nil {
			r.Release(s.tensors[i])
		} else {
			s.tensors[i].Release()
		}
		s.tensors[i] = nil
	}
	for i := len(s.nodes) - 1; i >= nodes; i-- {
		s.nodes[i].Release()
		s.nodes[i] = nil
	}
	s.tensors, s.nodes = s.tensors[:tensors], s.nodes[:nodes]
}
