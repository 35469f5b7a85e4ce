package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/ops/internal/decompose"
)

// requireSVDArguments accepts the names of CUDA's algorithms, which all stand for the one on the host.
func requireSVDArguments(s *Scope, a *Tensor, driver string) {
	requireDecomposable(s, a)
	if driver != "" && (a.Device().IsCPU() || !slices.Contains([]string{"gesvd", "gesvdj", "gesvda"}, driver)) {
		panic(errs.New(errs.Runtime, `driver must be None or, on CUDA, "gesvd", "gesvdj" or "gesvda", got %q`, driver))
	}
}

func decomposeSingular(s *Scope, a *Tensor, wantVectors, full bool) (u, values, vh *Tensor) {
	m, n, k := matrixSides(a)
	d, left, right := a.DType(), k, k
	if !wantVectors {
		left, right = 0, 0
	} else if full {
		left, right = m, n
	}
	values = hostZeros(s, a, dtype.Float64, batchShape(a, k))
	if k == 0 {
		u, vh = workingCopy(s, identities(s, a, m, left)), workingCopy(s, identities(s, a, right, n))
	} else {
		a = inWorking(s, a)
		u, vh = emptyColumns(s, a, m, left), emptyColumns(s, a, right, n)
		s.Internal().WithValues("svd", 3, func(s *Scope, t []*Tensor) {
			byField(t[3], svdEach[float32], svdEach[float64], svdEach[complex64], svdEach[complex128])(s, t[0], t[1], t[2], t[3])
		}, values, u, vh, a)
	}
	return byColumns(s, u, d), s.Cast(values, d.Real()), byColumns(s, vh, d)
}

func svdEach[T decompose.Field](s *Scope, values, u, vh, a *Tensor) {
	ws, us, vs, as := vectorsOf[float64](values), batchOf[T](u, a), batchOf[T](vh, a), batchOf[T](a, a)
	iterateEach(s, a, func(w *decompose.Worker, i int) error {
		return decompose.SVD(w, as.At(i), us.At(i), ws.item(i), vs.At(i))
	})
}

// singularValues finds the vectors too only if a gradient will need them.
func singularValues(s *Scope, a *Tensor) (values *Tensor) {
	if mayRecord(s, a) {
		_, values, _ = singularTripleOp(s, a, false)
	} else {
		_, values, _ = decomposeSingular(s, a, false, false)
	}
	return values
}

func svdImpl(s *Scope, a *Tensor, some, wantVectors bool) (u, values, v *Tensor) {
	if m, n, _ := matrixSides(a); !wantVectors {
		return s.Zeros(batchShape(a, m, m), a.Options()), singularValues(s, a), s.Zeros(batchShape(a, n, n), a.Options())
	}
	u, values, vh := singularTripleOp(s, a, !some)
	return u, values, Adjoint(s, vh)
}

// svdGradient leaves out the vectors that complete a basis, which the matrix doesn't determine.
func svdGradient(s *Scope, leftUsed, rightUsed bool, gradU, gradValues, gradVh, u, values, vh *Tensor) *Tensor {
	k, row, column := values.Size(-1), Unsqueeze(s, values, -2), Unsqueeze(s, values, -1)
	u, gradU, vh, gradVh = firstColumns(s, u, k), firstColumns(s, gradU, k), firstRows(s, vh, k), firstRows(s, gradVh, k)
	if !leftUsed && !rightUsed {
		return Matmul(s, Mul(s, u, Unsqueeze(s, gradValues, -2)), vh)
	}
	left, right := Matmul(s, Adjoint(s, u), gradU), Matmul(s, vh, Adjoint(s, gradVh))
	requirePhaseFree(s, plus(s, left, right))
	skewLeft, skewRight := minus(s, left, Adjoint(s, left)), minus(s, right, Adjoint(s, right))
	diagonal := gradValues
	if u.DType().IsComplex() && leftUsed && rightUsed {
		diagonal = Complex(s, gradValues, Div(s, Imag(s, matrixDiagonal(s, left)), values))
	}
	inner := overGaps(s, plus(s, Mul(s, skewLeft, row), Mul(s, column, skewRight)), Square(s, values))
	grad := matmulChain(s, u, plus(s, inner, diagonalMatrix(s, diagonal)), vh)
	// The longer vectors can also turn out of the space that they span.
	if leftUsed && u.Size(-2) > k {
		grad = plus(s, grad, Matmul(s, Div(s, minus(s, gradU, Matmul(s, u, left)), row), vh))
	}
	if rightUsed && vh.Size(-1) > k {
		grad = plus(s, grad, Matmul(s, u, Div(s, minus(s, gradVh, Matmul(s, Adjoint(s, right), vh)), column)))
	}
	return grad
}

