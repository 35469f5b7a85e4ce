package cuda

import (
	"gotensor/engine/cuda/driver"
	"gotensor/engine/device"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// maxBatch keeps a call within the height of a grid, which some cuBLAS kernels give to the batch.
const maxBatch = 65535

// MatMul sets out[i] = left[i] × right[i], or adds that if accumulate is set.
func (b *Backend) MatMul(c *device.Context, out, left, right device.Operand, accumulate bool) {
	if !out.DType.IsFloat() {
		b.integerMatMul(c, out, left, right, accumulate)
		return
	}
	if out.DType.IsFloat8() {
		panic(errs.New(errs.NotImplemented, "CUDA has no matrix product for %s: convert the factors first", out.DType))
	}
	handle := b.blas.get(c, b.stream(c), b.newBLAS)
	if b.capturing(c.Stream(b.index)) != nil {
		// Graphs share the handle but may run at the same time, so each brings its own workspace.
		workspace := b.Allocate(c, workspaceBytes(b.gpu.Properties))
		defer b.Free(workspace)
		b.check(handle.SetWorkspace(workspace.Addr, workspace.Bytes))
	}
	// To cuBLAS a row-major matrix is its transpose, so it is asked for outᵀ = rightᵀ × leftᵀ.
	p := driver.Product{DType: out.DType, M: out.Shape[2], N: out.Shape[1], K: left.Shape[2], Accumulate: accumulate}
	inputs := [...]*driver.Matrices{&p.A, &p.B}
	for i, o := range [...]device.Operand{right, left} {
		var ok bool
		if *inputs[i], ok = asMatrices(o); ok {
			continue
		}
		if o.Strides[0] == 0 {
			o.Shape = []int{1, o.Shape[1], o.Shape[2]}
		}
		packed, block := b.scratch(c, o.DType, o.Shape...)
		defer b.Free(block)
		b.copyElements(c, packed, o)
		*inputs[i], _ = asMatrices(packed)
	}
	p.C, _ = asMatrices(out)
	for batch := out.Shape[0]; batch > 0; batch -= p.Batch {
		p.Batch = min(batch, maxBatch)
		b.check(handle.Multiply(p))
		for _, m := range [...]*driver.Matrices{&p.A, &p.B, &p.C} {
			m.Addr += uintptr(p.Batch * m.Stride * p.DType.Size())
		}
	}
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
