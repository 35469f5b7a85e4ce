package cpu

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/random"
	"gotensor/engine/strides"
)

// bench times kernels. Beside the mean it reports the best run, which a busy machine spoils less.
type bench struct {
	*testing.B
	c *device.Context
}

func (b bench) time(name string, kernel func()) {
	b.Run(name, func(b *testing.B) {
		best := time.Duration(math.MaxInt64)
		for b.Loop() {
			start := time.Now()
			kernel()
			best = min(best, time.Since(start))
		}
		b.ReportMetric(float64(best)/1e3, "best-µs")
	})
}

func (b bench) of(d dtype.DType, shape ...int) device.Operand {
	x, memory := newOperand(shape, d)
	b.Cleanup(memory.free)
	for i := range strides.Count(shape) {
		dtype.Float(rand.Float64()).Store(d, device.Pointer(advance(x.Addr, d, i)))
	}
	return x
}

func (b bench) floats(shape ...int) device.Operand { return b.of(dtype.Float32, shape...) }

func swapped(x device.Operand, i, j int) device.Operand {
	x.Shape, x.Strides = slices.Clone(x.Shape), slices.Clone(x.Strides)
	x.Shape[i], x.Shape[j], x.Strides[i], x.Strides[j] = x.Shape[j], x.Shape[i], x.Strides[j], x.Strides[i]
	return x
}

func (b bench) timeMap(name string, kernel device.Kernel, out device.Operand, inputs ...device.Operand) {
	m := &device.Map{Kernel: kernel, Common: out.DType, Out: out, Params: []dtype.Scalar{dtype.Int(1)}, Dense: strides.Count(out.Shape)}
	for _, in := range inputs {
		in = expanded(in, out.Shape)
		if m.In = append(m.In, device.Input{Addr: in.Addr, Strides: in.Strides, DType: in.DType}); !slices.Equal(in.Strides, out.Strides) {
			m.Dense = 0
		}
	}
	b.time(name, func() { Backend.Map(b.c, m) })
}

func BenchmarkSmallAdd(tb *testing.B) {
	b := bench{tb, new(device.Context)}
	x := b.floats(16)
	for name, other := range map[string]device.Input{"tensor": {Addr: x.Addr, DType: x.DType}, "constant": {Constant: dtype.Int(2)}} {
		m := &device.Map{
			Kernel: device.KernelAdd, Common: x.DType, Out: x, Dense: 16, Params: []dtype.Scalar{dtype.Int(1)},
			In: []device.Input{{Addr: x.Addr, DType: x.DType}, other},
		}
		b.Run(name, func(tb *testing.B) {
			for tb.Loop() {
				block := Backend.Allocate(b.c, 64)
				m.Out.Addr = block.Addr
				Backend.Map(b.c, m)
				block.Owner.Free(block)
			}
		})
	}
}

func BenchmarkMatMul(tb *testing.B) {
	b := bench{tb, new(device.Context)}
	for _, size := range [][4]int{
		{1, 1024, 1024, 1024}, {1, 384, 384, 384}, {1, 16, 9, 4096}, {1, 32, 144, 4096}, {1, 32, 4096, 144}, {1, 144, 32, 4096},
		{1, 64, 512, 128}, {1, 64, 128, 10}, {1, 1, 1024, 1024}, {1, 1024, 1024, 1}, {64, 32, 144, 64},
	} {
		batch, m, k, n := size[0], size[1], size[2], size[3]
		out, x, y, name := b.floats(batch, m, n), b.floats(batch, m, k), b.floats(batch, k, n), fmt.Sprintf("%dx%dx%dx%d", batch, m, k, n)
		xT, yT := swapped(b.floats(batch, k, m), 1, 2), swapped(b.floats(batch, n, k), 1, 2)
		b.time(name+"/nn", func() { Backend.MatMul(b.c, out, x, y, false) })
		b.time(name+"/nt", func() { Backend.MatMul(b.c, out, x, yT, false) })
		b.time(name+"/tn", func() { Backend.MatMul(b.c, out, xT, y, false) })
	}
	out, x := b.of(dtype.Float64, 1, 1024, 1024), b.of(dtype.Float64, 1, 1024, 1024)
	b.time("float64", func() { Backend.MatMul(b.c, out, x, x, false) })
}