// svdLowrankImpl is algorithms 4.4 and 5.1 of Halko, Martinsson and Tropp, "Finding structure with randomness".
func svdLowrankImpl(s *Scope, a *Tensor, rank, iterations *int, mean *Tensor) []*Tensor {
	requireDecomposable(s, a)
	q, rounds := valueOr(rank, 6), valueOr(iterations, 2)
	if mean != nil {
		a = minus(s, a, s.Expand(mean, a.Shape()))
	}
	wide := a.Size(-2) < a.Size(-1)
	a = adjointIf(s, a, wide)
	span := func(t, vectors *Tensor) *Tensor { return valuesOf(LinalgQr(s, Matmul(s, t, vectors), "reduced")) }
	basis := span(a, Randn(s, []int{a.Size(-1), q}, nil, a.Options()))
	for ; rounds > 0 && basis.Numel() > 0; rounds-- {
		// While tracing, no kernel runs that would poll.
		s.Internal().Context().Spend(pool.SharedCost)
		call := s.Enter("")
		basis = span(a, span(Adjoint(s, a), basis))
		call.Leave(basis)
	}
	u, values, vh := LinalgSvd(s, Matmul(s, Adjoint(s, basis), a), false, "")
	u, v := Matmul(s, basis, u), Adjoint(s, vh)
	if wide {
		u, v = v, u
	}
	return []*Tensor{u, values, v}
}

func pcaLowrankImpl(s *Scope, a *Tensor, rank *int, center bool, iterations int) []*Tensor {
	requireDecomposable(s, a)
	_, _, k := matrixSides(a)
	if rank == nil {
		rank = new(min(6, k))
	}
	if *rank < 0 || *rank > k || iterations < 0 {
		panic(errs.New(errs.Value, "q must be from 0 to %d and niter can't be negative, got %d and %d", k, *rank, iterations))
	}
	var mean *Tensor
	if center {
		mean = MeanDim(s, a, []int{-2}, true, dtype.None)
	}
	return svdLowrankImpl(s, a, rank, &iterations, mean)
}

// significant marks the singular values, or eigenvalues, of a that are above both tolerances.
func significant(s *Scope, a, values, atol, rtol *Tensor) *Tensor {
	tolerance := func(t *Tensor) *Tensor {
		if t.DType().IsComplex() {
			panic(errs.New(errs.Runtime, "a tolerance must be real, got %s", t.DType()))
		}
		return Unsqueeze(s, s.Convert(s.Detach(t), engine.Conversion{DType: dtype.Float64, Device: values.Device()}), -1)
	}
	if atol == nil {
		atol = number(s, 0.0)
	}
	if rtol == nil {
		usual := number(s, machineEpsilon(a.DType())*float64(max(a.Size(-2), a.Size(-1))))
		rtol = Where(s, Gt(s, tolerance(atol), number(s, 0)), number(s, 0.0), tolerance(usual))
	} else {
		rtol = tolerance(rtol)
	}
	sizes := Abs(s, values)
	if values.Size(-1) == 0 {
		return Gt(s, sizes, tolerance(atol))
	}
	return Gt(s, sizes, Maximum(s, tolerance(atol), Mul(s, rtol, Amax(s, sizes, []int{-1}, true))))
}

func linalgMatrixRankImpl(s *Scope, a, atol, rtol *Tensor, hermitian bool) *Tensor {
	requireDecomposable(s, a)
	var values *Tensor
	if wide := inWorking(s, s.Detach(a)); hermitian {
		values = linalgEigvalshImpl(s, wide, "L")
	} else {
		values = singularValues(s, wide)
	}
	return SumDim(s, significant(s, a, values, atol, rtol), []int{-1}, false, dtype.None)
}

// truncatedInverse returns the pseudoinverse in the working precision, the singular values, and which of them it kept.
func truncatedInverse(s *Scope, a, atol, rtol *Tensor, hermitian bool) (inverse, values, kept *Tensor) {
	var u, vh *Tensor
	wide := inWorking(s, a)
	if hermitian {
		requireSquareShape(a)
		values, u = hermitianEigenpairsOp(s, s.Detach(wide))
		vh = Adjoint(s, u)
	} else {
		u, values, vh = singularTripleOp(s, s.Detach(wide), false)
	}
	kept = significant(s, a, values, atol, rtol)
	reciprocals := Where(s, kept, Reciprocal(s, values), number(s, 0))
	return pseudoinverseOp(s, wide, Mul(s, Adjoint(s, vh), Unsqueeze(s, reciprocals, -2)), Adjoint(s, u)), values, kept
}

func linalgPinvImpl(s *Scope, a, atol, rtol *Tensor, hermitian bool) *Tensor {
	requireDecomposable(s, a)
	inverse, _, _ := truncatedInverse(s, a, atol, rtol, hermitian)
	return s.Cast(inverse, a.DType())
}

// pinvGradient is Golub and Pereyra's, with the products ordered so that no square has the longer side.
func pinvGradient(s *Scope, grad, a, inverse *Tensor) *Tensor {
	flipped, gradFlipped := Adjoint(s, inverse), Adjoint(s, grad)
	if a.Size(-2) < a.Size(-1) {
		return Adjoint(s, pinvGradient(s, gradFlipped, Adjoint(s, a), flipped))
	}
	within := Matmul(s, flipped, Matmul(s, grad, flipped))
	columns := Matmul(s, gradFlipped, Matmul(s, inverse, flipped))
	columns = minus(s, columns, Matmul(s, a, Matmul(s, inverse, columns)))
	rows := Matmul(s, flipped, Matmul(s, inverse, gradFlipped))
	rows = minus(s, rows, Matmul(s, rows, Matmul(s, inverse, a)))
	return minus(s, plus(s, columns, rows), within)
}
