package engine

import (
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// SumTo sums t over the dimensions along which shape was broadcast to it. Gradients flow through it.
func (s *Scope) SumTo(t *Tensor, shape []int) *Tensor {
	anySparse(t)
	if slices.Equal(t.shape, shape) {
		return t
	}
	requireExpands(shape, t.shape)
	result := s.Empty(shape, t.Options())
	padded := slices.Concat(slices.Repeat([]int{1}, t.Rank()-len(shape)), shape)
	s.Internal().Reduce(device.Sum, s.over(result.storage, result.version, t.dtype, Geometry{padded, strides.Contiguous(padded), 0}), t)
	if s.Tracks(t) {
		node, whole := s.NewNode("SumBackward1", t), t.shape
		node.Backward = func(s *Scope, b *Backward) { b.Set(0, s.Expand(b.Grad(0), whole)) }
		node.Attach(result)
	}
	return result
}

// Expand returns a view that repeats t to fill shape. Gradients flow through it.
func (s *Scope) Expand(t *Tensor, shape []int) *Tensor {
	anySparse(t)
	strides.Validate(shape)
	requireExpands(t.shape, shape)
	view := s.Internal().View(t, Geometry{shape, strides.Expand(t.shape, t.strides, shape), t.offset})
	return s.Internal().PassGradient("ExpandBackward0", view, t)
}

func requireExpands(shape, target []int) {
	if !strides.ExpandsTo(shape, target) {
		panic(errs.New(errs.Runtime, "shape %s can't be expanded to %s", strides.Format(shape), strides.Format(target)))
	}
}
