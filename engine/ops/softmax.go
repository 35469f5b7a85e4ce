package ops

import (
	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/graph"
	"gotensor/engine/strides"
)

func runSoftmax(s *Scope, self *Tensor, dim int, log bool) *Tensor {
	requireFloat(self.DType())
	dim = strides.Dim(dim, self.Rank())
	result := s.EmptyLike(self, engine.Options{}, engine.ContiguousFormat)
	if self.Numel() == 0 {
		return result
	}
	outer := strides.Count(self.Shape()[:dim])
	shape := []int{outer, self.Size(dim), self.Numel() / outer / self.Size(dim)}
	s.Internal().Launch("softmax", 1, func(l *graph.Launch) {
		l.Backend.Softmax(l.Context, l.Operands[0], l.Operands[1], log)
	}, reshaped(result, shape), reshaped(s.Contiguous(self), shape))
	return result
}

func softmaxGradient(s *Scope, grad, result *Tensor, dim int, log bool) *Tensor {
	// A kernel that goes down columns needs a strip of them to stay in the cache.
	const shortestRow, longestColumn = 8, 256
	var shape []int
	if result.Rank() > 0 && result.IsContiguous() && result.Numel() > 0 {
		dim = strides.Dim(dim, result.Rank())
		outer, length := strides.Count(result.Shape()[:dim]), result.Size(dim)
		if inner := result.Numel() / outer / length; inner == 1 && (length >= shortestRow || !log && length > 2 && result.Device().OnHost()) {
			shape = []int{outer, length}
		} else if inner >= shortestRow && length <= longestColumn && result.Device().OnHost() {
			shape = []int{outer, length, inner}
		}
	}
	switch {
	case shape != nil && fusesWidening(result, grad) && !s.Tracks(grad, result):
		out := s.Empty(result.Shape(), result.Options())
		s.Internal().Launch("softmax_gradient", 1, func(l *graph.Launch) {
			l.Backend.(device.Layers).SoftmaxGradient(l.Context, l.Operands[0], l.Operands[1], l.Operands[2], log)
		}, reshaped(out, shape), reshaped(s.Contiguous(grad), shape), reshaped(result, shape))
		return out
	case log:
		grad = widened(s, grad)
		return Addcmul(s, grad, Exp(s, widened(s, result)), SumDim(s, grad, []int{dim}, true, dtype.None), dtype.Int(-1))
	}
	grad = widened(s, grad)
	return Mul(s, result, minus(s, grad, SumDim(s, Mul(s, grad, result), []int{dim}, true, dtype.None)))
}
