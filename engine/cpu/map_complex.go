package cpu

import (
	"slices"
	"unsafe"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// ComplexInput is an operand with the result's shape.
type ComplexInput struct {
	device.Operand
	// Conjugate means that it stands for the conjugates of its complex elements.
	Conjugate bool
}

// ComplexMap is a pointwise launch on complex numbers.
type ComplexMap struct {
	// Kernel can be KernelCopy. With two inputs, that takes them as the real and the imaginary parts.
	Kernel device.Kernel
	// Common is Complex64 or Complex128. Out is of that dtype or its parts', or Bool for a predicate, and is dense.
	Common dtype.DType
	Out    device.Operand
	In     []ComplexInput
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
	j.result, j.tiles = j.compute, newTiling(m.Out)
	defer j.tiles.release()
	if loops[m.Kernel].predicate {
		j.result = dtype.Bool
	} else if m.Kernel == device.KernelCopy && len(m.In) == 2 {
		j.compute = j.compute.Real()
	}
	for _, in := range m.In {
		j.tiles.add(in.Addr, in.DType, in.Strides)
	}
	j.tiles.planAnyOrder(m.Out.Shape)
	if j.isDirect() {
		pool.For(c, directComplexMap{j}, j.tiles.Sizes[0], cost)
		return
	}
	pool.For(c, j, j.tiles.count(), j.tiles.tile.area()*cost)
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
		return m.Kernel == device.KernelPow && !slices.ContainsFunc(last.Strides, func(step int) bool { return step != 0 }) &&
			dtype.Load(last.DType, device.Pointer(last.Addr)).Complex() == power
	}
	switch routines := simd.MathOf[T](); {
	case m.Kernel == device.KernelCopy && len(m.In) == 2:
		return func(b block) { pairUp(uintptr(b.out), m.Common, uintptr(b.in[0]), uintptr(b.in[1]), b.n) }
	case m.Kernel == device.KernelCopy:
		return func(b block) {
			if bytes := b.n * m.Common.Size(); b.out != b.in[0] {
				simd.Copy(unsafe.Slice((*byte)(b.out), bytes), unsafe.Slice((*byte)(b.in[0]), bytes))
			}
		}
	case m.Kernel == device.KernelAddcmul && m.Common == dtype.Complex64 && imag(m.Params[0].Complex()) == 0:
		return func(b block) {
			simd.AddComplexProducts(2*b.n, (*float32)(b.out), (*float32)(b.in[0]), (*float32)(b.in[1]), (*float32)(b.in[2]), real(m.Params[0].Complex()))
		}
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

const complexTile = 1024

// zeroParts are the imaginary parts of a real input.
var zeroParts [complexTile]float64

// complexMap is ComplexMap's job. An item is a tile, which it takes in parts of at most complexTile elements.
type complexMap struct {
	ComplexMap
	tiles *tiling
	// The loop reads arrays of compute, and writes one of result.
	loop            loop
	compute, result dtype.DType
}

func (j complexMap) Run(from, to int) {
	// Each input has a buffer, then the result has one, and one is spare.
	count := len(j.In) + 2
	buffers := newScratch(count * min(complexTile, j.tiles.tile.area()) * dtype.Complex128.Size())
	defer buffers.free()
	results, spare := buffers.part(count-2, count), buffers.part(count-1, count)
	b := block{params: j.Params}
	// A broadcast input shows the same part again and again, which its buffer then still holds.
	var held [device.MaxInputs]piece
	var grids [1 + device.MaxInputs]grid
	run := func(left, top int, e extent) {
		out := grids[0].from(left, top)
		isDirect := out.isArrayOf(j.result, e)
		if b.n, b.out = e.area(), device.Pointer(results); isDirect {
			b.out = device.Pointer(out.addr)
		}
		for i := range j.In {
			in := grids[1+i].from(left, top)
			switch {
			case j.Kernel == device.KernelCopy && len(j.In) == 1:
				b.in[i] = device.Pointer(j.read(in, j.In[i].Conjugate, e, uintptr(b.out), spare))
			case held[i].addr != in.addr || held[i].width != e.width || held[i].height < e.height:
				held[i], b.in[i] = piece{in.addr, e}, device.Pointer(j.read(in, j.In[i].Conjugate, e, buffers.part(i, count), spare))
			}
		}
		switch j.loop(b); {
		case isDirect:
		case out.dtype == j.result:
			moveWhole(out, packed(results, j.result, e.width), e)
		case out.dtype.IsComplex():
			move(partsOf(out), partsOf(packed(results, j.result, e.width)), extent{2 * e.width, e.height})
		default:
			move(out, grid{results, j.result.Real(), 2, 2 * e.width}, e)
		}
	}
	for tile := from; tile < to; tile++ {
		e := j.tiles.locate(tile, grids[:])
		width := strides.CeilDiv(e.width, strides.CeilDiv(e.width, complexTile))
		for top, height := 0, complexTile/width; top < e.height; top += height {
			for left := 0; left < e.width; left += width {
				run(left, top, extent{min(width, e.width-left), min(height, e.height-top)})
			}
		}
	}
}

// isDirect reports whether each operand is one array that the loop can use as it is.
func (j *complexMap) isDirect() bool {
	out := j.tiles.origins[0]
	return len(j.tiles.Sizes) == 1 && out.dtype == j.result && out.step == 1 &&
		!slices.ContainsFunc(j.In, func(in ComplexInput) bool { return in.Conjugate }) &&
		!slices.ContainsFunc(j.tiles.origins[1:], func(in grid) bool { return in.dtype != j.compute || in.step != 1 })
}

// directComplexMap is the job of a launch that needs no buffers. An item is an element.
type directComplexMap struct{ complexMap }

func (j directComplexMap) Run(from, to int) {
	b := block{n: to - from, out: device.Pointer(advance(j.Out.Addr, j.result, from)), params: j.Params}
	for i, in := range j.In {
		b.in[i] = device.Pointer(advance(in.Addr, j.compute, from))
	}
	j.loop(b)
}

// read returns the address of an array of the loop's type: where the elements lie, or else buffer.
func (j *complexMap) read(in grid, conjugate bool, e extent, buffer, spare uintptr) uintptr {
	if !in.dtype.IsComplex() && j.compute.IsComplex() {
		if d := j.compute.Real(); !in.isArrayOf(d, e) {
			move(packed(spare, d, e.width), in, e)
			in.addr = spare
		}
		pairUp(buffer, j.compute, in.addr, uintptr(unsafe.Pointer(&zeroParts)), e.area())
		return buffer
	}
	addr := in.addr
	if !in.isArrayOf(in.dtype, e) {
		if addr = spare; in.dtype == j.compute {
			addr = buffer
		}
		moveWhole(packed(addr, in.dtype, e.width), in, e)
	}
	if in.dtype != j.compute {
		convertComplex(buffer, j.compute, addr, in.dtype, e.area())
		addr = buffer
	}
	if conjugate {
		conjugateArray(buffer, j.compute, addr, e.area())
		return buffer
	}
	return addr
}

// partsOf shows rows of adjacent complex elements as twice as many reals.
func partsOf(g grid) grid { return grid{g.addr, g.dtype.Real(), 1, 2 * g.rowStep} }

// moveWhole is move for grids of one dtype, which may be complex.
func moveWhole(to, from grid, e extent) {
	switch {
	case to.dtype != dtype.Complex128:
		move(to, from, e)
	case to.step == 1 && from.step == 1:
		move(partsOf(to), partsOf(from), extent{2 * e.width, e.height})
	case to.step == 1 && from.rowStep == 1 && from.step != 0:
		simd.TransposePairs(at[float64](to.addr), 2*to.rowStep, at[float64](from.addr), 2*from.step, e.width, e.height)
	case e.width < min(e.height, shortLane):
		to, from, e = to.transposed(), from.transposed(), e.transposed()
		fallthrough
	default:
		for row := range e.height {
			if out, in := to.from(0, row).addr, from.from(0, row).addr; to.step == 1 && from.step == 0 {
				fill(device.Slice[complex128](out, e.width), *at[complex128](in))
			} else {
				moveRow[complex128](out, uintptr(16*to.step), in, uintptr(16*from.step), e.width)
			}
		}
	}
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

// convertComplex converts an array from one complex dtype to another.
func convertComplex(to uintptr, d dtype.DType, from uintptr, source dtype.DType, n int) {
	move(packed(to, d.Real(), 0), packed(from, source.Real(), 0), extent{2 * n, 1})
}
