package simd

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFactorsMatchTheirTwins(t *testing.T) { forBoth(t, testFactors[float32], testFactors[float64]) }

func testFactors[T Float](t *testing.T, r *rand.Rand) {
	twin := portableFactors[T]()
	for n := 1; n < 70; n++ {
		rows, a, poles := 1+n%4, guarded[T](r, 25), guarded[T](r, n)
		for i := range 5 {
			a[guard+6*i] = 2
		}
		for i := range n {
			poles[guard+i] = 3 + T(int(1)<<(i%4))
		}
		got := guarded[T](r, 4*n)
		want := slices.Clone(got)
		for f, all := range map[*Factors[T]][]T{FactorsOf[T](): got, &twin: want} {
			x := &all[guard]
			f.Substitute(rows, n, x, n, &a[guard], 5, 1, n%3 == 0)
			f.Substitute(min(rows, 2), n, Offset(x, 3*n), -n, &a[guard+24], -1, -5, n%3 == 1)
			f.Rotate(n, x, Offset(x, n), 0.5, -2)
			f.ReflectThree(n, x, Offset(x, 2*n), Offset(x, 3*n), 2, -1, 0.5)
			f.ReflectThree(n, x, Offset(x, 2*n), Offset(x, 2*n), 1, 0, 1)
			f.Gaps(n, Offset(x, n), &poles[guard], 3, 0.25, T(n%2))
			all[0], all[1] = f.PoleSums(n, Offset(x, n), &poles[guard], 3)
		}
		require.Equal(t, want, got, "%d elements", n)
	}
}

func TestComplexFactorsMatchTheirTwins(t *testing.T) {
	forBoth(t, testComplexFactors(Complex32), testComplexFactors(Complex64))
}

func testComplexFactors[T Float](fast ComplexFactors[T]) func(*testing.T, *rand.Rand) {
	return func(t *testing.T, r *rand.Rand) {
		twin := portableComplexFactors[T]()
		for n := 2; n < 70; n += 2 {
			got := guarded[T](r, 2*n)
			want := slices.Clone(got)
			for f, all := range map[*ComplexFactors[T]][]T{&fast: got, &twin: want} {
				f.Add(n, &all[guard], &all[guard+n], 2, -0.5)
				f.Rotate(n, &all[guard], &all[guard+n], 0.5, -1, 2)
				f.Turn(n, &all[guard], &all[guard], nil, nil, 0)
				all[0], all[1] = f.Dot(n, &all[guard], &all[guard+n])
			}
			require.Equal(t, want, got, "%d elements", n)
		}
	}
}

func TestComplexProductsMatchTheirTwin(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for n := 2; n < 40; n += 2 {
		got := guarded[float32](r, 3*n)
		for i := range got {
			got[i] = r.Float32() - 0.5
		}
		want := slices.Clone(got)
		AddComplexProducts(n, &got[guard], &got[guard], &got[guard+n], &got[guard+2*n], -0.3)
		addComplexProducts(n, &want[guard], &want[guard], &want[guard+n], &want[guard+2*n], -0.3)
		require.Equal(t, want, got, "%d elements", n)
	}
}

func TestARunOfReflectorsMatchesItsTwin(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	reflectors := []float64{0.5, 1, -2, 99, 2, 0.5, 1, 99, 1, -1, 0.5}
	for n := 1; n < 80; n++ {
		got, count := guarded[float64](r, 5*(n+1)), 1+n%3
		want := slices.Clone(got)
		ReflectRun(n, &got[guard], n+1, count, &reflectors[0], 4)
		reflectRun(n, &want[guard], n+1, count, &reflectors[0], 4)
		require.Equal(t, want, got, "%d columns", n)
	}
}
