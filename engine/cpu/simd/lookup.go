package simd

import (
	"math"
	"unsafe"
)

// Outside is the one offset that names no element.
const Outside = math.MinInt32

// Lookup holds the routines that read an array at calculated offsets.
type Lookup[T Float] struct {
	// Offsets sets out to outer*size + place, or to Outside if outer is that, or if the place is not from 0
	// to size-1. A place is a whole number, or not finite.
	Offsets func(n int, out, outer *int32, places *T, size int32)
	// Pick sets out to the array's elements at the offsets, or to 0 for Outside. The array is not empty.
	Pick func(n int, out, array *T, offsets *int32)
	// PickPairs is Pick twice, for an array of at least two elements. It is quicker where they pick neighbours.
	PickPairs func(n int, out, nextOut, array *T, offsets, nextOffsets *int32)
}

var lookup32, lookup64 = portableLookup[float32](), portableLookup[float64]()

func portableLookup[T Float]() Lookup[T] { return Lookup[T]{findOffsets[T], pick[T], pickPairs[T]} }

// LookupOf returns the fastest Lookup routines for T.
func LookupOf[T Float]() *Lookup[T] {
	if routines, ok := any(&lookup32).(*Lookup[T]); ok {
		return routines
	}
	return any(&lookup64).(*Lookup[T])
}

func findOffsets[T Float](n int, out, outer *int32, places *T, size int32) {
	for i, place := range unsafe.Slice(places, n) {
		offset := int32(Outside)
		if start := *Offset(outer, i); start >= 0 && place >= 0 && place < T(size) {
			offset = start*size + int32(place)
		}
		*Offset(out, i) = offset
	}
}

func pick[T Float](n int, out, array *T, offsets *int32) {
	for i, offset := range unsafe.Slice(offsets, n) {
		if *Offset(out, i) = 0; offset >= 0 {
			*Offset(out, i) = *Offset(array, int(offset))
		}
	}
}

func pickPairs[T Float](n int, out, nextOut, array *T, offsets, nextOffsets *int32) {
	pick(n, out, array, offsets)
	pick(n, nextOut, array, nextOffsets)
}

// withTails completes routines that take only whole vectors.
func withTails[T Float](vectors Lookup[T]) Lookup[T] {
	lanes := VectorBytes / int(unsafe.Sizeof(T(0)))
	return Lookup[T]{
		func(n int, out, outer *int32, places *T, size int32) {
			whole := n &^ (lanes - 1)
			if vectors.Offsets(whole, out, outer, places, size); whole < n {
				findOffsets(n-whole, Offset(out, whole), Offset(outer, whole), Offset(places, whole), size)
			}
		},
		func(n int, out, array *T, offsets *int32) {
			whole := n &^ (lanes - 1)
			if vectors.Pick(whole, out, array, offsets); whole < n {
				pick(n-whole, Offset(out, whole), array, Offset(offsets, whole))
			}
		},
		func(n int, out, nextOut, array *T, offsets, nextOffsets *int32) {
			whole := n &^ (lanes - 1)
			if vectors.PickPairs(whole, out, nextOut, array, offsets, nextOffsets); whole < n {
				pickPairs(n-whole, Offset(out, whole), Offset(nextOut, whole), array, Offset(offsets, whole), Offset(nextOffsets, whole))
			}
		},
	}
}
