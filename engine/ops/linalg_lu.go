package ops

import (
	"slices"

	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/ops/internal/decompose"
	"gotensor/engine/strides"
)

const singularFormat = "is singular: pivot %d is zero"

func packedLuImpl(s *Scope, a *Tensor, pivot bool) (lu, pivots, info *Tensor) {
	m, n, k := matrixSides(a)
	working := inWorking(s, a)
	lu, pivots, info = emptyColumns(s, working, m, n), hostZeros(s, a, dtype.Int32, batchShape(a, k)), hostZeros(s, a, dtype.Int32, batchShape(a))
	s.Internal().WithValues("lu", 3, func(s *Scope, t []*Tensor) {
		byField(t[0], luEach[float32], luEach[float64], luEach[complex64], luEach[complex128])(s, t[0], t[1], t[2], t[3], pivot)
	}, lu, pivots, info, working)
	return byColumns(s, lu, a.DType()), pivots, info
}

func luEach[T decompose.Field](s *Scope, lu, pivots, info, a *Tensor, pivot bool) {
	lus, as, swaps, infos := batchOf[T](lu, a), batchOf[T](a, a), vectorsOf[int32](pivots), elementsOf[int32](info)
	eachRange(s, a, swaps.cols, func(r decompose.Range) { decompose.EachLU(r, lus, as, swaps.data, infos, pivot) })
}

func linalgLuFactorExImpl(s *Scope, a *Tensor, pivot, checkErrors bool) (lu, pivots, info *Tensor) {
	requireDecomposable(s, a)
	if lu, pivots, info = packedLuOp(s, a, pivot); checkErrors {
		requireSuccess(s, info, singularFormat)
	}
	return lu, pivots, info
}

func linalgLuFactorImpl(s *Scope, a *Tensor, pivot bool) (lu, pivots *Tensor) {
	lu, pivots, _ = linalgLuFactorExImpl(s, a, pivot, true)
	return lu, pivots
}

func linalgLuImpl(s *Scope, a *Tensor, pivot bool) (p, l, u *Tensor) {
	lu, pivots, _ := linalgLuFactorExImpl(s, a, pivot, false)
	return luUnpackImpl(s, lu, pivots, true, pivot)
}

func requirePivots(factors, pivots *Tensor) {
	_, _, k := matrixSides(factors)
	if want := batchShape(factors, k); pivots.DType() != dtype.Int32 || !slices.Equal(pivots.Shape(), want) {
		panic(errs.New(errs.Runtime, "the pivots must be an int32 tensor of shape %s, got a %s one of shape %s",
			strides.Format(want), pivots.DType(), shapeOf(pivots)))
	}
}

// pivotOrder returns, as a column, the row that the swaps bring to each place; with undo, that they take it to.
func pivotOrder(s *Scope, pivots *Tensor, rows int, undo bool) *Tensor {
	if l := pivots.Internal().Level(); l != nil {
		return s.Internal().Wrap(l, pivotOrder(s, s.Internal().Unwrap(l, pivots), rows, undo), nil)
	}
	order := hostZeros(s, pivots, dtype.Int64, slices.Concat(pivots.Shape()[:pivots.Rank()-1], []int{rows, 1}))
	s.Internal().WithValues("pivot_order", 1, func(s *Scope, t []*Tensor) { pivotOrderEach(s, t[0], t[1], undo) }, order, s.Internal().OnHost(pivots, dtype.Int32))
	return order
}

func pivotOrderEach(s *Scope, order, pivots *Tensor, undo bool) {
	orders, swaps, rows := matricesOf[int64](order), vectorsOf[int32](pivots), order.Size(-2)
	eachMatrix(s, order, 1, func(_ *decompose.Worker, i int) {
		places := orders.item(i)
		for row := range places {
			places[row] = int64(row)
		}
		for step := range swaps.cols {
			if undo {
				step = swaps.cols - 1 - step
			}
			other := pivotRow(swaps.item(i)[step], rows)
			places[step], places[other] = places[other], places[step]
		}
	})
}

