package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"gotensor/engine/dtype"
)

func TestThinProductsMatchTheirTwins(t *testing.T) {
	testThin[float32](t, dtype.Float32, dtype.Float16, dtype.BFloat16)
	testThin[float64](t, dtype.Float64)
	testThin[int32](t, dtype.Int32)
	testThin[int16](t, dtype.Int16, dtype.Int8, dtype.Uint8)
}

func testThin[T Summand](t *testing.T, dtypes ...dtype.DType) {
	r := rand.New(rand.NewPCG(1, 2))
	small := func(n int) []T {
		values := make([]T, n)
		for i := range values {
			values[i] = T(r.IntN(19) - 9)
		}
		return values
	}
	for _, d := range dtypes {
		fast, twin := ThinOf[T](d), portableThins()[d].(*Thin[T])
		for range 60 {
			rows, depth, tiles, step := 1+r.IntN(8), 16+r.IntN(60), 1+r.IntN(2), 131
			a, b := small(rows*step), make([]byte, depth*step*d.Size())
			for i, v := range small(depth * step) {
				dtype.Int(int64(v)).Store(d, unsafe.Pointer(&b[i*d.Size()]))
			}
			got := small(2*guard + tiles*rows*ThinColumns[T]())
			want := slices.Clone(got)
			for routines, totals := range map[*Thin[T]]*T{fast: &got[guard], twin: &want[guard]} {
				routines.Dots(rows, depth, totals, &a[0], step, &b[0], step*d.Size(), 512, 64)
				routines.Mixes(rows, depth, tiles, totals, &a[0], step, &b[0], step*d.Size())
			}
			require.Equal(t, want, got, "%s", d)
		}
	}
}

func TestAnInfinityInTheOverlapOfThinDotsCountsOnce(t *testing.T) {
	x, totals := slices.Repeat([]float32{1}, 11), [ThinWidth]float32{}
	x[5] = float32(math.Inf(1))
	ThinOf[float32](dtype.Float32).Dots(1, len(x), &totals[0], &x[0], 0, (*byte)(unsafe.Pointer(&x[0])), 0, 0, 0)
	require.Equal(t, x[5], totals[0])
}
