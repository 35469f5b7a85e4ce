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
	// Conjugate means that an input stands for the conjugates of its complex elements.
	Conjugate bool
}

// ComplexMap is a pointwise launch on complex numbers.
type ComplexMap struct {
	// Kernel can be KernelCopy. With two inputs, that takes them as the real and the imaginary parts.
	Kernel device.Kernel
	// Common is Complex64 or Complex128. Out is of that dtype or its parts', or Bool for a predicate.
	Common dtype.DType
	Out    Cycle
	In     []Cycle
	Params []dtype.Scalar
}

// IsComplexPredicate reports whether a kernel gives bools for complex inputs. It panics if the kernel takes none.
func IsComplexPredicate(kernel device.Kernel) bool {
	if loops[kernel].complex128 == nil && kernel != device.KernelCopy {
		panic(errs.New(errs.NotImplemented, "complex tensors are not supported"))
	}
	return loops[kernel].predicate
}

// Run does sums and products in the operands' precision, and all else in double precision.
func (m ComplexMap) Run(c *device.Context) {
	j, cost := complexMap{ComplexMap: m, compute: m.Common}, 4
	if m.Kernel == device.KernelCopy {
		pool.For(c, complexCopy(m), m.Out.Length, cost)
		return
	}
	if m.Common == dtype.Complex64 {
		j.loop = complexVectorLoop[float32](m)
	} else {
		j.loop = complexVectorLoop[float64](m)
	}
	for _, d := range []dtype.DType{m.Common, dtype.Complex128} {
		if v, ok := complexFormulas[complexKey{m.Kernel, d}]; ok && j.loop == nil {
			j.loop, j.compute, cost = v.loop, d, v.cost+4
		}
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
	raisesTo := func(power complex128) bool {
		last := m.In[len(m.In)-1]
		return m.Kernel == device.KernelPow && last.Length == 1 && dtype.Load(last.DType, device.Pointer(last.Addr)).Complex() == power
	}
	switch routines := simd.MathOf[T](); {
	case m.Kernel == device.KernelMul:
		return product(1)
	case raisesTo(1):
		return onParts(routines.Scale, 1)
	case raisesTo(2):
		return product(0)
	case raisesTo(3):
		return func(b block) {
			squares := newScratch(b.n * m.Common.Size())
			defer squares.free()
			b.in[1] = device.Pointer(squares.addr)
			product(0)(block{n: b.n, out: b.in[1], in: b.in})
			product(1)(b)
		}
	case m.Kernel == device.KernelNeg:
		return onParts(routines.Neg, 0)
	case m.Kernel == device.KernelAdd && imag(m.Params[0].Complex()) == 0:
		return onParts(routines.Add, real(m.Params[0].Complex()))
	case m.Kernel == device.KernelSub && imag(m.Params[0].Complex()) == 0:
		return onParts(routines.Add, -real(m.Params[0].Complex()))
	}
	return nil
}

const complexTile = 512

// complexMap is ComplexMap's job. An item is an element.
type complexMap struct {
	ComplexMap
	loop    loop
	compute dtype.DType
}

func (j complexMap) Run(from, to int) {
	tile := min(complexTile, to-from)
	buffers := newScratch((len(j.In) + 1) * tile * j.compute.Size())
	defer buffers.free()
	buffer := func(i int) uintptr { return buffers.part(i, len(j.In)+1) }
	b := block{params: j.Params}
	for start := from; start < to; start += b.n {
		b.n = min(tile, to-start)
		for i, in := range j.In {
			switch first := start % in.Length; {
			case in.DType == j.compute && !in.Conjugate && first+b.n <= in.Length:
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

// complexCopy is the job of a ComplexMap that copies. An item is an element.
type complexCopy ComplexMap

func (j complexCopy) Run(from, to int) {
	out, first := advance(j.Out.Addr, j.Common, from), j.In[0]
	if len(j.In) == 1 {
		first.read(out, j.Common, from%first.Length, to-from)
		return
	}
	pairUp(out, j.Common, advance(first.Addr, first.DType, from), advance(j.In[1].Addr, first.DType, from), to-from)
}

func pairUp(to uintptr, d dtype.DType, re, im uintptr, n int) {
	if d == dtype.Complex64 {
		simd.MathOf[float32]().Pair(n, at[float32](to), at[float32](re), at[float32](im), nil, 0)
	} else {
		simd.MathOf[float64]().Pair(n, at[float64](to), at[float64](re), at[float64](im), nil, 0)
	}
}

func conjugateArray(to uintptr, d dtype.DType, from uintptr, n int) {
	if d == dtype.Complex64 {
		simd.MathOf[float32]().Conjugate(2*n, at[float32](to), at[float32](from), nil, nil, 0)
	} else {
		simd.MathOf[float64]().Conjugate(2*n, at[float64](to), at[float64](from), nil, nil, 0)
	}
}

// read converts n elements, from first on.
func (c Cycle) read(to uintptr, d dtype.DType, first, n int) {
	for done := 0; done < min(n, c.Length); first = 0 {
		count := min(min(n, c.Length)-done, c.Length-first)
		out, in := advance(to, d, done), advance(c.Addr, c.DType, first)
		if c.DType != d || !c.Conjugate {
			convertComplex(out, d, in, c.DType, count)
			in = out
		}
		if c.Conjugate {
			conjugateArray(out, d, in, count)
		}
		done += count
	}
	// What is repeated grows only so far that it stays in the cache.
	bytes, period := unsafe.Slice(at[byte](to), n*d.Size()), c.Length*d.Size()
	for done := period; done < len(bytes); {
		count := min(period, len(bytes)-done)
		simd.Copy(bytes[done:][:count], bytes[:count])
		if done += count; period < complexTile*d.Size() {
			period = done
		}
	}
}

// convertComplex converts between arrays of which at least one is complex.
func convertComplex(to uintptr, d dtype.DType, from uintptr, source dtype.DType, n int) {
	switch {
	case !d.IsComplex():
		move(packed(to, d, 0), grid{addr: from, dtype: source.Real(), step: 2}, extent{n, 1})
	case source.IsComplex():
		move(packed(to, d.Real(), 0), packed(from, source.Real(), 0), extent{2 * n, 1})
	default:
		buffers := newScratch(min(n, complexTile) * d.Size())
		defer buffers.free()
		clear(device.Slice[byte](buffers.addr, buffers.bytes/2))
		for start := 0; start < n; start += complexTile {
			count, re := min(complexTile, n-start), advance(from, source, start)
			if source != d.Real() {
				move(packed(buffers.part(1, 2), d.Real(), 0), packed(re, source, 0), extent{count, 1})
				re = buffers.part(1, 2)
			}
			pairUp(advance(to, d, start), d, re, buffers.addr, count)
		}
	}
}
