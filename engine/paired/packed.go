package paired

import (
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// These kernels need adjacent elements, so they work on packed copies of the parts.

// scratch returns a contiguous operand, and the function that frees it.
func (b Backend) scratch(c *device.Context, shape []int, d dtype.DType) (device.Operand, func()) {
	block := b.Allocate(c, strides.Count(shape)*d.Size())
	return device.Operand{Addr: block.Addr, Shape: shape, Strides: strides.Contiguous(shape), DType: d}, func() { b.Free(block) }
}

func (b Backend) apply(c *device.Context, kernel device.Kernel, out, in device.Operand) {
	b.Map(c, &device.Map{
		Kernel: kernel, Common: out.DType, Out: out,
		In: []device.Input{{Addr: in.Addr, Strides: in.Strides, DType: in.DType}},
	})
}

func (b Backend) copy(c *device.Context, out, in device.Operand) {
	if in.DType == dtype.Complex64 {
		b.apply(c, device.KernelCopy, asWords(out), asWords(in))
	} else {
		b.apply(c, device.KernelCopy, pairs(out), pairs(in))
	}
}

// MatMul uses x × y = Re(x) × y + Im(x) × iy, in which a row of complex numbers is twice as many reals.
func (b Backend) MatMul(c *device.Context, out, x, y device.Operand, accumulate bool) {
	if b.OnHost && b.multiplyVector(c, out, x, y, accumulate) {
		return
	}
	widened := func(o device.Operand) device.Operand {
		o = part(o, 0)
		o.Shape, o.Strides[2] = []int{o.Shape[0], o.Shape[1], 2 * o.Shape[2]}, 1
		return o
	}
	packed, free := b.scratch(c, y.Shape, y.DType)
	defer free()
	b.copy(c, packed, y)
	b.Backend.MatMul(c, widened(out), part(x, 0), widened(packed), accumulate)
	switch {
	case b.OnHost && y.DType == dtype.Complex64:
		pool.For(c, turning[float32]{simd.Complex32.Turn, packed}, strides.Count(y.Shape), 2)
	case b.OnHost && y.DType == dtype.Complex128:
		pool.For(c, turning[float64]{simd.Complex64.Turn, packed}, strides.Count(y.Shape), 4)
	default:
		b.apply(c, device.KernelNeg, part(packed, 0), part(y, 1))
		b.apply(c, device.KernelCopy, part(packed, 1), part(y, 0))
	}
	b.Backend.MatMul(c, widened(out), part(x, 1), widened(packed), true)
}

// turning is the job of multiplying an array by i, in place.
type turning[T simd.Float] struct {
	turn  simd.Pointwise[T]
	array device.Operand
}

func (j turning[T]) Run(from, to int) {
	first := (*T)(element(j.array, from))
	j.turn(2*(to-from), first, first, nil, nil, 0)
}

// Unfold unfolds each part.
func (b Backend) Unfold(c *device.Context, columns, image device.Operand, w *device.Window) {
	b.byParts(c, columns, image, func(out, in device.Operand) { b.Backend.Unfold(c, out, in, w) })
}

// Fold folds each part.
func (b Backend) Fold(c *device.Context, image, columns device.Operand, w *device.Window) {
	b.byParts(c, image, columns, func(out, in device.Operand) { b.Backend.Fold(c, out, in, w) })
}

func (b Backend) byParts(c *device.Context, out, in device.Operand, kernel func(out, in device.Operand)) {
	packedOut, freeOut := b.scratch(c, out.Shape, out.DType.Real())
	defer freeOut()
	packedIn, freeIn := b.scratch(c, in.Shape, in.DType.Real())
	defer freeIn()
	for which := range 2 {
		b.apply(c, device.KernelCopy, packedIn, part(in, which))
		kernel(packedOut, packedIn)
		b.apply(c, device.KernelCopy, part(out, which), packedOut)
	}
}
