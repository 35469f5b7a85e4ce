package ops

import (
	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/graph"
	"gotensor/engine/strides"
)

// mixesTaps reports whether t's back end has the kernel, and should add up so many taps: it does so one by one.
func mixesTaps(t *Tensor, taps int) bool {
	const mostTaps = 128
	if wrapped(t) {
		return false
	}
	_, able := operandOf(t).Storage.Backend.(device.TapMixer)
	return able && (taps <= mostTaps || t.DType() == dtype.Uint8)
}

func mixTapsImpl(s *Scope, self *Tensor, dim int, places, weights *Tensor, extent int, transposed, last bool) *Tensor {
	size := places.Size(1)
	if transposed {
		size = extent
	}
	result := emptyImage(s, withSize(self.Shape(), dim, size), self.Options(), last)
	return mixInto(s, result, packedImage(s, self, last), dim, places, weights, transposed, 0)
}

// mixInto runs [device.TapMixer] on two tensors without gaps, whose dimensions lie in one order.
func mixInto(s *Scope, result, self *Tensor, dim int, places, weights *Tensor, transposed bool, bits int) *Tensor {
	if result.Numel() == 0 || self.Numel() == 0 {
		return zeroed(s, result)
	}
	// The stride of a dimension of size 1 says nothing.
	inner := 1
	if self.Size(dim) > 1 {
		inner = self.Strides()[dim]
	} else if result.Size(dim) > 1 {
		inner = result.Strides()[dim]
	}
	planes := func(t *Tensor) engine.InternalOperand {
		return reshaped(t, []int{t.Numel() / t.Size(dim) / inner, t.Size(dim), inner})
	}
	s.Internal().Launch("mix_taps", 1, func(l *graph.Launch) {
		l.Backend.(device.TapMixer).MixTaps(l.Context, l.Operands[0], l.Operands[1], l.Operands[2], l.Operands[3], transposed, bits)
	}, planes(result), planes(self), operandOf(s.Contiguous(places)), operandOf(s.Contiguous(weights)))
	return result
}

// mixBytes returns x with a dimension resized, laid out as x is. So many bits of a weight follow its point.
func mixBytes(s *Scope, x *Tensor, dim int, places, weights *Tensor, bits int) *Tensor {
	order, shape := strides.Order(x.Shape(), x.Strides()), withSize(x.Shape(), dim, places.Size(1))
	result := s.EmptyStrided(shape, strides.InOrder(shape, order), x.Options())
	return mixInto(s, result, inOrder(s, x, x.DType(), order), dim, places, weights, false, bits)
}

// addsSlicesByTaps reports whether mixing taps is the quicker way to add slices to zeros of some shape. It writes each
// element once, and by vectors, but sorts the index first.
func addsSlicesByTaps(values *Tensor, shape []int, dim int, index *Tensor) bool {
	const leastSlice, longRow, longestLine = 64, 16, 4096
	if d := values.DType(); !d.IsFloat() || d != d.Compute() || values.Rank() < 2 || wrapped(index) || !mixesTaps(values, 1) {
		return false
	}
	dim, count := strides.Dim(dim, len(shape)), index.Numel()
	outer, inner := strides.Count(shape[:dim]), strides.Count(shape[dim+1:])
	return outer > 1 && outer*inner >= leastSlice && count > 0 && index.Device() == values.Device() &&
		(inner >= longRow || shape[dim] <= 4*count && max(shape[dim], count) <= longestLine)
}
