package cpu

import (
	"math"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// anyFloat draws from ordinary ranges, from all exponents, and from around the places where formulas change.
func anyFloat(r *rand.Rand) float64 {
	sign := float64(1 - 2*r.IntN(2))
	edges := []float64{
		0, 1, 2, 3, 4, 0.5, 10, 1000, math.Pi / 2, math.Pi, 1.4616321, 88.7, 709.7, 1e-40, 1e-310,
		math.Inf(1), math.NaN(), math.MaxFloat32, math.MaxFloat64,
	}
	edge := edges[r.IntN(len(edges))]
	return sign * []float64{
		r.Float64(), 5 * r.Float64(), 40 * r.Float64(), float64(r.IntN(20)), math.Exp2(280*r.Float64() - 150),
		math.Exp2(2100*r.Float64() - 1075), edge, edge * (1 + math.Ldexp(r.NormFloat64(), -r.IntN(53))),
	}[r.IntN(8)]
}

// anyInteger is never 0, which can't divide.
func anyInteger(r *rand.Rand) int64 {
	edge := []int64{1 << 31, 1 << 50, 1 << 53, math.MinInt64}[r.IntN(4)] * int64(1-2*r.IntN(2))
	x := []int64{r.Int64N(20) - 4, int64(r.Uint64()) >> r.IntN(64), edge + r.Int64N(3) - 1}[r.IntN(3)]
	return where(x == 0, 1, x)
}

// distance counts the numbers of a dtype from a to b.
func distance(d dtype.DType, a, b float64) float64 {
	switch {
	case math.IsNaN(a) && math.IsNaN(b):
		return 0
	case math.IsNaN(a) || math.IsNaN(b) || math.Signbit(a) != math.Signbit(b):
		return math.Inf(1)
	case d == dtype.Float32:
		return math.Abs(float64(math.Float32bits(float32(a))) - float64(math.Float32bits(float32(b))))
	}
	return math.Abs(float64(int64(math.Float64bits(a)) - int64(math.Float64bits(b))))
}

// formulaTrial has the operands of a formula, in its dtype and in the one that its twin takes.
type formulaTrial struct {
	*simd.Formula
	result       dtype.DType
	vector, twin block
}

func routineOf(f *simd.Formula) routine { return routineFor(f.Kernel, f.DType, inputSet(f.Numbers)) }

func newArray(t *testing.T, n int) unsafe.Pointer {
	memory := newScratch(8 * n)
	t.Cleanup(memory.free)
	return device.Pointer(memory.addr)
}

func elementOf(d dtype.DType, array unsafe.Pointer, i int) unsafe.Pointer {
	return unsafe.Add(array, i*d.Size())
}

func newFormulaTrial(t *testing.T, f *simd.Formula, n int) formulaTrial {
	r, params := rand.New(rand.NewPCG(uint64(f.Kernel), 1)), []dtype.Scalar{dtype.Int(1), dtype.Int(3), dtype.Int(-2), dtype.Int(5)}
	if f.Numbers != 0 {
		// The numbers follow the kernel's own parameters.
		_, count := arity(f.Kernel)
		params = params[:count]
	}
	trial := formulaTrial{f, routineOf(f).result, block{n: n, params: params}, block{n: n, params: params}}
	for input := range device.MaxInputs {
		trial.vector.in[input], trial.twin.in[input] = newArray(t, n), newArray(t, n)
		for i := range n {
			x := dtype.Int(anyInteger(r))
			if f.DType.IsFloat() {
				x = dtype.Float(anyFloat(r))
			}
			if loops[f.Kernel].lengthy && input == 1 && x.Float() > 200 && !isinf(x.Float()) {
				x = dtype.Int(r.Int64N(200)) // A degree has a limit.
			}
			x.Store(f.DType, elementOf(f.DType, trial.vector.in[input], i))
			if x = x.As(f.DType); f.Numbers>>input&1 != 0 {
				x, trial.vector.numbers[input] = dtype.Float(0.3), 0.3
			}
			x.Store(f.DType.Compute(), elementOf(f.DType.Compute(), trial.twin.in[input], i))
		}
	}
	trial.vector.out, trial.twin.out = newArray(t, n), newArray(t, n)
	return trial
}

// Both loops round a float32 function once, from float64, so they seldom differ. In float64 each has an error of its own.
func TestFormulasMatchTheirTwins(t *testing.T) {
	const n = 20000
	for i := range simd.Formulas {
		f := &simd.Formulas[i]
		if f.DType.IsComplex() {
			continue
		}
		t.Run(f.Kernel.String()+"/"+f.DType.String(), func(t *testing.T) {
			trial, differing := newFormulaTrial(t, f, n), 0
			routineOf(f).loop(trial.vector)
			if f.DType.IsFloat() && f.DType != f.DType.Compute() {
				// A fused chain uses float32's loop for a half type, and must give the same bits.
				routineFor(f.Kernel, dtype.Float32, 0).loop(trial.twin)
			} else {
				loops[f.Kernel].forCommon(f.DType)(trial.twin)
			}
			twinResult := trial.result
			if twinResult != dtype.Bool {
				twinResult = twinResult.Compute()
			}
			for i := range n {
				got := dtype.Load(trial.result, elementOf(trial.result, trial.vector.out, i))
				want := dtype.Load(twinResult, elementOf(twinResult, trial.twin.out, i)).As(trial.result)
				input := func(k int) float64 { return dtype.Load(f.DType, elementOf(f.DType, trial.vector.in[k], i)).Float() }
				if !trial.result.IsFloat() {
					if got.Int() != want.Int() {
						t.Fatalf("at %v, %v: %v, not %v", input(0), input(1), got.Int(), want.Int())
					}
					continue
				}
				off := distance(f.DType, got.Float(), want.Float())
				if off > 0 && math.Abs(want.Float()) > 1e-37 {
					differing++
				}
				if off > where(f.DType == dtype.Float32, 2.0, 4) && !isExplained(f, got.Float(), want.Float(), input(0), input(1)) {
					t.Fatalf("at %v, %v: %v, not %v", input(0), input(1), got.Float(), want.Float())
				}
			}
			if f.DType == dtype.Float32 {
				assert.Less(t, differing, n/200)
			}
		})
	}
}

// twinErrors has the special functions whose twins use other methods, which are off by more than a few places.
// One whose terms cancel at its zeros has a least size. The Python tests compare the vector code with mpmath.
var twinErrors = map[string]struct{ relative, least float64 }{
	"(scaled_)?modified_bessel_..|i[01]e?|erfinv|erfcx?|ndtr": {4e-15, 1e-308},
	"bessel_[jy][01]|lgamma|digamma":                          {8e-15, 1},
	"sinc_slope|polygamma|zeta|log_ndtr|.*chebyshev.*|ndtri":  {1e-12, 1},
	"_(gamma|beta)_sensitivity":                               {1e-10, 1e-300},
	"airy_ai":                                                 {1e-9, 1},
	"igammac?":                                                {1e-11, 1e-300},
}

// isExplained reports whether two float64 results differ only as the twin's own error allows.
func isExplained(f *simd.Formula, got, want, x, y float64) bool {
	for names, e := range twinErrors {
		if matches, _ := regexp.MatchString("^(special_)?("+names+")$", f.Kernel.String()); matches {
			// Gonum takes the logarithm of a subnormal number wrongly.
			isSubnormal := func(x float64) bool { return x > 0 && x < 0x1p-1022 }
			if strings.Contains(names, "igamma") && isSubnormal(y) || (strings.Contains(names, "igamma") || f.Kernel == device.KernelSpecialNdtri) && isSubnormal(x) {
				return true
			}
			return math.Abs(got-want) <= e.relative*max(math.Abs(want), e.least)
		}
	}
	switch f.Kernel {
	case device.KernelLogLoss:
		// The two terms cancel for a target outside [0, 1], and grow with it.
		return math.Abs(got-want) < max(1e-14, 0x1p-50*math.Abs(y*(math.Log(x)+math.Log1p(-x))))
	case device.KernelLogaddexp, device.KernelLogaddexp2, device.KernelCtcStep:
		// A sum that cancels magnifies the last places of its terms.
		return math.Abs(got-want) < 1e-14
	case device.KernelTan, device.KernelSinc, device.KernelSpecialSphericalBesselJ0:
		// Package math has too few digits of π for an angle right next to a multiple of π/2.
		return min(math.Abs(got-want), math.Abs(1/got-1/want)) < 1e-21
	}
	return false
}

func TestAFormulasResultDoesNotDependOnWhereItLies(t *testing.T) {
	const n = 70
	for i := range simd.Formulas {
		f := &simd.Formulas[i]
		if f.DType.IsComplex() {
			continue
		}
		trial, run := newFormulaTrial(t, f, n), routineOf(f).loop
		run(trial.vector)
		size := trial.result.Size()
		whole := unsafe.Slice((*byte)(trial.vector.out), n*size)
		for count := 1; count < n; count++ {
			part, spare := trial.vector, unsafe.Slice((*byte)(trial.twin.out), 8*n)
			part.n, part.out = count, trial.twin.out
			for k, in := range part.in {
				part.in[k] = elementOf(f.DType, in, n-count)
			}
			if fill(spare, 0x55); count%2 == 0 && trial.result == f.DType {
				copy(spare, unsafe.Slice((*byte)(part.in[0]), count*size))
				part.in[0] = part.out
			}
			run(part)
			require.Equal(t, whole[(n-count)*size:], spare[:count*size], "%v in %v", f.Kernel, f.DType)
			require.EqualValues(t, 0x55, spare[count*size])
		}
	}
}

func TestEachKernelHasOneVectorLoop(t *testing.T) {
	if simd.Formulas == nil {
		t.Skip("there are no vector routines")
	}
	handWritten := vectorLoops[float32]()
	for _, f := range simd.Formulas {
		if f.DType == dtype.Float32 {
			assert.NotContains(t, handWritten, f.Kernel, "list it as hand-written in internal/opgen/vectors.go")
		}
	}
	var scalar []string
	for kernel, set := range loops {
		lacks := func(scalar loop, d dtype.DType) bool {
			return scalar != nil && fastLoops[kernel].vectors[d].loop == nil
		}
		if lacks(set.float32, dtype.Float32) || lacks(set.float64, dtype.Float64) || lacks(set.int64, dtype.Int64) {
			scalar = append(scalar, device.Kernel(kernel).String())
		}
	}
	assert.Empty(t, scalar)
}
