package cpy

// #include "cpy.h"
import "C"

import (
	"math"
	"unsafe"
)

// Tag says what a Value is.
type Tag uint8

// The tags. From Tensor on they are kinds of Instance.
const (
	Other        Tag = C.GT_OTHER
	None         Tag = C.GT_NONE
	Ellipsis     Tag = C.GT_ELLIPSIS
	Bool         Tag = C.GT_BOOL
	Int          Tag = C.GT_INT
	HugeInt      Tag = C.GT_HUGE_INT
	Float        Tag = C.GT_FLOAT
	Complex      Tag = C.GT_COMPLEX
	Str          Tag = C.GT_STR
	List         Tag = C.GT_LIST
	Tuple        Tag = C.GT_TUPLE
	Slice        Tag = C.GT_SLICE
	Tensor       Tag = C.GT_TENSOR
	Storage      Tag = C.GT_STORAGE
	Generator    Tag = C.GT_GENERATOR
	Node         Tag = C.GT_NODE
	Opaque       Tag = C.GT_OPAQUE
	DType        Tag = C.GT_DTYPE
	Device       Tag = C.GT_DEVICE
	Layout       Tag = C.GT_LAYOUT
	MemoryFormat Tag = C.GT_MEMORY_FORMAT
)

// Value is an argument, or an item of one. It has the layout of gt_value.
type Value struct {
	Tag   Tag
	count int32
	bits  int64
	// Object is nil for a plain int or float inside a container.
	Object *Object
}

// This compiles only if the two layouts have one size.
var _ [unsafe.Sizeof(Value{})]byte = [C.sizeof_gt_value]byte{}

// Set copies a Value field by field. One wide load would have to wait for the stores that made it.
func (v *Value) Set(from *Value) {
	v.Tag, v.count, v.bits, v.Object = from.Tag, from.count, from.bits, from.Object
}

// IntValue makes a Value that no object stands behind. So do the three that follow.
func IntValue(v int64) Value { return Value{Tag: Int, bits: v} }

// FloatValue makes a Float.
func FloatValue(v float64) Value { return Value{Tag: Float, bits: int64(math.Float64bits(v))} }

// BoolValue makes a Bool.
func BoolValue(v bool) Value {
	if v {
		return Value{Tag: Bool, bits: 1}
	}
	return Value{Tag: Bool}
}

// StrValue makes a Str from a string constant.
func StrValue(constant string) Value {
	return Value{Tag: Str, count: int32(len(constant)), bits: int64(uintptr(unsafe.Pointer(unsafe.StringData(constant))))}
}

// Int returns an Int's or a Bool's value.
func (v Value) Int() int64 { return v.bits }

// IsUint64 reports whether v is a HugeInt that a uint64 holds. Then Int returns its bits.
func (v Value) IsUint64() bool { return v.Tag == HugeInt && v.count == 1 }

// Uint64Value makes a HugeInt of a number that is beyond int64.
func Uint64Value(v uint64) Value { return Value{Tag: HugeInt, count: 1, bits: int64(v)} }

// Float returns a number's value.
func (v Value) Float() float64 {
	if v.IsUint64() {
		return float64(uint64(v.bits))
	}
	if v.Tag == Float || v.Tag == HugeInt {
		return math.Float64frombits(uint64(v.bits))
	}
	return float64(v.bits)
}

// Complex returns a Complex's value.
func (v Value) Complex() complex128 {
	return complex(float64(C.PyComplex_RealAsDouble(v.Object.c())), float64(C.PyComplex_ImagAsDouble(v.Object.c())))
}

// ComplexValue makes a Complex.
func (c *Call) ComplexValue(z complex128) Value {
	return Value{Tag: Complex, Object: c.own(C.PyComplex_FromDoubles(C.double(real(z)), C.double(imag(z))))}
}

// Text returns a Str's text, which lasts only as long as the call.
func (v Value) Text() string { return unsafe.String(*(**byte)(unsafe.Pointer(&v.bits)), v.count) }

// IsSequence reports whether v is a list or a tuple.
func (v Value) IsSequence() bool { return v.Tag == List || v.Tag == Tuple }

// Len returns the number of a container's items.
func (v Value) Len() int { return int(v.count) }

// Instance returns the object, if it is of a class that Go defines.
func (v Value) Instance() *Instance { return (*Instance)(unsafe.Pointer(v.Object)) }
