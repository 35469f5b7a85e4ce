package simd

import "unsafe"

// CountLess counts, for each of n elements, those that are less. Both arrays must have room for a
// multiple of 16, and what counts has after the first n is then undefined.
var CountLess = countLess

func countLess(n int, counts, x *int64) {
	for i, v := range unsafe.Slice(x, n) {
		var count int64
		for _, other := range unsafe.Slice(x, n) {
			if other < v {
				count++
			}
		}
		*Offset(counts, i) = count
	}
}
