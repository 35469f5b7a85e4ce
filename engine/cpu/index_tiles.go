package cpu

import (
	"unsafe"

	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

type indexAction uint8

const (
	gather indexAction = iota
	scatter
	scatterAdd
	scatterProduct
	scatterMax
	scatterMin
	locate
)

// indexTile is a tile of an Indexing with one index. Each value is checked as it is used, even if
// it was checked before: another thread may have changed it since.
type indexTile struct {
	x *device.Indexing
	extent
	lookup
	dense, indexed, values grid
}

func (t *indexTile) run(action indexAction) {
	const shortRow = 8
	d := t.dense.dtype
	wholeRows := t.values.step == 0 && t.width >= shortRow
	switch {
	case action == locate:
		t.locate()
	case action > scatterAdd:
		t.fold(action)
	case action != scatterAdd && t.values.step == 0 && t.dense.step == 1 && t.indexed.step == 1:
		t.moveArrays(action)
	case action != scatterAdd && wholeRows:
		t.moveRows(action)
	case action != scatterAdd || d.IsInteger():
		t.runAsBits(action)
	case d == dtype.Float32:
		addFloats[float32](t, wholeRows)
	case d == dtype.Float64:
		addFloats[float64](t, wholeRows)
	default:
		t.addBools()
	}
}

func (t *indexTile) runAsBits(action indexAction) {
	switch t.dense.dtype.Size() {
	case 1:
		indexElements[uint8](t, action)
	case 2:
		indexElements[int16](t, action)
	case 4:
		indexElements[int32](t, action)
	default:
		indexElements[int64](t, action)
	}
}

// place returns the part of indexed that starts with the partner of one of dense's elements.
func (t *indexTile) place(column, row int) grid {
	value := *at[int](t.values.from(column, row).addr)
	offset, inRange := t.offset(value)
	if !inRange {
		panic(outOfRange(t.x, 0, value))
	}
	g := t.indexed.from(column, row)
	g.addr = advance(g.addr, g.dtype, offset)
	return g
}

func (t *indexTile) moveRows(action indexAction) {
	for row := range t.height {
		to, from := t.dense.from(0, row), t.place(0, row)
		if action == scatter {
			to, from = from, to
		}
		move(to, from, extent{t.width, 1})
	}
}

// moveArrays is moveRows for rows without gaps.
func (t *indexTile) moveArrays(action indexAction) {
	const batch, cachedBytes, bytesAhead = 16, 256 << 10, 1024
	size, l := t.dense.dtype.Size(), t.lookup
	bytes, values, dense := t.width*size, at[int](t.values.addr), t.dense.addr
	// In a large table a row's place is a surprise to the processor, so a batch is asked for at once.
	scattered := len(t.x.Indices) > 1 || l.size*l.step*size > cachedBytes
	var room [batch]uintptr
	for top := 0; top < t.height; top += batch {
		places := room[:min(batch, t.height-top)]
		for i := range places {
			value := *simd.Offset(values, (top+i)*t.values.rowStep)
			offset, inRange := l.offset(value)
			if !inRange {
				panic(outOfRange(t.x, 0, value))
			}
			if places[i] = t.indexed.addr + uintptr((offset+(top+i)*t.indexed.rowStep)*size); scattered {
				simd.Prefetch(places[i], min(bytes, bytesAhead))
			}
		}
		for _, place := range places {
			if action == gather {
				copy(device.Slice[byte](dense, bytes), device.Slice[byte](place, bytes))
			} else {
				copy(device.Slice[byte](place, bytes), device.Slice[byte](dense, bytes))
			}
			dense += uintptr(t.dense.rowStep * size)
		}
	}
}

func addFloats[T floating](t *indexTile, wholeRows bool) {
	if !wholeRows || t.dense.step != 1 || t.indexed.step != 1 {
		indexElements[T](t, scatterAdd)
		return
	}
	addRows := simd.LinearOf[T]().AddRows
	for row := range t.height {
		addRows(at[T](t.place(0, row).addr), 0, at[T](t.dense.from(0, row).addr), 0, t.width, 1)
	}
}

func (t *indexTile) addBools() {
	for row := range t.height {
		for column := range t.width {
			if total := at[uint8](t.place(column, row).addr); *total|*at[uint8](t.dense.from(column, row).addr) != 0 {
				*total = 1
			}
		}
	}
}

func indexElements[T native](t *indexTile, action indexAction) {
	for row := range t.height {
		dense, indexed, values := rowStart[T](t.dense, row), rowStart[T](t.indexed, row), rowStart[int](t.values, row)
		done := 0
		if t.dense.step == 1 && t.values.step == 1 && t.indexed.step == 0 {
			done = indexArray(action, unsafe.Slice(dense, t.width), unsafe.Slice(values, t.width), indexed, t.size, t.step)
			dense, values = simd.Offset(dense, done), simd.Offset(values, done)
		} else if t.dense.step == 0 && t.values.step == 1 && t.indexed.step == 0 && action == scatterAdd {
			done = addToEach(*dense, unsafe.Slice(values, t.width), indexed, t.size, t.step)
			values = simd.Offset(values, done)
		}
		for range t.width - done {
			offset, inRange := t.offset(*values)
			if !inRange {
				panic(outOfRange(t.x, 0, *values))
			}
			switch partner := simd.Offset(indexed, offset); action {
			case gather:
				*dense = *partner
			case scatter:
				*partner = *dense
			default:
				*partner += *dense
			}
			dense, indexed, values = simd.Offset(dense, t.dense.step), simd.Offset(indexed, t.indexed.step), simd.Offset(values, t.values.step)
		}
	}
}

// indexArray is the commonest row, in loops small enough for the registers. It stops at a value
// that is negative or out of range, and returns how many it has done.
func indexArray[T native](action indexAction, dense []T, values []int, indexed *T, size, step int) int {
	dense = dense[:len(values)]
	switch action {
	case gather:
		for i, value := range values {
			if uint(value) >= uint(size) {
				return i
			}
			dense[i] = *simd.Offset(indexed, value*step)
		}
	case scatter:
		for i, value := range values {
			if uint(value) >= uint(size) {
				return i
			}
			*simd.Offset(indexed, value*step) = dense[i]
		}
	default:
		for i, value := range values {
			if uint(value) >= uint(size) {
				return i
			}
			*simd.Offset(indexed, value*step) += dense[i]
		}
	}
	return len(values)
}

// addToEach is indexArray for adding one term everywhere, as counting does.
func addToEach[T native](term T, values []int, indexed *T, size, step int) int {
	for i, value := range values {
		if uint(value) >= uint(size) {
			return i
		}
		*simd.Offset(indexed, value*step) += term
	}
	return len(values)
}
