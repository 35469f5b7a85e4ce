package decompose

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	blasgonum "gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/lapack"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/internal/ordered"
)

// The sides lie on both sides of leafSize, smallestDivided and the sizes of groups of reflectors.
var sides = []int{1, 2, 3, 9, 21, 37, 110}

func worker(t *testing.T) *Worker {
	w := NewWorker()
	t.Cleanup(w.Close)
	return w
}

// build returns a row-major matrix.
func build[T Field](rows, cols int, value func(i, j int) complex128) Matrix[T] {
	m := Dense(make([]T, rows*cols), rows, cols)
	for i := range rows * cols {
		m.set(i/cols, i%cols, narrow[T](value(i/cols, i%cols)))
	}
	return m
}

func elements[T Field](m Matrix[T]) []T { return unsafe.Slice(m.Data, m.Rows*m.Cols) }

// unset returns a column-major matrix for a result.
func unset[T Field](rows, cols int) Matrix[T] {
	return build[T](cols, rows, func(int, int) complex128 { return cmplx.NaN() }).transposed()
}

func random[T Field](rows, cols int) Matrix[T] {
	source := rand.New(rand.NewPCG(uint64(rows), uint64(cols)))
	return build[T](rows, cols, func(int, int) complex128 { return complex(source.NormFloat64(), source.NormFloat64()) })
}

func (m Matrix[T]) value(i, j int) complex128 {
	if m.conjugated {
		return cmplx.Conj(widen(m.at(i, j)))
	}
	return widen(m.at(i, j))
}

func when(condition bool, z complex128) complex128 {
	if condition {
		return z
	}
	return 0
}

func upper[T Field](m Matrix[T]) Matrix[T] {
	return build[T](m.Rows, m.Cols, func(i, j int) complex128 { return when(i <= j, m.value(i, j)) })
}

func scaledColumns[T Field](m Matrix[T], values []float64) Matrix[T] {
	return build[T](m.Rows, len(values), func(i, j int) complex128 { return m.value(i, j) * complex(values[j], 0) })
}

// times is a product in double precision that shares nothing with multiply.
func times[T Field](a, b Matrix[T]) Matrix[T] {
	left, right := build[complex128](a.Rows, a.Cols, a.value), build[complex128](b.Cols, b.Rows, b.transposed().value)
	return build[T](a.Rows, b.Cols, func(i, j int) (sum complex128) {
		for k, v := range right.row(j) {
			sum += left.at(i, k) * v
		}
		return sum
	})
}

// assertWithin allows rounding errors in proportion to a size.
func assertWithin[T Field](t *testing.T, want, got Matrix[T], size float64) {
	t.Helper()
	require.Equal(t, [2]int{want.Rows, want.Cols}, [2]int{got.Rows, got.Cols})
	miss := build[complex128](want.Rows, want.Cols, func(i, j int) complex128 { return want.value(i, j) - got.value(i, j) })
	assert.LessOrEqual(t, miss.largest(), 4*float64(max(want.Rows, want.Cols)+8)*epsilonOf[T]()*size)
}

func assertNear[T Field](t *testing.T, want, got Matrix[T]) {
	t.Helper()
	assertWithin(t, want, got, want.largest())
}

func assertSolves[T Field](t *testing.T, a, x, b Matrix[T]) {
	t.Helper()
	assertWithin(t, b, times(a, x), a.largest()*x.largest())
}

func assertOrthonormal[T Field](t *testing.T, m Matrix[T]) {
	t.Helper()
	assertNear(t, build[T](m.Cols, m.Cols, func(i, j int) complex128 { return when(i == j, 1) }), times(m.adjoint(), m))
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
			check(t, n, n)
			for _, m := range []int{n/3 + 1, n + 2} {
				check(t, m, n)
				check(t, n, m)
			}
		})
	}
}

func TestProductsOfAnyLayout(t *testing.T) {
	eachShape(t, checkProducts[float32], checkProducts[complex128])
	checkProducts[complex64](t, 300, 250)
}

func checkProducts[T Field](t *testing.T, m, k int) {
	for _, n := range []int{1, 7} {
		for layout := range 8 {
			a, b, c := random[T](m, k), random[T](k, n), random[T](m, n)
			if layout&1 != 0 {
				a = random[T](k, m).adjoint()
			}
			if layout&2 != 0 {
				b = random[T](n, k).adjoint()
			}
			if layout&4 != 0 {
				c = random[T](n, m).transposed()
			}
			product := times(a, b)
			want := build[T](m, n, func(i, j int) complex128 { return c.value(i, j) - product.value(i, j) })
			multiply(worker(t), c, subtracting, a, b)
			assertWithin(t, want, c, float64(k+4))
		}
	}
}

