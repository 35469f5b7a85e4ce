package ops

import (
	"math"
	"math/bits"
	"slices"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// dropOut draws for each position in the first dims dimensions.
func dropOut(s *Scope, self *Tensor, dims int, p float64, train bool) *Tensor {
	requireProbability(p)
	switch {
	case !train || p == 0 || self.Numel() == 0:
		return self
	case p == 1:
		return Mul(s, self, s.Zeros(nil, self.Options()))
	case dims > self.Rank():
		panic(errs.New(errs.Runtime, "expected at least %d dimensions, got shape %s", dims, shapeOf(self)))
	}
	if d := self.DType(); dims == self.Rank() && d.IsFloat() && !s.Internal().WholeNodes() {
		kept := s.EmptyLike(self, engine.Options{DType: dtype.Bool}, engine.PreserveFormat)
		if self.Device().OnHost() || wrapped(kept) || !s.Internal().MayDraw() {
			BernoulliFillInPlace(s, kept, 1-p, nil)
		} else {
			draw(s, kept, device.Draw{Distribution: device.Bernoulli, A: 1 - p, Run: vectorRun(self)}, nil)
			d = d.Compute()
		}
		return keepScaledOp(s, self, kept, dropoutFactor(p, d))
	}
	var mask *Tensor
	if dims == self.Rank() {
		mask = s.EmptyLike(self, engine.Options{}, engine.PreserveFormat)
	} else {
		mask = s.Empty(slices.Concat(self.Shape()[:dims], slices.Repeat([]int{1}, self.Rank()-dims)), self.Options())
	}
	BernoulliFillInPlace(s, mask, 1-p, nil)
	return Mul(s, self, DivInPlace(s, mask, number(s, 1-p)))
}

// vectorRun returns the elements of t that PyTorch's CUDA dropout takes at a time, which decides each one's random bits.
func vectorRun(t *Tensor) int {
	if !t.IsDense() {
		return 1
	}
	return 1 << bits.TrailingZeros(uint(t.Numel()|t.Offset()|min(16/t.DType().Size(), 8)))
}

// dropoutFactor returns 1 / (1 - p), rounded as a division of a tensor by a number rounds it.
func dropoutFactor(p float64, d dtype.DType) float64 {
	return dtype.Float(1 / dtype.Float(1-p).As(d.Compute()).Float()).As(d.Compute()).As(d).Float()
}

// alphaDropOut draws for each position in the first dims dimensions.
func alphaDropOut(s *Scope, self *Tensor, dims int, p float64, train bool) *Tensor {
	if !train || !(p > 0 && p < 1) || self.Numel() == 0 || dims > self.Rank() {
		return dropOut(s, self, dims, p, train)
	}
	const saturation = 1.7580993408473766 // minus the least value of SELU
	kept := s.Empty(slices.Concat(self.Shape()[:dims], slices.Repeat([]int{1}, self.Rank()-dims)), self.Options())
	BernoulliFillInPlace(s, kept, 1-p, nil)
	scale := 1 / math.Sqrt((saturation*saturation*p+1)*(1-p))
	shift := plus(s, Mul(s, minus(s, kept, number(s, 1)), number(s, saturation*scale)), number(s, saturation*scale*p))
	return plus(s, Mul(s, self, Mul(s, kept, number(s, scale))), shift)
}
