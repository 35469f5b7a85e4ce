package simd

import (
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// VectorBytes is the size of a vector.
const VectorBytes = 32

// Binary runs a simple kernel on rows of at least a vector's bytes, in the elements' own size. The steps lead from
// row to row, in bytes. Out may be the very same elements as an input. Its twin is the kernel's generated loop.
type Binary func(bytes, height int, out, outStep, a, aStep, b, bStep uintptr, repeats uint8)

// What a [Binary]'s repeats may say: which input has just one element for each row.
const (
	RepeatsNone = iota
	RepeatsA
	RepeatsB
)

var binaries [dtype.Float64 + 1]map[device.Kernel]Binary

// BinaryFor returns a kernel's routine, or nil. A kernel's factor, if it has one, must be 1.
func BinaryFor(kernel device.Kernel, d dtype.DType) Binary {
	if d > dtype.Float64 {
		return nil
	}
	return binaries[d][kernel]
}

// RowCopiers holds, by the size of an element, a Binary that copies a, and ignores b. They may be nil.
var RowCopiers [17]Binary
