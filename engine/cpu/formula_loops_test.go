package cpu

import (
	"math"
	"math/rand/v2"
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
	trial := formulaTrial{f, routineFor(f.Kernel, f.DType, 0).result, block{n: n, params: params}, block{n: n, params: params}}
	for input := range device.MaxInputs {
		trial.vector.in[input], trial.twin.in[input] = newArray(t, n), newArray(t, n)
		for i := range n {
			x := dtype.Int(anyInteger(r))
			if f.DType.IsFloat() {
				x = dtype.Float(anyFloat(r))
			}
			x.Store(f.DType, elementOf(f.DType, trial.vector.in[input], i))
			x.As(f.DType).Store(f.DType.Compute(), elementOf(f.DType.Compute(), trial.twin.in[input], i))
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
		t.Run(f.Kernel.String()+"/"+f.DType.String(), func(t *testing.T) {
			trial, differing := newFormulaTrial(t, f, n), 0
			routineFor(f.Kernel, f.DType, 0).loop(trial.vector)
			loops[f.Kernel].forCommon(f.DType)(trial.twin)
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
				if off > where(f.DType == dtype.Float32, 2.0, 4) && !isExplained(f.Kernel, got.Float(), want.Float()) {
					t.Fatalf("at %v, %v: %v, not %v", input(0), input(1), got.Float(), want.Float())
				}
			}
			if f.DType == dtype.Float32 {
				assert.Less(t, differing, n/200)
			}
		})
	}
}

// isExplained reports whether two float64 results differ only as the twin's own error allows.
func isExplained(kernel device.Kernel, got, want float64) bool {
	switch kernel {
	case device.KernelLogaddexp, device.KernelLogaddexp2, device.KernelLogLoss, device.KernelCtcStep:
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
		trial, run := newFormulaTrial(t, f, n), routineFor(f.Kernel, f.DType, 0).loop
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
		if set.float32 != nil && !set.lengthy && fastLoops[kernel].vectors[dtype.Float32].loop == nil {
			scalar = append(scalar, device.Kernel(kernel).String())
		}
	}
	assert.ElementsMatch(t, scalar, []string{
		"igamma", "igammac", "special_airy_ai", "special_bessel_j0", "special_bessel_j1", "special_bessel_y0", "special_bessel_y1",
	})
}
