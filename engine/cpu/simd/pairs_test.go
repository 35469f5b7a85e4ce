package simd

import (
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"gotensor/engine/dtype"
)

func TestPairsAreJoinedAndConjugated(t *testing.T) {
	forBoth(t, testPairs[float32], testPairs[float64])
}

func testPairs[T Float](t *testing.T, r *rand.Rand) {
	for n := 1; n < 50; n++ {
		re, im := samples[T](r, n, []float64{0}), samples[T](r, n, []float64{0})
		got := slices.Repeat([]T{7}, 2*n+2)
		want := slices.Clone(got)
		for i := range n {
			want[1+2*i], want[2+2*i] = re[guard+i], -im[guard+i]
		}
		MathOf[T]().Pair(n, &got[1], &re[guard], &im[guard], nil, 0)
		MathOf[T]().Conjugate(2*n, &got[1], &got[1], nil, nil, 0)
		require.Equal(t, want, got)
	}
}

func TestComplexColumnsAndScalingRoundAsGoDoes(t *testing.T) {
	if ComplexProducts == nil {
		t.Skip("there are no vector routines")
	}
	const height = 5
	r := rand.New(rand.NewPCG(1, 2))
	for width := 2; width < 80; width++ {
		singles, doubles := make([]complex64, height*(width+1)), make([]complex128, height*(width+1))
		want := append(slices.Repeat([]complex128{1}, width), 0)
		for i := range singles {
			singles[i] = complex(r.Float32()-0.5, r.Float32()-0.5)
			doubles[i] = complex128(singles[i])
			want[i%(width+1)] *= doubles[i]
		}
		for d, in := range map[dtype.DType]unsafe.Pointer{dtype.Complex64: unsafe.Pointer(&singles[0]), dtype.Complex128: unsafe.Pointer(&doubles[0])} {
			got := make([]complex128, width+1)
			ComplexProducts[d](&got[0], (*byte)(in), width+1, width, height)
			require.Equal(t, want, got, "%s, width %d", d, width)
		}
		scaled := slices.Clone(singles)
		ScaleComplex(width, &scaled[1], &scaled[1], 0.3, -1.7)
		scaleComplex(width, &singles[1], &singles[1], 0.3, -1.7)
		require.Equal(t, singles, scaled, "width %d", width)
	}
}

func TestComplexRowSums(t *testing.T) {
	if ComplexRowSums == nil {
		t.Skip("there are no vector routines")
	}
	testComplexRowSums[complex64](t, dtype.Complex64)
	testComplexRowSums[complex128](t, dtype.Complex128)
}

func testComplexRowSums[T complex64 | complex128](t *testing.T, d dtype.DType) {
	const height = 3
	for width := 1; width < 70; width++ {
		in, want, got := make([]T, height*(width+1)), make([]T, height+1), make([]T, height+1)
		for i := range in {
			if in[i] = T(complex(float64(i), float64(-2*i))); i%(width+1) < width {
				want[i/(width+1)] += in[i]
			}
		}
		ComplexRowSums[d]((*byte)(unsafe.Pointer(&got[0])), (*byte)(unsafe.Pointer(&in[0])), width+1, width, height)
		require.Equal(t, want, got, "%s, width %d", d, width)
	}
}
