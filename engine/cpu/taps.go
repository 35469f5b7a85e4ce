package cpu

import (
	"unsafe"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

func (backend) MixTaps(c *device.Context, out, in, places, weights device.Operand, transposed bool, bits int) {
	switch few := in.Shape[0]*in.Shape[2] <= fewLines; {
	case few && weights.DType == dtype.Float32:
		mixLines[float32](c, out, in, places, weights, transposed)
	case few && weights.DType == dtype.Float64:
		mixLines[float64](c, out, in, places, weights, transposed)
	case weights.DType == dtype.Float32:
		mixTaps[float32](c, out, in, places, weights, transposed, bits)
	case weights.DType == dtype.Float64:
		mixTaps[float64](c, out, in, places, weights, transposed, bits)
	default:
		mixTaps[int32](c, out, in, places, weights, transposed, bits)
	}
}

// tapMixing is what the jobs of MixTaps share. The routine's vectors run along the last dimension.
type tapMixing[T simd.Weight] struct {
	out, in                uintptr
	dtype                  dtype.DType
	outer, from, to, inner int
	// The taps of row i of the result run from starts[i] to starts[i+1].
	starts []int
	taps   []simd.Tap[T]
	bits   int32
}

func mixTaps[T simd.Weight](c *device.Context, out, in, places, weights device.Operand, transposed bool, bits int) {
	m := &tapMixing[T]{
		out: out.Addr, in: in.Addr, dtype: in.DType, bits: int32(bits),
		outer: in.Shape[0], from: in.Shape[1], to: out.Shape[1], inner: in.Shape[2],
	}
	count := strides.Count(places.Shape)
	starts, taps := newScratch(8*(m.to+2)), newScratch(count*int(unsafe.Sizeof(simd.Tap[T]{})))
	defer starts.free()
	defer taps.free()
	m.starts, m.taps = device.Slice[int](starts.addr, m.to+2), device.Slice[simd.Tap[T]](taps.addr, count)
	m.listTaps(device.Slice[int](places.Addr, count), device.Slice[T](weights.Addr, count), places.Shape[1], transposed)

	const shortRow, blockWidth = 16, 256
	lineCost := count + 2*(m.from+m.to)
	switch {
	case m.inner < shortRow && m.outer > 1:
		lines := min(m.outer, max(8, 32/m.inner&^7))
		pool.For(c, stackedMixing[T]{m, lines}, strides.CeilDiv(m.outer, lines), lines*m.inner*lineCost)
	case m.dtype != dtype.Of[T]():
		width := min(m.inner, blockWidth)
		pool.For(c, widenedMixing[T]{m, width}, m.outer*strides.CeilDiv(m.inner, width), width*lineCost)
	default:
		pool.For(c, m, m.outer*m.to, (m.inner+shortRow)*(1+count/m.to))
	}
}

// listTaps sorts the table's entries by the row that they add to.
func (m *tapMixing[T]) listTaps(places []int, weights []T, columns int, transposed bool) {
	if transposed {
		m.listTransposed(places, weights, columns)
		return
	}
	starts, taps, count := m.starts, m.taps, 0
	for column := range columns {
		starts[column] = count
		for i := column; i < len(places); i += columns {
			if places[i] >= 0 {
				taps[count] = simd.Tap[T]{Row: places[i], Weight: weights[i]}
				count++
			}
		}
	}
	starts[columns] = count
}

func (m *tapMixing[T]) listTransposed(places []int, weights []T, columns int) {
	// Filling a row moves starts[row+1] from its start to its end, which is the next one's start.
	starts := m.starts
	clear(starts)
	for _, place := range places {
		if place >= 0 {
			starts[place+2]++
		}
	}
	for row := range m.to {
		starts[row+2] += starts[row+1]
	}
	for column := range columns {
		for i := column; i < len(places); i += columns {
			if place := places[i]; place >= 0 {
				m.taps[starts[place+1]] = simd.Tap[T]{Row: column, Weight: weights[i]}
				starts[place+1]++
			}
		}
	}
}

// mix makes some rows of the result, from grids whose rows are arrays of T.
func (m *tapMixing[T]) mix(out, in grid, width, first, count int) {
	pool.Heed()
	simd.TapMixerOf[T]()(rowStart[T](out, first), out.rowStep, at[T](in.addr), in.rowStep, width, count, &m.starts[first], &m.taps[0], m.bits)
}

// Run works where the operands lie. An item is a row of the result.
func (m *tapMixing[T]) Run(from, to int) {
	for from < to {
		plane, first := from/m.to, from%m.to
		count := min(m.to-first, to-from)
		m.mix(packed(m.out, m.dtype, m.inner).from(0, plane*m.to), packed(m.in, m.dtype, m.inner).from(0, plane*m.from), m.inner, first, count)
		from += count
	}
}

// widenedMixing is the job for long rows of bytes. An item is a block of a plane's columns.
type widenedMixing[T simd.Weight] struct {
	*tapMixing[T]
	width int
}

func (j widenedMixing[T]) Run(from, to int) {
	memory, blocks := newScratch(4*j.width*(j.from+j.to)), strides.CeilDiv(j.inner, j.width)
	defer memory.free()
	in := packed(memory.addr, dtype.Int32, j.width)
	out := in.from(0, j.from)
	for item := from; item < to; item++ {
		plane, left := item/blocks, item%blocks*j.width
		width := min(j.width, j.inner-left)
		move(in, packed(j.in, j.dtype, j.inner).from(left, plane*j.from), extent{width, j.from})
		j.mix(out, in, width, 0, j.to)
		move(packed(j.out, j.dtype, j.inner).from(left, plane*j.to), out, extent{width, j.to})
	}
}

// stackedMixing is the job for short rows. An item is a stack of planes, which it transposes so that a
// vector holds the same element of several.
type stackedMixing[T simd.Weight] struct {
	*tapMixing[T]
	lines int
}

func (j stackedMixing[T]) Run(from, to int) {
	compute, inArea, outArea := dtype.Of[T](), j.from*j.inner, j.to*j.inner
	memory := newScratch(compute.Size() * j.lines * (inArea + outArea))
	defer memory.free()
	// Bytes are widened before they are transposed, and narrowed afterwards.
	var spare scratch
	if j.dtype != compute {
		spare = newScratch(compute.Size() * j.lines * max(inArea, outArea))
		defer spare.free()
	}
	for plane := from * j.lines; plane < min(to*j.lines, j.outer); plane += j.lines {
		lines := min(j.lines, j.outer-plane)
		in := packed(memory.addr, compute, lines)
		out := in.from(0, inArea)
		source := packed(j.in, j.dtype, inArea).from(0, plane).readable(compute, extent{inArea, lines}, spare.addr)
		move(in, source.transposed(), extent{lines, inArea})
		width := lines * j.inner
		j.mix(packed(out.addr, compute, width), packed(in.addr, compute, width), width, 0, j.to)
		target, e := packed(j.out, j.dtype, outArea).from(0, plane), extent{outArea, lines}
		written := target.writable(compute, e, spare.addr)
		move(written, out.transposed(), e)
		target.commit(written, e)
	}
}
