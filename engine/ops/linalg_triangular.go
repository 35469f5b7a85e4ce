package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/ops/internal/decompose"
	"gotensor/engine/strides"
)

// requireSystem checks the sides of a @ x = b, or without left of x @ a = b.
func requireSystem(s *Scope, a, b *Tensor, left bool) {
	requireSquareDecomposable(s, a)
	requireMatrixRank("the right-hand side", b)
	if requireAlike(a, b); left && b.Size(-2) != a.Size(-1) || !left && b.Size(-1) != a.Size(-1) {
		panic(errs.New(errs.Runtime, "a matrix of shape %s doesn't fit a right-hand side of shape %s", shapeOf(a), shapeOf(b)))
	}
}

// expandBatch expands t's batch to what it and other's broadcast to.
func expandBatch(s *Scope, t, other *Tensor) *Tensor {
	return s.Expand(t, append(slices.Clone(strides.Broadcast(batchShape(t), batchShape(other))), t.Size(-2), t.Size(-1)))
}

func substituteImpl(s *Scope, a, b *Tensor, upper, unit bool) *Tensor {
	working := inWorking(s, a)
	b = expandBatch(s, s.Cast(b, working.DType()), a)
	x := emptyColumns(s, b, b.Size(-2), b.Size(-1))
	s.Internal().WithValues("substitute", 1, func(s *Scope, t []*Tensor) {
		byField(t[0], substituteEach[float32], substituteEach[float64], substituteEach[complex64], substituteEach[complex128])(s, t[0], t[1], t[2], upper, unit)
	}, x, working, b)
	return byColumns(s, x, a.DType())
}

func substituteEach[T decompose.Field](s *Scope, x, a, b *Tensor, upper, unit bool) {
	xs, as, bs := batchOf[T](x, x), batchOf[T](a, x), batchOf[T](b, x)
	eachRange(s, x, 4*a.Size(-1), func(r decompose.Range) { decompose.EachSolveTriangular(r, xs, as, bs, upper, unit) })
}

// substituteRight returns the x of x @ a = b.
func substituteRight(s *Scope, a, b *Tensor, upper, unit bool) *Tensor {
	return MT(s, substituteOp(s, MT(s, a), MT(s, b), !upper, unit))
}

// usedTriangle keeps the elements that a triangular solve reads.
func usedTriangle(s *Scope, t *Tensor, upper, unit bool) *Tensor {
	offset := 0
	if unit {
		offset = 1
	}
	if upper {
		return Triu(s, t, offset)
	}
	return Tril(s, t, -offset)
}

func linalgSolveTriangularImpl(s *Scope, a, b *Tensor, upper, left, unit bool) *Tensor {
	if requireSystem(s, a, b, left); left {
		return substituteOp(s, a, b, upper, unit)
	}
	return substituteRight(s, a, b, upper, unit)
}

func triangularSolveImpl(s *Scope, b, a *Tensor, upper, transpose, unit bool) (solution, coefficient *Tensor) {
	requireSystem(s, a, b, true)
	coefficient = byColumns(s, packedCopy(s, expandBatch(s, a, b)), a.DType())
	if transpose {
		a, upper = MT(s, a), !upper
	}
	return substituteOp(s, a, b, upper, unit), coefficient
}

func adjointIf(s *Scope, t *Tensor, wanted bool) *Tensor {
	if wanted {
		// It may be a result, which a program expects to be no conjugate view.
		return ResolveConj(s, Adjoint(s, t))
	}
	return t
}

func plusAdjoint(s *Scope, t *Tensor) *Tensor { return plus(s, t, Adjoint(s, t)) }

func linalgCholeskyExImpl(s *Scope, a *Tensor, upper, checkErrors bool) (factor, info *Tensor) {
	requireSquareDecomposable(s, a)
	lower := a
	if upper && wrapped(a) {
		lower = Adjoint(s, a)
	} else if upper {
		// The matrix is taken to be its own adjoint, so as in PyTorch its gradient isn't turned back.
		lower = s.Internal().PassGradient("AliasBackward0", s.Detach(Adjoint(s, s.Detach(a))), a)
	}
	factor, info = lowerCholeskyOp(s, lower)
	if checkErrors {
		requireSuccess(s, info, "is not positive definite: its leading minor of order %d isn't")
	}
	if upper {
		factor = byColumns(s, packedCopy(s, Adjoint(s, factor)), a.DType())
	}
	return factor, info
}

func lowerCholeskyImpl(s *Scope, a *Tensor) (factor, info *Tensor) {
	working := inWorking(s, a)
	factor, info = emptyColumns(s, working, a.Size(-1), a.Size(-1)), hostZeros(s, a, dtype.Int32, batchShape(a))
	s.Internal().WithValues("cholesky", 2, func(s *Scope, t []*Tensor) {
		byField(t[0], choleskyEach[float32], choleskyEach[float64], choleskyEach[complex64], choleskyEach[complex128])(s, t[0], t[1], t[2])
	}, factor, info, working)
	return byColumns(s, factor, a.DType()), info
}

