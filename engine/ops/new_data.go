package ops

import (
	"slices"

	"gotensor/engine"
)

// followingWeight runs a composite layer, whose steps save things made from the weight, which is the first input.
// If that is given other data before the backward pass, the gradients are those of a new run with it.
func followingWeight(s *Scope, name string, inputs []*Tensor, layer func(*Scope, []*Tensor) *Tensor) *Tensor {
	steps, count := layer(s, inputs), len(inputs)
	if !s.Tracks(inputs[1:]...) || s.IsTracing() || s.Internal().Packs() {
		return steps
	}
	node, result := s.NewNode(name, append(inputs, steps)...), s.Detach(steps)
	node.Attach(result)
	node.Save(0, inputs[0])
	for i, t := range inputs[1:] {
		node.Internal().SaveData(1+i, t)
	}
	node.Internal().SaveData(count, inputs[0])
	node.Backward = func(s *Scope, b *engine.Backward) {
		if showSameMemory(b.Saved(0), b.Saved(count)) {
			b.Set(count, b.Grad(0))
			return
		}
		differentiateAgain(s, b, savedTensors(b, count), func(t []*Tensor) []*Tensor { return []*Tensor{layer(s, t)} })
	}
	return result
}

func showSameMemory(a, b *Tensor) bool {
	return a.Internal().Storage() == b.Internal().Storage() && a.Offset() == b.Offset() && slices.Equal(a.Strides(), b.Strides())
}

// expandedIfNeeded returns t itself if it has the shape, so that a node which saves it sees any new data.
func expandedIfNeeded(s *Scope, t *Tensor, shape []int) *Tensor {
	if slices.Equal(t.Shape(), shape) {
		return t
	}
	return s.Expand(t, shape)
}
