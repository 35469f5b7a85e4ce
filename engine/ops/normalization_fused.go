package ops

import (
	"cmp"
	"slices"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// leastRun is the fewest adjacent elements for which a normalisation kernel beats pointwise ones.
const leastRun = 4

// fusedLayout is layout for tensors that a fused kernel may not take.
func (z standardizer) fusedLayout(self, weight, bias *Tensor) (n device.Normalization, ok bool) {
	parameter := cmp.Or(weight, bias)
	if !fusesWidening(self) || bias != nil && bias.DType() != parameter.DType() ||
		parameter != nil && parameter.DType() != self.DType() && parameter.DType() != self.DType().Compute() {
		return n, false
	}
	return z.layout(self, parameter)
}

// layout returns the fused kernel's view of a standardizer's work, without addresses.
// The parameter is the weight or the bias, or nil if there is neither.
func (z standardizer) layout(self, parameter *Tensor) (n device.Normalization, ok bool) {
	shape, dims, samples := self.Shape(), z.dims, 1
	first := 0
	if len(dims) < len(shape) && len(dims) > 0 && dims[0] == 0 {
		samples, dims, first = shape[0], dims[1:], 1
	}
	lead := len(shape) - len(dims)
	n = device.Normalization{Groups: 1, Eps: z.eps, Uncentred: z.uncentred}
	channels, length := 1, strides.Count(shape[lead:])
	if parameter != nil {
		n.Groups, channels = strides.Count(parameter.Shape()[:lead]), strides.Count(parameter.Shape()[lead:])
		length /= channels
	}
	n.In.Shape = []int{samples, strides.Count(shape[first:lead]), channels, length}
	// The CPU's kernel finds each channel's factors on its own. For many short columns, operators do that faster.
	const leastRows, fewChannels = 48, 512
	paysOnHost := samples*length >= leastRows || n.In.Shape[1] <= fewChannels
	switch {
	case first == 1 && samples*length > 1 && hasChannelsInside(self) && (paysOnHost || !self.Device().OnHost()):
		n.In.Shape = []int{samples * length, shape[1], 1, 1}
		return n, true
	case z.shape != nil && self.Device().OnHost() && hasPixelsOfGroups(self):
		n.In.Shape, n.Groups, n.ChannelsLast = []int{1, shape[0] * shape[1], shape[2], shape[3]}, shape[1], true
		return n, true
	}
	return n, self.IsContiguous() && (length >= leastRun || n.ByRows() && channels >= leastRun)
}

// hasChannelsInside reports whether a batch's memory is a matrix with a column for each of several channels.
func hasChannelsInside(t *Tensor) bool {
	return t.Rank() > 1 && t.Size(1) > 1 && t.Strides()[1] == 1 && t.IsDense()
}

// hasPixelsOfGroups reports whether a group norm's view of a batch has the channels last.
func hasPixelsOfGroups(t *Tensor) bool {
	steps, channels := t.Strides(), t.Size(1)*t.Size(2)
	return channels > 1 && t.Size(3) > 1 && t.IsDense() && steps[3] == channels && (t.Size(2) == 1 || steps[2] == 1) &&
		(t.Size(0) == 1 || steps[0] == channels*t.Size(3))
}

// placed returns n at the addresses of the input, the statistics and the parameters.
func placed(n device.Normalization, o []device.Operand) device.Normalization {
	n.Mean, n.Variance, n.Weight, n.Bias = o[0], o[1], o[3], o[4]
	n.In.Addr, n.In.DType = o[2].Addr, o[2].DType
	return n
}

func (z standardizer) fusedForward(s *Scope, n device.Normalization, self, weight, bias *Tensor) (result, mean, variance *Tensor) {
	kept, options := keptShape(self.Shape(), z.dims), computeOptions(self)
	wide := options
	if z.guarded {
		wide.DType = dtype.Float64
	}
	result, mean, variance = s.EmptyLike(self, self.Options(), engine.PreserveFormat), s.Empty(kept, options), s.Empty(kept, wide)
	launchLayer(s, "normalize", 3, func(k device.Layers, c *device.Context, o layerOperands) {
		k.Normalize(c, o[0], placed(n, o[1:]))
	}, result, mean, variance, self, weight, bias)
	return result, mean, variance
}

// fusedBackward takes the shape of the parameters, and gives gradients that have no history.
func (z standardizer) fusedBackward(s *Scope, b *engine.Backward, n device.Normalization, parameters []int, self, weight *Tensor) {
	given := self
	if n.ChannelsLast {
		self, parameters = z.viewed(s, self), withSize(withSize(z.shape, 0, 1), 3, 1)
	}
	likeSelf := func() *Tensor {
		if n.HasChannelsInside() {
			return s.EmptyLike(self, self.Options(), engine.PreserveFormat)
		}
		return s.Empty(self.Shape(), self.Options())
	}
	var out *Tensor
	if b.Needs(0) {
		out = likeSelf()
	}
	grad := b.Grad(0)
	if !n.HasChannelsInside() {
		grad = s.Contiguous(grad)
	} else if !slices.Equal(grad.Strides(), self.Strides()) {
		grad = likeSelf()
		s.CopyFrom(grad, b.Grad(0), false)
	}
	shape := parameters
	if rows := strides.CeilDiv(n.In.Shape[1], layersOf(self).GradientStride(n)); rows > 1 {
		shape = slices.Concat([]int{rows}, parameters)
	}
	weights, biases := s.Empty(shape, computeOptions(self)), s.Empty(shape, computeOptions(self))
	launchLayer(s, "normalize_gradient", 3, func(k device.Layers, c *device.Context, o layerOperands) {
		k.NormalizeGradient(c, o[0], o[1], o[2], o[3], placed(n, o[4:]))
	}, out, weights, biases, grad, b.Saved(2), b.Saved(3), self, weight)
	if out != nil && n.ChannelsLast {
		out = Reshape(s, out, given.Shape())
	}
	b.Set(0, out)
	b.Set(1, weights)
	b.Set(2, biases)
}

// fusedTotals returns the parameters' gradients for given statistics of each channel, from one pass on the CPU.
// It returns nils if the kernel doesn't take the tensors.
func (z standardizer) fusedTotals(s *Scope, grad, self, mean, variance *Tensor) (ofWeight, ofBias *Tensor) {
	if !self.Device().OnHost() || !fusesWidening(grad, self) || !fuses(mean, variance) || mean.DType() != self.DType().Compute() ||
		!slices.Equal(grad.Shape(), self.Shape()) || !slices.Equal(grad.Strides(), self.Strides()) || self.Rank() < 2 || self.Size(0) < 2 ||
		!slices.Equal(mean.Shape(), channelShape(self)) {
		return nil, nil
	}
	z.dims = without(upTo(self.Rank()), 1)
	n, fits := z.layout(self, mean)
	if !fits {
		return nil, nil
	}
	ofWeight, ofBias = s.Empty(mean.Shape(), mean.Options()), s.Empty(mean.Shape(), mean.Options())
	launchLayer(s, "normalize_gradient", 3, func(k device.Layers, c *device.Context, o layerOperands) {
		k.NormalizeGradient(c, o[0], o[1], o[2], o[3], placed(n, o[4:]))
	}, nil, ofWeight, ofBias, grad, s.Contiguous(mean), s.Contiguous(variance), self)
	return ofWeight, ofBias
}

// savedAsLaidOut reports whether the saved tensors still fit the kernel. A leaf may have been given other data.
func (z standardizer) savedAsLaidOut(s *Scope, b *engine.Backward, n device.Normalization, self, weight *Tensor) bool {
	inOrder := self.IsContiguous()
	if n.ByColumns() {
		inOrder = hasChannelsInside(self) && slices.Equal(self.Shape(), b.Grad(0).Shape())
	} else if n.ChannelsLast {
		inOrder = self.Numel() == strides.Count(z.shape) && hasPixelsOfGroups(z.viewed(s, self))
	}
	return fusesWidening(b.Grad(0), self) && inOrder && self.Numel() == strides.Count(n.In.Shape) &&
		(weight == nil || weight.IsContiguous() && weight.DType().Compute() == self.DType().Compute() && weight.Numel() == n.Groups*n.In.Shape[2])
}
