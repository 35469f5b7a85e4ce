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
			sum := func(mean *Tensor) *Tensor {
				return s.SumTo(centreAndScaleOp(s, b.Saved(0), mean, grad, zero), mean.Shape())
			}
			moments := sum(mean)
			if isBeyond(s, moments, math.MaxFloat32) {
				moments = sum(inDouble(s, mean))
			}
			b.Set(1, Mul(s, moments, factor))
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

// hugeStatistic is the mean or variance from which a step in float32 might overflow or underflow.
const hugeStatistic = 0x1p64

// isBeyond reports whether float32 statistics exceed a limit, or are NaN, so that the work needs float64.
// It looks only where that is free: not on a GPU, and not while tracing.
func isBeyond(s *Scope, statistics *Tensor, limit float32) bool {
	if statistics.DType() != dtype.Float32 || !statistics.Device().IsCPU() || s.IsTracing() {
		return false
	}
	values := elementsOf[float32](s.Internal().OnHost(statistics, dtype.Float32))
	return slices.ContainsFunc(values, func(x float32) bool { return !(-limit <= x && x <= limit) })
}
