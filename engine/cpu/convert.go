package cpu

import (
	"unsafe"

	"gotensor/engine/cpu/simd"
	"gotensor/engine/dtype"
)

// native lists the element types that Go can calculate with.
type native interface {
	uint8 | uint16 | uint32 | uint64 | int8 | int16 | int32 | int64 | float32 | float64
}

// convert is move between different dtypes.
func convert(to, from grid, e extent) {
	if to.dtype.Size() == from.dtype.Size() && to.dtype.IsInteger() && from.dtype.IsInteger() {
		to.dtype = from.dtype // Only the signs differ, so the bits stay.
		move(to, from, e)
		return
	}
	if to.step == 1 && from.step != 1 && from.rowStep == 1 && min(e.width, e.height) > 1 && e.area() >= 64 {
		convertTransposed(to, from, e)
		return
	}
	done := e.width &^ (simd.ConverterWidth - 1)
	switch vectors := converterFor(to.dtype, from.dtype); {
	case vectors == nil || done == 0 || to.step != 1:
	case from.step > 1 && e.width >= leastGathered:
		convertGathered(to, from, e)
		return
	case from.step == 1:
		// A last vector that overlaps the one before does the rest of a row, unless that has replaced its input.
		last, overlaps := e.width-simd.ConverterWidth, done < e.width && to.addr != from.addr
		for row := range e.height {
			out, in := advance(to.addr, to.dtype, row*to.rowStep), advance(from.addr, from.dtype, row*from.rowStep)
			if vectors(done, at[byte](out), at[byte](in)); overlaps {
				vectors(simd.ConverterWidth, at[byte](advance(out, to.dtype, last)), at[byte](advance(in, from.dtype, last)))
			}
		}
		if done == e.width || overlaps {
			return
		}
		to, from, e.width = to.from(done, 0), from.from(done, 0), e.width-done
	}
	if e.width > 0 {
		convertElements(to, from, e)
	}
}

// convertTransposed takes two steps, so that both can go by vectors. It transposes the wider elements, unless a few
// lines are unwoven.
func convertTransposed(to, from grid, e extent) {
	memory := newScratch(8 * min(e.area(), tileArea))
	defer memory.free()
	width := min(e.width, max(64, tileArea/e.height))
	height := min(e.height, tileArea/width)
	for top := 0; top < e.height; top += height {
		for left := 0; left < e.width; left += width {
			part := extent{min(width, e.width-left), min(height, e.height-top)}
			between := packed(memory.addr, from.dtype, part.width)
			if to.dtype.Size() > from.dtype.Size() && e.height > simd.MostWoven {
				between = packed(memory.addr, to.dtype, part.height).transposed()
			}
			move(between, from.from(left, top), part)
			move(to.from(left, top), between, part)
		}
	}
}

// leastGathered is the length from which it pays to gather a row's elements for a vector routine.
const leastGathered = 128

func convertGathered(to, from grid, e extent) {
	buffer := newScratch(8 * min(e.width, tileArea))
	defer buffer.free()
	gathered := packed(buffer.addr, from.dtype, 0)
	for row := range e.height {
		for start := 0; start < e.width; start += tileArea {
			piece := extent{min(tileArea, e.width-start), 1}
			move(gathered, from.from(start, row), piece)
			convert(to.from(start, row), gathered, piece)
		}
	}
}

// converterFor returns a vector routine or nil. Half types convert by way of float32, as the scalar loops do.
func converterFor(to, from dtype.DType) simd.Converter {
	if int(max(to, from)) >= len(converters) {
		return nil
	}
	return converters[to][from]
}

var converters = func() (table [dtype.Float64 + 1][dtype.Float64 + 1]simd.Converter) {
	isHalf := func(d dtype.DType) bool { return d == dtype.Float16 || d == dtype.BFloat16 }
	for to := range dtype.Float64 + 1 {
		for from := range dtype.Float64 + 1 {
			table[to][from] = simd.ConverterFor(to, from)
			first, second := simd.ConverterFor(dtype.Float32, from), simd.ConverterFor(to, dtype.Float32)
			if first != nil && second != nil && (isHalf(to) || isHalf(from)) {
				table[to][from] = inTwoSteps(first, second, to.Size(), from.Size())
			}
		}
	}
	return table
}()

func inTwoSteps(first, second simd.Converter, outSize, inSize int) simd.Converter {
	return func(n int, out, in *byte) {
		between := newScratch(4 * min(n, tileArea))
		defer between.free()
		for start := 0; start < n; start += tileArea {
			first(min(tileArea, n-start), at[byte](between.addr), simd.Offset(in, start*inSize))
			second(min(tileArea, n-start), simd.Offset(out, start*outSize), at[byte](between.addr))
		}
	}
}

func convertElements(to, from grid, e extent) {
	for row := range e.height {
		to, from := to.from(0, row), from.from(0, row)
		switch from.dtype {
		case dtype.Uint8:
			convertRow(to, at[uint8](from.addr), from.step, e.width)
		case dtype.Uint16:
			convertRow(to, at[uint16](from.addr), from.step, e.width)
		case dtype.Uint32:
			convertRow(to, at[uint32](from.addr), from.step, e.width)
		case dtype.Uint64:
			convertRow(to, at[uint64](from.addr), from.step, e.width)
		case dtype.Int8:
			convertRow(to, at[int8](from.addr), from.step, e.width)
		case dtype.Int16:
			convertRow(to, at[int16](from.addr), from.step, e.width)
		case dtype.Int32:
			convertRow(to, at[int32](from.addr), from.step, e.width)
		case dtype.Int64:
			convertRow(to, at[int64](from.addr), from.step, e.width)
		case dtype.Float32:
			convertRow(to, at[float32](from.addr), from.step, e.width)
		case dtype.Float64:
			convertRow(to, at[float64](from.addr), from.step, e.width)
		case dtype.Bool:
			convertBools(to, from, e.width)
		default:
			convertNarrowFloats(to, from, e.width)
		}
	}
}