func choleskyEach[T decompose.Field](s *Scope, factor, info, a *Tensor) {
	factors, as, infos := batchOf[T](factor, a), batchOf[T](a, a), elementsOf[int32](info)
	eachRange(s, a, a.Size(-1)/2, func(r decompose.Range) { decompose.EachCholesky(r, factors, as, infos) })
}

// choleskyGradient is shared evenly between the two triangles of the input.
func choleskyGradient(s *Scope, grad, factor *Tensor) *Tensor {
	upper := Adjoint(s, factor)
	inner := Tril(s, Matmul(s, upper, grad), 0)
	inner = Mul(s, plus(s, inner, Adjoint(s, Tril(s, inner, -1))), number(s, 0.5))
	return substituteRight(s, factor, substituteOp(s, upper, inner, true, false), false, false)
}

func choleskySolveImpl(s *Scope, b, factor *Tensor, upper bool) *Tensor {
	requireSystem(s, factor, b, true)
	return substituteTwiceOp(s, adjointIf(s, factor, upper), b)
}

func choleskyInverseImpl(s *Scope, factor *Tensor, upper bool) *Tensor {
	requireSquareDecomposable(s, factor)
	requireNonZeroDiagonal(s, factor, singularFormat)
	return substituteTwiceOp(s, adjointIf(s, factor, upper), Eye(s, factor.Size(-1), nil, factor.Options()))
}

func requireNonZeroDiagonal(s *Scope, t *Tensor, format string) {
	side, batched := t.Size(-1), t.Rank() > 2
	s.Internal().WithValues("check", 0, func(s *Scope, zeros []*Tensor) {
		if at := slices.Index(engine.ToSlice[bool](s, zeros[0]), true); at >= 0 {
			panic(matrixFailure(at/side, batched, format, at%side+1))
		}
	}, Eq(s, matrixDiagonal(s, t), number(s, 0)))
}

func linalgLdlFactorExImpl(s *Scope, a *Tensor, hermitian, checkErrors bool) (factors, pivots, info *Tensor) {
	working, n := inWorking(s, a), a.Size(-1)
	factors, pivots, info = emptyColumns(s, working, n, n), hostZeros(s, a, dtype.Int32, batchShape(a, n)), hostZeros(s, a, dtype.Int32, batchShape(a))
	s.Internal().WithValues("ldl", 3, func(s *Scope, t []*Tensor) {
		byField(t[0], ldlEach[float32], ldlEach[float64], ldlEach[complex64], ldlEach[complex128])(s, t[0], t[1], t[2], t[3], hermitian)
	}, factors, pivots, info, working)
	if checkErrors {
		requireSuccess(s, info, singularFormat)
	}
	return byColumns(s, factors, a.DType()), pivots, info
}

func ldlEach[T decompose.Field](s *Scope, factors, pivots, info, a *Tensor, hermitian bool) {
	fs, as, swaps, infos := batchOf[T](factors, a), batchOf[T](a, a), vectorsOf[int32](pivots), elementsOf[int32](info)
	eachMatrix(s, a, 4*swaps.cols, func(w *decompose.Worker, i int) {
		infos[i] = int32(decompose.LDL(w, fs.At(i), as.At(i), swaps.item(i), hermitian))
	})
}

func linalgLdlFactorImpl(s *Scope, a *Tensor, hermitian bool) (factors, pivots *Tensor) {
	factors, pivots, _ = LinalgLdlFactorEx(s, a, hermitian, true)
	return factors, pivots
}

func linalgLdlSolveImpl(s *Scope, factors, pivots, b *Tensor, hermitian bool) *Tensor {
	requireSystem(s, factors, b, true)
	requirePivots(factors, pivots)
	sides := expandBatch(s, s.Cast(b, workingType(factors)), factors)
	x := emptyColumns(s, sides, b.Size(-2), b.Size(-1))
	s.Internal().WithValues("ldl_solve", 1, func(s *Scope, t []*Tensor) {
		byField(t[0], ldlSolveEach[float32], ldlSolveEach[float64], ldlSolveEach[complex64], ldlSolveEach[complex128])(s, t[0], t[1], t[2], t[3], hermitian)
	}, x, inWorking(s, factors), pivotsFor(s, pivots, x), sides)
	return byColumns(s, x, b.DType())
}

func ldlSolveEach[T decompose.Field](s *Scope, x, factors, pivots, b *Tensor, hermitian bool) {
	xs, fs, swaps, bs := batchOf[T](x, x), batchOf[T](factors, x), vectorsOf[int32](pivots), batchOf[T](b, x)
	eachMatrix(s, x, 8*swaps.cols, func(w *decompose.Worker, i int) {
		if !decompose.ValidLDLPivots(swaps.item(i)) {
			panic(errs.New(errs.Runtime, "the pivots are not of the form that ldl_factor gives them"))
		}
		decompose.SolveLDL(w, xs.At(i), fs.At(i), swaps.item(i), bs.At(i), hermitian)
	})
}
