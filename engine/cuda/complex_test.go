package cuda

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"

	"gotensor/engine/cpu"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// mapComplex runs a kernel on either back end. The first operand is the result.
func mapComplex(kernel device.Kernel, common dtype.DType, conjugate [device.MaxInputs]bool, params ...dtype.Scalar) work {
	return func(b device.Backend, c *device.Context, o []device.Operand) {
		m, onCPU := &device.Map{Kernel: kernel, Common: common, Out: o[0], Params: params}, cpu.ComplexMap{Kernel: kernel, Common: common, Out: o[0], Params: params}
		for i, in := range o[1:] {
			m.In, onCPU.In = append(m.In, inputOf(in)), append(onCPU.In, cpu.ComplexInput{Operand: in, Conjugate: conjugate[i]})
		}
		if gpu, able := b.(device.ComplexMapper); able {
			gpu.MapComplex(c, m, conjugate)
		} else {
			onCPU.Run(c)
		}
	}
}

func complexOf(parts values) values {
	return func(r *rand.Rand) dtype.Scalar { return dtype.Complex(complex(parts(r).Float(), parts(r).Float())) }
}

// agreeOnComplex requires each part to be the CPU's, or within a bound relative to the greater of the number's size and 1.
func agreeOnComplex(t *testing.T, bound float64, run work, arrays ...array) {
	t.Helper()
	wanted, result := runOn(cpu.Backend, run, arrays...)[0], runOn(Open(0), run, arrays...)[0]
	failures := 0
	for i := -margin; i < len(wanted.data)/wanted.dtype.Size()-margin && failures < 12; i++ {
		want, got := wanted.at(i).Complex(), result.at(i).Complex()
		near := func(x, y float64) bool {
			size := cmplx.Abs(want)
			if math.IsNaN(size) || math.IsInf(size, 0) {
				size = math.Abs(x)
			}
			return x == y || math.IsNaN(x) && math.IsNaN(y) || !math.IsInf(x, 0) && math.Abs(x-y) <= bound*max(1, size)
		}
		if !near(real(want), real(got)) || !near(imag(want), imag(got)) {
			var inputs []dtype.Scalar
			for _, a := range arrays[1:] {
				inputs = append(inputs, dtype.Load(a.dtype, unsafe.Pointer(&a.data[(margin+i)*a.dtype.Size()%len(a.data)])))
			}
			failures++
			t.Errorf("offset %d has %v, where the CPU has %v; dense inputs have %v there", i, got, want, inputs)
		}
	}
}

func TestComplexFormulasAgreeWithTheCPU(t *testing.T) {
	const count = 2000
	for kernel, e := range expressions {
		if e.complex == "" {
			continue
		}
		t.Run(e.name, func(t *testing.T) {
			parts := complexOf(mostly(between(-3, 3), specials, 2))
			arrays := []array{dense(dtype.Complex128, small, count)}
			if e.predicate {
				arrays[0] = dense(dtype.Bool, small, count)
			}
			for range e.inputs {
				arrays = append(arrays, dense(dtype.Complex128, parts, count))
			}
			params := []dtype.Scalar{dtype.Complex(0.5 - 2i)}[:e.params]
			agreeOnComplex(t, 64*epsilons[dtype.Float64], mapComplex(device.Kernel(kernel), dtype.Complex128, [device.MaxInputs]bool{}, params...), arrays...)
		})
	}
}

func TestComplexOperandsMayBeStridedConjugateOrReal(t *testing.T) {
	bothWidths(t, func(t *testing.T) {
		shape, whole, d := []int{3, 5, 37}, complexOf(small), dtype.Complex64
		agreeOnComplex(t, exact, mapComplex(device.KernelAddcmul, d, [device.MaxInputs]bool{2: true}, dtype.Complex(2i)), dense(d, whole, shape...),
			scrambled(dtype.Int16, small, shape...), strided(d, whole, shape, []int{0, 1, 0}), scrambled(d, whole, shape...))
		agreeOnComplex(t, epsilons[dtype.Float32], mapComplex(device.KernelAbs, d, [device.MaxInputs]bool{}),
			dense(dtype.Float32, small, shape...), scrambled(d, complexOf(between(-1e30, 1e30)), shape...))
		agreeOnComplex(t, exact, mapComplex(device.KernelCopy, d, [device.MaxInputs]bool{}), dense(d, whole, shape...),
			scrambled(dtype.Float32, specials, shape...), dense(dtype.Float32, specials, shape...))
	})
}

func TestAKernelWithoutAComplexFormulaIsRefused(t *testing.T) {
	z := dense(dtype.Complex64, small, 3)
	err := raised(t, func() { runOn(Open(0), mapComplex(device.KernelFloor, z.dtype, [device.MaxInputs]bool{}), z, z) })
	assert.ErrorContains(t, err, "complex tensors are not supported")
}
