package decompose

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	blasgonum "gonum.org/v1/gonum/blas/gonum"
)

// The sides lie on both sides of leafSize, and of the size from which LAPACK works in blocks.
var sides = []int{1, 2, 3, 9, 21, 70, 140}

func random[T Field](rows, cols int) Matrix[T] {
	m, source := zeros[T](rows, cols), rand.New(rand.NewPCG(uint64(rows), uint64(cols)))
	for i := range parts(m.Data) {
		parts(m.Data)[i] = source.NormFloat64()
	}
	return m
}

func (m Matrix[T]) clone() Matrix[T] { return Dense(slices.Clone(m.Data), m.Rows, m.Cols) }

func mapped[T, U Field](m Matrix[T], f func(i, j int, v T) U) Matrix[U] {
	result := zeros[U](m.Rows, m.Cols)
	for i := range m.Rows {
		for j, v := range m.row(i) {
			result.set(i, j, f(i, j, v))
		}
	}
	return result
}

func upper[T Field](m Matrix[T]) Matrix[T] {
	return mapped(m, func(i, j int, v T) T {
		if i > j {
			return 0
		}
		return v
	})
}

// times is a product that shares no blocking or packing with addProduct.
func times[T Field](a, b Matrix[T]) Matrix[T] {
	c := zeros[T](a.Rows, b.Cols)
	for i := range a.Rows {
		for k, v := range a.row(i) {
			addScaled(c.row(i), b.row(k), v)
		}
	}
	return c
}

func assertNear[T Field](t *testing.T, want, got Matrix[T]) {
	t.Helper()
	require.Equal(t, [2]int{want.Rows, want.Cols}, [2]int{got.Rows, got.Cols})
	miss := mapped(want, func(i, j int, v T) T { return v - got.at(i, j) })
	assert.LessOrEqual(t, miss.largest(), 1e-10*want.largest())
}

func assertOrthonormal[T Field](t *testing.T, m Matrix[T]) {
	t.Helper()
	assertNear(t, identity[T](m.Cols), times(m.adjoint(), m))
}

func eachSquare(t *testing.T, checks ...func(*testing.T, int)) {
	for field, check := range checks {
		for _, n := range sides {
			t.Run(fmt.Sprint(field, "/", n), func(t *testing.T) { check(t, n) })
		}
	}
}

func eachShape(t *testing.T, checks ...func(t *testing.T, m, n int)) {
	for _, check := range checks {
		eachSquare(t, func(t *testing.T, n int) {
			for _, m := range []int{n, n/3 + 1, n + 2} {
				check(t, m, n)
				check(t, n, m)
			}
		})
	}
}

func TestLUMultipliesBack(t *testing.T) { eachShape(t, checkLU[float64], checkLU[complex128]) }

func checkLU[T Field](t *testing.T, m, n int) {
	a, lu, k := random[T](m, n), random[T](m, n), min(m, n)
	pivots := make([]int32, k)
	require.Zero(t, LU(lu, pivots, true))
	for i, pivot := range pivots {
		a.swapRows(i, int(pivot)-1)
	}
	lower := upper(lu.block(0, 0, m, k).adjoint()).adjoint()
	for i := range k {
		lower.set(i, i, 1)
	}
	assertNear(t, a, times(lower, upper(lu.block(0, 0, k, n))))
}

func TestLUDividesEveryRowByASubnormalPivot(t *testing.T) {
	a := Dense([]float64{0x1p-1060, 0x1p-1061, 0x1p-1062}, 3, 1)
	LU(a, make([]int32, 1), true)
	assert.Equal(t, []float64{0x1p-1060, 0.5, 0.25}, a.Data)
}

func TestCholeskyMultipliesBackAndSolves(t *testing.T) {
	eachSquare(t, checkCholesky[float64], checkCholesky[complex128])
}

func checkCholesky[T Field](t *testing.T, n int) {
	a, b := times(random[T](n, 2*n), random[T](n, 2*n).adjoint()), random[T](n, 5)
	factor, x := upper(a).adjoint(), b.clone()
	require.Zero(t, Cholesky(factor))
	assertNear(t, a, times(factor, factor.adjoint()))
	SolveTriangular(factor, x, false, false)
	SolveTriangular(factor.adjoint(), x, true, false)
	assertNear(t, b, times(a, x))
	a.set(n*2/3, n*2/3, -1)
	assert.Equal(t, n*2/3+1, Cholesky(a))
}

func TestLDLSolvesIndefiniteSystems(t *testing.T) {
	eachSquare(t, checkLDL[float64], checkLDL[complex128])
}

func checkLDL[T Field](t *testing.T, n int) {
	for _, hermitian := range []bool{false, true} {
		a, factors, b, x, pivots := random[T](n, n), random[T](n, n), random[T](n, 4), random[T](n, 4), make([]int32, n)
		fillUpper(a, hermitian)
		require.Zero(t, LDL(factors, pivots, hermitian))
		require.True(t, ValidLDLPivots(pivots))
		SolveLDL(factors, pivots, x, hermitian)
		assertNear(t, b, times(a, x))
	}
}

