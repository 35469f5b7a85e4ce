package cpu

import (
	"unsafe"

	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// grid lays out rows of elements. Its steps count elements, along a row and from row to row.
type grid struct {
	addr          uintptr
	dtype         dtype.DType
	step, rowStep int
}

// extent is the size of a grid.
type extent struct{ width, height int }

func (e extent) area() int { return e.width * e.height }

func (e extent) transposed() extent { return extent{e.height, e.width} }

// packed returns a grid without gaps.
func packed(addr uintptr, d dtype.DType, width int) grid { return grid{addr, d, 1, width} }

// from returns the part of g that starts at a column and a row.
func (g grid) from(column, row int) grid {
	g.addr = advance(g.addr, g.dtype, column*g.step+row*g.rowStep)
	return g
}

func (g grid) rowBytes() uintptr { return advance(0, g.dtype, g.rowStep) }

func (g grid) transposed() grid {
	g.step, g.rowStep = g.rowStep, g.step
	return g
}

// hasRowsOf reports whether each row is an array of d.
func (g grid) hasRowsOf(d dtype.DType, e extent) bool {
	return g.dtype == d && (g.step == 1 || e.width == 1)
}

// isArrayOf reports whether the rows together are an array of d.
func (g grid) isArrayOf(d dtype.DType, e extent) bool {
	return g.hasRowsOf(d, e) && (g.rowStep == e.width || e.height == 1)
}

// readable returns g with rows that are arrays of d: as it is, or else copied to buffer.
func (g grid) readable(d dtype.DType, e extent, buffer uintptr) grid {
	rows := g.writable(d, e, buffer)
	if rows != g {
		move(rows, g, e)
	}
	return rows
}

// writable is readable without the copy. Pass what it returns to commit, once that is written.
func (g grid) writable(d dtype.DType, e extent, buffer uintptr) grid {
	if g.hasRowsOf(d, e) {
		return g
	}
	return packed(buffer, d, e.width)
}

func (g grid) commit(written grid, e extent) {
	if written != g {
		move(g, written, e)
	}
}

func advance(addr uintptr, d dtype.DType, elements int) uintptr {
	return addr + uintptr(elements*d.Size())
}

func at[T any](addr uintptr) *T { return (*T)(device.Pointer(addr)) }

// rowOf returns a row of a grid whose rows are arrays of T.
func rowOf[T any](g grid, row, width int) []T { return unsafe.Slice(rowStart[T](g, row), width) }

func rowStart[T any](g grid, row int) *T { return simd.Offset(at[T](g.addr), row*g.rowStep) }

// longRow is the length in bytes from which the runtime's memmove is the fastest copy.
const longRow = 1024

// hugeRow is the length in bytes from which a row is worth a call of its own.
const hugeRow = 32 << 10

// narrowRow is the length up to which rows are better moved column by column.
const narrowRow = 5

// move copies a grid, converting its elements if the dtypes differ.
func move(to, from grid, e extent) {
	if e.height > 1 && (e.width == 1 || to.step != 1 && to.rowStep == 1) {
		to, from, e = to.transposed(), from.transposed(), e.transposed()
	}
	if to.rowStep == to.step*e.width && from.rowStep == from.step*e.width {
		e = extent{e.area(), 1}
	}
	size := to.dtype.Size()
	switch {
	case to.dtype != from.dtype && from.step == 0 && to.step == 1 && e.width > narrowRow:
		// Each row repeats one element, which is converted once.
		convert(to.transposed(), from.transposed(), extent{e.height, 1})
		move(to.from(1, 0), grid{to.addr, to.dtype, 0, to.rowStep}, extent{e.width - 1, e.height})
	case to.dtype != from.dtype:
		convert(to, from, e)
	case to.step == 1 && (from.step == 0 || from.step == 1) && e.height > 1 && e.width*size >= simd.VectorBytes && e.width*size < hugeRow && simd.RowCopiers[size] != nil:
		simd.RowCopiers[size](e.width*size, e.height, to.addr, to.rowBytes(), from.addr, from.rowBytes(), 0, 0, simd.RepeatsA*uint8(1-from.step))
	case e.width <= simd.MostWoven && e.height >= simd.VectorBytes && from.rowStep == 1 && to.isArrayOf(to.dtype, e):
		done := simd.Weave(e.height, to.addr, from.addr, from.step*size, size, e.width)
		moveEach(to.from(0, done), from.from(0, done), extent{e.width, e.height - done})
	default:
		moveEach(to, from, e)
	}
}

// moveEach is move within a dtype, a row or a column at a time.
func moveEach(to, from grid, e extent) {
	switch size := to.dtype.Size(); {
	case e.height == 0:
	case to.step == 1 && from.step == 1 && e.height > narrowRow && e.width*size < len(rowMovers) && rowMovers[e.width*size] != nil:
		rowMovers[e.width*size](to.addr, to.rowBytes(), from.addr, from.rowBytes(), e.height)
	case to.step == 1 && from.step == 1 && (size < 4 || e.width*size >= longRow):
		for row := range e.height {
			bytes := e.width * size
			simd.Copy(device.Slice[byte](to.from(0, row).addr, bytes), device.Slice[byte](from.from(0, row).addr, bytes))
		}
	case to.step == 1 && from.step == 0 && (size < 4 && e.width > narrowRow || e.width*size >= longRow):
		for row := range e.height {
			word := repeatedInWord(from.from(0, row).addr, size)
			simd.Repeat(device.Slice[byte](to.from(0, row).addr, e.width*size), word)
		}
	case size == 8:
		moveVectors[float64](to, from, e)
	case size == 4:
		moveVectors[float32](to, from, e)
	case size == 2:
		moveElements[uint16](to, from, e)
	default:
		moveElements[uint8](to, from, e)
	}
}

// repeatedInWord returns a word that is filled with an element of 1, 2, 4 or 8 bytes.
func repeatedInWord(element uintptr, size int) uint64 {
	switch size {
	case 1:
		return uint64(*at[uint8](element)) * 0x0101010101010101
	case 2:
		return uint64(*at[uint16](element)) * 0x0001000100010001
	case 4:
		return uint64(*at[uint32](element)) * 0x0000000100000001
	}
	return *at[uint64](element)
}

// rowMovers move rows of a few bytes as single elements.
var rowMovers = [...]func(out, outStep, in, inStep uintptr, n int){
	2: moveRow[[2]byte], 3: moveRow[[3]byte], 4: moveRow[[4]byte], 6: moveRow[[6]byte], 8: moveRow[[8]byte],
	12: moveRow[[12]byte], 16: moveRow[[16]byte], 24: moveRow[[24]byte],
}

// moveVectors moves any elements of T's size, since the routines keep every bit.
func moveVectors[T floating](to, from grid, e extent) {
	routines, out, in := simd.LinearOf[T](), at[T](to.addr), at[T](from.addr)
	switch {
	case e.width <= narrowRow && e.height > narrowRow:
		moveElements[T](to.transposed(), from.transposed(), e.transposed())
	case to.step == 1 && from.step == 1:
		routines.CopyRows(out, to.rowStep, in, from.rowStep, e.width, e.height)
	case to.step == 1 && from.step == 0:
		routines.FillRows(out, to.rowStep, in, from.rowStep, e.width, e.height)
	case to.step == 1 && from.rowStep == 1 && e.height > 1 && (from.step > simd.MostWoven || e.height >= simd.MostWoven):
		routines.Transpose(out, to.rowStep, in, from.step, e.width, e.height)
	default:
		moveElements[T](to, from, e)
	}
}

func moveElements[T any](to, from grid, e extent) {
	size := unsafe.Sizeof(*new(T))
	for row := range e.height {
		out, in := to.addr+uintptr(row*to.rowStep)*size, from.addr+uintptr(row*from.rowStep)*size
		switch {
		case to.step == 1 && from.step == 0:
			fill(device.Slice[T](out, e.width), *at[T](in))
		case to.step == 1 && from.step > 1 && from.step <= simd.MostWoven && uintptr(e.width)*size > simd.VectorBytes:
			done := simd.Unweave(e.width, out, in, int(size), from.step)
			moveRow[T](out+uintptr(done)*size, size, in+uintptr(done*from.step)*size, uintptr(from.step)*size, e.width-done)
		default:
			moveRow[T](out, uintptr(to.step)*size, in, uintptr(from.step)*size, e.width)
		}
	}
}

// moveRow takes its steps in bytes. It is unrolled, since the compiler doesn't do that.
func moveRow[T any](out, outStep, in, inStep uintptr, n int) {
	for ; n >= 4; n, out, in = n-4, out+4*outStep, in+4*inStep {
		*(*T)(device.Pointer(out)) = *(*T)(device.Pointer(in))
		*(*T)(device.Pointer(out + outStep)) = *(*T)(device.Pointer(in + inStep))
		*(*T)(device.Pointer(out + 2*outStep)) = *(*T)(device.Pointer(in + 2*inStep))
		*(*T)(device.Pointer(out + 3*outStep)) = *(*T)(device.Pointer(in + 3*inStep))
	}
	for ; n > 0; n, out, in = n-1, out+outStep, in+inStep {
		*(*T)(device.Pointer(out)) = *(*T)(device.Pointer(in))
	}
}

// fill sets a few elements one by one, and then doubles them by copying.
func fill[T any](elements []T, v T) {
	filled := min(len(elements), 16)
	for i := range filled {
		elements[i] = v
	}
	for filled < len(elements) {
		filled += copy(elements[filled:], elements[:filled])
	}
}

// moveThrough is move with the elements rounded to the dtype via on their way, in spare.
func moveThrough(to, from grid, e extent, via dtype.DType, spare uintptr) {
	if via != to.dtype && via != from.dtype {
		rounded := packed(spare, via, e.width)
		move(rounded, from, e)
		from = rounded
	}
	move(to, from, e)
}
