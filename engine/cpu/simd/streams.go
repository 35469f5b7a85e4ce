package simd

import (
	"slices"
	"unsafe"
)

// Streams is how many rows are read at once. A core draws about twice as much from memory
// through several streams that lie far apart as through one.
const Streams = 6

// Prefetch asks for some bytes to be brought into the cache. Any address will do.
var Prefetch = func(addr uintptr, bytes int) {}

func sums[T Number](n int, rows *T, step int) (totals [Streams]T) {
	for r := range totals {
		totals[r] = sum(n, Offset(rows, r*step))
	}
	return totals
}

func dots[T Number](n int, rows *T, step int, x *T) (totals [Streams]T) {
	for r := range totals {
		totals[r] = dot(n, Offset(rows, r*step), x)
	}
	return totals
}

func findAbove[T Number](n int, x *T, bound T) int {
	for i, v := range unsafe.Slice(x, n) {
		if within := v <= bound; !within {
			return i
		}
	}
	return n
}

func findBelow[T Number](n int, x *T, bound T) int {
	for i, v := range unsafe.Slice(x, n) {
		if within := v >= bound; !within {
			return i
		}
	}
	return n
}

func findEqual[T Number](n int, x *T, bound T) int {
	if i := slices.Index(unsafe.Slice(x, n), bound); i >= 0 {
		return i
	}
	return n
}
