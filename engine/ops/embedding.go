package ops

import (
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

func embeddingGeneralImpl(s *Scope, weight, indices *Tensor, padding int, byFrequency, sparse bool) *Tensor {
	switch {
	case sparse && byFrequency && s.Tracks(weight):
		panic(errs.New(errs.NotImplemented, "a sparse gradient can't be scaled by frequency"))
	case sparse:
		return EmbeddingSparse(s, weight, indices, padding)
	}
	rows := Embedding(s, weight, indices, padding)
	if !byFrequency || !mayRecord(s, weight) {
		return rows
	}
	return InternalDivideGradient(s, rows, Unsqueeze(s, InternalFrequencies(s, indices, weight.Size(0)), -1))
}

// frequenciesImpl counts in a table unless that would be far larger than the indices.
func frequenciesImpl(s *Scope, indices *Tensor, size int) *Tensor {
	const rowsPerIndex = 8
	flat := s.Cast(Reshape(s, indices, []int{indices.Numel()}), dtype.Int64)
	if size/rowsPerIndex > flat.Numel() {
		flat, size = denseRanks(s, flat), flat.Numel()
	}
	return View(s, IndexSelect(s, occurrences(s, flat, size), 0, flat), indices.Shape())
}

// factorsOfRows returns, as a column, the factors from number start on for rows of a shape.
func factorsOfRows(s *Scope, factors *Tensor, start int, rows []int) *Tensor {
	return Narrow(s, Reshape(s, factors, []int{factors.Numel(), 1}), 0, start, rows[0])
}

func factorsGradient(s *Scope, grad, table, indices *Tensor, start int, shape []int) *Tensor {
	sums := SumDim(s, Mul(s, grad, IndexSelect(s, table, 0, indices)), []int{1}, false, dtype.None)
	return Reshape(s, ConstantPadNd(s, sums, []int{start, strides.Count(shape) - start - sums.Numel()}, dtype.Int(0)), shape)
}
