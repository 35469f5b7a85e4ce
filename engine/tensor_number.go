package engine

import (
	"unsafe"

	"gotensor/engine/cpu"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// Number returns a plain number as a 0-dim tensor that acts as a Python number does. It goes with
// tensors on any device, and affects the result's dtype only if it is of a higher category (bool,
// integer, floating, complex).
func (s *Scope) Number(value dtype.Scalar) *Tensor {
	if !value.Given() {
		panic(errs.New(errs.Type, "expected a number, got none"))
	}
	if r := s.spares(); r != nil {
		if n := r.numbers.take(); n != nil {
			value.Store(value.DType(), unsafe.Pointer(&n.element))
			n.storage.Bytes, n.tensor.shape, n.tensor.strides = value.DType().Size(), nil, nil
			return s.revive(&n.fresh, value.DType(), numberFlags)
		}
	}
	n := new(number)
	element := unsafe.Pointer(&n.element)
	value.Store(value.DType(), element)
	n.storage.Init(device.Block{Addr: uintptr(element), Bytes: value.DType().Size()}, cpu.Backend, device.CPU)
	n.tensor.flags = numberFlags
	return s.adopt(&n.fresh, value.DType())
}

// number is a fresh that also holds its one element, so it needs no other memory. The storage can point
// to that, since Go's collector doesn't move heap objects.
type number struct {
	fresh
	element complex128
}

const numberFlags = contiguous | rowMajor | isNumber | recyclable
