package ops

import (
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

func mmSparse(s *Scope, a, b *Tensor) *Tensor {
	productShape(a, b, 2)
	switch {
	case a.IsSparse() && b.IsSparse():
		panic(errs.New(errs.NotImplemented, "the product of two sparse matrices is not supported: make one dense"))
	case b.IsSparse():
		return T(s, mmSparse(s, T(s, b), T(s, a)))
	case sparseRank(a) != 2:
		panic(errs.New(errs.Runtime, "expected a matrix that is sparse in both dimensions, got %d", sparseRank(a)))
	}
	e := entriesOf(s, a)
	return scatterProductsOp(s, e.Values, b, Select(s, e.Indices, 0, 0), Select(s, e.Indices, 0, 1), a.Size(0))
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
	if addend = s.Expand(ToDense(s, addend), product.Shape()); !beta.Bool() {
		return product
	}
	return Add(s, product, addend, beta)
}

// eachRun cuts count entries into runs whose rows of dense stay within the chunk size,
// and releases what each visit made.
func eachRun(s *Scope, count int, dense *Tensor, visit func(run func(*Tensor) *Tensor)) {
	budget := cpuChunkBytes
	if dense.Device().IsCUDA() {
		budget = gpuChunkBytes
	}
	most := max(budget/max(dense.Size(1)*dense.DType().Size(), 1), 1)
	for start := 0; start < count; start += most {
		call := s.Enter("")
		visit(func(t *Tensor) *Tensor { return Narrow(s, t, 0, start, min(most, count-start)) })
		call.Leave()
	}
}

func scatterProductsImpl(s *Scope, values, dense, rows, columns *Tensor, height int) *Tensor {
	options := dense.Options()
	if options.DType.IsFloat() {
		options.DType = options.DType.Compute()
	}
	sums := s.Zeros([]int{height, dense.Size(1)}, options)
	eachRun(s, values.Numel(), dense, func(run func(*Tensor) *Tensor) {
		products := MulInPlace(s, s.Cast(IndexSelect(s, dense, 0, run(columns)), options.DType), Unsqueeze(s, run(values), 1))
		IndexAddInPlace(s, sums, 0, run(rows), products, one)
	})
	return s.Cast(sums, dense.DType())
}

func sampleProductsImpl(s *Scope, left, right, rows, columns *Tensor) *Tensor {
	samples := s.Empty(rows.Shape(), left.Options())
	eachRun(s, rows.Numel(), left, func(run func(*Tensor) *Tensor) {
		products := MulInPlace(s, IndexSelect(s, left, 0, run(rows)), IndexSelect(s, right, 0, run(columns)))
		s.Copy(run(samples), SumDim(s, products, []int{1}, false, dtype.None), false)
	})
	return samples
}

func rowCount(_ *Scope, shape []int) int { return shape[0] }
