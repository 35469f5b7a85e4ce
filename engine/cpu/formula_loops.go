package cpu

import (
	"math"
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

func runFormula(f *simd.Formula, b *block) (hasLeft bool) {
	var params [4]uint64
	for i, p := range b.params {
		switch f.DType.Compute() {
		case dtype.Float32:
			params[i] = uint64(math.Float32bits(param[float32](p)))
		case dtype.Float64:
			params[i] = math.Float64bits(param[float64](p))
		default:
			params[i] = uint64(param[int64](p))
		}
	}
	return f.Run(b.n, (*byte)(b.out), (*byte)(b.in[0]), (*byte)(b.in[1]), (*byte)(b.in[2]), (*byte)(b.in[3]),
		params[0], params[1], params[2], params[3])
}

// partialLoop is the loop of a formula that leaves some elements.
type partialLoop[T number] struct {
	formula *simd.Formula
	scalar  loop
}

func (l partialLoop[T]) run(b block) {
	const piece = 1024
	// The scalar loop needs the inputs as they were, so a result that replaces one waits in a buffer.
	var waiting unsafe.Pointer
	if slices.Contains(b.in[:], b.out) {
		buffer := newScratch(8 * min(piece, b.n))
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
	isLeft := func(x T) bool { return isnan(x) || !l.formula.DType.IsFloat() && x == math.MinInt64 }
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
func partOf[T number](b block, start, n int) block {
	b.n, b.out = n, unsafe.Pointer(simd.Offset((*T)(b.out), start))
	for i, in := range b.in {
		if in != nil {
			b.in[i] = unsafe.Pointer(simd.Offset((*T)(in), start))
		}
	}
	return b
}