func TestLUMultipliesBackAndSolves(t *testing.T) {
	eachShape(t, checkLU[float32], checkLU[float64], checkLU[complex64], checkLU[complex128])
}

func checkLU[T Field](t *testing.T, m, n int) {
	a, lu, k := random[T](m, n), unset[T](m, n), min(m, n)
	pivots := make([]int32, k)
	require.Zero(t, LU(worker(t), lu, a, pivots, true))
	for _, width := range []int{1, 13} {
		if x, b := unset[T](n, width), random[T](n, width); m == n {
			SolveLU(worker(t), x, lu, pivots, b, false)
			assertSolves(t, a, x, b)
			SolveLU(worker(t), x, lu, pivots, b, true)
			assertSolves(t, a.adjoint(), x, b)
		}
	}
	for i, pivot := range pivots {
		a.swapRows(i, int(pivot)-1)
	}
	lower := build[T](m, k, func(i, j int) complex128 { return when(i == j, 1) + when(i > j, lu.value(i, j)) })
	assert.LessOrEqual(t, lower.largest(), 1.5)
	assertNear(t, a, times(lower, upper(lu.block(0, 0, k, n))))
}

func TestLUDividesEveryRowByASubnormalPivot(t *testing.T) {
	for _, rows := range []int{3, 30} {
		a, lu := build[float64](rows, 1, func(i, _ int) complex128 { return complex(0x1p-1060/float64(min(i+1, 2)), 0) }), unset[float64](rows, 1)
		LU(worker(t), lu, a, make([]int32, 1), true)
		assert.Equal(t, append([]float64{0x1p-1060}, slices.Repeat([]float64{0.5}, rows-1)...), elements(lu))
	}
}

func TestCholeskyMultipliesBackAndSolves(t *testing.T) {
	eachSquare(t, checkCholesky[float32], checkCholesky[float64], checkCholesky[complex64], checkCholesky[complex128])
}

func checkCholesky[T Field](t *testing.T, n int) {
	a, b := times(random[T](n, 2*n), random[T](n, 2*n).adjoint()), random[T](n, 5)
	factor, x := unset[T](n, n), unset[T](n, 5)
	require.Zero(t, Cholesky(worker(t), factor, upper(a.transposed()).transposed()))
	assertNear(t, a, times(factor, factor.adjoint()))
	SolveTriangular(worker(t), x, factor, b, false, false)
	SolveTriangular(worker(t), x, upper(factor.adjoint()), x, true, false)
	assertSolves(t, a, x, b)
	a.set(n*2/3, n*2/3, -1)
	assert.Equal(t, n*2/3+1, Cholesky(worker(t), factor, a))
}

func TestLDLSolvesIndefiniteSystems(t *testing.T) {
	eachSquare(t, checkLDL[float32], checkLDL[float64], checkLDL[complex64], checkLDL[complex128])
}

func checkLDL[T Field](t *testing.T, n int) {
	for _, hermitian := range []bool{false, true} {
		a, factors, b, x, pivots := random[T](n, n), unset[T](n, n), random[T](n, 4), unset[T](n, 4), make([]int32, n)
		require.Zero(t, LDL(worker(t), factors, a, pivots, hermitian))
		if hermitian {
			fillUpper(a)
		} else {
			a = build[T](n, n, func(i, j int) complex128 { return a.value(max(i, j), min(i, j)) })
		}
		require.True(t, ValidLDLPivots(pivots))
		SolveLDL(worker(t), x, factors, pivots, b, hermitian)
		assertSolves(t, a, x, b)
	}
}

func TestQRMultipliesBack(t *testing.T) {
	eachShape(t, checkQR[float32], checkQR[float64], checkQR[complex64], checkQR[complex128])
}

func checkQR[T Field](t *testing.T, m, n int) { assertQR(t, random[T](m, n)) }