func pivotRow(pivot int32, rows int) int {
	if pivot < 1 || int(pivot) > rows {
		panic(errs.New(errs.Runtime, "a pivot must be from 1 to %d, got %d", rows, pivot))
	}
	return int(pivot) - 1
}

// swapRows applies an LU decomposition's swaps to t, or undoes them.
func swapRows(s *Scope, t, pivots *Tensor, undo bool) *Tensor {
	order := pivotOrder(s, pivots, t.Size(-2), undo)
	t = expandBatch(s, t, order)
	return Gather(s, t, -2, s.Expand(order, t.Shape()), false)
}

func luUnpackImpl(s *Scope, lu, pivots *Tensor, wantFactors, wantPermutation bool) (p, l, u *Tensor) {
	requireMatrixRank("LU_data", lu)
	m, _, k := matrixSides(lu)
	p, l, u = s.Empty([]int{0}, lu.Options()), s.Empty([]int{0}, lu.Options()), s.Empty([]int{0}, lu.Options())
	if wantPermutation {
		requirePivots(lu, pivots)
		p = swapRows(s, identities(s, lu, m, m), pivots, true)
	}
	if wantFactors {
		l = plus(s, Tril(s, firstColumns(s, lu, k), -1), identities(s, lu, m, k))
		u = Triu(s, firstRows(s, lu, k), 0)
	}
	return p, l, u
}

// luGradient first carries the gradient of what lies beyond the leading square into that square.
func luGradient(s *Scope, grad, lu, pivots *Tensor) *Tensor {
	m, n, k := matrixSides(lu)
	square := func(t *Tensor) *Tensor { return firstRows(s, firstColumns(s, t, k), k) }
	flipped, gradL, gradU := Adjoint(s, square(lu)), square(grad), square(grad)
	beyond, dim := Narrow(s, grad, -1, k, n-k), -1
	if m > n {
		beyond, dim = substituteRight(s, flipped, Narrow(s, grad, -2, k, m-k), false, false), -2
		gradU = minus(s, gradU, Matmul(s, Adjoint(s, Narrow(s, lu, -2, k, m-k)), beyond))
	} else if n > m {
		beyond = substituteOp(s, flipped, beyond, true, true)
		gradL = minus(s, gradL, Matmul(s, beyond, Adjoint(s, Narrow(s, lu, -1, k, n-k))))
	}
	_, l, u := luUnpackImpl(s, square(lu), nil, true, false)
	inner := plus(s, Tril(s, Matmul(s, Adjoint(s, l), gradL), -1), Triu(s, Matmul(s, gradU, Adjoint(s, u)), 0))
	inner = substituteRight(s, flipped, substituteOp(s, flipped, inner, true, true), false, false)
	return swapRows(s, Cat(s, []*Tensor{inner, beyond}, dim), pivots, true)
}

// solveByLU solves with the factored matrix or, if flipped, with its adjoint.
func solveByLU(s *Scope, lu, pivots, b *Tensor, flipped bool) *Tensor {
	lu = inWorking(s, lu)
	x := s.Cast(b, lu.DType())
	if !mayRecord(s, lu, x) && !wrapped(pivots) {
		sides := expandBatch(s, x, lu)
		x = emptyColumns(s, sides, b.Size(-2), b.Size(-1))
		s.Internal().WithValues("lu_solve", 1, func(s *Scope, t []*Tensor) {
			byField(t[0], luSolveEach[float32], luSolveEach[float64], luSolveEach[complex64], luSolveEach[complex128])(s, t[0], t[1], t[2], t[3], flipped)
		}, x, lu, pivotsFor(s, pivots, x), sides)
	} else if flipped {
		lu = Adjoint(s, lu)
		x = swapRows(s, substituteOp(s, lu, substituteOp(s, lu, x, false, false), true, true), pivots, true)
	} else {
		x = substituteOp(s, lu, substituteOp(s, lu, swapRows(s, x, pivots, false), false, true), true, false)
	}
	return byColumns(s, x, b.DType())
}

