package engine

import (
	"slices"

	"gotensor/engine/errs"
)

// IsInference reports whether t's memory was made under [Settings.Inference].
func (t *Tensor) IsInference() bool { return t.is(inference) }

// RequireVersion panics if t is an inference tensor without a version counter.
func (t InternalTensor) RequireVersion() {
	if t.is(unversioned) {
		panic(errs.New(errs.Runtime, "an inference tensor has no version counter"))
	}
}

// SetRequiresGrad is [Tensor.SetRequiresGrad] under the rules for inference tensors.
func (s InternalScope) SetRequiresGrad(t *Tensor, on bool) {
	if on && t.is(inference) && !s.Inference {
		panic(errs.New(errs.Runtime, "an inference tensor can't be made to require grad outside inference mode: clone() it first"))
	}
	if w := t.wrapping(); on && w != nil && w.level.Kind == InternalDual && t.node == nil && t.base == nil && w.value.wrapping() == nil {
		s.makeDualLeaf(w, t)
	}
	t.SetRequiresGrad(on)
}

// stamp makes t, whose storage is new, an inference tensor if the scope is in inference mode.
func (s *Scope) stamp(t *Tensor) *Tensor {
	if s.Inference {
		t.flags |= inference | unversioned
	}
	return t
}

func (s *Scope) requireMutable(t *Tensor) {
	if t.is(unversioned) && !s.Inference {
		panic(errs.New(errs.Runtime, "an inference tensor can't be modified in place outside inference mode: clone() it first"))
	}
}

// RequireSavable panics if t, which may be nil, is an inference tensor.
func (t InternalTensor) RequireSavable() {
	if t.Tensor != nil && t.is(inference) {
		panic(errs.New(errs.Runtime, "an inference tensor can't be saved for a backward pass: clone() it outside inference mode"))
	}
}

// hasOrdinary reports whether any of the tensors, which may be nil, is not an inference tensor.
func hasOrdinary(tensors []*Tensor) bool {
	return slices.ContainsFunc(tensors, func(t *Tensor) bool { return t != nil && !t.is(inference) })
}
