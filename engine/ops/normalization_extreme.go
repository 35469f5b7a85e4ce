package ops

import (
	"slices"

	"gotensor/engine/dtype"
)

// Batch and instance normalisation have to be right where a float32 variance would overflow. An eager call
// on the CPU looks at the statistics, and starts again in float64 if they are huge. A GPU and a trace can't
// look, so there the standardizer is guarded: its steps stay in range whatever the values. They give
// ordinary values the same bits as an eager call does.

// hugeStatistic is the mean or variance from which a step in float32 might overflow or underflow.
const hugeStatistic = 0x1p64

func canLookAt(s *Scope, t *Tensor) bool { return t.Device().IsCPU() && !s.IsTracing() }

func needsGuard(s *Scope, self *Tensor) bool {
	return (self.DType() == dtype.Float32 || self.DType() == dtype.BFloat16) && !canLookAt(s, self) && !wrapped(self)
}

// isBeyond reports whether float32 statistics can be seen to exceed a limit, or to be NaN.
func isBeyond(s *Scope, statistics *Tensor, limit float32) bool {
	if statistics.DType() != dtype.Float32 || !canLookAt(s, statistics) || wrapped(statistics) {
		return false
	}
	values := elementsOf[float32](s.Internal().OnHost(statistics, dtype.Float32))
	return slices.ContainsFunc(values, func(x float32) bool { return !(-limit <= x && x <= limit) })
}

// centred returns (self - mean) * factor + shift.
func (z standardizer) centred(s *Scope, self, mean, factor, shift *Tensor) *Tensor {
	switch {
	case !z.guarded:
		return centreAndScaleOp(s, self, mean, factor, shift)
	case self.Device().IsCPU():
		// A trace fuses these, and they have vector loops.
		halve := func(t *Tensor) *Tensor { return Mul(s, s.Cast(t, mean.DType()), number(s, 0.5)) }
		return centreAndScaleOp(s, halve(self), halve(mean), Mul(s, factor, number(s, 2)), shift)
	}
	return centreHalvesAndScaleOp(s, self, mean, factor, shift)
}

// applyGuarded is apply, with the variance in float64. A fused kernel sees to huge sets itself. Otherwise
// each set with a huge range is first scaled down by a power of two, and the others are left as they are.
func (z standardizer) applyGuarded(s *Scope, self, weight, bias, given *Tensor) (result, mean, variance *Tensor) {
	if _, fused := z.fusedLayout(self, weight, bias); fused || self.Numel() == 0 {
		return z.apply(s, self, weight, bias, given)
	}
	scale := z.safeScale(s, s.Detach(self))
	z.guarded = false
	result, mean, variance = z.apply(s, Mul(s, self, s.Cast(scale, self.DType())), weight, bias, given)
	return result, s.Cast(Div(s, s.Detach(mean), scale), mean.DType()), Div(s, s.Detach(variance), Square(s, scale))
}

// safeScale returns a float64 factor for each set. It leaves a huge range so wide that eps still doesn't count.
func (z standardizer) safeScale(s *Scope, self *Tensor) *Tensor {
	const mostBits = 32
	span := minus(s, inDouble(s, Amax(s, self, z.dims, true)), inDouble(s, Amin(s, self, z.dims, true)))
	excess := minus(s, Ceil(s, Log2(s, span)), number(s, mostBits))
	isHuge := LogicalAnd(s, Gt(s, excess, number(s, 0)), Isfinite(s, excess))
	return Where(s, isHuge, Exp2(s, Neg(s, excess)), number(s, 1))
}

// orElse returns first where that is finite, and second, in first's dtype, elsewhere.
func orElse(s *Scope, first, second *Tensor) *Tensor {
	return Where(s, Isfinite(s, first), first, s.Cast(second, first.DType()))
}