func assertQR[T Field](t *testing.T, a Matrix[T]) {
	m, n := a.Rows, a.Cols
	packed, tau, q, r := unset[T](m, n), make([]T, min(m, n)), unset[T](m, m), unset[T](m, n)
	QR(worker(t), packed, a, tau)
	FormQ(worker(t), q, packed, tau)
	TakeR(r, packed)
	assertOrthonormal(t, q)
	assertNear(t, a, times(q, r))
	product := unset[T](m, n)
	MultiplyQ(worker(t), product, packed, tau, r, false)
	assertNear(t, a, product)
	MultiplyQ(worker(t), product, packed, tau, a, true)
	assertNear(t, r, product)
}

func TestLeastSquaresFindsTheRankAndTheShortestSolution(t *testing.T) {
	eachShape(t, checkLeastSquares[float32], checkLeastSquares[float64], checkLeastSquares[complex64], checkLeastSquares[complex128])
}

func checkLeastSquares[T Field](t *testing.T, m, n int) {
	basis := func(rows, cols int) Matrix[T] {
		packed, tau, q := unset[T](rows, cols), make([]T, cols), unset[T](rows, cols)
		QR(worker(t), packed, random[T](rows, cols), tau)
		FormQ(worker(t), q, packed, tau)
		return q
	}
	for _, rank := range []int{min(m, n), (min(m, n) + 1) / 2} {
		u, v, b, x := basis(m, rank), basis(n, rank), random[T](m, 3), unset[T](n, 3)
		values, reciprocals := make([]float64, rank), make([]float64, rank)
		for i := range values {
			values[i] = 1e6 * float64(2+i%3)
			reciprocals[i] = 1 / values[i]
		}
		found, err := LeastSquares(worker(t), x, times(scaledColumns(u, values), v.adjoint()), b, 1e-4)
		require.NoError(t, err)
		assert.Equal(t, rank, found)
		assertWithin(t, times(scaledColumns(v, reciprocals), times(u.adjoint(), b)), x, b.largest()/1e6)
	}
}

func TestSVDMultipliesBack(t *testing.T) {
	eachShape(t, checkSVD[float32], checkSVD[float64], checkSVD[complex64], checkSVD[complex128])
}

func checkSVD[T Field](t *testing.T, m, n int) {
	assertSVD(t, random[T](m, n), min(m, n), min(m, n))
	assertSVD(t, random[T](m, n), m, n)
}

func assertSVD[T Field](t *testing.T, a Matrix[T], left, right int) {
	m, n, k := a.Rows, a.Cols, min(a.Rows, a.Cols)
	u, vh, values, alone := unset[T](m, left), unset[T](right, n), make([]float64, k), make([]float64, k)
	require.NoError(t, SVD(worker(t), a, u, values, vh))
	assertOrthonormal(t, u)
	assertOrthonormal(t, vh.adjoint())
	assertWithin(t, a, times(scaledColumns(u, values), vh.block(0, 0, k, n)), values[0])
	require.NoError(t, SVD(worker(t), a, unset[T](m, 0), alone, unset[T](0, n)))
	assert.InDeltaSlice(t, values, alone, 100*epsilonOf[T]()*values[0])
}

func TestHermitianEigenvectorsAreScaled(t *testing.T) {
	eachSquare(t, checkHermitian[float32], checkHermitian[float64], checkHermitian[complex64], checkHermitian[complex128])
}

func checkHermitian[T Field](t *testing.T, n int) { assertHermitian(t, random[T](n, n)) }

func assertHermitian[T Field](t *testing.T, a Matrix[T]) {
	n := a.Rows
	vectors, values, alone := unset[T](n, n), make([]float64, n), make([]float64, n)
	require.NoError(t, EigenHermitian(worker(t), a, values, vectors))
	require.NoError(t, EigenHermitian(worker(t), a, alone, Matrix[T]{}))
	fillUpper(a)
	assert.True(t, slices.IsSorted(values))
	assertOrthonormal(t, vectors)
	assertWithin(t, times(a, vectors), scaledColumns(vectors, values), largestReal(values))
	assert.InDeltaSlice(t, values, alone, 100*epsilonOf[T]()*largestReal(values))
}

