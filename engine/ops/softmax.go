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
	const shortestRow = 8
	length := 0
	if result.Rank() > 0 && result.IsContiguous() && result.Strides()[strides.Dim(dim, result.Rank())] == 1 {
		length = result.Size(dim)
	}
	switch {
	case length >= shortestRow && fuses(result, grad) && !s.Tracks(grad, result):
		out, shape := s.Empty(result.Shape(), result.Options()), []int{result.Numel() / length, length}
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
