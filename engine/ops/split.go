package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

func tensorSplitImpl(s *Scope, self *Tensor, sections, dim int) []*Tensor {
	requireDimensions(self)
	size := self.Size(dim)
	if sections <= 0 {
		panic(errs.New(errs.Runtime, "the number of sections must be positive, got %d", sections))
	}
	cuts := equalPieces(0, sections-1)
	for i := range cuts {
		cuts[i] = (i+1)*(size/sections) + min(i+1, size%sections)
	}
	return tensorSplitAtImpl(s, self, cuts, dim)
}

func tensorSplitAtImpl(s *Scope, self *Tensor, cuts []int, dim int) []*Tensor {
	requireDimensions(self)
	views, start := make([]*Tensor, len(cuts)+1), 0
	for i, cut := range cuts {
		s.Internal().Context().Spend(pieceCost)
		views[i], start = Slice(s, self, dim, start, cut, 1), cut
	}
	views[len(cuts)] = Slice(s, self, dim, start, End, 1)
	return views
}

func tensorSplitByImpl(s *Scope, self, by *Tensor, dim int) []*Tensor {
	if by.DType() != dtype.Int64 || by.Rank() > 1 || !by.Device().IsCPU() {
		panic(errs.New(errs.Runtime, "the sections or indices must be a 0-dim tensor or a vector of int64 on the CPU, "+
			"got %s %s on %s", by.DType(), shapeOf(by), by.Device()))
	}
	if by.Rank() == 0 {
		return tensorSplitImpl(s, self, int(s.Item(by).Int()), dim)
	}
	cuts := equalPieces(0, by.Numel())
	for i, cut := range engine.ToSlice[int64](s, by) {
		cuts[i] = int(cut)
	}
	return tensorSplitAtImpl(s, self, cuts, dim)
}

// splitDim returns dim, or the last dimension if self has no such one. Self must have at least rank.
func splitDim(self *Tensor, dim, rank int) int {
	requireRankOfAtLeast(self, rank)
	return min(dim, self.Rank()-1)
}

func splitEvenly(s *Scope, self *Tensor, sections, dim, rank int) []*Tensor {
	if dim = splitDim(self, dim, rank); sections <= 0 || self.Size(dim)%sections != 0 {
		panic(errs.New(errs.Runtime, "dimension %d of shape %s doesn't divide into %d equal pieces", dim, shapeOf(self), sections))
	}
	return tensorSplitImpl(s, self, sections, dim)
}

func splitAt(s *Scope, self *Tensor, cuts []int, dim, rank int) []*Tensor {
	return tensorSplitAtImpl(s, self, cuts, splitDim(self, dim, rank))
}

func atleast2dImpl(s *Scope, self *Tensor) *Tensor {
	if self.Rank() >= 2 {
		return self
	}
	return Unsqueeze(s, atLeastVector(s, self), 0)
}

func atleast3dImpl(s *Scope, self *Tensor) *Tensor {
	if self.Rank() >= 3 {
		return self
	}
	return Unsqueeze(s, atleast2dImpl(s, self), 2)
}

func hstackImpl(s *Scope, tensors []*Tensor) *Tensor {
	tensors = eachOf(s, tensors, atLeastVector)
	return Cat(s, tensors, min(tensors[0].Rank()-1, 1))
}

func vstackImpl(s *Scope, tensors []*Tensor) *Tensor { return Cat(s, eachOf(s, tensors, Atleast2d), 0) }
func dstackImpl(s *Scope, tensors []*Tensor) *Tensor { return Cat(s, eachOf(s, tensors, Atleast3d), 2) }

func columnStackImpl(s *Scope, tensors []*Tensor) *Tensor {
	return Cat(s, eachOf(s, tensors, func(s *Scope, t *Tensor) *Tensor {
		if t.Rank() >= 2 {
			return t
		}
		return Unsqueeze(s, atLeastVector(s, t), 1)
	}), 1)
}

// placeBlocks is block_diag with each element written once.
func placeBlocks(s *Scope, blocks []*Tensor, width int) *Tensor {
	height, top, left := 0, 0, 0
	for _, block := range blocks {
		height += block.Size(0)
	}
	result := s.Empty([]int{height, width}, blocks[0].Options())
	for _, block := range blocks {
		strip, right := Narrow(s, result, 0, top, block.Size(0)), left+block.Size(1)
		s.Internal().Fill(Narrow(s, strip, 1, 0, left), dtype.Int(0))
		s.Internal().Copy(Narrow(s, strip, 1, left, block.Size(1)), block, false)
		s.Internal().Fill(Narrow(s, strip, 1, right, width-right), dtype.Int(0))
		top, left = top+block.Size(0), right
	}
	return result
}

func blockDiagImpl(s *Scope, tensors []*Tensor) *Tensor {
	if len(tensors) == 0 {
		return s.Empty([]int{1, 0}, engine.Options{})
	}
	strips, left, right := eachOf(s, tensors, Atleast2d), 0, 0
	for _, block := range strips {
		requireRank("a block", block, 2)
		right += block.Size(1)
	}
	isOther := func(t *Tensor) bool { return t.DType() != strips[0].DType() || t.Device() != strips[0].Device() }
	if !mayRecord(s, strips...) && !slices.ContainsFunc(strips, isOther) {
		return placeBlocks(s, strips, right)
	}
	for i, block := range strips {
		right -= block.Size(1)
		zeros := func(width int) *Tensor { return s.Expand(s.Zeros(nil, block.Options()), []int{block.Size(0), width}) }
		strips[i] = Cat(s, []*Tensor{zeros(left), block, zeros(right)}, 1)
		left += block.Size(1)
	}
	return Cat(s, strips, 0)
}