func TestClusteredGradedAndDeficientMatrices(t *testing.T) {
	source := rand.New(rand.NewPCG(3, 4))
	bands := func(diagonal, beside func(i int) float64) func(i, j int) float64 {
		return func(i, j int) float64 {
			return real(when(i == j, complex(diagonal(i), 0)) + when(max(i-j, j-i) == 1, complex(beside(min(i, j)), 0)))
		}
	}
	always := func(x float64) func(int) float64 { return func(int) float64 { return x } }
	among := func(choices ...float64) func(int) float64 {
		return func(int) float64 { return choices[source.IntN(len(choices))] }
	}
	wilkinson := func(i int) float64 { return math.Abs(float64(i%21 - 10)) }
	glue := func(size float64) func(int) float64 {
		return func(i int) float64 { return max(size, float64(min((i+1)%21, 1))) }
	}
	falling := func(i int) float64 { return math.Pow(1e-3, float64(i)) }
	rising := func(i int) float64 { return falling(106 - i) }
	wild := func(int) float64 { return source.NormFloat64() * math.Pow(10, -20*source.Float64()) }
	for name, value := range ordered.Entries(map[string]func(i, j int) float64{
		"zeros": bands(always(0), always(0)), "identity": bands(always(1), always(0)), "chain": bands(always(0), always(1)),
		"second differences": bands(always(2), always(-1)), "glued": bands(wilkinson, glue(1e-5)), "barely glued": bands(wilkinson, glue(1e-13)),
		"falling": bands(falling, falling), "rising": bands(rising, rising), "wild": bands(wild, wild),
		"close": bands(always(1), among(1e-6, 1e-14)), "ties": bands(among(0, 1, -1), among(0, 1, 1e-7, 1e-15)),
		"ones": func(int, int) float64 { return 1 }, "rank two": func(i, j int) float64 { return float64(i + j) },
		"hilbert": func(i, j int) float64 { return 1 / float64(i+j+1) },
		"huge":    func(int, int) float64 { return 1e30 * source.NormFloat64() }, "tiny": func(int, int) float64 { return 1e-30 * source.NormFloat64() },
	}) {
		for _, n := range []int{5, 25, 53, 107} {
			t.Run(fmt.Sprint(name, "/", n), func(t *testing.T) {
				assertAll[float32](t, n, value)
				assertAll[float64](t, n, value)
			})
		}
	}
}

func TestValuesThatDifferOnlyByRounding(t *testing.T) {
	source := rand.New(rand.NewPCG(5, 6))
	for range 300 {
		n, bases := 2+source.IntN(30), [2]Matrix[float64]{}
		values, choices := make([]float64, n), []float64{1, 0, 1 + 0x1p-51, 0.3, 1e-17}[:1+source.IntN(5)]
		for i := range bases {
			packed, tau := unset[float64](n, n), make([]float64, n)
			QR(worker(t), packed, build[float64](n, n, func(int, int) complex128 { return complex(source.NormFloat64(), 0) }), tau)
			bases[i] = unset[float64](n, n)
			FormQ(worker(t), bases[i], packed, tau)
		}
		for i := range values {
			values[i] = choices[source.IntN(len(choices))]
		}
		a := times(scaledColumns(bases[0], values), bases[source.IntN(2)].adjoint())
		assertAll[float32](t, n, a.at)
		assertAll[float64](t, n, a.at)
	}
}

func TestBidiagonalsWithElementsOfAllSizes(t *testing.T) {
	source, choices := rand.New(rand.NewPCG(7, 8)), []float64{0, 1, 1, 2, 1e-8, 1e-16, 1e-30, 1e-100}
	for range 3000 {
		const n = smallestDivided - 1
		d, e := make([]float64, n), make([]float64, n)
		for i := range d {
			d[i], e[i] = choices[source.IntN(len(choices))], choices[source.IntN(len(choices))]
		}
		require.True(t, rotateTridiagonal(slices.Clone(d), slices.Clone(e), unset[float64](n, n)))
		require.True(t, rotateBidiagonal(d, e, unset[float64](n, n), unset[float64](n+1, n+1)), "%.3g %.3g", d, e)
	}
}

func assertAll[T Field](t *testing.T, n int, value func(i, j int) float64) {
	a := build[T](n, n, func(i, j int) complex128 { return complex(value(i, j), 0) })
	if a.largest() > 0 && a.largest() < 1e-35 {
		// Subnormal results would have too few digits.
		a.normalise()
	}
	// Eigenvectors are accurate only in the scaling that balances the rows and columns.
	balanced := build[float64](n, n, a.value)
	lapack64.Dgebal(lapack.PermuteScale, n, elements(balanced), n, make([]float64, n))
	assertEigen(t, balanced)
	assertQR(t, a)
	assertSVD(t, a, n, n)
	assertSVD(t, upper(a), n, n)
	assertHermitian(t, a)
}

