package cpy

// #include "dlpack.h"
import "C"

import (
	"fmt"
	"slices"
	"unsafe"
)

// DLTensor is what a DLPack capsule describes. Strides count elements, and nil means row-major.
type DLTensor struct {
	Addr                 uintptr
	DeviceType, DeviceID int
	Element              DLElement
	Shape, Strides       []int
	ReadOnly, Copied     bool
}

// DLElement is DLPack's description of a dtype.
type DLElement struct{ Code, Bits, Lanes int }

const (
	dlReadOnly = 1 << iota
	dlCopied
)

// NewCapsule makes a DLPack capsule that keeps owner alive. Only a versioned one carries flags.
func (c *Call) NewCapsule(owner *Object, t DLTensor, versioned bool) *Object {
	described := C.gt_dl_tensor{
		data: C.uintptr_t(t.Addr), device_type: C.int32_t(t.DeviceType), device_id: C.int32_t(t.DeviceID),
		code: C.uint8_t(t.Element.Code), bits: C.uint8_t(t.Element.Bits), lanes: C.uint16_t(t.Element.Lanes),
		rank: C.int32_t(len(t.Shape)),
	}
	flags := C.uint64_t(flag(t.ReadOnly)*dlReadOnly | flag(t.Copied)*dlCopied)
	return c.own(C.gt_dl_wrap(owner.c(), described, cInts(slices.Concat(t.Shape, t.Strides)), flag(versioned), flags))
}

// OpenCapsule reads an unused DLPack capsule, and leaves it unused.
func OpenCapsule(capsule *Object) DLTensor {
	var flags C.uint64_t
	t := C.gt_dl_open(capsule.c(), &flags)
	if t == nil {
		panic(fetchException())
	}
	if t.rank < 0 || t.rank > 0 && t.shape == nil {
		panic(BufferError("the capsule has no valid shape"))
	}
	ints := func(p *C.int64_t) []int {
		if p == nil {
			return nil
		}
		return slices.Clone(unsafe.Slice((*int)(unsafe.Pointer(p)), t.rank))
	}
	return DLTensor{
		Addr: uintptr(t.data) + uintptr(t.byte_offset), DeviceType: int(t.device_type), DeviceID: int(t.device_id),
		Element: DLElement{int(t.code), int(t.bits), int(t.lanes)}, Shape: ints(t.shape), Strides: ints(t.strides),
		ReadOnly: flags&dlReadOnly != 0, Copied: flags&dlCopied != 0,
	}
}

// ConsumeCapsule marks an opened capsule as used, and returns an object that keeps its memory alive.
func (c *Call) ConsumeCapsule(capsule *Object) *Object { return c.own(C.gt_dl_consume(capsule.c())) }

// BufferError returns Python's exception of that name, to panic with.
func BufferError(format string, args ...any) error {
	message := C.CString(fmt.Sprintf(format, args...))
	defer C.free(unsafe.Pointer(message))
	C.PyErr_SetString(C.PyExc_BufferError, message)
	return fetchException()
}