func BenchmarkKernels(tb *testing.B) {
	b := bench{tb, new(device.Context)}
	x, y, big, bigOut := b.floats(64, 32, 8, 8), b.floats(64, 32, 8, 8), b.floats(1024, 1024), b.floats(1024, 1024)
	b.timeMap("add", device.KernelAdd, y, x, x)
	b.timeMap("addChannels", device.KernelAdd, y, x, b.floats(32, 1, 1))
	b.timeMap("addRow10", device.KernelAdd, b.floats(4096, 10), b.floats(4096, 10), b.floats(10))
	b.timeMap("exp", device.KernelExp, y, x)
	b.timeMap("log", device.KernelLog, y, x)
	b.timeMap("tanh", device.KernelTanh, y, x)
	b.timeMap("transpose", device.KernelCopy, bigOut, swapped(big, 0, 1))
	b.timeMap("swapLeading", device.KernelCopy, y, swapped(b.floats(32, 64, 8, 8), 0, 1))
	b.timeMap("toFloat64", device.KernelCopy, b.of(dtype.Float64, x.Shape...), x)
	b.timeMap("toFloat16", device.KernelCopy, b.of(dtype.Float16, x.Shape...), x)
	for name, operands := range map[string][2]device.Operand{
		"sumAll": {b.floats(1, 1), big}, "sum0": {b.floats(1, 1024), big}, "sum1": {b.floats(1024, 1), big},
		"sum023": {b.floats(1, 32, 1, 1), x}, "sumRow10": {b.floats(4096, 1), b.floats(4096, 10)},
		"sumSmall": {b.floats(1, 10), b.floats(64, 10)},
	} {
		b.time(name, func() { Backend.Reduce(b.c, device.Sum, operands[0], operands[1]) })
	}
	logits, scores, row, places := b.floats(64, 10, 1), b.floats(64, 10, 1), b.floats(1, 1024), b.of(dtype.Int64, 1024, 1024)
	b.time("max0", func() { Backend.Reduce(b.c, device.Max, row, big) })
	b.time("logSoftmax", func() { Backend.Softmax(b.c, scores, logits, true) })
	b.time("cumsum", func() { Backend.Scan(b.c, device.Sum, bigOut, big, 0) })
	b.time("sort", func() { Backend.Sort(b.c, bigOut, places, big, 1, false) })

	same := &device.Window{Size: [3]int{1, 3, 3}, Stride: [3]int{1, 1, 1}, Padding: [3]int{0, 1, 1}, Dilation: [3]int{1, 1, 1}, Places: [3]int{1, 8, 8}}
	image, columns := b.floats(64, 16, 1, 8, 8), b.floats(64, 144, 64)
	b.time("unfold", func() { Backend.Unfold(b.c, columns, image, same) })
	b.time("fold", func() { Backend.Fold(b.c, image, columns, same) })
	halve := &device.Window{Size: [3]int{1, 2, 2}, Stride: [3]int{1, 2, 2}, Dilation: [3]int{1, 1, 1}, Places: [3]int{1, 4, 4}}
	planes, pooled, indices := b.floats(2048, 1, 8, 8), b.floats(2048, 16), b.of(dtype.Int64, 2048, 16)
	b.time("maxPool", func() { Backend.MaxPool(b.c, pooled, indices, planes, halve) })
	unpool := &device.Indexing{
		Dense: pooled, Indexed: device.Operand{Addr: planes.Addr, Shape: pooled.Shape, Strides: []int{64, 0}, DType: planes.DType},
		Indices: []device.Index{{Addr: indices.Addr, Strides: indices.Strides, Dim: 1, Size: 64, Step: 1}},
	}
	b.time("gather", func() { Backend.Gather(b.c, unpool) })
	b.time("scatterAdd", func() { Backend.Scatter(b.c, unpool, true) })

	g := random.New(0)
	for name, distribution := range map[string]device.Distribution{"uniform": device.Uniform, "normal": device.Normal, "bernoulli": device.Bernoulli} {
		b.time(name, func() { Backend.Random(b.c, y, device.Draw{Distribution: distribution, A: 0.5, B: 1}, g) })
	}
}