func TestTheNumberOfThreadsChangesNoBit(t *testing.T) {
	defer pool.SetThreads(pool.Threads())
	const n = 420
	on := func(threads int) []any {
		pool.SetThreads(threads)
		a, u, vh, vectors, lu := random[float32](n, n), unset[float32](n, n), unset[float32](n, n), unset[float32](n, n), unset[float32](n, n)
		require.NoError(t, SVD(worker(t), a, u, make([]float64, n), vh))
		require.NoError(t, EigenHermitian(worker(t), a, make([]float64, n), vectors))
		LU(worker(t), lu, a, make([]int32, n), true)
		assertOrthonormal(t, u)
		values := make([]complex128, n)
		require.NoError(t, Eigen(worker(t), random[float64](n, n), values, unset[complex128](n, n)))
		return []any{elements(u), elements(vh), elements(vectors), elements(lu), values}
	}
	assert.True(t, assert.ObjectsAreEqual(on(1), on(5)))
}

func TestEigenvectorsAreScaled(t *testing.T) {
	eachSquare(t, checkEigen[float64], checkEigen[complex128])
	// This size takes more than one chain of bulges.
	checkEigen[float64](t, 330)
	checkEigen[complex128](t, 250)
}

func checkEigen[T float64 | complex128](t *testing.T, n int) {
	// Plain shifts never converge on a cycle, and a Jordan block has only one eigenvector.
	cycle := build[T](n, n, func(i, j int) complex128 { return when(i == (j+1)%n, 1) })
	jordan := build[T](n, n, func(i, j int) complex128 { return when(i == j || i == j-1, 1) })
	// In this one, each pair of eigenvalues comes many times.
	turns := build[T](n, n, func(i, j int) complex128 { return when(i == j^1, complex(float64(j-i), 0)) + when(j == i+2, 1) })
	for _, a := range []Matrix[T]{random[T](n, n), cycle, jordan, turns} {
		values, alone := assertEigen(t, a), make([]complex128, n)
		require.NoError(t, Eigen(worker(t), a, alone, Matrix[complex128]{}))
		for _, z := range alone {
			assert.True(t, slices.ContainsFunc(values, func(other complex128) bool { return cmplx.Abs(z-other) < 1e-10 }))
		}
	}
}

func assertEigen[T float64 | complex128](t *testing.T, a Matrix[T]) []complex128 {
	n := a.Rows
	values, vectors := make([]complex128, n), unset[complex128](n, n)
	require.NoError(t, Eigen(worker(t), a, values, vectors))
	scaled := build[complex128](n, n, func(i, j int) complex128 { return vectors.at(i, j) * values[j] })
	assertWithin(t, times(build[complex128](n, n, a.value), vectors), scaled, a.largest()+largestPart(values))
	for j := range n {
		assert.InDelta(t, 1, dotParts(vectors.col(j), vectors.col(j)), 1e-12)
	}
	return values
}

func TestIterationsRefuseWhatIsNotFinite(t *testing.T) {
	for _, bad := range []float64{math.NaN(), math.Inf(-1)} {
		for _, n := range []int{2, 40} {
			a, values, none := random[float64](n, n), make([]float64, n), Matrix[float64]{}
			a.set(1, 0, bad)
			assert.ErrorIs(t, SVD(worker(t), a, none, values, none), ErrNotFinite)
			assert.ErrorIs(t, EigenHermitian(worker(t), a, values, none), ErrNotFinite)
			assert.ErrorIs(t, Eigen(worker(t), a, make([]complex128, n), Matrix[complex128]{}), ErrNotFinite)
		}
	}
}

func TestOurProductAgreesWithGonums(t *testing.T) {
	const m, n, k, stride = 13, 17, 19, 23
	a, b := random[float64](20, stride), random[float64](21, stride)
	for _, tA := range []blas.Transpose{blas.NoTrans, blas.Trans} {
		for _, tB := range []blas.Transpose{blas.NoTrans, blas.Trans} {
			for _, scales := range [][2]float64{{1, 0}, {1, 1}, {-1, 1}, {2, 0.5}, {0, 1}} {
				want, got := random[float64](m, stride), random[float64](m, stride)
				blasgonum.Implementation{}.Dgemm(tA, tB, m, n, k, scales[0], elements(a), stride, elements(b), stride, scales[1], elements(want), stride)
				blas64.Implementation().Dgemm(tA, tB, m, n, k, scales[0], elements(a), stride, elements(b), stride, scales[1], elements(got), stride)
				assertNear(t, want, got)
			}
		}
	}
}
