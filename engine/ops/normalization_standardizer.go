package ops

import (
	"cmp"
	"math"
	"slices"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// standardizer scales a tensor to a variance of 1 over some dimensions. It is one node, which saves
// only the input and the statistics. Those are results of the node too, so every order works.
type standardizer struct {
	dims []int
	eps  float64
	// uncentred takes the mean to be 0.
	uncentred bool
	// guarded is set if the steps must stay in range at any scale (normalization_extreme.go).
	guarded bool
	// shape, if not nil, is one that the input is viewed in.
	shape []int
}

// apply takes a weight and a bias, either of which may be nil, of one shape that has self's rank.
// It saves the weight as it was given, in its own shape, so as to see any data that replaces it.
func (z standardizer) apply(s *Scope, self, weight, bias, given *Tensor) (result, mean, variance *Tensor) {
	if wrapped(self, weight, bias) {
		return z.byOperators(s, z.viewed(s, self), weight, bias)
	}
	var node *engine.Node
	if s.Tracks(self, weight, bias) {
		node = s.NewNode("NormalizationBackward0", self, weight, bias)
	}
	call, input := s.Enter(""), self
	s.SetGradEnabled(false)
	self = z.viewed(s, input)
	parameter := cmp.Or(weight, bias)
	layout, fused := z.fusedLayout(self, weight, bias)
	if fused {
		result, mean, variance = z.fusedForward(s, layout, self, weight, bias)
	} else {
		mean, variance = z.measure(s, self)
		result = z.rescale(s, self, mean, variance, weight, bias)
	}
	call.Leave(result, mean, variance)
	if node != nil {
		node.Attach(result, mean, variance)
		for slot, t := range []*Tensor{input, given, mean, variance} {
			node.Save(slot, t)
		}
		// PyTorch's rms_norm takes the weight's gradient from the input's old data.
		if z.uncentred && node.Needs(1) && s.Internal().CanFollow(input) {
			node.Internal().Follow(4, input)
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
			switch self := b.Saved(0); {
			case node.Internal().HasNewData(4):
				z.backward(s, b, shared, self, b.Saved(5), weight)
			case fused && s.NoGrad && !wrapped(b.Grad(0)) && !b.Given(1) && !b.Given(2) && z.savedAsLaidOut(s, b, layout, self, weight):
				z.fusedBackward(s, b, layout, parameters, self, weight)
			default:
				z.backward(s, b, shared, z.viewed(s, self), nil, weight)
			}
		}
	}
	return result, mean, variance
}

// byOperators is apply without a node of its own, for a transform's wrappers.
func (z standardizer) byOperators(s *Scope, self, weight, bias *Tensor) (result, mean, variance *Tensor) {
	centred := widened(s, self)
	if mean = s.Zeros(keptShape(self.Shape(), z.dims), centred.Options()); !z.uncentred {
		mean = MeanDim(s, centred, z.dims, true, dtype.None)
		centred = minus(s, centred, mean)
	}
	variance = MeanDim(s, Mul(s, centred, centred), z.dims, true, dtype.None)
	return s.Cast(z.scaledByOperators(s, centred, variance, weight, bias), self.DType()), mean, variance
}

func (z standardizer) scaledByOperators(s *Scope, centred, variance, weight, bias *Tensor) *Tensor {
	result := Mul(s, centred, z.inverseDeviation(s, variance))
	if weight != nil {
		result = Mul(s, result, weight)
	}
	if bias != nil {
		result = plus(s, result, bias)
	}
	return result
}

func (z standardizer) viewed(s *Scope, t *Tensor) *Tensor {
	if z.shape == nil {
		return t
	}
	return Reshape(s, t, z.shape)
}

// applyFixed is apply with statistics that are given, and are constants. They are copies of the running ones.
func (z standardizer) applyFixed(s *Scope, self, mean, variance, weight, bias, given *Tensor, running [2]*Tensor) *Tensor {
	if wrapped(self, mean, variance, weight, bias) {
		return s.Cast(z.scaledByOperators(s, minus(s, self, mean), variance, weight, bias), self.DType())
	}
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
	for i, t := range running {
		if s.Internal().CanFollow(t) {
			node.Internal().Follow(4+2*i, t)
		}
	}
	node.Backward = func(s *Scope, b *engine.Backward) {
		statistic := func(i int) *Tensor {
			copied := b.Saved(2 + i)
			if !node.Internal().HasNewData(4 + 2*i) {
				return copied
			}
			return Reshape(s, s.Cast(b.Saved(4+2*i), copied.DType()), copied.Shape())
		}
		mean, factor, zero := statistic(0), z.inverseDeviation(s, statistic(1)), number(s, 0)
		grad, isPlain := b.Grad(0), s.NoGrad && !wrapped(b.Grad(0))
		if !isPlain {
			grad = s.Cast(grad, mean.DType())
		}
		var ofWeight, ofBias *Tensor
		if b.Needs(1) && isPlain {
			ofWeight, ofBias = z.fusedTotals(s, grad, b.Saved(0), mean, statistic(1))
		}
		if b.Needs(1) && (ofWeight == nil || isBeyond(s, ofWeight, math.MaxFloat32)) {
			sum := func(mean *Tensor) *Tensor {
				return s.SumTo(centreAndScaleOp(s, b.Saved(0), mean, grad, zero), mean.Shape())
			}
			moments := sum(mean)
			if isBeyond(s, moments, math.MaxFloat32) {
				moments = sum(inDouble(s, mean))
			}
			ofWeight = Mul(s, moments, factor)
		}
		if b.Needs(1) && z.guarded {
			ofWeight = orElse(s, ofWeight, s.SumTo(Mul(s, z.centred(s, b.Saved(0), mean, factor, zero), grad), mean.Shape()))
		}
		if b.Set(1, ofWeight); b.Needs(2) && ofBias == nil {
			ofBias = SumDim(s, grad, slices.Delete(upTo(grad.Rank()), 1, 2), true, mean.DType())
		}
		b.Set(2, ofBias)
		if !b.Needs(0) {
			return
		}
		if weight := b.Saved(1); weight != nil {
			factor = Mul(s, factor, Reshape(s, weight, mean.Shape()))
		}
		to := destination{}
		if grad.DType() != factor.DType() && isPlain {
			to = roundedAs(s, grad)
		}
		b.Set(0, mulTo(s, to, grad, factor))
	}
	return result
}

// hasGroupsInside reports whether self is a group norm's view of a batch with its channels last.
func (z standardizer) hasGroupsInside(self *Tensor) bool {
	return z.shape != nil && self.Size(2) > 1 && self.Size(3) > 1 && self.Strides()[2] == 1 && self.Device().OnHost()
}

// byChannel repeats a group's statistic for each of its channels if those are adjacent, so that a
// kernel's rows are whole pixels.
func (z standardizer) byChannel(s *Scope, statistic, self *Tensor) *Tensor {
	if !z.hasGroupsInside(self) || statistic.IsNumber() {
		return statistic
	}
	return s.Contiguous(s.Expand(statistic, withSize(self.Shape(), 3, 1)))
}

func (z standardizer) measure(s *Scope, self *Tensor) (mean, variance *Tensor) {
	call := s.Enter("")
	wide := self.DType().Compute()
	average := func(t *Tensor, d dtype.DType) *Tensor {
		if z.hasGroupsInside(self) {
			t = foldAs(s, t, device.Sum, []int{3}, true, d)
		}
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
	variance = average(squaredErrorOp(s, self, z.byChannel(s, mean, self)), wide)
	call.Leave(mean, variance)
	return mean, variance
}

func (z standardizer) count(self *Tensor) int { return max(reducedCount(self.Shape(), z.dims), 1) }

func (z standardizer) inverseDeviation(s *Scope, variance *Tensor) *Tensor {
	return Rsqrt(s, plus(s, variance, number(s, z.eps)))
}

func (z standardizer) rescale(s *Scope, self, mean, variance, weight, bias *Tensor) *Tensor {
	factor, zero := s.Cast(z.inverseDeviation(s, variance), mean.DType()), number(s, 0)
	if mean, factor = z.byChannel(s, mean, self), z.byChannel(s, factor, self); bias == nil {
		bias = zero
	}
	switch {
	case weight == nil:
	case strides.Count(strides.Broadcast(factor.Shape(), weight.Shape())) < self.Numel():
		factor = Mul(s, factor, weight)
	default:
		return s.Cast(Addcmul(s, bias, z.centred(s, self, mean, factor, zero), weight, one), self.DType())
	}
	if z.guarded && self.Device().IsCPU() || self.DType() == mean.DType() {
		return s.Cast(z.centred(s, self, mean, factor, bias), self.DType())
	}
	if z.guarded {
		return centreHalvesAndScaleTo(s, roundedAs(s, self), self, mean, factor, s.Cast(bias, mean.DType()))
	}
	return centreAndScaleTo(s, roundedAs(s, self), self, mean, factor, s.Cast(bias, mean.DType()))
}

// backward takes the weight's gradient from old in place of self, unless that is nil.
func (z standardizer) backward(s *Scope, b *engine.Backward, shared []int, self, old, weight *Tensor) {
	mean, grad := b.Saved(2), b.Grad(0)
	factor, wide := z.inverseDeviation(s, b.Saved(3)), mean.DType()
	if z.guarded {
		// The fused kernel has left the variance in float64, and the steps below follow it there.
		mean, wide = inDouble(s, mean), dtype.Float64
	}
	grad, mean = s.Cast(grad, wide), z.byChannel(s, mean, self)
	sums, moments := grad, centreAndScaleOp(s, self, mean, grad, number(s, 0))
	if len(shared) > 0 {
		sums, moments = SumDim(s, sums, shared, true, wide), SumDim(s, moments, shared, true, wide)
	}
	if b.Needs(1) && old != nil {
		b.Set(1, Mul(s, Mul(s, s.Cast(old, wide), factor), grad))
	} else if b.Needs(1) {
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
	ofSelf := Addcmul(s, centreAndScaleOp(s, self, mean, z.byChannel(s, slope, self), z.byChannel(s, shift, self)), grad, z.byChannel(s, weigh(factor), self), one)
	b.Set(0, Reshape(s, ofSelf, b.Saved(0).Shape()))
}
