package ops

import (
	"strings"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/ops/internal/decompose"
)

// iterationDepth is about how many times dearer than an LU an iterative decomposition is.
const iterationDepth = 10

// iterateEach is eachMatrix for a decomposition that can fail.
func iterateEach(s *Scope, a *Tensor, work func(w *decompose.Worker, i int) error) {
	_, _, k := matrixSides(a)
	batched := a.Rank() > 2
	eachMatrix(s, a, iterationDepth*(k+64), func(w *decompose.Worker, i int) {
		if err := work(w, i); err != nil {
			panic(matrixFailure(i, batched, "%v", err))
		}
	})
}

// asLowerTriangle checks a Hermitian matrix, and moves the named triangle below the diagonal.
func asLowerTriangle(s *Scope, a *Tensor, triangle string) *Tensor {
	upper := strings.EqualFold(triangle, "U")
	if requireSquareDecomposable(s, a); !upper && !strings.EqualFold(triangle, "L") {
		panic(errs.New(errs.Runtime, `UPLO must be "L" or "U", got %q`, triangle))
	}
	return adjointIf(s, a, upper)
}

func decomposeHermitian(s *Scope, a *Tensor, wantVectors bool) (values, vectors *Tensor) {
	working, side := inWorking(s, a), sideIf(wantVectors, a)
	values, vectors = hostZeros(s, a, dtype.Float64, batchShape(a, a.Size(-1))), emptyColumns(s, working, side, side)
	s.Internal().WithValues("eigh", 2, func(s *Scope, t []*Tensor) {
		byField(t[2], eighEach[float32], eighEach[float64], eighEach[complex64], eighEach[complex128])(s, t[0], t[1], t[2])
	}, values, vectors, working)
	return s.Cast(values, a.DType().Real()), byColumns(s, vectors, a.DType())
}

// sideIf returns the side of the matrix of a's eigenvectors, which is empty unless they are wanted.
func sideIf(wanted bool, a *Tensor) int {
	if wanted {
		return a.Size(-1)
	}
	return 0
}

func eighEach[T decompose.Field](s *Scope, values, vectors, a *Tensor) {
	ws, vs, as := vectorsOf[float64](values), batchOf[T](vectors, a), batchOf[T](a, a)
	iterateEach(s, a, func(w *decompose.Worker, i int) error {
		return decompose.EigenHermitian(w, as.At(i), ws.item(i), vs.At(i))
	})
}

func linalgEigvalshImpl(s *Scope, a *Tensor, triangle string) *Tensor {
	if a = asLowerTriangle(s, a, triangle); mayRecord(s, a) {
		return valuesOf(hermitianEigenpairsOp(s, a))
	}
	return valuesOf(decomposeHermitian(s, a, false))
}

func decomposeGeneral(s *Scope, a *Tensor, wantVectors bool) (values, vectors *Tensor) {
	side := sideIf(wantVectors, a)
	values = hostZeros(s, a, dtype.Complex128, batchShape(a, a.Size(-1)))
	vectors = emptyColumnsOf(s, a, dtype.Complex128, side, side)
	s.Internal().WithValues("eig", 2, func(s *Scope, t []*Tensor) {
		inField(t[2], eigEach[float64], eigEach[complex128])(s, t[0], t[1], t[2])
	}, values, vectors, inDouble(s, a))
	return s.Cast(values, a.DType().Complex()), byColumns(s, vectors, a.DType().Complex())
}

func eigEach[T float64 | complex128](s *Scope, values, vectors, a *Tensor) {
	ws, vs, as := vectorsOf[complex128](values), batchOf[complex128](vectors, a), batchOf[T](a, a)
	iterateEach(s, a, func(w *decompose.Worker, i int) error { return decompose.Eigen(w, as.At(i), ws.item(i), vs.At(i)) })
}

func linalgEigvalsImpl(s *Scope, a *Tensor) *Tensor {
	if mayRecord(s, a) {
		return valuesOf(eigenpairsOp(s, a))
	}
	return valuesOf(decomposeGeneral(s, a, false))
}

// overGaps divides element (i, j) of t by values[j] - values[i], and zeroes the diagonal.
func overGaps(s *Scope, t, values *Tensor) *Tensor {
	diagonal := Eye(s, values.Size(-1), nil, engine.Options{DType: dtype.Bool, Device: t.Device()})
	gaps := minus(s, Unsqueeze(s, values, -2), Unsqueeze(s, values, -1))
	return Where(s, diagonal, number(s, 0), Div(s, t, Where(s, diagonal, number(s, 1), gaps)))
}

// requirePhaseFree checks, from the vectors' products with their gradients, that turning a complex
// vector's phase, which is arbitrary, doesn't change what is being differentiated.
func requirePhaseFree(s *Scope, products *Tensor) {
	const tolerance = 1e-2
	if !products.DType().IsComplex() {
		return
	}
	turning := Abs(s, Imag(s, matrixDiagonal(s, s.Detach(products))))
	requireAll(s, LogicalNot(s, Gt(s, turning, number(s, tolerance))),
		"the function depends on the phases of complex eigenvectors or singular vectors, which are arbitrary, so it has no gradient")
}

func eighGradient(s *Scope, vectorsUsed bool, gradValues, gradVectors, values, vectors *Tensor) *Tensor {
	flipped := Adjoint(s, vectors)
	left := Mul(s, vectors, Unsqueeze(s, gradValues, -2))
	if vectorsUsed {
		products := Matmul(s, flipped, gradVectors)
		requirePhaseFree(s, products)
		skew := Mul(s, minus(s, products, Adjoint(s, products)), number(s, 0.5))
		left = plus(s, left, Matmul(s, vectors, overGaps(s, skew, values)))
	}
	return Matmul(s, left, flipped)
}

func eigGradient(s *Scope, vectorsUsed bool, gradValues, gradVectors, values, vectors *Tensor) *Tensor {
	flipped, inner := Adjoint(s, vectors), diagonalMatrix(s, gradValues)
	if vectorsUsed {
		products := Matmul(s, flipped, gradVectors)
		requirePhaseFree(s, products)
		// The vectors keep their length, so the part of the gradient that would stretch them drops out.
		stretch := Mul(s, Matmul(s, flipped, vectors), Unsqueeze(s, Real(s, matrixDiagonal(s, products)), -2))
		inner = plus(s, inner, overGaps(s, minus(s, products, stretch), Conj(s, values)))
	}
	return LinalgSolve(s, flipped, Matmul(s, inner, flipped), true)
}
