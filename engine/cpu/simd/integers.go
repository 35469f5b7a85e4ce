package simd

import (
	"unsafe"

	"gotensor/engine/device"
)

// VectorBytes is the size of a vector.
const VectorBytes = 32

// Wrapping does integer arithmetic in the elements' own size, on at least a vector's bytes. An input's step is
// VectorBytes, or 0 if it is one vector that repeats an element. Out may be the very same elements as an input.
type Wrapping func(bytes int, out, a *byte, aStep int, b *byte, bStep int)

// wrappings is indexed by the binary logarithm of the size. The twins are the generated int64 loops.
var wrappings map[device.Kernel][4]Wrapping

// WrappingsFor returns a kernel's routines for 1, 2, 4 and 8 bytes. Any of them may be nil.
func WrappingsFor(kernel device.Kernel) [4]Wrapping { return wrappings[kernel] }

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
