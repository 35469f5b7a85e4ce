package cpu

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// formulaLoop returns the loop for a compiled formula. The scalar one does the elements that it leaves.
func formulaLoop(f *simd.Formula, scalar loop) loop {
	if !f.Leaves {
		return func(b block) { runFormula(f, &b) }
	}
	switch f.DType {
	case dtype.Float32:
		return partialLoop[float32]{f, scalar}.run
	case dtype.Float64:
		return partialLoop[float64]{f, scalar}.run
	}
	return partialLoop[int64]{f, scalar}.run
}

type complexKey struct {
	kernel device.Kernel
	dtype  dtype.DType
}

var complexFormulas = map[complexKey]vectorLoop{}

func complexFormulaLoop(f *simd.Formula) loop {
	scalar := loops[f.Kernel].complex128
	switch {
	case !f.Leaves:
		return formulaLoop(f, nil)
	case f.DType == dtype.Complex128:
		return partialLoop[complex128]{f, scalar}.run
	}
	return partialLoop[complex64]{f, func(b block) {
		buffers := newScratch(16 * b.n * (device.MaxInputs + 1))
		defer buffers.free()
		wide := block{n: b.n, params: b.params, out: device.Pointer(buffers.part(device.MaxInputs, device.MaxInputs+1))}
		for i, in := range b.in {
			if in != nil {
				wide.in[i] = device.Pointer(buffers.part(i, device.MaxInputs+1))
				convertComplex(uintptr(wide.in[i]), dtype.Complex128, uintptr(in), dtype.Complex64, b.n)
			}
		}
		scalar(wide)
		convertComplex(uintptr(b.out), dtype.Complex64, uintptr(wide.out), dtype.Complex128, b.n)
	}}.run
}

func runFormula(f *simd.Formula, b *block) (hasLeft bool) {
	var params [4]uint64
	words, compute := params[:0], f.DType.Compute()
	for _, p := range b.params {
		switch compute {
		case dtype.Float32:
			words = append(words, uint64(math.Float32bits(param[float32](p))))
		case dtype.Float64:
			words = append(words, math.Float64bits(param[float64](p)))
		case dtype.Complex64, dtype.Complex128:
			words = append(words, math.Float64bits(real(p.Complex())), math.Float64bits(imag(p.Complex())))
		default:
			words = append(words, uint64(param[int64](p)))
		}
	}
	for rest := f.Numbers; rest != 0; rest &= rest - 1 {
		if number := b.numbers[bits.TrailingZeros8(rest)]; compute == dtype.Float32 {
			words = append(words, uint64(math.Float32bits(float32(number))))
		} else {
			words = append(words, math.Float64bits(number))
		}
	}
	return f.Run(b.n, (*byte)(b.out), (*byte)(b.in[0]), (*byte)(b.in[1]), (*byte)(b.in[2]), (*byte)(b.in[3]),
		params[0], params[1], params[2], params[3])
}

// partialLoop is the loop of a formula that leaves some elements.
type partialLoop[T number | complex64 | complex128] struct {
	formula *simd.Formula
	scalar  loop
}

func (l partialLoop[T]) run(b block) {
	const piece = 1024
	// The scalar loop needs the inputs as they were, so a result that replaces one waits in a buffer.
	var waiting unsafe.Pointer
	if slices.Contains(b.in[:], b.out) {
		buffer := newScratch(l.formula.DType.Size() * min(piece, b.n))
		defer buffer.free()
		waiting = device.Pointer(buffer.addr)
	}
	for start := 0; start < b.n; start += piece {
		part := partOf[T](b, start, min(piece, b.n-start))
		results := unsafe.Slice((*T)(part.out), part.n)
		if waiting != nil {
			part.out = waiting
		}
		if runFormula(l.formula, &part) {
			l.doLeft(part)
		}
		if waiting != nil {
			copy(results, unsafe.Slice((*T)(waiting), part.n))
		}
	}
}

// doLeft runs the scalar loop on each stretch of left elements.
func (l partialLoop[T]) doLeft(b block) {
	results := unsafe.Slice((*T)(b.out), b.n)
	isLeft := func(x T) bool { return x != x || l.formula.DType == dtype.Int64 && x == math.MinInt64 }
	for start := 0; start < b.n; start++ {
		end := start
		for end < b.n && isLeft(results[end]) {
			end++
		}
		if end > start {
			l.scalar(partOf[T](b, start, end-start))
			start = end
		}
	}
}

// partOf returns n of a block's elements, all of which are of type T.
func partOf[T any](b block, start, n int) block {
	b.n, b.out = n, unsafe.Pointer(simd.Offset((*T)(b.out), start))
	for i, in := range b.in {
		if in != nil {
			b.in[i] = unsafe.Pointer(simd.Offset((*T)(in), start))
		}
	}
	return b
}
