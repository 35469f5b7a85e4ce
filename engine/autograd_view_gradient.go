package engine

import (
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// relayout maps a gradient from one view of a storage to another view of it. It makes a zeroed buffer
// that stands for the storage, adds the gradient to the elements that from covers, and returns those
// that to covers. Its own gradient is the same with from and to swapped, so it can be differentiated
// any number of times.
type relayout struct {
	from, to Geometry
	// shared, if given, is a view in which several elements may have one address, as after expand. The
	// gradient at such an address is divided evenly among them.
	shared Geometry
	// erased, if given, is a view whose elements get no gradient.
	erased *Geometry
	// If one view is complex and the other real, every geometry here counts real elements, and these
	// say which view is the complex one.
	fromPairs, toPairs bool
	// If the views differ in their pending conjugation or negation, these hold each one's, and both are
	// applied to the gradient.
	fromPending, toPending flags
}

// newRelayout returns the relayout between two tensors that view one storage.
func newRelayout(from, to *Tensor) relayout {
	r := relayout{from: from.Geometry(), to: to.Geometry()}
	if from.flags&pending != to.flags&pending {
		r.fromPending, r.toPending = from.flags&pending, to.flags&pending
	}
	if r.fromPairs = from.dtype.IsComplex() && !to.dtype.IsComplex(); r.fromPairs {
		r.from = r.from.inPairs()
	}
	if r.toPairs = to.dtype.IsComplex() && !from.dtype.IsComplex(); r.toPairs {
		r.to = r.to.inPairs()
	}
	return r
}

func (r relayout) apply(s *Scope, grad *Tensor) (result *Tensor) {
	switch l := s.Internal().TopLevel(grad); {
	case r.onlyRestrides(grad) && l == nil:
		result = s.alias(grad, grad.version, Geometry{r.to.Shape, r.to.Strides, grad.offset})
	case l == nil && r.onlyPicks(grad):
		result = s.Clone(s.alias(grad, grad.version, Geometry{r.to.Shape, r.to.Strides, grad.offset + r.to.Offset - r.from.Offset}), PreserveFormat)
	case l == nil:
		result = r.throughBuffer(s, grad)
	case l.Kind == InternalVmap:
		result = s.linear(l, []*Tensor{grad}, func(inner []*Tensor) *Tensor { return r.batched(l.Size).apply(s, inner[0]) })
	default:
		result = s.linear(l, []*Tensor{grad}, func(inner []*Tensor) *Tensor { return r.apply(s, inner[0]) })
	}
	if s.Tracks(grad) {
		node := s.NewNode("AsStridedBackward0", grad)
		transposed := relayout{r.to, r.from, r.shared, r.erased, r.toPairs, r.fromPairs, r.toPending, r.fromPending}
		node.Backward = func(s *Scope, b *Backward) { b.Set(0, transposed.apply(s, b.Grad(0))) }
		node.Attach(result)
	}
	return result
}

// standsForBuffer reports whether grad's own memory holds what the buffer would over from's range.
func (r relayout) standsForBuffer(grad *Tensor) bool {
	return r.erased == nil && !r.fromPairs && !r.toPairs && r.fromPending|r.toPending == 0 && !grad.is(pending) &&
		grad.IsDense() && sameSteps(grad.shape, grad.strides, r.from.Strides)
}

// onlyRestrides reports whether both views cover the same range once, and grad is laid out as from is.
func (r relayout) onlyRestrides(grad *Tensor) bool {
	return r.standsForBuffer(grad) && r.from.Offset == r.to.Offset && grad.Numel() == strides.Count(r.to.Shape) &&
		strides.IsDense(r.to.Shape, r.to.Strides)
}

// onlyPicks reports whether the result is some of grad's elements, as after a write to a slice.
func (r relayout) onlyPicks(grad *Tensor) bool {
	start, extent := r.to.Offset-r.from.Offset, strides.Extent(r.to.Shape, r.to.Strides)
	return r.standsForBuffer(grad) && !strides.MayOverlap(r.shared.Shape, r.shared.Strides) &&
		extent > 0 && start >= 0 && start+extent <= grad.Numel()
}

// batched returns the relayout for several gradients, each with a stretch of the buffer to itself.
func (r relayout) batched(count int) relayout {
	first, end := r.span()
	step := end - first
	if r.fromPairs || r.toPairs {
		step += step % 2
	}
	if r.from, r.to = r.from.batched(count, step), r.to.batched(count, step); r.shared.Shape != nil {
		r.shared = r.shared.batched(count, step)
	}
	if r.erased != nil {
		r.erased = new(r.erased.batched(count, step))
	}
	return r
}

func (r relayout) throughBuffer(s *Scope, grad *Tensor) *Tensor {
	first, end := r.span()
	values := grad
	if grad.is(pending) || r.fromPending != 0 {
		values = s.changed(grad, r.fromPending)
	}
	if r.fromPairs {
		values = s.Internal().Reinterpret(values, values.dtype.Real(), values.Geometry().inPairs())
	}
	buffer := s.Empty([]int{end - first}, values.Options())
	if values.Numel() != end-first || !strides.IsDense(r.from.Shape, r.from.Strides) {
		s.Internal().Fill(buffer, dtype.Int(0))
	}
	through := func(t *Tensor, g Geometry) *Tensor {
		return s.alias(t, t.version, Geometry{g.Shape, g.Strides, max(g.Offset-first, 0)})
	}
	s.addThrough(through(buffer, r.from), values)
	if strides.MayOverlap(r.shared.Shape, r.shared.Strides) {
		counts, one := s.Zeros(buffer.shape, Options{DType: buffer.dtype.Real(), Device: buffer.Device()}), s.Number(dtype.Int(1))
		ones := s.Empty(r.shared.Shape, counts.Options())
		s.Internal().Copy(ones, one, false)
		s.addThrough(through(counts, r.shared), ones)
		s.Internal().Map(device.Pointwise{ID: device.KernelMaximum, Common: counts.dtype}, counts, []*Tensor{counts, one})
		s.Internal().Map(device.Pointwise{ID: device.KernelDiv, Common: buffer.dtype}, buffer, []*Tensor{buffer, counts})
	}
	if r.erased != nil {
		s.Internal().Fill(through(buffer, *r.erased), dtype.Int(0))
	}
	result := through(buffer, r.to)
	if r.toPairs {
		result = s.Internal().Reinterpret(result, result.dtype.Complex(), result.Geometry().fromPairs())
	}
	if r.toPending != 0 {
		result = s.changed(result, r.toPending)
	}
	return result
}

// span returns the range of the storage that the views cover.
func (r relayout) span() (first, end int) {
	views := []Geometry{r.from, r.to}
	if r.erased != nil {
		views = append(views, *r.erased)
	}
	first = min(r.from.Offset, r.to.Offset)
	for _, g := range views {
		first, end = min(first, g.Offset), max(end, g.Offset+strides.Extent(g.Shape, g.Strides))
	}
	// An even start keeps each real part next to its imaginary part.
	return first &^ 1, end
}

// addThrough adds values into a zeroed view, whose elements may overlap.
func (s *Scope) addThrough(view, values *Tensor) {
	if view.Numel() == 0 {
		return
	}
	if !strides.MayOverlap(view.shape, view.strides) {
		s.Internal().Copy(view, values, false)
		return
	}
	s.Internal().Scatter(InternalIndexing{Dense: values.Internal().Operand(), Indexed: view.Internal().Operand()}, true)
}
