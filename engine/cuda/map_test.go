package cuda

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// mapping runs a kernel from the later operands to the first.
func mapping(kernel device.Kernel, common dtype.DType, params ...dtype.Scalar) work {
	return func(b device.Backend, c *device.Context, o []device.Operand) {
		m := device.Map{Kernel: kernel, Common: common, Out: o[0], Params: params, Dense: strides.Count(o[0].Shape)}
		for i, operand := range o {
			if !strides.IsContiguous(operand.Shape, operand.Strides) {
				m.Dense = 0
			}
			if i > 0 {
				m.In = append(m.In, inputOf(operand))
			}
		}
		b.Map(c, &m)
	}
}

var copying = mapping(device.KernelCopy, dtype.None)

func TestEveryFormulaAgreesWithTheCPU(t *testing.T) {
	params := []dtype.Scalar{dtype.Int(2), dtype.Int(3), dtype.Int(1), dtype.Int(4)}
	nonZero := func(r *rand.Rand) dtype.Scalar { return dtype.Int((1 + r.IntN(70)) * (1 - 2*r.IntN(2))) }
	for kernel, e := range expressions {
		// The two floating types take turns, as the source is the same and each module costs time.
		for _, d := range []dtype.DType{dtype.Float32 + dtype.DType(kernel%2), dtype.Int64, dtype.Bool} {
			if e.formula(d) == "" || d == dtype.Bool && e.boolean == "" {
				continue
			}
			t.Run(e.name+"/"+d.String(), func(t *testing.T) {
				fill := mostly(between(-2, 2), specials, 3)
				switch d {
				case dtype.Int64:
					fill = mostly(nonZero, among(1, -1, math.MinInt64), 5)
				case dtype.Bool:
					fill = integers(0, 1)
				}
				arrays := []array{dense(d, small, 1001)}
				if e.predicate {
					arrays[0] = dense(dtype.Bool, small, 1001)
				}
				for range e.inputs {
					arrays = append(arrays, dense(d, fill, 1001))
				}
				// CUDA documents errors of up to 8 ulp in its maths functions.
				agree(t, 16, mapping(device.Kernel(kernel), d, params[:e.params]...), arrays...)
			})
		}
	}
}

func TestArithmeticIsExactInEveryDType(t *testing.T) {
	eachDType(t, func(t *testing.T, d dtype.DType) {
		// Scaling by a power of two is exact, so it doesn't matter that some CPUs fuse it with the sum.
		fill, add := withSpecials(d, between(-100, 100), 10), mapping(device.KernelAdd, d, dtype.Int(4))
		agree(t, exact, add, dense(d, small, 1027), dense(d, fill, 1027), dense(d, fill, 1027))
		agree(t, exact, add, scrambled(d, small, 3, 5, 7), scrambled(d, fill, 3, 5, 7),
			strided(d, fill, []int{3, 5, 7}, []int{0, 1, 0}))
	})
}

func TestCopyConvertsBetweenAllDTypes(t *testing.T) {
	edges := among(65504, 65519.9, 65520, 6e-8, 2.9e-8, 3.1e-8, 1e-40, 2049, 2051, 257, 259, 3e9, -3e9, 1e18)
	for _, from := range dtype.Reals() {
		for _, to := range dtype.Reals() {
			fill := mostly(between(-300, 300), edges, 4)
			if !to.IsInteger() {
				fill = withSpecials(from, fill, 8)
			} else if from == dtype.Float16 {
				// What an infinity becomes as an integer depends on the host's processor.
				fill = between(-60000, 60000)
			}
			agree(t, exact, copying, dense(to, small, 515), dense(from, fill, 515))
		}
	}
}

func TestCopyConvertsTheLimitedDTypes(t *testing.T) {
	everyCode, halves := dense(dtype.Uint8, integers(0, 255), 4099), dense(dtype.Int16, integers(-1<<15, 1<<15-1), 1<<16)
	halves.dtype = dtype.Float16
	for _, d := range dtype.Limited() {
		switch {
		case d.IsFloat8():
			everyCode.dtype = d
			agree(t, exact, copying, dense(dtype.Float32, small, 4099), everyCode)
			agree(t, exact, copying, dense(d, small, 1<<16), halves)
			agree(t, exact, copying, dense(d, small, 99), dense(dtype.Float64, among(1e-45, 0x1p-127, 0x1.8p-127, 1e30, 3.4e38, -1e300), 99))
		case d.IsInteger():
			whole := between(0, math.Ldexp(0.999, d.Digits()))
			for _, other := range []dtype.DType{dtype.Int64, dtype.Float32, dtype.Float64} {
				agree(t, exact, copying, dense(other, small, 515), dense(d, whole, 515))
				agree(t, exact, copying, dense(d, small, 515), dense(other, whole, 515))
			}
		}
	}
}

func TestNaNAndHugeFloatsBecomeTheLeastInteger(t *testing.T) {
	in := dense(dtype.Float32, among(math.NaN(), 1e30, -1e30), 20)
	out := runOn(Open(0), copying, dense(dtype.Int64, small, 20), in)[0]
	for i := range 20 {
		assert.EqualValues(t, math.MinInt64, out.at(i).Int())
	}
}

