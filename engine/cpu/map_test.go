package cpu

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/internal/ordered"
	"gotensor/engine/strides"
)

// mapOf draws a launch with any layouts and dtypes, and returns how to read each input.
func (t trial) mapOf(kernel device.Kernel, inputs int) (*device.Map, tensor, []func(p []int) dtype.Scalar) {
	shape, common, dense := t.shape(t.IntN(5)), t.anyDType(), t.IntN(3) == 0
	operand := func(repeats bool) tensor {
		d := pick(t, common, common, t.anyDType())
		if dense {
			return t.contiguous(d, shape...)
		}
		return t.output(d, shape, t.layout(shape, repeats))
	}
	out := operand(false)
	m := &device.Map{Kernel: kernel, Common: common, Out: out.Operand}
	if dense {
		m.Dense = strides.Count(shape)
	}
	var readers []func([]int) dtype.Scalar
	for range inputs {
		if t.IntN(5) == 0 {
			constant := dtype.Float(t.fraction())
			if common.IsInteger() {
				constant = constant.As(common)
			}
			m.In = append(m.In, device.Input{Constant: constant})
			readers = append(readers, func([]int) dtype.Scalar { return constant })
			continue
		}
		in := operand(true).filled(t.fraction)
		m.In = append(m.In, device.Input{Addr: in.Addr, Strides: in.Strides, DType: in.DType})
		readers = append(readers, func(p []int) dtype.Scalar {
			if kernel == device.KernelCopy {
				return in.get(p...)
			}
			return in.get(p...).As(common)
		})
	}
	return m, out, readers
}

func TestCopyConvertsBetweenAnyLayouts(t *testing.T) {
	check(t, func(t trial) {
		for range 3 {
			m, out, in := t.mapOf(device.KernelCopy, 1)
			Backend.Map(t.c, m)
			for p := range positions(out.Shape) {
				t.holds(out, p, in[0](p))
			}
		}
	})
}

func TestCopyKeepsEveryBit(t *testing.T) {
	check(t, func(t trial) {
		d, shape := t.anyDType(), t.shape(2)
		in, out := t.anyOutput(d, shape), t.anyOutput(d, shape)
		for p := range positions(shape) {
			for i := range d.Size() {
				*at[byte](in.addr(p) + uintptr(i)) = pick[byte](t, 0xff, 0x7f, 0x80, 0xf0, 1)
			}
		}
		Backend.Map(t.c, &device.Map{Out: out.Operand, In: []device.Input{{Addr: in.Addr, Strides: in.Strides, DType: d}}})
		for p := range positions(shape) {
			require.Equal(t, device.Slice[byte](in.addr(p), d.Size()), device.Slice[byte](out.addr(p), d.Size()))
		}
	})
}

func TestMapRoundsThroughTheCommonDType(t *testing.T) {
	check(t, func(t trial) {
		m, out, in := t.mapOf(device.KernelMul, 2)
		Backend.Map(t.c, m)
		compute := m.Common.Compute()
		for p := range positions(out.Shape) {
			a, b := in[0](p).As(compute), in[1](p).As(compute)
			want := dtype.Int(a.Int() * b.Int())
			if compute.IsFloat() {
				want = dtype.Float(a.Float() * b.Float()).As(compute)
			}
			t.holds(out, p, want.As(m.Common))
		}
	})
}

func TestPredicatesWriteAnyDType(t *testing.T) {
	check(t, func(t trial) {
		m, out, in := t.mapOf(device.KernelLt, 2)
		Backend.Map(t.c, m)
		compute := m.Common.Compute()
		for p := range positions(out.Shape) {
			t.holds(out, p, dtype.Truth(in[0](p).As(compute).Float() < in[1](p).As(compute).Float()))
		}
	})
}

func TestMapWorksInPlace(t *testing.T) {
	check(t, func(t trial) {
		d, shape := pick(t, dtype.Int16, dtype.Float16, dtype.Float32, dtype.Float64), t.shape(3)
		x, y := t.anyOutput(d, shape).filled(t.small), t.input(d, shape, t.small)
		before := x.floats()
		Backend.Map(t.c, &device.Map{
			Kernel: device.KernelSub, Common: d, Out: x.Operand, Params: []dtype.Scalar{dtype.Int(2)},
			In: []device.Input{{Addr: x.Addr, Strides: x.Strides, DType: d}, {Addr: y.Addr, Strides: y.Strides, DType: d}},
		})
		for p := range positions(shape) {
			t.holds(x, p, dtype.Float(before[offsetOf(p, strides.Contiguous(shape))]-2*y.get(p...).Float()))
		}
	})
}

