package cuda

import (
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// rowsFrom returns some rows of a contiguous matrix, as a batch of one. A missing operand stays missing.
func rowsFrom(o device.Operand, first, count int) device.Operand {
	if o.DType == dtype.None {
		return o
	}
	width := o.Shape[1]
	return device.Operand{
		Addr: o.Addr + uintptr(first*width*o.DType.Size()), DType: o.DType, Shape: []int{1, count, width}, Strides: []int{0, width, 1},
	}
}

// transposed swaps the rows and columns of a batch of matrices.
func transposed(o device.Operand) device.Operand {
	o.Shape, o.Strides = []int{o.Shape[0], o.Shape[2], o.Shape[1]}, []int{o.Strides[0], o.Strides[2], o.Strides[1]}
	return o
}

// eachStep calls step with each one's first row and size.
func eachStep(c *device.Context, sizes []int, backwards bool, step func(first, size int)) {
	firsts := make([]int, len(sizes)+1)
	for i, size := range sizes {
		firsts[i+1] = firsts[i] + size
	}
	order := slices.All(sizes)
	if backwards {
		order = slices.Backward(sizes)
	}
	const stepsPerPoll = 1024
	for i, size := range order {
		if step(firsts[i], size); (i+1)%stepsPerPoll == 0 {
			c.Poll()
		}
	}
}

// runCell launches a kernel whose parameters are a Step and then some addresses.
func (b *Backend) runCell(c *device.Context, name string, r device.Recurrence, first, size int, more ...uintptr) {
	units := r.Hidden.Shape[1]
	l := b.prepare(c, cellFamily.variant(int(r.Kind), size*r.Gates.Shape[1] >= narrowLimit, r.Hidden.DType), name)
	l.addresses(r.Hidden.Addr, r.Cell.Addr)
	for _, o := range [...]device.Operand{r.Gates, r.Before, r.Kept} {
		l.addresses(rowsFrom(o, first, size).Addr)
	}
	l.divisors(units).ints(size * units).addresses(more...).run(size * units)
}

// Recur takes r's states through all steps, with a product and one kernel for each.
func (b *Backend) Recur(c *device.Context, outputs, bias device.Operand, r device.Recurrence) {
	products, block := b.scratch(c, outputs.DType, r.Hidden.Shape[0], r.Gates.Shape[1])
	defer b.Free(block)
	weight := transposed(rowsFrom(r.Weight, 0, r.Weight.Shape[0]))
	eachStep(c, r.Sizes, r.Reverse, func(first, size int) {
		b.MatMul(c, rowsFrom(products, 0, size), rowsFrom(r.Hidden, 0, size), weight, false)
		b.runCell(c, "cell_step", r, first, size, rowsFrom(outputs, first, size).Addr, products.Addr, bias.Addr)
	})
}

// RecurGradient goes back through the steps.
func (b *Backend) RecurGradient(c *device.Context, ofInput, ofHidden, grad device.Operand, r device.Recurrence) {
	if ofHidden.DType == dtype.None {
		ofHidden = ofInput
	}
	weight := rowsFrom(r.Weight, 0, r.Weight.Shape[0])
	eachStep(c, r.Sizes, !r.Reverse, func(first, size int) {
		fromHidden := rowsFrom(ofHidden, first, size)
		b.runCell(c, "cell_gradient", r, first, size, rowsFrom(ofInput, first, size).Addr, fromHidden.Addr, rowsFrom(grad, first, size).Addr)
		b.MatMul(c, rowsFrom(r.Hidden, 0, size), fromHidden, weight, r.Kind == device.GRU)
	})
}
