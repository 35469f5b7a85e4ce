package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/errs"
	"gotensor/engine/ops/internal/decompose"
	"gotensor/engine/strides"
)

// What the operators of linear algebra share. The public ones are composites that go to the host
// as a whole, so the private primitives under them, and their gradients, meet only CPU tensors.

func requireSquareShape(t *Tensor) {
	if requireMatrixRank("the input", t); t.Size(-1) != t.Size(-2) {
		panic(errs.New(errs.Runtime, "expected a square matrix or a batch of them, got shape %s", shapeOf(t)))
	}
}

// requireDecomposable checks for matrices of single or double precision.
func requireDecomposable(_ *Scope, t *Tensor) {
	requireMatrixRank("the input", t)
	if requireInexact(t.DType()); t.DType() != t.DType().Compute() {
		panic(errs.New(errs.NotImplemented, "%s matrices can't be decomposed: convert them to float32", t.DType()))
	}
}

func requireSquareDecomposable(s *Scope, t *Tensor) {
	requireSquareShape(t)
	requireDecomposable(s, t)
}

// batchShape returns the dimensions before t's matrices, followed by the given sizes.
func batchShape(t *Tensor, sizes ...int) []int { return slices.Concat(t.Shape()[:t.Rank()-2], sizes) }

// matrixSides returns the numbers of rows and columns, and the lesser of them.
func matrixSides(t *Tensor) (m, n, k int) { return t.Size(-2), t.Size(-1), min(t.Size(-2), t.Size(-1)) }

func matrixDiagonal(s *Scope, t *Tensor) *Tensor { return Diagonal(s, t, 0, -2, -1) }

func diagonalMatrix(s *Scope, values *Tensor) *Tensor {
	return undiagonal(s, values, append(slices.Clone(values.Shape()), values.Size(-1)))
}

// identities returns an identity matrix for each matrix of t, as a view of one.
func identities(s *Scope, t *Tensor, rows, cols int) *Tensor {
	return s.Expand(Eye(s, rows, &cols, t.Options()), batchShape(t, rows, cols))
}

// matmulChain multiplies from left to right.
func matmulChain(s *Scope, first *Tensor, others ...*Tensor) *Tensor {
	for _, t := range others {
		first = Matmul(s, first, t)
	}
	return first
}

func firstColumns(s *Scope, t *Tensor, count int) *Tensor { return Narrow(s, t, -1, 0, count) }
func firstRows(s *Scope, t *Tensor, count int) *Tensor    { return Narrow(s, t, -2, 0, count) }

// byField picks the instance of a generic function that suits t's elements.
func byField[F any](t *Tensor, forReal, forComplex F) F {
	if t.DType().IsComplex() {
		return forComplex
	}
	return forReal
}

// workingCopy returns t in contiguous memory and double precision, for a routine to overwrite.
func workingCopy(s *Scope, t *Tensor) *Tensor {
	copied := s.Empty(t.Shape(), engine.Options{DType: doubleOf(t.DType()), Device: hostFor(t)})
	s.Internal().Copy(copied, t, false)
	return copied
}

func matrixAt[T decompose.Field](b hostBatch[T], i int) decompose.Matrix[T] {
	return decompose.Dense(b.item(i), b.rows, b.cols)
}

// broadcastPlaces returns a function from a place in a batch to the place in a batch that was expanded to it.
func broadcastPlaces(from, to []int) func(int) int {
	steps := strides.Expand(from, strides.Contiguous(from), to)
	return func(i int) (place int) {
		for dim := len(to) - 1; dim >= 0; dim-- {
			place += i % to[dim] * steps[dim]
			i /= to[dim]
		}
		return place
	}
}

type matrixJob func(i int)

func (job matrixJob) Run(from, to int) {
	for i := from; i < to; i++ {
		job(i)
	}
}

// eachMatrix runs work, which may touch no tensor, for each matrix of t unless they are empty.
// Depth is about the number of operations for each element.
func eachMatrix(s *Scope, t *Tensor, depth int, work matrixJob) {
	const overhead = 100
	if t.Numel() > 0 {
		size := t.Size(-2) * t.Size(-1)
		pool.For(s.Internal().Context(), work, t.Numel()/size, (size*depth+overhead)*pool.ScalarCost)
	}
}

// matrixFailure is the error for matrix i of a batch, or for the only one.
func matrixFailure(i int, batched bool, format string, args ...any) error {
	if batched {
		return errs.New(errs.LinAlg, "matrix %d of the batch "+format, append([]any{i}, args...)...)
	}
	return errs.New(errs.LinAlg, "the matrix "+format, args...)
}

// requireSuccess raises the first failure in info, which holds a place from 1, or 0, for each matrix.
func requireSuccess(s *Scope, info *Tensor, format string) {
	if wrapped(info) {
		info = s.Internal().Innermost(info)
	}
	s.Internal().WithValues("check", 0, func(s *Scope, t []*Tensor) {
		for i, place := range engine.ToSlice[int32](s, t[0]) {
			if place != 0 {
				panic(matrixFailure(i, t[0].Rank() > 0, format, place))
			}
		}
	}, info)
}
