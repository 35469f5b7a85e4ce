package cpu

import (
	"unsafe"

	"gotensor/engine/cpu/simd"
	"gotensor/engine/dtype"
)

// fold does a tile of ScatterFold.
func (t *indexTile) fold(action indexAction) {
	switch t.dense.dtype {
	case dtype.Float32:
		foldFloats[float32](t, action)
	case dtype.Float64:
		foldFloats[float64](t, action)
	case dtype.Int32:
		foldElements[int32](t, action)
	default:
		foldElements[int64](t, action)
	}
}

// foldFloats takes whole rows by vectors where it can.
func foldFloats[T floating](t *indexTile, action indexAction) {
	if action == scatterProduct || t.values.step != 0 || t.dense.step != 1 || t.indexed.step != 1 {
		foldElements[T](t, action)
		return
	}
	foldRows := simd.LinearOf[T]().MaxRows
	if action == scatterMin {
		foldRows = simd.LinearOf[T]().MinRows
	}
	for row := range t.height {
		foldRows(at[T](t.place(0, row).addr), 0, rowStart[T](t.dense, row), 0, t.width, 1)
	}
}

func foldElements[T native](t *indexTile, action indexAction) {
	for row := range t.height {
		dense, indexed, values := rowStart[T](t.dense, row), rowStart[T](t.indexed, row), rowStart[int](t.values, row)
		done := 0
		if t.dense.step == 1 && t.values.step == 1 && t.indexed.step == 0 {
			done = foldArray(action, unsafe.Slice(dense, t.width), unsafe.Slice(values, t.width), indexed, t.size, t.step)
		}
		for i := done; i < t.width; i++ {
			value := *simd.Offset(values, i*t.values.step)
			offset, inRange := t.offset(value)
			if !inRange {
				panic(outOfRange(t.x, 0, value))
			}
			foldInto(action, simd.Offset(indexed, offset+i*t.indexed.step), *simd.Offset(dense, i*t.dense.step))
		}
	}
}

// foldArray is [indexArray] for the folds.
func foldArray[T native](action indexAction, dense []T, values []int, indexed *T, size, step int) int {
	dense = dense[:len(values)]
	for i, value := range values {
		if uint(value) >= uint(size) {
			return i
		}
		foldInto(action, simd.Offset(indexed, value*step), dense[i])
	}
	return len(values)
}

// foldInto picks by an index, since a branch on the values would often be mispredicted.
func foldInto[T native](action indexAction, kept *T, next T) {
	if action == scatterProduct {
		*kept *= next
		return
	}
	pair, wins := [2]T{*kept, next}, 0
	low, high := *kept, next
	if action == scatterMin {
		low, high = high, low
	}
	if high > low {
		wins = 1
	}
	if next != next {
		wins = 1
	}
	*kept = pair[wins]
}
