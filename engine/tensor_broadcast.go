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
	padded := slices.Repeat([]int{1}, t.Rank())
	copy(padded[t.Rank()-len(shape):], shape)
	return s.sumTo(t, padded, shape)
}

// sumTo sums t to padded, which has its rank, and returns the sums in a shape.
func (s *Scope) sumTo(t *Tensor, padded, shape []int) (result *Tensor) {
	if l := s.Internal().TopLevel(t); l != nil {
		var batch []int
		if l.Kind == InternalVmap {
			batch = []int{l.Size}
		}
		result = s.linear(l, []*Tensor{t}, func(inner []*Tensor) *Tensor {
			return s.sumTo(inner[0], slices.Concat(batch, padded), slices.Concat(batch, shape))
		})
	} else {
		result = s.Empty(shape, t.Options())
		s.Internal().ReduceAs(device.Sum, result, padded, t)
	}
	if s.Tracks(t) {
		node, whole := s.NewNode("SumBackward1", t), t.shape
		node.Backward = func(s *Scope, b *Backward) {
			grad := b.Grad(0)
			if !slices.Equal(padded[len(padded)-grad.Rank():], grad.shape) {
				steps, _ := strides.View(grad.shape, grad.strides, padded)
				grad = s.AsStrided(grad, Geometry{padded, steps, grad.offset})
			}
			b.Set(0, s.Expand(grad, whole))
		}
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
	return s.passGradient("ExpandBackward0", view, t)
}

func requireExpands(shape, target []int) {
	if !strides.ExpandsTo(shape, target) {
		panic(errs.New(errs.Runtime, "shape %s can't be expanded to %s", strides.Format(shape), strides.Format(target)))
	}
}
