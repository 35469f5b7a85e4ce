package engine

import (
	"slices"

	"gotensor/engine/dtype"
)

// mapPending is Map where some tensor has a change pending.
func (s *Scope) mapPending(k Kernel, out *Tensor, inputs []*Tensor, params []dtype.Scalar) {
	call, resolved := s.Enter(""), make([]*Tensor, len(inputs))
	for i, t := range inputs {
		if resolved[i] = t; t.is(pending) {
			resolved[i] = s.changed(t, 0)
		}
	}
	if out.is(pending) {
		result := s.EmptyLike(out, Options{}, PreserveFormat)
		s.Map(k, result, resolved, params...)
		s.change(result, out.flags&pending)
		s.Copy(s.Stored(out), result, false)
	} else {
		s.Map(k, out, resolved, params...)
	}
	call.Leave()
}

// twin returns a resolved copy of t with the same strides, for a kernel that was planned for those.
func (s *Scope) twin(t *Tensor) *Tensor {
	values := s.changed(t, 0)
	if slices.Equal(values.strides, t.strides) {
		return values
	}
	twin := s.EmptyStrided(t.shape, t.strides, t.Options())
	s.Copy(twin, values, false)
	return twin
}

// launchPending is Launch where some operand has a change pending.
func (s *Scope) launchPending(kernel string, written int, run func(*Launch), operands []Operand) {
	call, resolved, twins := s.Enter(""), slices.Clone(operands), make([]*Tensor, len(operands))
	for i, o := range operands {
		if t := o.pending; t != nil {
			twins[i] = s.twin(t)
			resolved[i] = Operand{twins[i].storage, o.Offset - t.checkedOffset(), o.Shape, o.Strides, o.DType, nil}
		}
	}
	s.Launch(kernel, written, run, resolved...)
	for i, o := range operands[:written] {
		if o.pending != nil {
			s.Copy(o.pending, twins[i], false)
		}
	}
	call.Leave()
}

// withPendingValues is WithValues where some tensor has a change pending.
func (s *Scope) withPendingValues(kernel string, written int, work func(*Scope, []*Tensor), tensors []*Tensor) {
	call, resolved := s.Enter(""), slices.Clone(tensors)
	for i, t := range tensors {
		if t.is(pending) {
			resolved[i] = s.twin(t)
		}
	}
	s.WithValues(kernel, written, work, resolved...)
	for i, t := range tensors[:written] {
		if t.is(pending) {
			s.Copy(t, resolved[i], false)
		}
	}
	call.Leave()
}
