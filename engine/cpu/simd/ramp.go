package simd

import (
	"math"
	"unsafe"
)

// Ramp sets element i of out to start + (first+i)*step, rounded once.
var Ramp = func(n int, out *float64, first, step, start float64) {
	for i := range unsafe.Slice(out, n) {
		*Offset(out, i) = math.FMA(first+float64(i), step, start)
	}
}
