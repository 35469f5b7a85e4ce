package cpu

import (
	"math/bits"

	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// locate is one more action, which stores each partner's address.
const locate = simd.ScatterMin + 1

// indexTile is a tile of an Indexing with one index. Each value is checked as it is used, even if
// it was checked before: another thread may have changed it since.
type indexTile struct {
	x *device.Indexing
	extent
	lookup
	dense, indexed, values grid
	owned                  offsetRange
}

// signedOfSize holds the signed integer type of each size.
var signedOfSize = [...]dtype.DType{1: dtype.Int8, 2: dtype.Int16, 4: dtype.Int32, 8: dtype.Int64}

func (t *indexTile) run(action simd.IndexAction) {
	const shortRow = 8
	d := t.dense.dtype
	if action == locate {
		t.locate()
		return
	}
	if action == simd.Scatter && t.values.step == 0 && t.dense.step == 0 && t.dense.rowStep == 0 && (t.height > rowsAtOnce || t.owned.span > 0) {
		// One value fills all the rows, so they copy one row of it.
		memory := newScratch(t.width * d.Size())
		defer memory.free()
		move(packed(memory.addr, d, 0), t.dense, extent{t.width, 1})
		t.dense = packed(memory.addr, d, 0)
	}
	if t.values.step == 0 && t.dense.step == 1 && t.indexed.step == 1 && (t.width >= shortRow || t.owned.span > 0) {
		if bytes := t.width * d.Size(); action == simd.Gather && simd.GatherArrays != nil && bytes >= simd.VectorBytes {
			t.width = bytes
			t.eachElement(simd.GatherArrays)
			return
		}
		if routine := routineForRows(action, d); routine != nil {
			t.eachArray(action, routine)
			return
		}
	}
	switch {
	case action <= simd.Scatter && t.values.step == 0 && t.width >= 4*shortRow:
		t.moveRows(action)
	case action <= simd.Scatter, d.IsInteger() && action <= simd.ScatterProduct:
		t.eachElement(simd.IndexerFor(action, signedOfSize[d.Size()]))
	case d == dtype.Bool:
		t.addBools()
	default:
		t.eachElement(simd.IndexerFor(action, d))
	}
}

func (g grid) inBytes() simd.Strided {
	return simd.Strided{int(g.addr), g.step * g.dtype.Size(), g.rowStep * g.dtype.Size()}
}

func (t *indexTile) eachElement(routine simd.Indexer) {
	bad, found := routine(t.dense.inBytes(), t.values.inBytes(), t.indexed.inBytes(), t.size, t.step*t.dense.dtype.Size(), t.wrap, t.width, t.height)
	if found {
		panic(outOfRange(t.x, 0, bad))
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

func (t *indexTile) moveRows(action simd.IndexAction) {
	for row := range t.height {
		to, from := t.dense.from(0, row), t.place(0, row)
		if action == simd.Scatter {
			to, from = from, to
		}
		move(to, from, extent{t.width, 1})
	}
}

// eachArray runs a routine on whole rows without gaps.
func (t *indexTile) eachArray(action simd.IndexAction, routine simd.ListedRows) {
	const cachedBytes, bytesAhead = 256 << 10, 1024
	size, l, owned := t.dense.dtype.Size(), t.lookup, t.owned
	if owned.span == 0 {
		owned.span = -1 // As an unsigned number, that covers all.
	}
	bytes, values := t.width*size, at[int](t.values.addr)
	// In a large table a row's place is a surprise to the processor, so a batch is asked for at once.
	scattered := (len(t.x.Indices) > 1 || l.size*l.step*size > cachedBytes) && (action != simd.Gather || bytes > shortBytes)
	for top := 0; top < t.height; top += rowsAtOnce {
		var dense, places simd.RowAddresses
		count := 0
		for row := top; row < min(top+rowsAtOnce, t.height); row++ {
			value := *simd.Offset(values, row*t.values.rowStep)
			offset, inRange := l.offset(value)
			if !inRange {
				panic(outOfRange(t.x, 0, value))
			}
			dense[count] = t.dense.addr + uintptr(row*t.dense.rowStep*size)
			places[count] = t.indexed.addr + uintptr((offset+row*t.indexed.rowStep)*size)
			_, isOwned := bits.Sub(uint(offset-owned.low), uint(owned.span), 0)
			count += int(isOwned)
		}
		for i := 0; scattered && i < count; i++ {
			simd.Prefetch(places[i], min(bytes, bytesAhead))
		}
		if action == simd.Gather {
			routine(dense, places, count, bytes)
		} else {
			routine(places, dense, count, bytes)
		}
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
