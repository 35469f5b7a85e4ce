package ops

import (
	"slices"

	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

func requireConvolvable(n int, self, weight, bias *Tensor) {
	requireImage(self, n)
	requireRank("weight", weight, n+2)
	if requireAlike(self, weight, bias); self.DType() == dtype.Bool {
		panic(errs.New(errs.NotImplemented, "bool tensors can't be convolved"))
	}
}

func convolve(s *Scope, n int, self, weight, bias *Tensor, stride, padding, dilation []int, groups int) *Tensor {
	requireConvolvable(n, self, weight, bias)
	switch channels := self.Size(-n - 1); {
	case groups <= 0 || weight.Size(0) < groups || weight.Size(0)%groups != 0:
		panic(errs.New(errs.Runtime, "%d filters can't be split into %d groups", weight.Size(0), groups))
	case channels != weight.Size(1)*groups:
		panic(errs.New(errs.Runtime, "a weight of shape %s with groups=%d takes %d channels, but the input of shape %s has %d",
			shapeOf(weight), groups, weight.Size(1)*groups, shapeOf(self), channels))
	case bias != nil && !slices.Equal(bias.Shape(), weight.Shape()[:1]):
		panic(errs.New(errs.Runtime, "expected a bias of shape [%d], got %s", weight.Size(0), shapeOf(bias)))
	case self.Rank() == n+1:
		return SqueezeDims(s, convolve(s, n, Unsqueeze(s, self, 0), weight, bias, stride, padding, dilation, groups), []int{0})
	}
	return correlationOp(s, self, weight, bias, stride, padding, dilation, groups, convolvesChannelsLast(self, weight, groups))
}

// convolvesChannelsLast reports whether PyTorch gives a batch's result, and the gradients, their channels last.
func convolvesChannelsLast(self, weight *Tensor, groups int) bool {
	n := self.Rank() - 2
	// A sequence is made contiguous first.
	if !channelsLast(weight, n) && (!channelsLast(self, n) || n == 1 && !self.IsContiguous()) {
		return false
	}
	if n < 3 {
		return true
	}
	if self.Device().IsCUDA() && !self.Device().OnHost() {
		return self.DType() != dtype.Float64
	}
	// For volumes on the CPU only its oneDNN kernel does, which takes float32 work that isn't small.
	const small = 20480
	return self.DType() == dtype.Float32 &&
		(groups > 1 || self.Size(0) > 1 || min(weight.Size(3), weight.Size(4)) > 3 || strides.Count(self.Shape()[:4]) > small)
}

func convolvePadded(s *Scope, n int, self, weight, bias *Tensor, stride []int, mode string, dilation []int, groups int) *Tensor {
	padding := make([]int, n)
	switch {
	case mode == "valid":
	case mode != "same":
		panic(errs.New(errs.Runtime, `padding must be "valid", "same" or numbers, got %q`, mode))
	case slices.Max(perDim("stride", stride, n, 1)) > 1:
		panic(errs.New(errs.Runtime, `padding="same" needs a stride of 1, got %s`, strides.Format(stride)))
	default:
		requireRank("weight", weight, n+2)
		// An odd total leaves one more element to add at the end.
		extra := make([]int, 2*n)
		for i, spacing := range perDim("dilation", dilation, n, 1) {
			total := spacing * (weight.Size(2+i) - 1)
			padding[i], extra[2*(n-i)-1] = total/2, total%2
		}
		if slices.Contains(extra, 1) {
			self = ConstantPadNd(s, self, extra, dtype.Int(0))
		}
	}
	return convolve(s, n, self, weight, bias, stride, padding, dilation, groups)
}

func convolveTransposed(s *Scope, n int, self, weight, bias *Tensor, stride, padding, extra, dilation []int, groups int) *Tensor {
	requireConvolvable(n, self, weight, bias)
	switch channels := self.Size(-n - 1); {
	case groups <= 0 || weight.Size(0) < groups || weight.Size(0)%groups != 0:
		panic(errs.New(errs.Runtime, "%d channels can't be split into %d groups", weight.Size(0), groups))
	case channels != weight.Size(0):
		panic(errs.New(errs.Runtime, "a weight of shape %s takes %d channels, but the input of shape %s has %d",
			shapeOf(weight), weight.Size(0), shapeOf(self), channels))
	case bias != nil && !slices.Equal(bias.Shape(), []int{weight.Size(1) * groups}):
		panic(errs.New(errs.Runtime, "expected a bias of shape [%d], got %s", weight.Size(1)*groups, shapeOf(bias)))
	case self.Rank() == n+1:
		batch := convolveTransposed(s, n, Unsqueeze(s, self, 0), weight, bias, stride, padding, extra, dilation, groups)
		return SqueezeDims(s, batch, []int{0})
	}
	stride, dilation = perDim("stride", stride, n, 1), perDim("dilation", dilation, n, 1)
	padding, extra = perDim("padding", padding, n, 0), perDim("output_padding", extra, n, 0)
	// An output_padding of a stride or more makes room for places that the input lacks, which are zeros.
	shape, missing := []int{self.Size(0), weight.Size(1) * groups}, make([]int, 2*n)
	for i, size := range self.Shape()[2:] {
		if extra[i] >= max(stride[i], dilation[i]) {
			panic(errs.New(errs.Runtime, "output_padding %s must be less than the stride or the dilation", strides.Format(extra)))
		}
		shape = append(shape, (size-1)*stride[i]-2*padding[i]+dilation[i]*(weight.Size(2+i)-1)+extra[i]+1)
		if size == 0 || shape[2+i] <= 0 {
			panic(errs.New(errs.Runtime, "an input of shape %s with padding %s leaves no output", shapeOf(self), strides.Format(padding)))
		}
		missing[2*(n-i)-1] = extra[i] / stride[i]
	}
	last := convolvesChannelsLast(self, weight, groups) && (n < 3 || slices.Max(missing) == 0)
	if slices.Max(missing) > 0 {
		self = ConstantPadNd(s, self, missing, dtype.Int(0))
	}
	return convolutionInputOp(s, self, weight, bias, shape, stride, padding, dilation, groups, last)
}

func convolutionImpl(s *Scope, self, weight, bias *Tensor, stride, padding, dilation []int, transposed bool, extra []int, groups int) *Tensor {
	n := weight.Rank() - 2
	if requireRank("the input", self, n+2); n < 1 || n > 3 {
		panic(errs.New(errs.Runtime, "expected a weight of 3 to 5 dimensions, got shape %s", shapeOf(weight)))
	}
	if transposed {
		return convolveTransposed(s, n, self, weight, bias, stride, padding, extra, dilation, groups)
	}
	return convolve(s, n, self, weight, bias, stride, padding, dilation, groups)
}

func convTbcImpl(s *Scope, self, weight, bias *Tensor, pad int) *Tensor {
	requireRank("the input", self, 3)
	requireRank("weight", weight, 3)
	result := convolve(s, 1, Permute(s, self, []int{1, 2, 0}), Permute(s, weight, []int{2, 1, 0}), bias, []int{1}, []int{pad}, []int{1}, 1)
	return s.Contiguous(Permute(s, result, []int{2, 0, 1}))
}
