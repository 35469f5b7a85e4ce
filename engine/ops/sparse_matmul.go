package ops

import (
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

func mmSparse(s *Scope, a, b *Tensor) *Tensor {
	productShape(a, b, 2)
	for _, factor := range []*Tensor{a, b} {
		if factor.IsSparse() && sparseRank(factor) != 2 {
			panic(errs.New(errs.Runtime, "expected a matrix that is sparse in both dimensions, got %d", sparseRank(factor)))
		}
	}
	switch {
	case a.IsSparse() && b.IsSparse():
		return inLayoutOf(s, a, bilinearly(s, "MmBackward0", a, b, productOfSparse, factorGradient))
	case a.IsSparse() && takesWholeGradient(s, a) || b.IsSparse() && takesWholeGradient(s, b):
		return unmaskedProductOp(s, a, b)
	case b.IsSparse():
		e := entriesOf(s, b)
		return s.Contiguous(T(s, scatterProductsOp(s, e.Values, T(s, a), Select(s, e.Indices, 0, 1), Select(s, e.Indices, 0, 0), b.Size(1))))
	}
	e := entriesOf(s, a)
	return scatterProductsOp(s, e.Values, b, Select(s, e.Indices, 0, 0), Select(s, e.Indices, 0, 1), a.Size(0))
}

func factorGradient(s *Scope, grad, other *Tensor, first bool) *Tensor {
	if other = T(s, Conj(s, other)); first {
		return Mm(s, grad, other)
	}
	return Mm(s, other, grad)
}

// bmmSparse multiplies by the block-diagonal matrix of a's matrices.
func bmmSparse(s *Scope, a, b *Tensor) *Tensor {
	shape := productShape(a, b, 3)
	if b.IsSparse() || sparseRank(a) != 3 {
		panic(errs.New(errs.Runtime, "expected a batch that is sparse in all three dimensions, times a dense one"))
	}
	if takesWholeGradient(s, a) {
		return unmaskedBatchProductOp(s, a, b)
	}
	e := entriesOf(s, a)
	at := Unbind(s, e.Indices, 0)
	rows, columns := Add(s, at[1], at[0], dtype.Int(a.Size(1))), Add(s, at[2], at[0], dtype.Int(a.Size(2)))
	stacked := Reshape(s, b, []int{b.Size(0) * b.Size(1), b.Size(2)})
	return Reshape(s, scatterProductsOp(s, e.Values, stacked, rows, columns, a.Size(0)*a.Size(1)), shape)
}

func linearSparse(s *Scope, self, weight, bias *Tensor) *Tensor {
	if bias == nil {
		return Mm(s, self, T(s, weight))
	}
	return addmmSparse(s, bias, self, T(s, weight), one, one)
}

func mvSparse(s *Scope, matrix, vector *Tensor) *Tensor { return mvImpl(s, matrix, vector) }

func matmulSparse(s *Scope, a, b *Tensor) *Tensor {
	if a.IsSparse() && b.Rank() == 1 {
		return Mv(s, a, b)
	}
	if a.Rank() != 2 || b.Rank() != 2 {
		panic(errs.New(errs.NotImplemented, "a sparse tensor multiplies only a matrix or a vector, got shapes %s and %s", shapeOf(a), shapeOf(b)))
	}
	return Mm(s, a, b)
}

func addmmSparse(s *Scope, addend, a, b *Tensor, beta, alpha dtype.Scalar) *Tensor {
	product := scaled(s, Mm(s, a, b), alpha)
	if !addend.IsSparse() {
		addend = s.Expand(addend, product.Shape())
	}
	switch requireSameShape(addend, product); {
	case beta.Bool() && product.IsSparse():
		return plus(s, scaled(s, addend, beta), product)
	case beta.Bool():
		return Add(s, product, addend, beta)
	case addend.IsSparse():
		return product
	}
	return ToDense(s, product)
}

// eachRun cuts count entries into runs whose rows of dense stay within the chunk size,
// and releases what each visit made.
func eachRun(s *Scope, count int, dense *Tensor, visit func(run func(*Tensor) *Tensor)) {
	most := itemsPerChunk(dense, dense.Size(1))
	for start := 0; start < count; start += most {
		call := s.Enter("")
		visit(func(t *Tensor) *Tensor { return Narrow(s, t, 0, start, min(most, count-start)) })
		call.Leave()
	}
}

func scatterProductsImpl(s *Scope, values, dense, rows, columns *Tensor, height int) *Tensor {
	if isPlainOnCPU(values, dense) && !dense.DType().IsComplex() && height > 0 {
		return mixRowsOnHost(s, values, dense, rows, columns, height)
	}
	options := dense.Options()
	options.DType = halfWidened(options.DType)
	sums := s.Zeros([]int{height, dense.Size(1)}, options)
	eachRun(s, values.Numel(), dense, func(run func(*Tensor) *Tensor) {
		products := MulInPlace(s, s.Cast(IndexSelect(s, dense, 0, run(columns)), options.DType), Unsqueeze(s, run(values), 1))
		IndexAddInPlace(s, sums, 0, run(rows), products, one)
	})
	return s.Cast(sums, dense.DType())
}

func sampleProductsImpl(s *Scope, left, right, rows, columns *Tensor) *Tensor {
	samples := s.Empty(rows.Shape(), left.Options())
	if isPlainOnCPU(samples, left, right) && !left.DType().IsComplex() {
		return sampleOnHost(s, samples, left, right, rows, columns)
	}
	eachRun(s, rows.Numel(), left, func(run func(*Tensor) *Tensor) {
		products := MulInPlace(s, IndexSelect(s, left, 0, run(rows)), IndexSelect(s, right, 0, run(columns)))
		s.Internal().Copy(run(samples), SumDim(s, products, []int{1}, false, dtype.None), false)
	})
	return samples
}

func rowCount(_ *Scope, shape []int) int { return shape[0] }
