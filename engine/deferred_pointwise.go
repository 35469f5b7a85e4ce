package engine

import (
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/graph"
)

// leastReuse is how often each element of an input has to be read, for a copy of it to cost little.
const leastReuse = 8

// deferMap is deferLaunch for a pointwise kernel.
func (s *Scope) deferMap(k device.Pointwise, out *Tensor, inputs []*Tensor, params []dtype.Scalar) bool {
	count, isAbsent := out.Numel(), func(t *Tensor) bool { return t.storage.Absent }
	if !isAbsent(out) && !slices.ContainsFunc(inputs, isAbsent) && !s.queue.isLarge(count, out.Device()) {
		return false
	}
	var room [device.MaxInputs]*Tensor
	steady := room[:len(inputs)]
	for i, t := range inputs {
		steady[i] = s.steadyInput(k, out, t)
	}
	step, operands := s.mapStep(k, out, steady, params)
	isNew := !out.hasPeer() && !out.storage.Shared() && out.version.Load() == 0
	if step.Kind != graph.Opaque && s.postpone(step, operands, count, isNew) {
		return true
	}
	s.makeWay(step, operands)
	return false
}

// steadyInput returns what a kernel that runs later can read in place of t: a number for a scalar on the
// host, and a copy of a small tensor that another library could change meanwhile.
func (s *Scope) steadyInput(k device.Pointwise, out, t *Tensor) *Tensor {
	switch {
	case t.is(isNumber):
	case t.Internal().IsHostScalar() && (!t.storage.Absent || needsHost(k, out, []*Tensor{t}) || k.ID == device.KernelPow):
		// A power rounds differently if its exponent isn't a number, so it waits for that one.
		return s.Number(kernelConstant(k, t))
	case !canWait(t.storage) && t.Numel()*leastReuse <= out.Numel():
		defer s.Internal().SetDeferring(s.Internal().SetDeferring(false))
		return s.snapshot(t)
	}
	return t
}
