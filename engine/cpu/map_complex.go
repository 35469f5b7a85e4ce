package cpu

import (
	"unsafe"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// Cycle is an array that repeats itself for as long as a launch needs.
type Cycle struct {
	Addr   uintptr
	DType  dtype.DType
	Length int
}

// ComplexMap is a pointwise launch on complex numbers.
type ComplexMap struct {
	Kernel device.Kernel
	// Common is Complex64 or Complex128. Each operand is of that dtype or its parts', and a predicate's Out is Bool.
	Common dtype.DType
	Out    Cycle
	In     []Cycle
	Params []dtype.Scalar
}

// IsComplexPredicate reports whether a kernel gives bools for complex inputs. It panics if the kernel takes none.
func IsComplexPredicate(kernel device.Kernel) bool {
	if loops[kernel].complex128 == nil {
		panic(errs.New(errs.NotImplemented, "complex tensors are not supported"))
	}
	return loops[kernel].predicate
}

// Run does sums and products in the operands' precision, and all else in double precision.
func (m ComplexMap) Run(c *device.Context) {
	j, cost := complexMap{ComplexMap: m, compute: m.Common}, 4
	if m.Common == dtype.Complex64 {
		j.loop = complexVectorLoop[float32](m)
	} else {
		j.loop = complexVectorLoop[float64](m)
	}
	if j.loop == nil {
		j.loop, j.compute, cost = loops[m.Kernel].complex128, dtype.Complex128, 40
	}
	pool.For(c, j, m.Out.Length, cost)
}

func complexVectorLoop[T floating](m ComplexMap) loop {
	product := func(second int) loop {
		return func(b block) {
			simd.FourierOf[T]().Multiply(b.n, (*simd.Complex[T])(b.out), (*simd.Complex[T])(b.in[0]), (*simd.Complex[T])(b.in[second]))
		}
	}
	onParts := func(routine simd.Pointwise[T], s float64) loop {
		return func(b block) { routine(2*b.n, (*T)(b.out), (*T)(b.in[0]), (*T)(b.in[1]), nil, T(s)) }
	}
	switch last, routines := m.In[len(m.In)-1], simd.MathOf[T](); {
	case m.Kernel == device.KernelMul:
		return product(1)
	case m.Kernel == device.KernelPow && last.Length == 1 && dtype.Load(last.DType, device.Pointer(last.Addr)).Complex() == 2:
		return product(0)
	case m.Kernel == device.KernelNeg:
		return onParts(routines.Neg, 0)
	case m.Kernel == device.KernelAdd && imag(m.Params[0].Complex()) == 0:
		return onParts(routines.Add, real(m.Params[0].Complex()))
	case m.Kernel == device.KernelSub && imag(m.Params[0].Complex()) == 0:
		return onParts(routines.Add, -real(m.Params[0].Complex()))
	}
	return nil
}

// complexMap is ComplexMap's job. An item is an element.
type complexMap struct {
	ComplexMap
	loop    loop
	compute dtype.DType
}

func (j complexMap) Run(from, to int) {
	const tileElements = 1024
	tile := min(tileElements, to-from)
	buffers := newScratch((len(j.In) + 1) * tile * j.compute.Size())
	defer buffers.free()
	buffer := func(i int) uintptr { return buffers.part(i, len(j.In)+1) }
	b := block{params: j.Params}
	for start := from; start < to; start += b.n {
		b.n = min(tile, to-start)
		for i, in := range j.In {
			switch first := start % in.Length; {
			case in.DType == j.compute && first+b.n <= in.Length:
				b.in[i] = device.Pointer(advance(in.Addr, in.DType, first))
			case in.Length > 1 || start == from:
				in.read(buffer(i), j.compute, first, b.n)
				b.in[i] = device.Pointer(buffer(i))
			}
		}
		out := advance(j.Out.Addr, j.Out.DType, start)
		if j.Out.DType == j.compute || j.Out.DType == dtype.Bool {
			b.out = device.Pointer(out)
			j.loop(b)
			continue
		}
		b.out = device.Pointer(buffer(len(j.In)))
		j.loop(b)
		convertComplex(out, j.Out.DType, uintptr(b.out), j.compute, b.n)
	}
}

// read converts n elements, from first on.
func (c Cycle) read(to uintptr, d dtype.DType, first, n int) {
	for done := 0; done < min(n, c.Length); first = 0 {
		count := min(min(n, c.Length)-done, c.Length-first)
		convertComplex(advance(to, d, done), d, advance(c.Addr, c.DType, first), c.DType, count)
		done += count
	}
	bytes := unsafe.Slice(at[byte](to), n*d.Size())
	for done := c.Length * d.Size(); done < len(bytes); done *= 2 {
		copy(bytes[done:], bytes[:done])
	}
}

// convertComplex converts between arrays of which at least one is complex.
func convertComplex(to uintptr, d dtype.DType, from uintptr, source dtype.DType, n int) {
	switch {
	case d.IsComplex() && source.IsComplex():
		move(packed(to, d.Real(), 0), packed(from, source.Real(), 0), extent{2 * n, 1})
	case d.Real() == dtype.Float64 && source.Real() == dtype.Float64:
		convertRealParts[float64, float64](to, from, n, d.IsComplex())
	case d.Real() == dtype.Float64:
		convertRealParts[float64, float32](to, from, n, d.IsComplex())
	case source.Real() == dtype.Float64:
		convertRealParts[float32, float64](to, from, n, d.IsComplex())
	default:
		convertRealParts[float32, float32](to, from, n, d.IsComplex())
	}
}

func convertRealParts[To, From floating](to, from uintptr, n int, toComplex bool) {
	if toComplex {
		out := device.Slice[simd.Complex[To]](to, n)
		for i, x := range device.Slice[From](from, n) {
			out[i][0], out[i][1] = To(x), 0
		}
		return
	}
	out := device.Slice[To](to, n)
	for i, z := range device.Slice[simd.Complex[From]](from, n) {
		out[i] = To(z[0])
	}
}
