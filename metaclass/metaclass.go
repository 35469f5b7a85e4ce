// Package metaclass defines tensortype, the class of the legacy tensor types. It answers
// isinstance from a key in the tensor object, and gives each type its class properties.
//
// It is not a promised package.
package metaclass

// #include "metaclass.h"
import "C"

import (
	"unsafe"

	"gotensor/engine/errs"
	"gotensor/internal/cpy"
)

// Type describes a legacy tensor type.
type Type struct {
	// Name includes the module's.
	Name, Doc string
	// Key is the Code of the tensor objects that are instances of the type.
	Key              int32
	DType, Layout    *cpy.Object
	IsCUDA, IsSparse bool
}

// Create makes the metaclass. It comes before any call of NewType.
func Create(c *cpy.Call) *cpy.Object { return c.Adopt(unsafe.Pointer(C.gt_new_metaclass())) }

// NewType makes an immutable type of the metaclass, which can't be subclassed and lasts for ever.
func NewType(c *cpy.Call, t Type) *cpy.Object {
	if t.Key < 0 || t.Key >= C.GT_TYPE_KEYS {
		panic(errs.New(errs.Internal, "the key %d of %s is out of range", t.Key, t.Name))
	}
	isXPU, isCSR := cpy.Truth(false), cpy.Truth(false)
	properties := c.Tuple(nil, t.DType, t.Layout, cpy.Truth(t.IsCUDA), isXPU, cpy.Truth(t.IsSparse), isCSR)
	return c.Adopt(unsafe.Pointer(C.gt_new_legacy_type(
		C.int(t.Key), C.CString(t.Name), C.CString(t.Doc), (*C.PyObject)(unsafe.Pointer(properties)))))
}
