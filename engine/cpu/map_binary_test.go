package cpu

import (
	"testing"

	"github.com/stretchr/testify/require"

	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

func TestDenseIntegerArithmeticWrapsAround(t *testing.T) {
	kernels := []struct {
		id    device.Kernel
		plain func(a, b int64) int64
	}{
		{device.KernelAdd, func(a, b int64) int64 { return a + b }},
		{device.KernelSub, func(a, b int64) int64 { return a - b }},
		{device.KernelMul, func(a, b int64) int64 { return a * b }},
		{device.KernelBitwiseAnd, func(a, b int64) int64 { return a & b }},
		{device.KernelBitwiseOr, func(a, b int64) int64 { return a | b }},
		{device.KernelBitwiseXor, func(a, b int64) int64 { return a ^ b }},
	}
	check(t, func(t trial) {
		d := pick(t, dtype.Uint8, dtype.Int8, dtype.Int16, dtype.Int32, dtype.Int64)
		kernel, n := pick(t, kernels...), fewElements+t.IntN(pick(t, 100, 100, 40000))
		m, values := &device.Map{Kernel: kernel.id, Common: d, Dense: n}, [2][]int64{}
		if kernel.id == device.KernelAdd || kernel.id == device.KernelSub {
			m.Params = []dtype.Scalar{dtype.Int(1)}
		}
		out, constant := t.contiguous(d, n), t.IntN(4)
		for i := range values {
			in, v := pick(t, t.contiguous(d, n), []tensor{out, t.contiguous(d, n)}[i]), t.Int64()
			for p := range positions(in.Shape) {
				if i != constant {
					v = t.Int64()
				}
				in.set(p, dtype.Int(v))
				values[i] = append(values[i], v)
			}
			if m.In = append(m.In, device.Input{Addr: in.Addr, Strides: in.Strides, DType: d}); i == constant {
				m.In[i] = device.Input{Constant: dtype.Int(v)}
			}
		}
		m.Out = out.Operand
		Backend.Map(t.c, m)
		for p := range positions(out.Shape) {
			t.holds(out, p, dtype.Int(kernel.plain(values[0][p[0]], values[1][p[0]])))
		}
	})
}

func TestBinaryRoutinesMatchTheGeneratedLoops(t *testing.T) {
	for kernel := range device.Kernel(len(loops)) {
		for d := range dtype.Float64 + 1 {
			if simd.BinaryFor(kernel, d) != nil {
				checkBinary(t, kernel, d)
			}
		}
	}
}

func checkBinary(t *testing.T, kernel device.Kernel, d dtype.DType) {
	checkBriefly(t, func(t trial) {
		value := t.awkward(d)
		if d == dtype.Bool {
			value = func() float64 { return float64(t.IntN(2)) }
		} else if d.IsInteger() {
			value = func() float64 { return float64(t.Int64() >> t.IntN(64) * pick[int64](t, 1, -1)) }
		}
		lanes := simd.VectorBytes / d.Size()
		for _, shape := range [][]int{{130, lanes}, {110, lanes + 1}, {50, 3*lanes - 1}, {2, 8*tileArea + 3}} {
			layouts := [][]int{{shape[1] + 3, 1}, {0, 1}, {2, 0}}
			out := t.output(d, shape, layouts[0]).filled(value)
			m := &device.Map{Kernel: kernel, Common: d, Out: out.Operand, Params: []dtype.Scalar{dtype.Int(1)}}
			special, operands := t.IntN(2), [2]tensor{}
			for i := range operands {
				if operands[i] = pick(t, out, t.output(d, shape, layouts[0]).filled(value)); i == special {
					operands[i] = t.output(d, shape, pick(t, layouts...)).filled(value)
				}
				m.In = append(m.In, device.Input{Addr: operands[i].Addr, Strides: operands[i].Strides, DType: d})
			}
			want := t.contiguous(d, shape...)
			plain := *m
			plain.Out = want.Operand
			tiles := tileMap(&plain)
			r := routine{loop: loops[kernel].forCommon(d), compute: d.Compute(), result: d.Compute()}
			if loops[kernel].predicate {
				r.result = dtype.Bool
			}
			tiledMap{launch{&plain, r}, tiles}.Run(0, tiles.count())
			require.True(t, mapBinary(t.c, m))
			for p := range positions(shape) {
				t.holds(out, p, want.get(p...))
			}
		}
	})
}

func TestArithmeticOnTwoInputsWithGaps(t *testing.T) {
	check(t, func(t trial) {
		d, shape := pick(t, dtype.Float32, dtype.Float64, dtype.Int64), []int{3, 200 + t.IntN(9)}
		spaced := func() tensor { return t.output(d, shape, []int{1500, pick(t, 2, 5, 7)}).filled(t.small) }
		a, b, out := spaced(), spaced(), t.contiguous(d, shape...)
		kernel := pick(t, device.KernelAdd, device.KernelSub, device.KernelMul)
		Backend.Map(t.c, &device.Map{Kernel: kernel, Common: d, Out: out.Operand, Params: []dtype.Scalar{dtype.Int(1)}, In: []device.Input{
			{Addr: a.Addr, Strides: a.Strides, DType: d}, {Addr: b.Addr, Strides: b.Strides, DType: d},
		}})
		for p := range positions(shape) {
			x, y := a.get(p...).Float(), b.get(p...).Float()
			t.holds(out, p, dtype.Float(where(kernel == device.KernelMul, x*y, where(kernel == device.KernelAdd, x+y, x-y))))
		}
	})
}
