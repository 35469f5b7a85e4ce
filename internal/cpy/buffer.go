package cpy

// #include "cpy.h"
import "C"

import (
	"slices"
	"unsafe"
)

// Buffer describes an object's memory, as the buffer protocol does. Strides count bytes.
// The memory is valid for as long as the object keeps it where it is.
type Buffer struct {
	Addr           uintptr
	Format         string
	ItemSize       int
	Shape, Strides []int
	ReadOnly       bool
}

// BufferOf describes o's memory. It reports false if o can't give such a description.
func BufferOf(o *Object) (Buffer, bool) {
	var view C.Py_buffer
	if C.PyObject_GetBuffer(o.c(), &view, C.PyBUF_RECORDS_RO) < 0 {
		C.PyErr_Clear()
		return Buffer{}, false
	}
	defer C.PyBuffer_Release(&view)
	ints := func(p *C.Py_ssize_t) []int {
		if p == nil { // NumPy's dates have no strides, though they were asked for.
			return nil
		}
		return slices.Clone(unsafe.Slice((*int)(unsafe.Pointer(p)), view.ndim))
	}
	return Buffer{
		Addr: uintptr(view.buf), Format: C.GoString(view.format), ItemSize: int(view.itemsize),
		Shape: ints(view.shape), Strides: ints(view.strides), ReadOnly: view.readonly != 0,
	}, true
}