func TestVectorLoopsFollowTheSchema(t *testing.T) {
	check(t, func(t trial) {
		const n = 45
		b := block{n: n, params: []dtype.Scalar{dtype.Float(t.small() / 2), dtype.Float(t.small()), dtype.Float(t.small())}}
		for i := range b.in {
			in := t.contiguous(dtype.Float64, n).filled(t.awkward(dtype.Float64))
			b.in[i] = device.Pointer(in.Addr)
		}
		for kernel := range vectorLoops[float64]() {
			d := routineFor(kernel, dtype.Float64, 0).result
			got, want := t.contiguous(d, n), t.contiguous(d, n)
			b.out = device.Pointer(got.Addr)
			routineFor(kernel, dtype.Float64, 0).loop(b)
			b.out = device.Pointer(want.Addr)
			loops[kernel].float64(b)
			for p := range positions(got.Shape) {
				w := want.get(p...).Float()
				size, first := math.Abs(w), *simd.Offset((*float64)(b.in[0]), p[0])
				if slices.Contains(cancelling, kernel) && isFinite(first) {
					size = max(size, 4*math.Abs(first))
				}
				// Infinity times a slope that may have cancelled to 0 is either infinite or NaN.
				open := math.IsInf(first, 0) && slices.Contains(cancellingSlopes, kernel) && !isFinite(got.get(p...).Float())
				if !open && !(math.Abs(got.get(p...).Float()-w) <= 1e-15*size) {
					t.holds(got, p, dtype.Float(w))
				}
			}
		}
	})
}

// The schema's formula for each of these subtracts near-equal terms, so its own error is in
// proportion to the first input.
var (
	cancellingSlopes = []device.Kernel{device.KernelGeluExactBackward, device.KernelGeluTanhBackward, device.KernelSiluBackward}
	cancelling       = append([]device.Kernel{device.KernelGeluExact, device.KernelGeluTanh}, cancellingSlopes...)
)

func TestANumberGivesWhatAnArrayOfItDoes(t *testing.T) {
	keys := slices.SortedFunc(maps.Keys(numberLoops[float32]()), func(a, b numbered) int {
		return cmp.Or(cmp.Compare(a.kernel, b.kernel), cmp.Compare(a.numbers, b.numbers))
	})
	check(t, func(t trial) {
		d, shape := pick(t, dtype.Float32, dtype.Float64), []int{2, pick(t, 3, 37, wideRow+5)}
		for _, key := range keys {
			var asConstants, asColumns, asArrays []device.Input
			for i := range device.MaxInputs {
				in := t.contiguous(d, shape...).filled(t.awkward(d))
				array := device.Input{Addr: in.Addr, Strides: in.Strides, DType: d}
				constant, column := array, array
				if key.numbers>>i&1 != 0 {
					number := pick(t, t.awkward(d)(), t.small()/2, t.small(), 0.1)
					in.filled(func() float64 { return number })
					constant, column.Strides = device.Input{Constant: dtype.Float(number)}, []int{1, 0}
				}
				if i < 2 || key.numbers>>i != 0 || i == 2 && key.kernel == device.KernelClampBetween {
					asConstants, asColumns, asArrays = append(asConstants, constant), append(asColumns, column), append(asArrays, array)
				}
			}
			params := []dtype.Scalar{dtype.Float(t.fraction())}
			run := func(in []device.Input) tensor {
				out := t.contiguous(routineFor(key.kernel, d, 0).result, shape...)
				Backend.Map(t.c, &device.Map{Kernel: key.kernel, Common: d, Out: out.Operand, In: in, Params: params})
				return out
			}
			want := run(asArrays)
			for _, got := range []tensor{run(asConstants), run(asColumns)} {
				for p := range positions(shape) {
					t.holds(got, p, want.get(p...))
				}
			}
		}
	})
}

func TestAnArrayOfMinusTwoGivesTheRoundedInverseSquare(t *testing.T) {
	check(t, func(t trial) {
		input := func(x float64) device.Input {
			in := t.contiguous(dtype.Float64, 37).filled(func() float64 { return x })
			return device.Input{Addr: in.Addr, Strides: in.Strides, DType: in.DType}
		}
		out := t.contiguous(dtype.Float64, 37)
		Backend.Map(t.c, &device.Map{Kernel: device.KernelPow, Common: dtype.Float64, Out: out.Operand, In: []device.Input{input(155.75), input(-2)}})
		for p := range positions(out.Shape) {
			t.holds(out, p, dtype.Float(1/(155.75*155.75)))
		}
	})
}

func TestLogicOnStoredBoolsFollowsTheSchema(t *testing.T) {
	check(t, func(t trial) {
		shape := t.shape(1)
		x, y := t.input(dtype.Uint8, shape, t.small), t.input(dtype.Uint8, shape, t.small)
		x.DType, y.DType = dtype.Bool, dtype.Bool
		in := []device.Input{{Addr: x.Addr, Strides: x.Strides, DType: x.DType}, {Addr: y.Addr, Strides: y.Strides, DType: y.DType}}
		for kernel := range ordered.Entries(logicLoops()) {
			out := t.anyOutput(dtype.Bool, shape)
			Backend.Map(t.c, &device.Map{Kernel: kernel, Common: dtype.Bool, Out: out.Operand, In: in})
			for p := range positions(shape) {
				var result int64
				first, second := x.get(p...).Int(), y.get(p...).Int()
				b := block{n: 1, out: unsafe.Pointer(&result)}
				b.in[0], b.in[1] = unsafe.Pointer(&first), unsafe.Pointer(&second)
				loops[kernel].forCommon(dtype.Bool)(b)
				t.holds(out, p, dtype.Int(result))
			}
		}
	})
}