func luSolveEach[T decompose.Field](s *Scope, x, lu, pivots, b *Tensor, flipped bool) {
	xs, lus, swaps, bs := batchOf[T](x, x), batchOf[T](lu, x), vectorsOf[int32](pivots), batchOf[T](b, x)
	eachRange(s, x, 8*swaps.cols, func(r decompose.Range) {
		for _, pivot := range swaps.data[r.From*swaps.cols : r.To*swaps.cols] {
			pivotRow(pivot, swaps.cols)
		}
		decompose.EachSolveLU(r, xs, lus, swaps.data, bs, flipped)
	})
}

func linalgLuSolveImpl(s *Scope, lu, pivots, b *Tensor, left, adjoint bool) *Tensor {
	requireSystem(s, lu, b, left)
	requirePivots(lu, pivots)
	return adjointIf(s, solveByLU(s, lu, pivots, adjointIf(s, b, !left), adjoint == left), !left)
}

// holdsVectors reports whether the right-hand side of a system is to be read as vectors.
func holdsVectors(a, b *Tensor) bool {
	return b.Rank() == 1 || slices.Equal(b.Shape(), a.Shape()[:a.Rank()-1])
}

func linalgSolveExImpl(s *Scope, a, b *Tensor, left, checkErrors bool) (x, info *Tensor) {
	requireSquareDecomposable(s, a)
	vectors := holdsVectors(a, b)
	if vectors && !left {
		panic(errs.New(errs.Runtime, "with left=False, B must hold matrices, but shape %s is read as vectors", shapeOf(b)))
	} else if vectors {
		b = Unsqueeze(s, b, -1)
	}
	requireSystem(s, a, b, left)
	lu, pivots, info := linalgLuFactorExImpl(s, inWorking(s, s.Detach(a)), true, checkErrors)
	x = adjointIf(s, solveFactoredOp(s, adjointIf(s, a, !left), adjointIf(s, b, !left), lu, pivots, !left), !left)
	if vectors {
		x = SqueezeDims(s, x, []int{-1})
	}
	return x, info
}

func invertImpl(s *Scope, a *Tensor) (inverse, info *Tensor) {
	lu, pivots, info := packedLuImpl(s, inWorking(s, a), true)
	return solveByLU(s, lu, pivots, Eye(s, a.Size(-1), nil, a.Options()), false), info
}

func linalgInvExImpl(s *Scope, a *Tensor, checkErrors bool) (inverse, info *Tensor) {
	requireSquareDecomposable(s, a)
	if inverse, info = invertOp(s, a); checkErrors {
		requireSuccess(s, info, singularFormat)
	}
	return inverse, info
}

// asSquare shows t as a matrix whose rows are its first dimensions.
func asSquare(s *Scope, t *Tensor, rowDims int) *Tensor {
	if rowDims > t.Rank() || strides.Count(t.Shape()[:rowDims]) != strides.Count(t.Shape()[rowDims:]) {
		panic(errs.New(errs.Runtime, "the first %d dimensions of shape %s must hold as many elements as the others",
			rowDims, shapeOf(t)))
	}
	side := strides.Count(t.Shape()[:rowDims])
	return Reshape(s, t, []int{side, side})
}

func linalgTensorinvImpl(s *Scope, t *Tensor, ind int) *Tensor {
	if ind <= 0 {
		panic(errs.New(errs.Runtime, "ind must be positive, got %d", ind))
	}
	inverse := LinalgInv(s, asSquare(s, t, ind))
	return Reshape(s, inverse, slices.Concat(t.Shape()[ind:], t.Shape()[:ind]))
}

func linalgTensorsolveImpl(s *Scope, a, b *Tensor, dims []int) *Tensor {
	last := make([]int, len(dims))
	for i := range last {
		last[i] = i - len(dims)
	}
	a = Movedim(s, a, dims, last)
	x := LinalgSolve(s, asSquare(s, a, b.Rank()), Flatten(s, b, 0, -1), true)
	return Reshape(s, x, a.Shape()[b.Rank():])
}
