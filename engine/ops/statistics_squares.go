package ops

import (
	"slices"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// sumOfSquares stores no squares if the CPU can take them from long rows.
func sumOfSquares(s *Scope, self *Tensor, dims []int, keepdim bool) *Tensor {
	// A piece is short enough for a plain sum to be about as accurate as a pairwise one.
	const leastElements, shortestRow, longestPiece = 1 << 14, 64, 2048
	kept, length, d := keptShape(self.Shape(), dims), reducedCount(self.Shape(), dims), self.DType()
	first := 0
	for first < len(kept) && kept[first] == self.Size(first) {
		first++
	}
	areRows := self.IsContiguous() && !slices.ContainsFunc(kept[first:], func(size int) bool { return size != 1 })
	if !areRows || !self.Device().OnHost() || self.Numel() < leastElements || length < shortestRow || d != dtype.Float32 && d != dtype.Float64 {
		return SumDim(s, squaredSize(s, self), dims, keepdim, dtype.None)
	}
	sums := s.Empty([]int{self.Numel() / length, strides.CeilDiv(length, longestPiece)}, self.Options())
	s.Internal().WithValues("sum_squares", 1, func(s *Scope, t []*Tensor) {
		if d == dtype.Float32 {
			sumPieces[float32](s, t[0], t[1], longestPiece)
		} else {
			sumPieces[float64](s, t[0], t[1], longestPiece)
		}
	}, sums, self)
	return finishReduction(s, View(s, SumDim(s, sums, []int{1}, false, dtype.None), kept), dims, keepdim)
}

// sumPieces adds up the squares in each piece of each row.
func sumPieces[T simd.Float](s *Scope, sums, rows *Tensor, piece int) {
	out, in, pieces, dot := elementsOf[T](sums), elementsOf[T](rows), sums.Size(1), simd.LinearOf[T]().Dot
	length := len(in) / sums.Size(0)
	pool.For(s.Internal().Context(), rangeJob(func(from, to int) {
		for i := from; i < to; i++ {
			start := i % pieces * piece
			x := &in[i/pieces*length+start]
			out[i] = dot(min(piece, length-start), x, x)
		}
	}), len(out), min(piece, length))
}
