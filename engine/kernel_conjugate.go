package engine

import (
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/graph"
)

// mapPending is Map where some tensor has a conjugation or a negation pending (tensor_conjugate.go).
func (s *Scope) mapPending(k device.Pointwise, out *Tensor, inputs []*Tensor, params []dtype.Scalar) {
	call, resolved := s.Enter(""), make([]*Tensor, len(inputs))
	for i, t := range inputs {
		if resolved[i] = t; t.is(pending) {
			resolved[i] = s.changed(t, 0)
		}
	}
	if out.is(pending) {
		result := s.EmptyLike(out, Options{}, PreserveFormat)
		s.Internal().Map(k, result, resolved, params...)
		s.change(result, out.flags&pending)
		s.Internal().Copy(s.Internal().Stored(out), result, false)
	} else {
		s.Internal().Map(k, out, resolved, params...)
	}
	call.Leave()
}

// twin returns a copy of t with nothing pending. It has t's strides, which the kernel was planned for.
func (s *Scope) twin(t *Tensor) *Tensor {
	values := s.changed(t, 0)
	if slices.Equal(values.strides, t.strides) {
		return values
	}
	twin := s.EmptyStrided(t.shape, t.strides, t.Options())
	s.Internal().Copy(twin, values, false)
	return twin
}

// launchPending is Launch where some operand has a conjugation or a negation pending.
func (s *Scope) launchPending(kernel string, written int, run func(*graph.Launch), operands []InternalOperand) {
	call, resolved, twins := s.Enter(""), slices.Clone(operands), make([]*Tensor, len(operands))
	for i, o := range operands {
		if t := o.pending; t != nil {
			twins[i] = s.twin(t)
			resolved[i] = InternalOperand{twins[i].storage, o.Offset - t.checkedOffset(), o.Shape, o.Strides, o.DType, nil}
		}
	}
	s.Internal().Launch(kernel, written, run, resolved...)
	for i, o := range operands[:written] {
		if o.pending != nil {
			s.Internal().Copy(o.pending, twins[i], false)
		}
	}
	call.Leave()
}

// withPendingValues is WithValues where some tensor has a conjugation or a negation pending.
func (s *Scope) withPendingValues(kernel string, written int, work func(*Scope, []*Tensor), tensors []*Tensor) {
	call, resolved := s.Enter(""), slices.Clone(tensors)
	for i, t := range tensors {
		if t.is(pending) {
			resolved[i] = s.twin(t)
		}
	}
	s.Internal().WithValues(kernel, written, work, resolved...)
	for i, t := range tensors[:written] {
		if t.is(pending) {
			s.Internal().Copy(t, resolved[i], false)
		}
	}
	call.Leave()
}
