package cpu

import (
	"testing"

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

func TestBroadcastIntegerArithmeticWrapsAround(t *testing.T) {
	check(t, func(t trial) {
		d, rows, columns := pick(t, dtype.Uint8, dtype.Int8, dtype.Int16, dtype.Int32), 4+t.IntN(4), 128+t.IntN(pick(t, 70, 17000))
		out, line, column := t.contiguous(d, rows, columns), t.contiguous(d, columns), t.contiguous(d, rows)
		values := map[*tensor][]int64{}
		for _, in := range []*tensor{&line, &column} {
			for p := range positions(in.Shape) {
				values[in] = append(values[in], t.Int64())
				in.set(p, dtype.Int(values[in][p[0]]))
			}
		}
		Backend.Map(t.c, &device.Map{Kernel: device.KernelMul, Common: d, Out: out.Operand, In: []device.Input{
			{Addr: line.Addr, Strides: []int{0, 1}, DType: d}, {Addr: column.Addr, Strides: []int{1, 0}, DType: d},
		}})
		for p := range positions(out.Shape) {
			t.holds(out, p, dtype.Int(values[&column][p[0]]*values[&line][p[1]]))
		}
	})
}
