package cpu

import (
	"unsafe"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// block is one run of a pointwise loop: n contiguous elements of the compute type per operand.
type block struct {
	n      int
	out    unsafe.Pointer
	in     [device.MaxInputs]unsafe.Pointer
	params []dtype.Scalar
	// numbers has the inputs that a loop takes as one value each.
	numbers [device.MaxInputs]float64
}

type loop func(b block)

// loopSet holds a kernel's loop for each compute type that it supports.
type loopSet struct {
	float32, float64, int64, uint64 loop
	// complex128 is nil if the kernel takes no complex numbers.
	complex128 loop
	// bool, if not nil, replaces int64 when the common dtype is Bool. It also works on int64s.
	bool loop
	// predicate means that out holds bools.
	predicate bool
	// lengthy means that an element can take milliseconds, and calls pool.Heed meanwhile.
	lengthy bool
}

type (
	floating interface{ float32 | float64 }
	number   interface{ floating | int64 }
	integer  interface{ int64 | uint64 }
	// element is what a pointwise loop calculates in.
	element interface{ floating | integer }
)

func param[T element](p dtype.Scalar) T {
	if p.DType() == dtype.Float64 {
		return T(p.Float())
	}
	if p.DType() == dtype.Uint64 {
		return T(p.Uint())
	}
	return T(p.Int())
}
