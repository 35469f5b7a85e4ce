package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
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
func byField[F any](t *Tensor, forFloat32, forFloat64, forComplex64, forComplex128 F) F {
	switch t.DType() {
	case dtype.Float32:
		return forFloat32
	case dtype.Float64:
		return forFloat64
	case dtype.Complex64:
		return forComplex64
	}
	return forComplex128
}

// inField is byField for a routine that has only double precision.
func inField[F any](t *Tensor, forReal, forComplex F) F {
	return byField(t, forReal, forReal, forComplex, forComplex)
}

// workingType returns the dtype in which a's matrices are decomposed. For small ones, double precision is no slower.
func workingType(a *Tensor) dtype.DType {
	const largestSmall = 200
	if a.Size(-2)*a.Size(-1) <= largestSmall {
		return doubleOf(a.DType())
	}
	return a.DType()
}

func inWorking(s *Scope, a *Tensor) *Tensor { return s.Cast(a, workingType(a)) }

// emptyColumns returns a column-major matrix for each of like's, for host code to fill.
func emptyColumns(s *Scope, like *Tensor, rows, cols int) *Tensor {
	return emptyColumnsOf(s, like, like.DType(), rows, cols)
}

func emptyColumnsOf(s *Scope, like *Tensor, d dtype.DType, rows, cols int) *Tensor {
	shape, order := batchShape(like, rows, cols), upTo(like.Rank())
	slices.Reverse(order[like.Rank()-2:])
	return s.EmptyStrided(shape, strides.InOrder(shape, order), engine.Options{DType: d, Device: hostFor(like)})
}

// workingCopy returns t in contiguous memory and double precision, for a routine to overwrite.
func workingCopy(s *Scope, t *Tensor) *Tensor {
	copied := s.Empty(t.Shape(), engine.Options{DType: doubleOf(t.DType()), Device: hostFor(t)})
	s.Internal().Copy(copied, t, false)
	return copied
}

// batchOf returns the matrices of a CPU tensor with any strides, repeated to fill the batch of like, for jobs to use.
func batchOf[T decompose.Field](t, like *Tensor) *decompose.Batch[T] {
	last, sizes := t.Rank()-1, like.Shape()[:like.Rank()-2]
	first := decompose.Matrix[T]{Rows: t.Size(-2), Cols: t.Size(-1), RowStep: t.Strides()[last-1], ColStep: t.Strides()[last]}
	if t.Numel() == 0 {
		return &decompose.Batch[T]{First: first}
	}
	first.Data = (*T)(device.Pointer(t.Internal().Address()))
	return &decompose.Batch[T]{First: first, Sizes: sizes, Steps: strides.Expand(t.Shape()[:last-1], t.Strides()[:last-1], sizes)}
}

// pivotsFor returns contiguous pivots for each matrix of like.
func pivotsFor(s *Scope, pivots, like *Tensor) *Tensor {
	return s.Internal().OnHost(s.Expand(pivots, batchShape(like, pivots.Size(-1))), dtype.Int32)
}

type matrixJob func(decompose.Range)

func (job matrixJob) Run(from, to int) {
	w := decompose.NewWorker()
	defer w.Close()
	job(decompose.Range{Worker: w, From: from, To: to})
}

// eachRange shares the matrices of t among the threads, unless they are empty. Work may touch no tensor.
// Depth is about the number of operations for each element.
func eachRange(s *Scope, t *Tensor, depth int, work matrixJob) {
	const overhead, forElement = 50, 12
	if t.Numel() > 0 {
		size := t.Size(-2) * t.Size(-1)
		pool.For(s.Internal().Context(), work, t.Numel()/size, size*(depth/8+forElement)+overhead)
	}
}

// eachMatrix is eachRange for one matrix at a time.
func eachMatrix(s *Scope, t *Tensor, depth int, work func(w *decompose.Worker, i int)) {
	eachRange(s, t, depth, func(r decompose.Range) {
		for i := r.From; i < r.To; i++ {
			work(r.Worker, i)
		}
	})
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
