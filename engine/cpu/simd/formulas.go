package simd

import (
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// Formula is a kernel's expression in the schema, compiled for one element type by internal/vecgen.
// Its twin is the loop that opgen writes from the same expression.
type Formula struct {
	Kernel device.Kernel
	DType  dtype.DType
	// Numbers has a bit for each input that Run takes as one number, after the parameters.
	Numbers uint8
	// Run sets n elements of out from those of the inputs, and from the bits of the parameters. Out may be
	// the very same elements as an input. It returns false if it has left no element to the twin.
	Run func(n int, out, a, b, c, d *byte, s, t, u, v uint64) bool
	// Cost is that of an element.
	Cost int
	// Leaves means that Run may leave elements, such as huge or infinite ones. It sets them to NaN, or the least int64.
	Leaves bool
}

// Formulas has those that the processor can run.
var Formulas []Formula
