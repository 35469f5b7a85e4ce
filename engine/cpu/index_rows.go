package cpu

import (
	"unsafe"

	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// A row of up to shortBytes is copied without a call.
const rowsAtOnce, shortBytes = len(simd.RowAddresses{}), 64

// routineForRows returns nil if there is nothing quicker than going by elements.
func routineForRows(action simd.IndexAction, d dtype.DType) simd.ListedRows {
	switch {
	case action <= simd.Scatter:
		return copyArrays
	case d > dtype.Float64:
		return nil
	}
	return arrayCombiners[d][action-simd.ScatterSum]
}

var arrayCombiners = [dtype.Float64 + 1][device.Min + 1]simd.ListedRows{
	dtype.Uint8: {addNarrowArrays[uint8]}, dtype.Int8: {addNarrowArrays[int8]},
	dtype.Int16: {addNarrowArrays[int16]}, dtype.Int32: {addNarrowArrays[int32]},
	dtype.Int64: combinersOf[int64](), dtype.Float32: combinersOf[float32](), dtype.Float64: combinersOf[float64](),
}

func combinersOf[T number]() (routines [device.Min + 1]simd.ListedRows) {
	for op := range device.Min + 1 {
		if routines[op] = simd.ListedRowsFor(op, dtype.Of[T]()); routines[op] != nil {
			continue
		}
		routines[op] = func(to, from simd.RowAddresses, count, bytes int) {
			f := folder[T]{Linear: simd.LinearOf[T](), op: op}
			for i, address := range to[:count] {
				f.merge(at[T](address), at[T](from[i]), 0, extent{bytes / int(unsafe.Sizeof(T(0))), 1})
			}
		}
	}
	return routines
}

func addNarrowArrays[T uint8 | int8 | int16 | int32](to, from simd.RowAddresses, count, bytes int) {
	size := int(unsafe.Sizeof(T(0)))
	byVectors := simd.BinaryFor(device.KernelAdd, dtype.Of[T]())
	for i, address := range to[:count] {
		if byVectors != nil && bytes >= simd.VectorBytes {
			byVectors(bytes, 1, address, 0, address, 0, from[i], 0, simd.RepeatsNone)
			continue
		}
		for k := uintptr(0); k < uintptr(bytes); k += uintptr(size) {
			*at[T](address + k) += *at[T](from[i] + k)
		}
	}
}

func copyArrays(to, from simd.RowAddresses, count, bytes int) {
	switch {
	case bytes < 8 || bytes > shortBytes:
		for i, address := range to[:count] {
			copy(device.Slice[byte](address, bytes), device.Slice[byte](from[i], bytes))
		}
	case bytes <= 16:
		copyEnds[uint64](to[:count], from[:count], bytes)
	case bytes <= 32:
		copyEnds[[2]uint64](to[:count], from[:count], bytes)
	default:
		copyEnds[[4]uint64](to[:count], from[:count], bytes)
	}
}

// copyEnds copies arrays that are from one to two Ts long.
func copyEnds[T any](to, from []uintptr, bytes int) {
	last := uintptr(bytes) - unsafe.Sizeof(*new(T))
	for i, address := range to {
		head, tail := *(*T)(device.Pointer(from[i])), *(*T)(device.Pointer(from[i] + last))
		*(*T)(device.Pointer(address)), *(*T)(device.Pointer(address + last)) = head, tail
	}
}
