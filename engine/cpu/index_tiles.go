package cpu

import (
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// These are the actions of an indexJob. There are fewer offsets than elements if rows are whole.

func gatherTile(dense, indexed grid, e extent, offsets []int) {
	exchangeTile(dense, indexed, e, offsets, true)
}

func scatterTile(dense, indexed grid, e extent, offsets []int) {
	exchangeTile(dense, indexed, e, offsets, false)
}

func exchangeTile(dense, indexed grid, e extent, offsets []int, gather bool) {
	if len(offsets) < e.area() {
		for row, offset := range offsets {
			to, from := dense.from(0, row), indexed
			if from.addr = advance(from.addr, from.dtype, offset); !gather {
				to, from = from, to
			}
			move(to, from, extent{e.width, 1})
		}
		return
	}
	if dense.rowStep == dense.step*e.width {
		e = extent{e.area(), 1}
	}
	switch dense.dtype.Size() {
	case 1:
		exchange(dense, at[uint8](indexed.addr), e, offsets, gather)
	case 2:
		exchange(dense, at[uint16](indexed.addr), e, offsets, gather)
	case 4:
		exchange(dense, at[uint32](indexed.addr), e, offsets, gather)
	default:
		exchange(dense, at[uint64](indexed.addr), e, offsets, gather)
	}
}

func exchange[T any](dense grid, indexed *T, e extent, offsets []int, gather bool) {
	for row := range e.height {
		elements, line := simd.Offset(at[T](dense.addr), row*dense.rowStep), offsets[row*e.width:][:e.width]
		if gather {
			for i, offset := range line {
				*simd.Offset(elements, i*dense.step) = *simd.Offset(indexed, offset)
			}
			continue
		}
		for i, offset := range line {
			*simd.Offset(indexed, offset) = *simd.Offset(elements, i*dense.step)
		}
	}
}

func addTile(dense, indexed grid, e extent, offsets []int) {
	switch dense.dtype {
	case dtype.Float32:
		addFloats[float32](dense, indexed, e, offsets)
	case dtype.Float64:
		addFloats[float64](dense, indexed, e, offsets)
	case dtype.Uint8, dtype.Int8:
		addElements[uint8](dense, indexed, e, offsets)
	case dtype.Int16:
		addElements[int16](dense, indexed, e, offsets)
	case dtype.Int32:
		addElements[int32](dense, indexed, e, offsets)
	case dtype.Int64:
		addElements[int64](dense, indexed, e, offsets)
	default:
		addScalars(dense, indexed, e, offsets)
	}
}

func addFloats[T floating](dense, indexed grid, e extent, offsets []int) {
	if len(offsets) == e.area() || dense.step != 1 || indexed.step != 1 {
		addElements[T](dense, indexed, e, offsets)
		return
	}
	addRows := simd.LinearOf[T]().AddRows
	for row, offset := range offsets {
		addRows(simd.Offset(at[T](indexed.addr), offset), 0, at[T](dense.from(0, row).addr), 0, e.width, 1)
	}
}

func addElements[T native](dense, indexed grid, e extent, offsets []int) {
	totals := at[T](indexed.addr)
	for row := range e.height {
		elements := simd.Offset(at[T](dense.addr), row*dense.rowStep)
		if len(offsets) < e.area() {
			for i := range e.width {
				*simd.Offset(totals, offsets[row]+i*indexed.step) += *simd.Offset(elements, i*dense.step)
			}
			continue
		}
		for i, offset := range offsets[row*e.width:][:e.width] {
			*simd.Offset(totals, offset) += *simd.Offset(elements, i*dense.step)
		}
	}
}

// addScalars serves Bool and the half types, which Go can't add.
func addScalars(dense, indexed grid, e extent, offsets []int) {
	d := dense.dtype
	for row := range e.height {
		for i := range e.width {
			offset := offsets[row] + i*indexed.step
			if len(offsets) == e.area() {
				offset = offsets[row*e.width+i]
			}
			total, term := device.Pointer(advance(indexed.addr, d, offset)), device.Pointer(dense.from(i, row).addr)
			dtype.Float(dtype.Load(d, total).Float()+dtype.Load(d, term).Float()).Store(d, total)
		}
	}
}
