package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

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
	z := standardizer{dims: upTo(self.Rank())[2:], eps: eps, guarded: needsGuard(s, self)}
	switch {
	case (mean == nil) != (variance == nil):
		panic(errs.New(errs.Value, "running_mean and running_var must be given together"))
	case s.Tracks(mean, variance):
		panic(errs.New(errs.Runtime, "the running statistics can't require grad"))
	case !measure && mean == nil:
		panic(errs.New(errs.Runtime, "running_mean and running_var are needed unless the input's statistics are used"))
	case !measure:
		// The copies let a training step update the statistics before this result's backward pass.
		fixed := engine.Conversion{DType: wide, Copy: mayRecord(s, self, weight, bias)}
		if isBeyond(s, mean, hugeStatistic) {
			fixed.DType = dtype.Float64
		}
		var running [2]*Tensor
		if pooled {
			running = [2]*Tensor{runningMean, runningVar}
		}
		return z.applyFixed(s, self, s.Convert(mean, fixed), s.Convert(variance, fixed), weight, bias, given, running)
	case pooled:
		z.dims = inserted(z.dims, 0, 0)
	case self.Rank() == 2:
		panic(errs.New(errs.Value, "expected spatial dimensions after the channels, got shape %s", shapeOf(self)))
	}
	apply := standardizer.apply
	if z.guarded {
		apply = standardizer.applyGuarded
	}
	result, batchMean, batchVariance := apply(z, s, self, weight, bias, given)
	if isBeyond(s, batchVariance, hugeStatistic) {
		result, batchMean, batchVariance = z.apply(s, inDouble(s, self), weight, bias, given)
		result = s.Cast(result, self.DType())
	}
	if count := float64(z.count(self)); mean != nil && self.Numel() > 0 {
		z.updateRunning(s, runningMean, batchMean, momentum, 1)
		z.updateRunning(s, runningVar, batchVariance, momentum, count/(count-1))
	}
	return result
}

// updateRunning moves a running statistic towards the samples' mean one, times a correction.
func (z standardizer) updateRunning(s *Scope, running, measured *Tensor, momentum, correction float64) {
	call := s.Enter("")
	defer call.Leave()
	isPlain := !wrapped(running, measured)
	if isPlain {
		s.SetGradEnabled(false)
	} else {
		measured = s.Detach(measured)
	}
	if isPlain && !running.Device().OnHost() && measured.Size(0) == 1 {
		// On a GPU, each of the steps below would be a launch.
		blend := device.Pointwise{ID: device.KernelBlend, Common: measured.DType()}
		s.BeginWrite(running, nil)
		s.Internal().Map(blend, running, []*Tensor{running, Reshape(s, measured, running.Shape())}, dtype.Float(1-momentum), dtype.Float(momentum*correction))
		s.EndWrite(running, nil)
		return
	}
	moved := func(measured *Tensor) *Tensor {
		sum := Reshape(s, SumDim(s, measured, []int{0}, false, dtype.None), running.Shape())
		kept := Mul(s, s.Cast(running, sum.DType()), number(s, 1-momentum))
		return Add(s, kept, sum, dtype.Float(momentum*correction/float64(measured.Size(0))))
	}
	next := moved(measured)
	if z.guarded && measured.DType() == dtype.Float64 {
		next = orElse(s, moved(s.Cast(measured, dtype.Float32)), next)
	}
	s.CopyFrom(running, next, false)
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
	z := standardizer{dims: []int{2, 3}, eps: eps, shape: []int{self.Size(0), groups, channels / groups, strides.Count(self.Shape()[2:])}}
	result, _, _ := z.apply(s, packedImage(s, self, last), weight, bias, given)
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
