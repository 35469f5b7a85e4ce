package ops

import "slices"

// The last steps of PyTorch's layers, for engine.InternalScope.WholeNodes: see schema/last_nodes.ops.

// squeezedFromImage ends a pooling of one dimension, which PyTorch does on images of height 1.
func squeezedFromImage(s *Scope, result *Tensor) *Tensor {
	return SqueezeDims(s, Unsqueeze(s, result, -2), []int{-2})
}

// viewedFromOneSample ends instance_norm, which PyTorch does on one sample with every channel.
func viewedFromOneSample(s *Scope, result *Tensor) *Tensor {
	shape := result.Shape()
	return View(s, Reshape(s, result, slices.Concat([]int{1, shape[0] * shape[1]}, shape[2:])), shape)
}

// linearInSteps is linear as a product with the transposed weight.
func linearInSteps(s *Scope, self, weight, bias *Tensor) *Tensor {
	switch turned := T(s, weight); {
	case bias == nil:
		return Matmul(s, self, turned)
	case self.Rank() == 2 && weight.Rank() == 2:
		return Addmm(s, bias, self, turned, one, one)
	case self.Rank() > 0 && self.IsContiguous() && weight.Rank() == 2 && bias.Rank() == 1:
		return View(s, Addmm(s, bias, asRows(s, self), turned, one, one), withSize(self.Shape(), self.Rank()-1, weight.Size(0)))
	default:
		return plus(s, Matmul(s, self, turned), bias)
	}
}