func TestALoopsErrorReachesTheCallerAndLeaksNothing(t *testing.T) {
	const n = 1 << 20
	out, memory := newOperand([]int{n}, dtype.Int32)
	defer memory.free()
	before := BytesInUse()
	m := &device.Map{
		Kernel: device.KernelRemainder, Common: dtype.Int32, Out: out, Dense: n,
		In: []device.Input{{Constant: dtype.Int(1)}, {Constant: dtype.Int(0)}},
	}
	assert.Contains(t, failure(t, func() { Backend.Map(new(device.Context), m) }).Message, "ero")
	assert.Equal(t, before, BytesInUse())
}

func failure(t require.TestingT, f func()) (err *errs.Error) {
	defer func() {
		err, _ = recover().(*errs.Error)
		require.NotNil(t, err)
	}()
	f()
	return nil
}

func TestASmallMapAllocatesNothing(t *testing.T) {
	c := new(device.Context)
	m := &device.Map{Kernel: device.KernelMul, Common: dtype.Float32, Dense: 16, In: make([]device.Input, 2)}
	m.In[0].Constant, m.In[1].Constant = dtype.Int(2), dtype.Int(3)
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		block := Backend.Allocate(c, 64)
		m.Out = device.Operand{Addr: block.Addr, DType: dtype.Float32}
		Backend.Map(c, m)
		block.Owner.Free(block)
	}))
}

func TestIotaCountsInTheWidestType(t *testing.T) {
	check(t, func(t trial) {
		out := t.anyOutput(t.anyDType(), t.shape(1))
		start, step := t.Int64N(1<<20), t.Int64N(9)-4
		Backend.Iota(t.c, out.Operand, dtype.Int(start), dtype.Int(step))
		for p := range positions(out.Shape) {
			t.holds(out, p, dtype.Int(start+int64(p[0])*step))
		}
		Backend.Iota(t.c, out.Operand, dtype.Int(step), dtype.Float(0.1))
		for p := range positions(out.Shape) {
			t.holds(out, p, dtype.Float(math.FMA(float64(p[0]), 0.1, float64(step))))
		}
	})
}

func TestTransferCopiesARangeOfBytes(t *testing.T) {
	check(t, func(t trial) {
		n := pick(t, 1, 100, 200_000)
		from, to := t.contiguous(dtype.Uint8, n+5).filled(t.fraction), t.contiguous(dtype.Uint8, n)
		Backend.Transfer(t.c, device.Transfer{
			To: &device.Storage{Block: device.Block{Addr: to.Addr - 3}}, ToOffset: 3,
			From: &device.Storage{Block: device.Block{Addr: from.Addr}}, FromOffset: 5, Bytes: n,
		})
		require.Equal(t, device.Slice[byte](from.Addr+5, n), device.Slice[byte](to.Addr, n))
	})
}

func TestCopyWeavesAndUnweavesAFewLines(t *testing.T) {
	check(t, func(t trial) {
		d, shape := pick(t, dtype.Uint8, dtype.Int16, dtype.Float32, dtype.Int64), []int{30 + t.IntN(100), 2 + t.IntN(4)}
		woven, lines := strides.Contiguous(shape), []int{1, pick(t, 0, shape[0], shape[0]+5)}
		in, between, out := t.output(d, shape, lines).filled(t.fraction), t.output(d, shape, woven), t.output(d, shape, []int{1, shape[0] + 1})
		copyOperand(t.c, between.Operand, in.Operand)
		copyOperand(t.c, out.Operand, between.Operand)
		require.Equal(t, in.floats(), between.floats())
		require.Equal(t, in.floats(), out.floats())
	})
}

func TestJoinPutsEachPartInItsColumns(t *testing.T) {
	joined := 0
	check(t, func(t trial) {
		d, shape, dim := t.anyDType(), []int{130 + t.IntN(200), 0, pick(t, 1, 1, 3)}, 1
		var parts []device.Operand
		for range 1 + t.IntN(4) {
			size := pick(t, 0, 1, 2, 9, 40)
			parts, shape[dim] = append(parts, t.input(d, with(shape, dim, size), t.fraction).Operand), shape[dim]+size
		}
		out := t.contiguous(d, shape...)
		if !Join(t.c, out.Operand, parts, dim) {
			return
		}
		joined++
		start := 0
		for _, part := range parts {
			for p := range positions(part.Shape) {
				t.holds(out, with(p, dim, start+p[dim]), tensor{part}.get(p...))
			}
			start += part.Shape[dim]
		}
	})
	require.Greater(t, joined, 30)
}

func TestCopyPermutesManyShortAxes(t *testing.T) {
	check(t, func(t trial) {
		d, shape := t.anyDType(), []int{5, 3, 7, 2, 9, pick(t, 2, 4)}
		in, out := t.input(d, shape, t.fraction), pick(t, t.contiguous(d, shape...), t.anyOutput(d, shape))
		copyOperand(t.c, out.Operand, in.Operand)
		require.Equal(t, in.floats(), out.floats())
	})
}
