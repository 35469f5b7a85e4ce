package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// The strides of results. Programs count on PyTorch's: they decide whether view works, whether
// reshape copies, and which element gets which random draw.

// channelsLast reports whether t is a batch over n spatial dimensions with its channels innermost.
func channelsLast(t *Tensor, n int) bool {
	return t.Rank() == n+2 && strides.SuggestChannelsLast(t.Shape(), t.Strides())
}

// suggestsChannelsLast is channelsLast for an operator that takes any rank, and knows only 2 or 3 spatial dimensions.
func suggestsChannelsLast(t *Tensor) bool {
	return t.Internal().SuggestedFormat() != engine.ContiguousFormat
}

func emptyImage(s *Scope, shape []int, options engine.Options, last bool) *Tensor {
	if last {
		return s.EmptyStrided(shape, strides.ChannelsLast(shape), options)
	}
	return s.Empty(shape, options)
}

func layOutImpl(s *Scope, self *Tensor, last, _ bool) *Tensor {
	result := emptyImage(s, self.Shape(), self.Options(), last)
	s.Internal().Copy(result, self, false)
	return result
}

// packedImage returns t without gaps, with its channels last or in row-major order.
func packedImage(s *Scope, t *Tensor, last bool) *Tensor {
	switch {
	case last && slices.Equal(t.Strides(), strides.ChannelsLast(t.Shape())), !last && t.IsContiguous() && !suggestsChannelsLast(t):
		return t
	case last:
		return layOutOp(s, t, true, true)
	}
	return packedCopy(s, t)
}

// inImageLayout runs work, whose kernels take row-major images. If last is set, the result and
// the input's gradient have their channels last.
func inImageLayout(s *Scope, self *Tensor, last bool, work func(*Tensor) *Tensor) *Tensor {
	if last {
		return layOutOp(s, work(layOutOp(s, self, false, true)), true, false)
	}
	return packedImage(s, work(self), false)
}

// onPixels runs work on a batch whose channels are last, viewed with them as its last dimension.
func onPixels(s *Scope, self *Tensor, work func(pixels *Tensor) *Tensor) *Tensor {
	return packedImage(s, channelsToFront(s, work(channelsToBack(s, packedImage(s, self, true)))), true)
}

// byColumns returns matrices in a dtype and in column-major order, as LAPACK leaves them.
func byColumns(s *Scope, t *Tensor, d dtype.DType) *Tensor {
	order := upTo(t.Rank())
	slices.Reverse(order[t.Rank()-2:])
	return inOrder(s, t, d, order)
}

// inOrder returns t in a dtype and without gaps, with its dimensions in an order, outermost first.
func inOrder(s *Scope, t *Tensor, d dtype.DType, order []int) *Tensor {
	return withStrides(s, t, d, strides.InOrder(t.Shape(), order))
}

// withStrides returns t, or else a copy, in a dtype and with strides that leave no gaps.
func withStrides(s *Scope, t *Tensor, d dtype.DType, steps []int) *Tensor {
	if t.DType() == d && slices.Equal(t.Strides(), steps) {
		return t
	}
	result := s.EmptyStrided(t.Shape(), steps, engine.Options{DType: d, Device: t.Device()})
	if wrapped(t) {
		s.CopyFrom(result, t, false)
		return result
	}
	s.Internal().Copy(result, t, false)
	return s.Internal().PassGradient("CloneBackward0", result, t)
}

// emptyPointwise returns a tensor on the leader's device, laid out as a kernel's result is.
func emptyPointwise(s *Scope, kernel device.Kernel, shape []int, d dtype.DType, leader *Tensor, inputs []*Tensor) *Tensor {
	if steps := unusualResultStrides(s, kernel, shape, inputs); steps != nil {
		return s.EmptyStrided(shape, steps, engine.Options{DType: d, Device: leader.Device()})
	}
	return s.Internal().EmptyResult(shape, d, leader, inputs)
}

// unusualResultStrides returns a pointwise result's strides, or nil if the order of the inputs' dimensions settles them.
func unusualResultStrides(s *Scope, kernel device.Kernel, shape []int, inputs []*Tensor) []int {
	switch first := inputs[0]; {
	case kernel == device.KernelPow && first.IsNumber():
		return strides.Contiguous(shape)
	case kernel == device.KernelHardtanh && first.IsDense():
		return first.Strides()
	case kernel == device.KernelLdexp && inputs[1].DType().IsInexact() && !slices.Equal(first.Shape(), shape):
		// PyTorch multiplies by a power of 2, which is row-major as above.
		powers := strides.Expand(inputs[1].Shape(), strides.Contiguous(inputs[1].Shape()), shape)
		return strides.InOrder(shape, strides.Order(shape, strides.Expand(first.Shape(), first.Strides(), shape), powers))
	case len(shape) == 4 || len(shape) == 5:
		return imageResultStrides(s, kernel, shape, inputs)
	}
	return nil
}

// numbersAreSettings reports whether PyTorch passes a kernel its numbers apart, and not as operands that broadcast.
func numbersAreSettings(kernel device.Kernel) bool {
	switch kernel {
	case device.KernelClampBetween, device.KernelClampMax, device.KernelClampMin, device.KernelLerp, device.KernelPow,
		device.KernelGate, device.KernelKeepScaled:
		return true
	}
	return false
}

// imageResultStrides returns a pointwise result's strides where those of dimensions of size 1 decide
// whether it counts as channels-last, and otherwise nil.
func imageResultStrides(s *Scope, kernel device.Kernel, shape []int, inputs []*Tensor) []int {
	broadcasts, rowMajor, contiguous, last := false, true, true, true
	for _, t := range inputs {
		if !t.IsNumber() || !numbersAreSettings(kernel) {
			broadcasts = broadcasts || !slices.Equal(t.Shape(), shape)
			rowMajor, contiguous = rowMajor && t.Internal().IsRowMajor(), contiguous && t.IsContiguous()
			last = last && t.HasFormat(engine.ChannelsLast)
		}
	}
	switch {
	case broadcasts && contiguous && !rowMajor:
		return s.Internal().ResultStrides(shape, inputs)
	case !broadcasts && !contiguous && last:
		return strides.ChannelsLast(shape)
	}
	return nil
}

// channelsToBack and channelsToFront give views between (batch, channels, ...) and (batch, ..., channels).
func channelsToBack(s *Scope, t *Tensor) *Tensor {
	return Permute(s, t, append(without(upTo(t.Rank()), 1), 1))
}

func channelsToFront(s *Scope, t *Tensor) *Tensor {
	return Permute(s, t, inserted(upTo(t.Rank()-1), 1, t.Rank()-1))
}