// convertBools counts any byte but 0 as true, as a view of other memory may hold one.
func convertBools(to, from grid, n int) {
	var buffer [128]uint8
	for start := 0; start < n; start += len(buffer) {
		bits, in := buffer[:min(len(buffer), n-start)], at[uint8](from.from(start, 0).addr)
		for i := range bits {
			bits[i] = uint8((uint(*simd.Offset(in, i*from.step)) + 255) >> 8)
		}
		convertRow(to.from(start, 0), &bits[0], 1, len(bits))
	}
}

func convertNarrowFloats(to, from grid, n int) {
	if to.dtype == dtype.Float32 {
		widen(at[float32](to.addr), to.step, from, n)
		return
	}
	var buffer [64]float32
	for start := 0; start < n; start += len(buffer) {
		count := min(len(buffer), n-start)
		widen(&buffer[0], 1, from.from(start, 0), count)
		convertRow(to.from(start, 0), &buffer[0], 1, count)
	}
}

func widen(out *float32, outStep int, from grid, n int) {
	if from.dtype.IsFloat8() {
		format, codes := from.dtype.InternalFloat8(), at[uint8](from.addr)
		for i := range n {
			*simd.Offset(out, i*outStep) = format.Value(*simd.Offset(codes, i*from.step))
		}
		return
	}
	in := at[uint16](from.addr)
	if from.dtype == dtype.Float16 {
		for i := range n {
			*simd.Offset(out, i*outStep) = dtype.Half(*simd.Offset(in, i*from.step)).Float32()
		}
		return
	}
	for i := range n {
		*simd.Offset(out, i*outStep) = dtype.Brain(*simd.Offset(in, i*from.step)).Float32()
	}
}

func convertRow[From native](to grid, in *From, inStep, n int) {
	switch to.dtype {
	case dtype.Uint8, dtype.Int8:
		toIntegers(at[uint8](to.addr), to.step, in, inStep, n)
	case dtype.Int16, dtype.Uint16:
		toIntegers(at[int16](to.addr), to.step, in, inStep, n)
	case dtype.Int32, dtype.Uint32:
		toIntegers(at[int32](to.addr), to.step, in, inStep, n)
	case dtype.Int64:
		toIntegers(at[int64](to.addr), to.step, in, inStep, n)
	case dtype.Uint64:
		toUnsigned(at[uint64](to.addr), to.step, in, inStep, n)
	case dtype.Float32:
		toFloats(at[float32](to.addr), to.step, in, inStep, n)
	case dtype.Float64:
		toFloats(at[float64](to.addr), to.step, in, inStep, n)
	case dtype.Bool:
		for i := range n {
			*simd.Offset(at[bool](to.addr), i*to.step) = *simd.Offset(in, i*inStep) != 0
		}
	case dtype.Float16:
		for i := range n {
			*simd.Offset(at[dtype.Half](to.addr), i*to.step) = dtype.ToHalf(float32(*simd.Offset(in, i*inStep)))
		}
	case dtype.BFloat16:
		for i := range n {
			*simd.Offset(at[dtype.Brain](to.addr), i*to.step) = dtype.ToBrain(float32(*simd.Offset(in, i*inStep)))
		}
	default:
		format := to.dtype.InternalFloat8()
		for i := range n {
			*simd.Offset(at[uint8](to.addr), i*to.step) = format.Round(float32(*simd.Offset(in, i*inStep)))
		}
	}
}

// toIntegers goes by way of int64, so that a float beyond To's range wraps around.
func toIntegers[To, From native](out *To, outStep int, in *From, inStep, n int) {
	if outStep == 1 && inStep == 1 {
		results := unsafe.Slice(out, n)
		for i, v := range unsafe.Slice(in, n) {
			results[i] = To(int64(v))
		}
		return
	}
	for i := range n {
		*simd.Offset(out, i*outStep) = To(int64(*simd.Offset(in, i*inStep)))
	}
}

// toUnsigned keeps the floats that lie beyond int64.
func toUnsigned[From native](out *uint64, outStep int, in *From, inStep, n int) {
	if isFloat := From(1)/2 != 0; !isFloat {
		toIntegers(out, outStep, in, inStep, n)
		return
	}
	for i := range n {
		x := float64(*simd.Offset(in, i*inStep))
		whole := uint64(int64(x))
		if x >= 0x1p63 {
			whole = dtype.Float(x).Uint()
		}
		*simd.Offset(out, i*outStep) = whole
	}
}

func toFloats[To floating, From native](out *To, outStep int, in *From, inStep, n int) {
	if outStep == 1 && inStep == 1 {
		results := unsafe.Slice(out, n)
		for i, v := range unsafe.Slice(in, n) {
			results[i] = To(v)
		}
		return
	}
	for i := range n {
		*simd.Offset(out, i*outStep) = To(*simd.Offset(in, i*inStep))
	}
}
