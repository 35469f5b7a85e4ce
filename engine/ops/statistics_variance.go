package ops

import (
	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/graph"
)

// Variances are summed in float64, which holds the square of any narrower number.

func variance(s *Scope, self *Tensor, dims []int, unbiased, keepdim bool, correction *float64) *Tensor {
	return s.Cast(valuesOf(wideMoments(s, self, dims, unbiased, keepdim, correction)), self.DType().Real())
}

func stdImpl(s *Scope, self *Tensor, dims []int, unbiased, keepdim bool, correction *float64) *Tensor {
	return s.Cast(rootOp(s, valuesOf(wideMoments(s, self, dims, unbiased, keepdim, correction)), 2), self.DType().Real())
}

func varMeanImpl(s *Scope, self *Tensor, dims []int, unbiased, keepdim bool, correction *float64) (_, _ *Tensor) {
	variances, means := wideMoments(s, self, dims, unbiased, keepdim, correction)
	return s.Cast(variances, self.DType().Real()), s.Cast(means, self.DType())
}

func stdMeanImpl(s *Scope, self *Tensor, dims []int, unbiased, keepdim bool, correction *float64) (_, _ *Tensor) {
	variances, means := wideMoments(s, self, dims, unbiased, keepdim, correction)
	return s.Cast(rootOp(s, variances, 2), self.DType().Real()), s.Cast(means, self.DType())
}

// wideMoments returns variances and means in double precision.
func wideMoments(s *Scope, self *Tensor, dims []int, unbiased, keepdim bool, correction *float64) (variances, means *Tensor) {
	requireInexact(self.DType())
	freedom := float64(reducedCount(self.Shape(), dims))
	if correction != nil {
		freedom -= *correction
	} else if unbiased {
		freedom--
	}
	freedom = max(freedom, 0)
	if !self.DType().IsComplex() {
		return momentsOp(s, self, dims, keepdim, freedom)
	}
	// Unlike two views, this puts the parts' gradients together in one pass.
	parts := Unbind(s, ViewAsReal(s, ResolveConj(s, self)), -1)
	variances, means = momentsOp(s, parts[0], dims, keepdim, freedom)
	imaginaryVariances, imaginaryMeans := momentsOp(s, parts[1], dims, keepdim, freedom)
	return plus(s, variances, imaginaryVariances), Complex(s, means, imaginaryMeans)
}

func momentsImpl(s *Scope, self *Tensor, dims []int, keepdim bool, freedom float64) (variances, means *Tensor) {
	if offers[device.MomentSummer](self) && self.DType() != dtype.Float64 && self.Rank() > 0 {
		shape, options := keptShape(self.Shape(), dims), engine.Options{DType: dtype.Float64, Device: self.Device()}
		variances, means = s.Empty(shape, options), s.Empty(shape, options)
		s.Internal().Launch("moments", 2, func(l *graph.Launch) {
			l.Backend.(device.MomentSummer).Moments(l.Context, l.Operands[0], l.Operands[1], l.Operands[2], freedom)
		}, operandOf(variances), operandOf(means), operandOf(self))
		return finishReduction(s, variances, dims, keepdim), finishReduction(s, means, dims, keepdim)
	}
	x, count := widened(s, atLeastVector(s, self)), countOver(s, self.Shape(), dims)
	sum := func(t *Tensor) *Tensor { return foldAs(s, t, device.Sum, dims, true, dtype.Float64) }
	var centre *Tensor
	if x.DType() == dtype.Float64 {
		// Nothing is wider. So the terms are divided before they can overflow, and a second
		// centring takes out the first one's rounding error, which matters far from zero.
		rough := sum(Div(s, x, count))
		x = minus(s, x, rough)
		centre = Div(s, sum(x), count)
		means = Where(s, Isinf(s, rough), rough, plus(s, rough, centre))
	} else {
		centre = Div(s, sum(x), count)
		means = centre
	}
	variances = Div(s, sum(squaredErrorOp(s, x, centre)), number(s, freedom))
	keepdim = keepdim && self.Rank() > 0
	return finishReduction(s, variances, dims, keepdim), finishReduction(s, means, dims, keepdim)
}

func momentsGradient(s *Scope, meanUsed bool, gradVariance, gradMean, self *Tensor, dims []int, freedom float64) *Tensor {
	x, count := widened(s, self), countOver(s, self.Shape(), dims)
	spread := func(t *Tensor) *Tensor { return s.Cast(unreduce(s, t, x.Shape(), dims), x.DType()) }
	// The mean of what is left after a rough centring is the rough mean's rounding error.
	var rough *Tensor
	if wrapped(x) {
		rough = MeanDim(s, s.Detach(x), dims, true, dtype.None)
	} else {
		rough = Div(s, foldAs(s, x, device.Sum, dims, true, dtype.Float64), count)
	}
	centre, factor, shift := s.Cast(rough, x.DType()), spread(Div(s, gradVariance, number(s, freedom/2))), number(s, 0)
	if meanUsed {
		shift = spread(Div(s, gradMean, count))
	}
	if rough.DType() != x.DType() && !mayRecord(s, x, factor, shift) {
		// The mean is in float64, so its rounding error needs no second pass.
		excess := SubOut(s, s.Empty(centre.Shape(), centre.Options()), centre, rough, one)
		return centreAndScaleOp(s, x, centre, factor, centreAndScaleOp(s, excess, number(s, 0), factor, shift))
	}
	x = minus(s, x, centre)
	return centreAndScaleOp(s, x, MeanDim(s, x, dims, true, dtype.None), factor, shift)
}
