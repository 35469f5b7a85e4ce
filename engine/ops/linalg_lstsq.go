package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/ops/internal/decompose"
)

func linalgLstsqImpl(s *Scope, a, b *Tensor, rcond *float64, driver string) (x, residuals, rank, values *Tensor) {
	if requireDecomposable(s, a); !slices.Contains([]string{"", "gels", "gelsy", "gelsd", "gelss"}, driver) {
		panic(errs.New(errs.Runtime, `driver must be "gels", "gelsy", "gelsd" or "gelss", got %q`, driver))
	}
	m, n, _ := matrixSides(a)
	d, vectors, sides := a.DType(), holdsVectors(a, b), s.Cast(b, workingType(a))
	if vectors {
		sides = Unsqueeze(s, sides, -1)
	}
	if requireAlike(a, b); sides.Rank() != a.Rank() || sides.Size(-2) != m {
		panic(errs.New(errs.Runtime, "a matrix of shape %s doesn't fit a right-hand side of shape %s", shapeOf(a), shapeOf(b)))
	}
	none := func(d dtype.DType) *Tensor { return s.Empty([]int{0}, engine.Options{DType: d, Device: a.Device()}) }
	rank, values = none(dtype.Int64), none(d.Real())
	pivoting := driver == "" || driver == "gelsy"
	wantResiduals := m > n && !pivoting
	switch {
	case pivoting && a.Numel() > 0 && b.Numel() > 0:
		x, rank = leastSquaresOp(s, inWorking(s, a), sides, lstsqTolerance(a, rcond))
		for dim, size := range batchShape(a) {
			rank = Narrow(s, rank, dim, 0, size)
		}
		rank = packedCopy(s, rank)
	case driver == "gels":
		system, targets := withoutSpareRows(s, inWorking(s, a), sides)
		x = leastSquaresByQR(s, system, targets)
	default:
		system, targets := withoutSpareRows(s, inWorking(s, a), sides)
		inverse, singular, kept := truncatedInverse(s, system, nil, number(s, lstsqTolerance(a, rcond)), false)
		x = Matmul(s, s.Cast(inverse, targets.DType()), targets)
		rank = SumDim(s, kept, []int{-1}, false, dtype.None)
		wantResiduals = wantResiduals && presumed(s, kept)
		if driver == "gelsd" || driver == "gelss" {
			values = s.Cast(singular, d.Real())
		}
	}
	if wantResiduals {
		misses := minus(s, Matmul(s, inWorking(s, a), x), sides)
		residuals = SumDim(s, Real(s, Mul(s, misses, Conj(s, misses))), []int{-2}, false, dtype.None)
	} else {
		// Even empty, the residuals are part of the graph.
		residuals = Real(s, Flatten(s, firstRows(s, x, 0), 0, -1))
	}
	if x = byColumns(s, x, d); vectors {
		x = SqueezeDims(s, x, []int{-1})
	}
	return x, s.Convert(residuals, engine.Conversion{DType: d.Real(), Copy: true}), rank, values
}

// withoutSpareRows returns a square system with the same least-squares solutions and singular values as a tall
// one, where that saves work and no gradient is needed.
func withoutSpareRows(s *Scope, a, b *Tensor) (_, _ *Tensor) {
	m, n, _ := matrixSides(a)
	if n == 0 || m < 2*(n+b.Size(-1)) || mayRecord(s, a, b) || !slices.Equal(batchShape(a), batchShape(b)) {
		return a, b
	}
	_, _, r := reflectorsOf(s, Cat(s, []*Tensor{a, b}, -1), n)
	return firstColumns(s, r, n), Narrow(s, r, -1, n, b.Size(-1))
}

// lstsqTolerance follows LAPACK, where a negative rcond stands for the machine's precision.
func lstsqTolerance(a *Tensor, rcond *float64) float64 {
	switch {
	case rcond == nil:
		return machineEpsilon(a.DType()) * float64(max(a.Size(-2), a.Size(-1)))
	case *rcond < 0:
		return machineEpsilon(a.DType())
	}
	return *rcond
}

func leastSquaresImpl(s *Scope, a, b *Tensor, rcond float64) (x, rank *Tensor) {
	b = expandBatch(s, b, a)
	x, rank = emptyColumns(s, b, a.Size(-1), b.Size(-1)), hostZeros(s, a, dtype.Int64, batchShape(b))
	s.Internal().WithValues("least_squares", 2, func(s *Scope, t []*Tensor) {
		byField(t[0], leastSquaresEach[float32], leastSquaresEach[float64], leastSquaresEach[complex64], leastSquaresEach[complex128])(s, t[0], t[1], t[2], t[3], rcond)
	}, x, rank, expandBatch(s, a, b), b)
	return x, rank
}

func leastSquaresEach[T decompose.Field](s *Scope, x, rank, a, b *Tensor, rcond float64) {
	xs, ranks, as, bs := batchOf[T](x, x), elementsOf[int64](rank), batchOf[T](a, x), batchOf[T](b, x)
	iterateEach(s, a, func(w *decompose.Worker, i int) error {
		found, err := decompose.LeastSquares(w, xs.At(i), as.At(i), bs.At(i), rcond)
		ranks[i] = int64(found)
		return err
	})
}

// solveAdjoint multiplies b by the adjoint of a's pseudoinverse.
func solveAdjoint(s *Scope, a, b *Tensor, rcond float64) *Tensor {
	return valuesOf(leastSquaresOp(s, Adjoint(s, a), b, rcond))
}

// leastSquaresGradient is pinvGradient, with a solve for each product with the pseudoinverse.
func leastSquaresGradient(s *Scope, grad, a, b, x *Tensor, rcond float64) *Tensor {
	width := x.Size(-1)
	both := solveAdjoint(s, a, Cat(s, []*Tensor{grad, x}, -1), rcond)
	gradB, back := firstColumns(s, both, width), Narrow(s, both, -1, width, width)
	misses, unseen := minus(s, b, Matmul(s, a, x)), minus(s, grad, Matmul(s, Adjoint(s, a), gradB))
	left, right := []*Tensor{gradB, misses, back}, []*Tensor{Neg(s, x), valuesOf(leastSquaresOp(s, a, gradB, rcond)), unseen}
	return Matmul(s, Cat(s, left, -1), Adjoint(s, Cat(s, right, -1)))
}

func leastSquaresByQR(s *Scope, a, b *Tensor) *Tensor {
	wide := a.Size(-2) < a.Size(-1)
	q, r := orthogonalFactorsOp(s, adjointIf(s, a, wide), "reduced")
	requireNonZeroDiagonal(s, r, "doesn't have full rank: element %d of its triangular factor's diagonal is zero")
	if wide {
		return Matmul(s, q, substituteOp(s, Adjoint(s, r), b, false, false))
	}
	return substituteOp(s, r, Matmul(s, Adjoint(s, q), b), true, false)
}
