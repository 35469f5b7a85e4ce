package cpu

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// anyComplex has parts that are ordinary, zero, on a branch point, or not finite.
func anyComplex(r *rand.Rand, d dtype.DType) complex128 {
	part := func() float64 {
		sizes := []float64{r.Float64(), 3 * r.Float64(), 3 * r.Float64(), 0, 1, 2, 0.5, 1e-9, math.Inf(1), math.NaN()}
		return sizes[r.Int64N(where(r.IntN(4) == 0, int64(len(sizes)), 3))] * float64(1-2*r.IntN(2))
	}
	return dtype.Complex(complex(part(), part())).As(d).Complex()
}

func TestComplexFormulasMatchTheirTwins(t *testing.T) {
	const n = 5003
	for _, f := range simd.Formulas {
		if !f.DType.IsComplex() {
			continue
		}
		t.Run(f.Kernel.String()+"/"+f.DType.String(), func(t *testing.T) {
			r, params := rand.New(rand.NewPCG(uint64(f.Kernel), 2)), []dtype.Scalar{dtype.Complex(0.5 - 2i)}
			vector, twin := block{n: n, params: params, out: newArray(t, 2*n)}, block{n: n, params: params, out: newArray(t, 2*n)}
			for input := range device.MaxInputs {
				vector.in[input], twin.in[input] = newArray(t, 2*n), newArray(t, 2*n)
				for i := range n {
					z := dtype.Complex(anyComplex(r, f.DType))
					z.Store(f.DType, elementOf(f.DType, vector.in[input], i))
					z.Store(dtype.Complex128, elementOf(dtype.Complex128, twin.in[input], i))
				}
			}
			complexFormulas[complexKey{f.Kernel, f.DType}].loop(vector)
			loops[f.Kernel].complex128(twin)
			if loops[f.Kernel].predicate {
				require.Equal(t, unsafe.Slice((*bool)(twin.out), n), unsafe.Slice((*bool)(vector.out), n))
				return
			}
			// The twins of package cmplx lose digits beside a pole.
			tolerance := where(f.DType == dtype.Complex64, 1.2e-7, 1e-11)
			for i, want := range unsafe.Slice((*complex128)(twin.out), n) {
				got := dtype.Load(f.DType, elementOf(f.DType, vector.out, i)).Complex()
				size := cmplx.Abs(want)
				if size = max(size, 1e-4); isnan(size) || isinf(size) {
					finite := func(part float64) float64 { return where(isnan(part) || isinf(part), 0, math.Abs(part)) }
					size = max(100, finite(real(want)), finite(imag(want)))
				}
				isNear := func(a, b float64) bool {
					return a == b || isnan(a) && isnan(b) || math.Abs(a-b) <= tolerance*size
				}
				if !isNear(real(got), real(want)) || !isNear(imag(got), imag(want)) {
					t.Fatalf("at %v, %v: %v, not %v", *simd.Offset((*complex128)(twin.in[0]), i), *simd.Offset((*complex128)(twin.in[1]), i), got, want)
				}
			}
		})
	}
}

func TestEachComplexKernelHasAVectorLoop(t *testing.T) {
	if simd.Formulas == nil {
		t.Skip("there are no vector routines")
	}
	var scalar []string
	for kernel, set := range loops {
		if _, ok := complexFormulas[complexKey{device.Kernel(kernel), dtype.Complex128}]; set.complex128 != nil && !ok {
			scalar = append(scalar, device.Kernel(kernel).String())
		}
	}
	// Two are hand-written, and the engine takes an angle by atan2.
	require.ElementsMatch(t, []string{"mul", "neg", "angle"}, scalar)
}
