package cuda

import (
	"errors"
	"math"
	"os"
	"sync/atomic"

	"gotensor/engine/cuda/driver"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// maxBatch keeps a call within the height of a grid, which some cuBLAS kernels give to the batch.
const maxBatch = 65535

// fillsProducts sets a result to NaN before cuBLAS writes it. compute-sanitizer doesn't see the bulk
// stores of its newer kernels, and would take all that they wrote to be uninitialised.
var fillsProducts = os.Getenv("GOTENSOR_CUDA_FILL_PRODUCTS") == "1"

var allowsTF32 atomic.Bool

// AllowTF32 says whether float32 products may cut their factors to 10 bits of fraction.
func AllowTF32(allowed bool) { allowsTF32.Store(allowed) }

// MatMul sets out[i] = left[i] × right[i], or adds that if accumulate is set. For factors of a half type,
// out may also be float32.
func (b *Backend) MatMul(c *device.Context, out, left, right device.Operand, accumulate bool) {
	b.multiply(c, out, left, right, device.Operand{}, accumulate)
}

// MatMulAdd sets out[i] = left[i] × right[i] + addend[i].
func (b *Backend) MatMulAdd(c *device.Context, out, left, right, addend device.Operand) {
	b.multiply(c, out, left, right, addend, true)
}

// multiply takes an optional addend, which it accumulates onto in place of out's own elements.
func (b *Backend) multiply(c *device.Context, out, left, right, addend device.Operand, accumulate bool) {
	startFromAddend := func() {
		if addend.DType != dtype.None {
			b.copyElements(c, out, addend)
		}
	}
	if !out.DType.IsFloat() {
		startFromAddend()
		b.integerMatMul(c, out, left, right, accumulate)
		return
	}
	if out.DType.IsFloat8() {
		panic(errs.New(errs.NotImplemented, "CUDA has no matrix product for %s: convert the factors first", out.DType))
	}
	if paysToPad(out, left, right) {
		b.multiplyPadded(c, out, left, right, addend, accumulate)
		return
	}
	if fillsProducts && (!accumulate || addend.DType != dtype.None && addend.Addr != out.Addr) {
		b.fill(c, out, math.NaN())
	}
	handle := b.blas.get(c, b.stream(c), b.newBLAS)
	if b.capturing(c.Stream(b.index)) != nil {
		// Graphs share the handle but may run at the same time, so each brings its own workspace.
		workspace := b.Allocate(c, workspaceBytes(b.gpu.Properties))
		defer b.Free(workspace)
		b.check(handle.SetWorkspace(workspace.Addr, workspace.Bytes))
	}
	// To cuBLAS a row-major matrix is its transpose, so it is asked for outᵀ = rightᵀ × leftᵀ.
	p := driver.Product{
		DType: left.DType, Result: out.DType, M: out.Shape[2], N: out.Shape[1], K: left.Shape[2],
		Accumulate: accumulate, TF32: allowsTF32.Load(),
	}
	inputs := [...]*driver.Matrices{&p.A, &p.B}
	for i, o := range [...]device.Operand{right, left} {
		var ok bool
		if *inputs[i], ok = asMatrices(o); ok {
			continue
		}
		packed, block := b.padded(c, o, o.Shape[1], o.Shape[2])
		defer b.Free(block)
		*inputs[i], _ = asMatrices(packed)
	}
	p.C, _ = asMatrices(out)
	if b.multiplyWithBias(c, handle, p, addend) {
		return
	}
	startFromAddend()
	b.batch.flush(b)
	for batch := out.Shape[0]; batch > 0; batch -= p.Batch {
		p.Batch = min(batch, maxBatch)
		b.check(handle.Multiply(p))
		for _, m := range inputs {
			m.Addr += uintptr(p.Batch * m.Stride * p.DType.Size())
		}
		p.C.Addr += uintptr(p.Batch * p.C.Stride * p.Result.Size())
	}
}

// multiplyWithBias reports whether the addend is one row repeated, which cuBLASLt has added in the product.
func (b *Backend) multiplyWithBias(c *device.Context, handle *driver.BLAS, p driver.Product, addend device.Operand) bool {
	if addend.DType == dtype.None || addend.Shape[0] > 1 || addend.Strides[1] != 0 && p.N > 1 ||
		(p.A.Addr|p.B.Addr|p.C.Addr|addend.Addr)%driver.BiasAlignment != 0 {
		return false
	}
	workspace := b.Allocate(c, driver.BiasWorkspace)
	defer b.Free(workspace)
	b.batch.flush(b)
	err := handle.MultiplyWithBias(p, addend.Addr, workspace.Addr)
	if !errors.Is(err, errors.ErrUnsupported) {
		b.check(err)
	}
	return err == nil
}

// workspaceBytes returns the size that cuBLAS's manual recommends.
func workspaceBytes(gpu Properties) int {
	if gpu.Major >= 9 {
		return 32 << 20
	}
	return 4 << 20
}

func (b *Backend) newBLAS(s driver.Stream) (handle *driver.BLAS) {
	b.check(b.withRoom(func() (err error) {
		handle, err = b.gpu.NewBLAS(s)
		return err
	}))
	return handle
}

// asMatrices describes an operand's transposes to cuBLAS, which needs a stride of 1 one way and at
// least that way's size the other. It insists on the latter even for a single row or column.
func asMatrices(o device.Operand) (m driver.Matrices, ok bool) {
	leading := func(inner, outer int) (int, bool) {
		distance := o.Strides[outer]
		if o.Shape[outer] == 1 {
			distance = o.Shape[inner]
		}
		return distance, (o.Shape[inner] == 1 || o.Strides[inner] == 1) && distance >= o.Shape[inner]
	}
	m.Addr = o.Addr
	if o.Shape[0] > 1 {
		m.Stride = o.Strides[0]
	}
	if m.Leading, ok = leading(2, 1); !ok {
		m.Transposed = true
		m.Leading, ok = leading(1, 2)
	}
	return m, ok
}

func (b *Backend) integerMatMul(c *device.Context, out, left, right device.Operand, accumulate bool) {
	var loop strides.Loop
	loop.Plan(out.Shape, out.Strides,
		[]int{left.Strides[0], left.Strides[1], 0}, []int{right.Strides[0], 0, right.Strides[2]})
	count := strides.Count(out.Shape)
	b.prepare(c, matMulFamily.variant(0, needsWide(out, left, right), out.DType), "matmul").
		addresses(out.Addr, left.Addr, right.Addr).ints(count, left.Shape[2], left.Strides[2], right.Strides[1]).
		flag(accumulate).layout(&loop).run(count)
}
