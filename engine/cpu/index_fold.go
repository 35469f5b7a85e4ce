package cpu

import (
	"gotensor/engine/cpu/simd"
	"gotensor/engine/dtype"
)

// fold does a tile of ScatterFold.
func (t *indexTile) fold(action indexAction) {
	switch t.dense.dtype {
	case dtype.Float32:
		foldElements[float32](t, action)
	case dtype.Float64:
		foldElements[float64](t, action)
	case dtype.Int32:
		foldElements[int32](t, action)
	default:
		foldElements[int64](t, action)
	}
}

func foldElements[T native](t *indexTile, action indexAction) {
	l, denseStep, indexedStep, valueStep := t.lookup, t.dense.step, t.indexed.step, t.values.step
	for row := range t.height {
		dense, indexed, values := rowStart[T](t.dense, row), rowStart[T](t.indexed, row), rowStart[int](t.values, row)
		for i := range t.width {
			value := *simd.Offset(values, i*valueStep)
			offset, inRange := l.offset(value)
			if !inRange {
				panic(outOfRange(t.x, 0, value))
			}
			switch kept, next := simd.Offset(indexed, offset+i*indexedStep), *simd.Offset(dense, i*denseStep); action {
			case scatterProduct:
				*kept *= next
			case scatterMax:
				*kept = max(*kept, next)
			default:
				*kept = min(*kept, next)
			}
		}
	}
}