func TestCopyWithinADTypeKeepsEveryBit(t *testing.T) {
	eachDType(t, func(t *testing.T, d dtype.DType) {
		in := dense(d, small, 4099)
		for i := range in.data {
			in.data[i] = byte(source.Uint32())
		}
		out := runOn(Open(0), copying, dense(d, small, 4099), in)[0]
		edge := margin * d.Size()
		assert.Equal(t, in.data[edge:len(in.data)-edge], out.data[edge:len(in.data)-edge])
	})
}

func TestFillConvertsItsConstant(t *testing.T) {
	eachDType(t, func(t *testing.T, d dtype.DType) {
		for _, value := range []dtype.Scalar{dtype.Float(-0.3), dtype.Float(7.9), dtype.Int(1<<40 + 300), dtype.Truth(true)} {
			agree(t, exact, func(b device.Backend, c *device.Context, o []device.Operand) {
				b.Map(c, &device.Map{Kernel: device.KernelCopy, Out: o[0], In: []device.Input{{Constant: value}}})
			}, scrambled(d, small, 4, 9))
		}
	})
}

func TestMapRoundsThroughTheCommonDTypeButNotItsConstants(t *testing.T) {
	agree(t, exact, func(b device.Backend, c *device.Context, o []device.Operand) {
		in := []device.Input{inputOf(o[1]), {Constant: dtype.Float(0.1)}, inputOf(o[2])}
		b.Map(c, &device.Map{
			Kernel: device.KernelAddcmul, Common: dtype.Float16, Out: o[0], In: in,
			Params: []dtype.Scalar{dtype.Float(1.7)}, Dense: 301,
		})
	}, dense(dtype.Float64, small, 301), dense(dtype.Int32, integers(-5000, 5000), 301), dense(dtype.Float32, between(0, 9), 301))
}

func TestMapHandlesAnyLayout(t *testing.T) {
	const d = dtype.Float32
	fill, add := between(-1, 1), mapping(device.KernelAdd, d, dtype.Float(0.25))
	bothWidths(t, func(t *testing.T) {
		for _, shape := range [][]int{{}, {1}, {3}, {70001}, {131, 257}, {2, 3, 2, 3, 2, 3, 2, 3}, slices.Repeat([]int{2}, 12)} {
			agree(t, exact, add, dense(d, small, shape...), dense(d, fill, shape...), dense(d, fill, shape...))
			agree(t, exact, add, scrambled(d, small, shape...), scrambled(d, fill, shape...), scrambled(d, fill, shape...))
		}
		misaligned := dense(d, fill, 100)
		misaligned.offset++
		agree(t, exact, add, dense(d, small, 100), misaligned, dense(d, fill, 100))
		agree(t, exact, func(b device.Backend, c *device.Context, o []device.Operand) {
			add(b, c, []device.Operand{o[0], o[0], o[1]})
		}, dense(d, fill, 1003), dense(d, fill, 1003))
	})
}

func TestIntegerDivisionByZeroIsRaisedOnce(t *testing.T) {
	const d = dtype.Int64
	divide := mapping(device.KernelTruncDivide, d)
	err := raised(t, func() { runOn(Open(0), divide, dense(d, small, 9), dense(d, small, 9), dense(d, among(0), 9)) })
	assert.Equal(t, errs.Runtime, err.Kind)
	assert.Contains(t, err.Message, "ZeroDivisionError")
	agree(t, exact, divide, dense(d, small, 9), dense(d, small, 9), dense(d, among(2), 9))
}

func TestAFormulaThatLacksTheDTypeIsNamed(t *testing.T) {
	const d = dtype.Int32
	err := raised(t, func() { runOn(Open(0), mapping(device.KernelSqrt, d), dense(d, small, 1), dense(d, small, 1)) })
	assert.Equal(t, "CUDA has no sqrt kernel for int32", err.Message)
}

func TestDivisorsAreExactUpToTheNarrowLimit(t *testing.T) {
	for range 10000 {
		size := 1 + source.IntN(1<<source.IntN(32))
		packed := new(launch).divisors(size).words[1]
		for _, n := range []int{0, size - 1, size, math.MaxInt32, math.MaxInt32/size*size - 1, source.IntN(1 << 31)} {
			if n >= 0 && n <= math.MaxInt32 {
				high := uint32(uint64(n) * uint64(uint32(packed)) >> 32)
				assert.EqualValues(t, n/size, (high+uint32(n))>>(packed>>32), "%d / %d", n, size)
			}
		}
	}
}

func TestInputsThatLieAcrossTheResult(t *testing.T) {
	shape, turned := []int{2, tileHeight + 5, 3, tileWidth + 1}, []int{3 * (tileWidth + 1) * (tileHeight + 5), 1, tileHeight + 5, 3 * (tileHeight + 5)}
	bothWidths(t, func(t *testing.T) {
		for _, other := range [][]int{turned, strides.Contiguous(shape), {0, 1, 0, 0}, {0, 0, 0, 2}} {
			agree(t, exact, func(b device.Backend, c *device.Context, o []device.Operand) {
				b.Map(c, &device.Map{Kernel: device.KernelMul, Common: dtype.Float32, Out: o[0], In: []device.Input{inputOf(o[1]), inputOf(o[2])}})
			}, dense(dtype.Float32, small, shape...), strided(dtype.BFloat16, small, shape, turned), strided(dtype.Float32, small, shape, other))
		}
	})
}
