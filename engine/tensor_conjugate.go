package engine

import (
	"math"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// A view can have a conjugation or a negation pending: a flag says that its elements are the conjugates
// or negatives of the values in memory. To resolve it is to make a copy with that applied. Only
// complex arithmetic reads such a view. For other kernels Map, Launch and WithValues make a resolved
// copy, and store back what was written.

// IsConj reports whether t's elements are the conjugates of those in its memory.
func (t *Tensor) IsConj() bool { return t.is(conjugated) }

// IsNeg reports whether t's elements are the negatives of those in its memory.
func (t *Tensor) IsNeg() bool { return t.is(negated) }

func (t *Tensor) isPending() bool { return t.is(pending) }

// RequireResolved panics unless t's memory holds its elements as they are.
func (t InternalTensor) RequireResolved() {
	switch {
	case t.is(conjugated):
		panic(errs.New(errs.Runtime, "the tensor is a conjugate view, whose memory holds other values: use resolve_conj() first"))
	case t.is(negated):
		panic(errs.New(errs.Runtime, "the tensor is a negative view, whose memory holds other values: use resolve_neg() first"))
	}
}

// Conj returns a view of the complex conjugate, or for a real tensor t itself. Gradients flow through it.
func (s *Scope) Conj(t *Tensor) *Tensor {
	if anySparse(t); !t.dtype.IsComplex() || t.is(isNumber) {
		return s.ConjPhysical(t)
	}
	return s.toggled("ConjBackward0", t, conjugated)
}

// NegView returns a view of t's negatives. Gradients flow through it.
func (s InternalScope) NegView(t *Tensor) *Tensor {
	if Require(t); t.dtype == dtype.Bool {
		panic(errs.New(errs.Runtime, "a bool tensor has no negative"))
	}
	return s.toggled("NegViewBackward0", t, negated)
}

// toggled returns a view of t with the flag conjugated or negated flipped. The gradient gets the same
// flip.
func (s *Scope) toggled(name string, t *Tensor, change flags) *Tensor {
	view := s.Internal().View(t, t.Geometry())
	if view.flags ^= change; s.Tracks(t) {
		node := s.NewNode(name, t)
		node.Backward = func(s *Scope, b *Backward) { b.Set(0, s.toggled(name, b.Grad(0), change)) }
		node.Attach(view)
	}
	return view
}

// ConjPhysical is [Scope.Conj], but computes the conjugates into new memory.
func (s *Scope) ConjPhysical(t *Tensor) *Tensor {
	switch anySparse(t); {
	case !t.dtype.IsComplex():
		return t
	case t.is(isNumber):
		z := s.Item(t).Complex()
		return s.Number(dtype.Complex(complex(real(z), -imag(z))))
	case t.wrapping() != nil:
		return s.Clone(s.Conj(t), PreserveFormat)
	}
	result := s.changed(t, conjugated)
	if s.Tracks(t) {
		node := s.NewNode("ConjPhysicalBackward0", t)
		node.Backward = func(s *Scope, b *Backward) { b.Set(0, s.ConjPhysical(b.Grad(0))) }
		node.Attach(result)
	}
	return result
}

// Resolved returns t if its memory holds its elements as they are, and otherwise a copy whose
// memory does. Gradients flow through it.
func (s *Scope) Resolved(t *Tensor) *Tensor {
	if anySparse(t); !t.is(pending) {
		return t
	}
	if t.wrapping() != nil {
		return s.Clone(t, PreserveFormat)
	}
	return s.passGradient("CloneBackward0", s.changed(t, 0), t)
}

// Stored returns the values in t's memory, with nothing pending and no history.
func (s InternalScope) Stored(t *Tensor) *Tensor {
	alias := s.shallowDetach(t)
	alias.flags &^= pending
	return alias
}

// changed returns a resolved copy of t with no history, further conjugated or negated as change says.
func (s *Scope) changed(t *Tensor, change flags) *Tensor {
	call := s.Enter("")
	stored, result := s.Internal().Stored(t), s.EmptyLike(t, Options{}, PreserveFormat)
	change ^= t.flags & pending
	if stored.flags |= change; !s.conjugatesAsItReads(device.Pointwise{ID: device.KernelCopy, Common: t.dtype}, result, []*Tensor{stored}) {
		stored.flags &^= pending
	}
	s.Internal().Copy(result, stored, false)
	s.change(result, change&^stored.flags)
	call.Leave(result)
	return result
}

// change conjugates or negates the memory of a tensor whose elements don't overlap.
func (s *Scope) change(t *Tensor, change flags) {
	negate := func(t *Tensor) {
		s.Internal().Map(device.Pointwise{ID: device.KernelNeg, Common: t.dtype}, t, []*Tensor{t})
	}
	switch {
	case change == 0:
	case change == conjugated && t.dtype == dtype.Complex64:
		// The imaginary part's sign is the element's top bit, and whole elements lie side by side.
		bits := s.Internal().Reinterpret(t, dtype.Int64, t.Geometry())
		s.Internal().Map(device.Pointwise{ID: device.KernelBitwiseXor, Common: dtype.Int64}, bits, []*Tensor{bits, s.Number(dtype.Int(math.MinInt64))})
	case change == conjugated:
		negate(s.part(t, 1))
	case change == pending:
		negate(s.part(t, 0))
	case t.dtype.IsComplex():
		negate(s.part(t, 0))
		negate(s.part(t, 1))
	default:
		negate(t)
	}
}
