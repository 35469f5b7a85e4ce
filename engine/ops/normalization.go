package ops

import (
	"cmp"
	"slices"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// standardizer scales a tensor to a variance of 1 over some dimensions. It is one node, which saves
// only the input and the statistics. Those are results of the node too, so every order works.
type standardizer struct {
	dims []int
	eps  float64
	// uncentred takes the mean to be 0.
	uncentred bool
}

// apply takes a weight and a bias, either of which may be nil, of one shape that has self's rank.
// It saves the weight as it was given, in its own shape, so as to see any data that replaces it.
func (z standardizer) apply(s *Scope, self, weight, bias, given *Tensor) (result, mean, variance *Tensor) {
	var node *engine.Node
	if s.Tracks(self, weight, bias) {
		node = s.NewNode("NormalizationBackward0", self, weight, bias)
	}
	call := s.Enter("")
	s.SetGradEnabled(false)
	parameter := cmp.Or(weight, bias)
	var layout device.Normalization
	fused := fuses(self, weight, bias)
	if fused {
		layout, fused = z.layout(self, parameter)
	}
	if fused {
		result, mean, variance = z.fusedForward(s, layout, self, weight, bias)
	} else {
		mean, variance = z.measure(s, self)
		result = z.rescale(s, self, mean, variance, weight, bias)
	}
	call.Leave(result, mean, variance)
	if node != nil {
		node.Attach(result, mean, variance)
		for slot, t := range []*Tensor{self, given, mean, variance} {
			node.Save(slot, t)
		}
		// Sums over the dimensions along which neither the statistics nor the parameters vary serve all three gradients.
		shared := slices.DeleteFunc(slices.Clone(z.dims), func(dim int) bool {
			return weight != nil && weight.Size(dim) != 1 || bias != nil && bias.Size(dim) != 1
		})
		var parameters []int
		if parameter != nil {
			parameters = parameter.Shape()
		}
		hasWeight := weight != nil
		node.Backward = func(s *Scope, b *engine.Backward) {
			var weight *Tensor
			if hasWeight {
				weight = s.Contiguous(Reshape(s, b.Saved(1), parameters))
			}
			if fused && s.NoGrad && !b.Given(1) && !b.Given(2) && savedAsLaidOut(b, layout, weight) {
				fusedBackward(s, b, layout, parameters, weight)
			} else {
				z.backward(s, b, shared, weight)
			}
		}
	}
	return result, mean, variance
}

// applyFixed is apply with statistics that are given, and are constants.
func (z standardizer) applyFixed(s *Scope, self, mean, variance, weight, bias, given *Tensor) *Tensor {
	if !s.Tracks(self, weight, bias) {
		return z.rescale(s, self, mean, variance, weight, bias)
	}
	node, call := s.NewNode("NormalizationBackward0", self, weight, bias), s.Enter("")
	s.SetGradEnabled(false)
	result := z.rescale(s, self, mean, variance, weight, bias)
	call.Leave(result)
	if node.Attach(result); !node.Needs(1) {
		self = nil
	}
	for slot, t := range []*Tensor{self, given, mean, variance} {
		node.Save(slot, t)
	}
	node.Backward = func(s *Scope, b *engine.Backward) {
		mean, factor, zero := b.Saved(2), z.inverseDeviation(s, b.Saved(3)), number(s, 0)
		grad := s.Cast(b.Grad(0), mean.DType())
		if b.Needs(1) {
			b.Set(1, Mul(s, s.SumTo(centreAndScaleOp(s, b.Saved(0), mean, grad, zero), mean.Shape()), factor))
		}
		if b.Set(2, grad); !b.Needs(0) {
			return
		}
		if weight := b.Saved(1); weight != nil {
			factor = Mul(s, factor, Reshape(s, weight, mean.Shape()))
		}
		b.Set(0, Mul(s, grad, factor))
	}
	return result
}

func (z standardizer) measure(s *Scope, self *Tensor) (mean, variance *Tensor) {
	call := s.Enter("")
	wide := self.DType().Compute()
	average := func(t *Tensor, d dtype.DType) *Tensor {
		return s.Cast(Div(s, foldAs(s, t, device.Sum, z.dims, true, d), number(s, z.count(self))), wide)
	}
	if z.uncentred {
		mean = s.Zeros(keptShape(self.Shape(), z.dims), engine.Options{DType: wide, Device: self.Device()})
	} else if self.DType() == dtype.Float32 {
		// Where the spread is small, an error in the mean's last digit would be most of the result.
		mean = average(self, dtype.Float64)
	} else {
		mean = average(self, wide)
	}
	variance = average(squaredErrorOp(s, self, mean), wide)
	call.Leave(mean, variance)
	return mean, variance
}

func (z standardizer) count(self *Tensor) int { return max(reducedCount(self.Shape(), z.dims), 1) }

func (z standardizer) inverseDeviation(s *Scope, variance *Tensor) *Tensor {
	return Rsqrt(s, plus(s, variance, number(s, z.eps)))
}

func (z standardizer) rescale(s *Scope, self, mean, variance, weight, bias *Tensor) *Tensor {
	factor, zero := z.inverseDeviation(s, variance), number(s, 0)
	if bias == nil {
		bias = zero
	}
	switch {
	case weight == nil:
	case strides.Count(strides.Broadcast(factor.Shape(), weight.Shape())) < self.Numel():
		factor = Mul(s, factor, weight)
	default:
		return s.Cast(Addcmul(s, bias, centreAndScaleOp(s, self, mean, factor, zero), weight, one), self.DType())
	}
	return s.Cast(centreAndScaleOp(s, self, mean, factor, bias), self.DType())
}

func (z standardizer) backward(s *Scope, b *engine.Backward, shared []int, weight *Tensor) {
	self, mean, grad := b.Saved(0), b.Saved(2), b.Grad(0)
	factor, wide := z.inverseDeviation(s, b.Saved(3)), mean.DType()
	grad = s.Cast(grad, wide)
	sums, moments := grad, centreAndScaleOp(s, self, mean, grad, number(s, 0))
	if len(shared) > 0 {
		sums, moments = SumDim(s, sums, shared, true, wide), SumDim(s, moments, shared, true, wide)
	}
	if b.Needs(1) {
		b.Set(1, Mul(s, moments, factor))
	}
	b.Set(2, sums)
	if !b.Needs(0) {
		return
	}
	weigh := func(t *Tensor) *Tensor {
		if weight != nil {
			return Mul(s, t, weight)
		}
		return t
	}
	// total is the sum of t times the weight and the factor, for each statistic.
	total := func(t *Tensor) *Tensor {
		call := s.Enter("")
		sum := Mul(s, SumDim(s, weigh(t), z.dims, true, wide), factor)
		call.Leave(sum)
		return sum
	}
	count, shift := number(s, z.count(self)), number(s, 0)
	slope := Div(s, minus(s, Mul(s, b.Grad(2), number(s, 2)), Mul(s, total(moments), Square(s, factor))), count)
	if !z.uncentred {
		shift = Div(s, minus(s, b.Grad(1), total(sums)), count)
	}
	b.Set(0, Addcmul(s, centreAndScaleOp(s, self, mean, slope, shift), grad, weigh(factor), one))
}

// normParameter checks a parameter or a running statistic, which may be nil, and gives it a shape.
func normParameter(s *Scope, name string, t, self *Tensor, shape []int) *Tensor {
	if t == nil {
		return nil
	}
	if requireSameDevice(self, t); t.DType() != self.DType().Compute() {
		requireAlike(self, t)
	}
	if t.Numel() != strides.Count(shape) {
		panic(errs.New(errs.Runtime, "%s must have %d elements for an input of shape %s, got shape %s",
			name, strides.Count(shape), shapeOf(self), shapeOf(t)))
	}
	return s.Contiguous(Reshape(s, t, shape))
}

// channelShape returns the shape in which a value for each channel broadcasts to a batch.
func channelShape(batch *Tensor) []int {
	if batch.Rank() < 2 {
		panic(errs.New(errs.Runtime, "expected a batch with channels, got shape %s", shapeOf(batch)))
	}
	return lineShape(batch.Rank(), 1, batch.Size(1))
}

// normalizeChannels measures the statistics, over the whole batch if pooled is set, or takes the running ones.
func normalizeChannels(s *Scope, self, weight, bias, runningMean, runningVar *Tensor, measure, pooled bool, momentum, eps float64) *Tensor {
	if requireFloat(self.DType()); self.Rank() == 1 && self.Numel() == 0 {
		return s.Clone(self, engine.PreserveFormat)
	}
	last := suggestsChannelsLast(self) || self.HasFormat(engine.ChannelsLast) || self.HasFormat(engine.ChannelsLast3d)
	self = packedImage(s, self, pooled && last && !self.IsContiguous())
	shape, wide, given := channelShape(self), self.DType().Compute(), weight
	weight, bias = normParameter(s, "weight", weight, self, shape), normParameter(s, "bias", bias, self, shape)
	mean, variance := normParameter(s, "running_mean", runningMean, self, shape), normParameter(s, "running_var", runningVar, self, shape)
	if !pooled {
		// PyTorch's instance_norm saves a copy, so it keeps the data that it ran with.
		given = savable(s, weight)
	}
	z := standardizer{dims: upTo(self.Rank())[2:], eps: eps}
	switch {
	case (mean == nil) != (variance == nil):
		panic(errs.New(errs.Value, "running_mean and running_var must be given together"))
	case s.Tracks(mean, variance):
		panic(errs.New(errs.Runtime, "the running statistics can't require grad"))
	case !measure && mean == nil:
		panic(errs.New(errs.Runtime, "running_mean and running_var are needed unless the input's statistics are used"))
	case !measure:
		// The copies let a training step update the statistics before this result's backward pass.
		fixed := engine.Conversion{DType: wide, Copy: s.Tracks(self, weight, bias)}
		return z.applyFixed(s, self, s.Convert(mean, fixed), s.Convert(variance, fixed), weight, bias, given)
	case pooled:
		z.dims = inserted(z.dims, 0, 0)
	case self.Rank() == 2:
		panic(errs.New(errs.Value, "expected spatial dimensions after the channels, got shape %s", shapeOf(self)))
	}
	result, batchMean, batchVariance := z.apply(s, self, weight, bias, given)
	if count := float64(z.count(self)); mean != nil && self.Numel() > 0 {
		updateRunning(s, runningMean, batchMean, momentum, 1)
		updateRunning(s, runningVar, batchVariance, momentum, count/(count-1))
	}
	return result
}

// updateRunning moves a running statistic towards the samples' mean one, times a correction.
func updateRunning(s *Scope, running, measured *Tensor, momentum, correction float64) {
	call := s.Enter("")
	s.SetGradEnabled(false)
	sum := Reshape(s, SumDim(s, measured, []int{0}, false, dtype.None), running.Shape())
	kept := Mul(s, s.Cast(running, sum.DType()), number(s, 1-momentum))
	s.CopyFrom(running, Add(s, kept, sum, dtype.Float(momentum*correction/float64(measured.Size(0)))), false)
	call.Leave()
}

// normalizeLast standardises over the last dimensions, which have the given shape, as the parameters do.
func normalizeLast(s *Scope, z standardizer, self *Tensor, last []int, weight, bias *Tensor) *Tensor {
	lead := self.Rank() - len(last)
	if len(last) == 0 || lead < 0 || !slices.Equal(self.Shape()[lead:], last) {
		panic(errs.New(errs.Runtime, "the input's shape %s doesn't end in normalized_shape %s", shapeOf(self), strides.Format(last)))
	}
	for _, t := range []*Tensor{weight, bias} {
		if t != nil && !slices.Equal(t.Shape(), last) {
			panic(errs.New(errs.Runtime, "expected a weight and a bias of shape %s, got %s", strides.Format(last), shapeOf(t)))
		}
	}
	requireFloat(self.DType())
	z.dims = upTo(self.Rank())[lead:]
	shape, given := withLeadingOnes(last, self.Rank()), weight
	weight, bias = normParameter(s, "weight", weight, self, shape), normParameter(s, "bias", bias, self, shape)
	result, _, _ := z.apply(s, packedImage(s, self, false), weight, bias, given)
	return result
}

func layerNormImpl(s *Scope, self *Tensor, last []int, weight, bias *Tensor, eps float64, _ bool) *Tensor {
	return normalizeLast(s, standardizer{eps: eps}, self, last, weight, bias)
}

func rmsNormImpl(s *Scope, self *Tensor, last []int, weight *Tensor, eps *float64) *Tensor {
	z := standardizer{eps: valueOr(eps, machineEpsilon(self.DType())), uncentred: true}
	if weight != nil {
		weight = s.Cast(weight, self.DType().Compute())
	}
	return inImageLayout(s, self, suggestsChannelsLast(self) && !self.IsContiguous(), func(x *Tensor) *Tensor {
		if s.Internal().WholeNodes() && weight != nil && slices.Equal(weight.Shape(), last) {
			return s.Cast(Mul(s, normalizeLast(s, z, s.Cast(x, weight.DType()), last, nil, nil), weight), x.DType())
		}
		return normalizeLast(s, z, savable(s, x), last, weight, nil)
	})
}

func groupNormImpl(s *Scope, self *Tensor, groups int, weight, bias *Tensor, eps float64, _ bool) *Tensor {
	requireFloat(self.DType())
	channels := channelShape(self)[1]
	if groups <= 0 || channels%groups != 0 {
		panic(errs.New(errs.Runtime, "the %d channels of shape %s can't be split into %d groups", channels, shapeOf(self), groups))
	}
	shape, given := []int{1, groups, channels / groups, 1}, weight
	weight, bias = normParameter(s, "weight", weight, self, shape), normParameter(s, "bias", bias, self, shape)
	last := suggestsChannelsLast(self)
	grouped := Reshape(s, packedImage(s, self, last), []int{self.Size(0), groups, channels / groups, strides.Count(self.Shape()[2:])})
	result, _, _ := standardizer{dims: []int{2, 3}, eps: eps}.apply(s, grouped, weight, bias, given)
	return packedImage(s, Reshape(s, result, self.Shape()), last)
}

func localResponseNormImpl(s *Scope, self *Tensor, size int, alpha, beta, k float64) *Tensor {
	if self.Rank() < 3 {
		panic(errs.New(errs.Value, "expected at least 3 dimensions, got shape %s", shapeOf(self)))
	}
	if self.Numel() == 0 {
		return self
	}
	x := s.Cast(self, self.DType().Compute())
	squares := Reshape(s, Square(s, x), []int{self.Size(0), self.Size(1), -1})
	squares = ConstantPadNd(s, squares, []int{0, 0, size / 2, (size - 1) / 2}, dtype.Int(0))
	means := Reshape(s, AvgPool2d(s, squares, []int{size, 1}, []int{1}, []int{0}, false, true, nil), self.Shape())
	result := Div(s, x, Pow(s, plus(s, Mul(s, means, number(s, alpha)), number(s, k)), number(s, beta)))
	return roundedLike(s, result, self)
}