func TestQRMultipliesBack(t *testing.T) { eachShape(t, checkQR[float64], checkQR[complex128]) }

func checkQR[T Field](t *testing.T, m, n int) {
	packed, tau, q := random[T](m, n), make([]T, min(m, n)), zeros[T](m, m)
	QR(packed, tau)
	FormQ(q, packed, tau)
	assertOrthonormal(t, q)
	assertNear(t, random[T](m, n), times(q, upper(packed)))
}

func TestSVDMultipliesBack(t *testing.T) { eachShape(t, checkSVD[float64], checkSVD[complex128]) }

func checkSVD[T Field](t *testing.T, m, n int) {
	k := min(m, n)
	values, alone := make([]float64, k), make([]float64, k)
	for _, widths := range [][2]int{{k, k}, {m, n}} {
		u, vh := zeros[T](m, widths[0]), zeros[T](widths[1], n)
		require.NoError(t, SVD(random[T](m, n), u, values, vh))
		assertOrthonormal(t, u)
		assertOrthonormal(t, vh.adjoint())
		scaled := mapped(u.block(0, 0, m, k), func(_, j int, v T) T { return v * fromReal[T](values[j]) })
		assertNear(t, random[T](m, n), times(scaled, vh.block(0, 0, k, n)))
	}
	require.NoError(t, SVD(random[T](m, n), zeros[T](m, 0), alone, zeros[T](0, n)))
	assert.InDeltaSlice(t, values, alone, 1e-11)
}

func TestHermitianEigenvectorsAreScaled(t *testing.T) {
	eachSquare(t, checkHermitian[float64], checkHermitian[complex128])
}

func checkHermitian[T Field](t *testing.T, n int) {
	a, vectors, values, alone := random[T](n, n), random[T](n, n), make([]float64, n), make([]float64, n)
	fillUpper(a, true)
	require.NoError(t, EigenHermitian(vectors, values, true))
	assert.True(t, slices.IsSorted(values))
	assertOrthonormal(t, vectors)
	assertNear(t, times(a, vectors), mapped(vectors, func(_, j int, v T) T { return v * fromReal[T](values[j]) }))
	require.NoError(t, EigenHermitian(a, alone, false))
	assert.InDeltaSlice(t, values, alone, 1e-11)
}

func TestEigenvectorsAreScaled(t *testing.T) {
	eachSquare(t, checkEigen[float64], checkEigen[complex128])
}

func checkEigen[T Field](t *testing.T, n int) {
	// Plain shifts never converge on a cycle, and a Jordan block has only one eigenvector.
	cycle, jordan := zeros[T](n, n), identity[T](n)
	for i := range n {
		cycle.set((i+1)%n, i, 1)
		jordan.set(max(i-1, 0), i, 1)
	}
	for _, a := range []Matrix[T]{random[T](n, n), cycle, jordan} {
		values, vectors := make([]complex128, n), zeros[complex128](n, n)
		require.NoError(t, Eigen(a.clone(), values, vectors))
		wide := mapped(a, func(_, _ int, v T) complex128 { return widen(v) })
		assertNear(t, times(wide, vectors), mapped(vectors, func(_, j int, v complex128) complex128 { return v * values[j] }))
		assert.InDelta(t, 1, cmplx.Abs(times(vectors.adjoint(), vectors).at(n-1, n-1)), 1e-12)
	}
}

func TestIterationsRefuseWhatIsNotFinite(t *testing.T) {
	for _, bad := range []float64{math.NaN(), math.Inf(-1)} {
		a, values, none := Dense([]float64{1, 2, bad, 4}, 2, 2), make([]float64, 2), Matrix[float64]{}
		assert.ErrorIs(t, SVD(a, none, values, none), ErrNotFinite)
		assert.ErrorIs(t, EigenHermitian(a, values, false), ErrNotFinite)
		assert.ErrorIs(t, Eigen(a, make([]complex128, 2), Matrix[complex128]{}), ErrNotFinite)
	}
}

func TestOurProductAgreesWithGonums(t *testing.T) {
	const m, n, k, stride = 13, 17, 19, 23
	a, b := random[float64](20, stride), random[float64](21, stride)
	for _, tA := range []blas.Transpose{blas.NoTrans, blas.Trans} {
		for _, tB := range []blas.Transpose{blas.NoTrans, blas.Trans} {
			for _, scales := range [][2]float64{{1, 0}, {1, 1}, {-1, 1}, {2, 0.5}, {0, 1}} {
				want, got := random[float64](m, stride), random[float64](m, stride)
				blasgonum.Implementation{}.Dgemm(tA, tB, m, n, k, scales[0], a.Data, stride, b.Data, stride, scales[1], want.Data, stride)
				blas64.Implementation().Dgemm(tA, tB, m, n, k, scales[0], a.Data, stride, b.Data, stride, scales[1], got.Data, stride)
				assertNear(t, want, got)
			}
		}
	}
}
