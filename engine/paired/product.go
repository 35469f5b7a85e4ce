package paired

import (
	"slices"
	"unsafe"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// Products mix the two parts, so they are loops on the host.

const termCost = 4 * pool.ScalarCost

func (b Backend) requireHost() {
	if !b.OnHost {
		panic(errs.New(errs.NotImplemented, "products of many complex numbers are supported only on the CPU"))
	}
}

func element(o device.Operand, offset int) unsafe.Pointer {
	return device.Pointer(o.Addr + uintptr(offset*o.DType.Size()))
}

type complexNumber interface{ complex64 | complex128 }

// product and runningProduct multiply in double precision. They widen half-precision elements first.
func (b Backend) product(c *device.Context, out, in device.Operand) {
	in, free := b.multipliable(c, in)
	defer free()
	folded := slices.Clone(in.Shape)
	for dim, size := range out.Shape {
		if size > 1 {
			folded[dim] = 1
		}
	}
	var lanes, factors strides.Loop
	lanes.PlanRowMajor(out.Shape, out.Strides, in.Strides)
	factors.PlanRowMajor(folded, in.Strides)
	if strides.Count(in.Shape) > 0 && multiplyColumns(c, out, in, &lanes, &factors) {
		return
	}
	multiply, step := runMultiplier(in.DType), factors.Steps(0)[0]
	// A few long lanes are cut into parts, for the threads to share.
	const longestRun, enoughParts = 1 << 14, 1 << 10
	count, length := strides.Count(out.Shape), strides.Count(folded)
	part := max(longestRun, strides.CeilDiv(length, strides.CeilDiv(enoughParts, max(count, 1))))
	parts := max(strides.CeilDiv(length, part), 1)
	var partial []complex128
	if parts > 1 {
		partial = make([]complex128, count*parts)
	}
	pool.For(c, pool.Func(func(from, to int) {
		var lane, factor [2]int
		room := memory.NewScratch[complex128](productWidth)
		defer memory.Release(room)
		for item := from; item < to; item++ {
			lanes.Offsets(item/parts, lane[:])
			total, first := complex128(1), item%parts*part
			for end := min(first+part, length); first < end; {
				pool.Heed()
				factors.Offsets(first, factor[:1])
				n := min(factors.Sizes[0]-first%factors.Sizes[0], end-first, longestRun)
				if quick, ok := multiplyArray(total, in, lane[1]+factor[0], step, n, room); ok {
					total = quick
				} else {
					total = multiply(total, element(in, lane[1]+factor[0]), step, n)
				}
				first += n
			}
			if parts > 1 {
				partial[item] = total
			} else {
				dtype.Complex(total).Store(out.DType, element(out, lane[0]))
			}
		}
	}), count*parts, min(length, part, 1<<40)*termCost+64)
	var lane [2]int
	for i := range len(partial) / parts {
		lanes.Offsets(i, lane[:])
		dtype.Complex(multiplyRun[complex128](1, unsafe.Pointer(&partial[i*parts]), 1, parts)).Store(out.DType, element(out, lane[0]))
	}
}

// multiplyRun takes neighbours together first, so that the products don't all wait for each other.
func multiplyRun[T complexNumber](total complex128, first unsafe.Pointer, step, n int) complex128 {
	at, i := func(i int) complex128 { return complex128(*simd.Offset((*T)(first), i*step)) }, 0
	for ; i+3 <= n && unsafe.Sizeof(T(0)) == 8; i += 3 {
		total *= at(i) * at(i+1) * at(i+2)
	}
	for ; i < n; i++ {
		total *= at(i)
	}
	return total
}

func (b Backend) runningProduct(c *device.Context, out, in device.Operand, dim int) {
	in, free := b.multipliable(c, in)
	defer free()
	written := out
	if out.DType != in.DType {
		written = in
		defer b.apply(c, device.KernelCopy, pairs(out), pairs(written))
	}
	shape := slices.Clone(in.Shape)
	shape[dim] = 1
	var lanes strides.Loop
	lanes.PlanRowMajor(shape, written.Strides, in.Strides)
	multiply := multiplyRunning[complex128]
	if in.DType == dtype.Complex64 {
		multiply = multiplyRunning[complex64]
	}
	pool.For(c, pool.Func(func(from, to int) {
		var lane [2]int
		for item := from; item < to; item++ {
			lanes.Offsets(item, lane[:])
			multiply(element(written, lane[0]), written.Strides[dim], element(in, lane[1]), in.Strides[dim], in.Shape[dim])
		}
	}), strides.Count(shape), in.Shape[dim]*termCost+64)
}

func multiplyRunning[T complexNumber](out unsafe.Pointer, outStep int, in unsafe.Pointer, inStep, n int) {
	total := complex128(1)
	for i := range n {
		total *= complex128(*simd.Offset((*T)(in), i*inStep))
		*simd.Offset((*T)(out), i*outStep) = T(total)
	}
}

// multipliable returns an operand in its compute type, and the function that frees any copy.
func (b Backend) multipliable(c *device.Context, in device.Operand) (device.Operand, func()) {
	if b.requireHost(); in.DType == in.DType.Compute() {
		return in, func() {}
	}
	wide, free := b.scratch(c, in.Shape, in.DType.Compute())
	b.copy(c, wide, in)
	return wide, free
}
