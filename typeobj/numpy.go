package typeobj

import (
	"slices"
	"strings"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
	"gotensor/internal/cpy"
)

var (
	arrayClass  = cpy.Global{Module: "numpy", Name: "ndarray"}
	scalarClass = cpy.Global{Module: "numpy", Name: "generic"}
)

// IsArray reports whether v is a NumPy array.
func (c *Call) IsArray(v cpy.Value) bool {
	return v.Tag == cpy.Other && arrayClass.Classifies(&c.Call, v.Object)
}

// elementType reads a format of the struct module, in the machine's byte order.
// It returns None for one that no dtype matches.
func elementType(b cpy.Buffer) dtype.DType {
	switch strings.TrimLeft(b.Format, "@=<") {
	case "?":
		return dtype.Bool
	case "B", "H", "I", "L", "Q":
		return map[int]dtype.DType{1: dtype.Uint8, 2: dtype.Uint16, 4: dtype.Uint32, 8: dtype.Uint64}[b.ItemSize]
	case "b", "h", "i", "l", "q":
		return map[int]dtype.DType{1: dtype.Int8, 2: dtype.Int16, 4: dtype.Int32, 8: dtype.Int64}[b.ItemSize]
	case "e":
		return dtype.Float16
	case "f":
		return dtype.Float32
	case "d":
		return dtype.Float64
	case "Zf":
		return dtype.Complex64
	case "Zd":
		return dtype.Complex128
	}
	return dtype.None
}

// numpyScalar returns a NumPy scalar's value and dtype, or None if the object is not one.
func (c *Call) numpyScalar(object *cpy.Object) (dtype.Scalar, dtype.DType) {
	if scalarClass.Classifies(&c.Call, object) {
		// A scalar whose buffer has dimensions, such as a date, is exporting raw bytes and not a
		// number.
		if b, ok := cpy.BufferOf(object); ok && len(b.Shape) == 0 && elementType(b) != dtype.None {
			return dtype.Load(elementType(b), device.Pointer(b.Addr)), elementType(b)
		}
	}
	return dtype.Scalar{}, dtype.None
}

// FromArray returns a tensor over a NumPy array's memory, which it keeps alive.
func (c *Call) FromArray(array *cpy.Object) *engine.Tensor {
	b, ok := cpy.BufferOf(array)
	d := elementType(b)
	if strings.HasPrefix(b.Format, ">") {
		panic(errs.New(errs.Value, "the array's byte order is not the machine's: convert it with astype()"))
	}
	if !ok || d == dtype.None {
		name := c.Flatten(c.Attr(c.Attr(array, "dtype"), "name")).Text()
		panic(errs.New(errs.Type, "an array of %s can't be a tensor: convert it with astype() to a float, a complex, "+
			"an integer or bool", name))
	}
	steps := make([]int, len(b.Strides))
	for dim, bytes := range b.Strides {
		if (bytes < 0 || bytes%d.Size() != 0) && b.Shape[dim] > 1 {
			panic(errs.New(errs.Value, "the array's strides, %s bytes, are negative or not whole elements: copy() it first",
				strides.Format(b.Strides)))
		}
		steps[dim] = max(bytes, -bytes) / d.Size()
	}
	options := engine.PointerOptions{DType: d, Strides: steps, ReadOnly: b.ReadOnly}
	return c.FromPointer(b.Addr, b.Shape, options, func() *cpy.Object { return array })
}

// ReadArray is FromArray for a caller that needs only the values. So it also accepts negative strides,
// by copying the array.
func (c *Call) ReadArray(array cpy.Value) *engine.Tensor {
	if b, ok := cpy.BufferOf(array.Object); ok && slices.ContainsFunc(b.Strides, func(bytes int) bool { return bytes < 0 }) {
		array.Object = c.Invoke(c.Attr(array.Object, "copy"))
	}
	return c.FromArray(array.Object)
}

// PromoteAsNumPy is [dtype.Promote], except that a float is widened to suit the integers beside it, and
// that unsigned integers go with every type.
func PromoteAsNumPy(a, b dtype.DType) dtype.DType {
	if b.IsInteger() && (!a.IsInteger() || a.IsSigned()) {
		a, b = b, a
	}
	// If only one is an integer, or only one of two is unsigned, that is now a.
	switch {
	case !a.IsInteger() || a.Size() == 1 && (b.Size() == 1 || b.IsSigned()):
		return dtype.Promote(a, b)
	case b.IsInexact() && a.Size() == 2:
		return dtype.Promote(b, dtype.Float32)
	case b.IsInexact():
		return dtype.Promote(b, dtype.Float64)
	case b.Digits() > a.Digits():
		return b
	case a.IsSigned() || !b.IsSigned():
		return a
	}
	return map[dtype.DType]dtype.DType{dtype.Uint16: dtype.Int32, dtype.Uint32: dtype.Int64, dtype.Uint64: dtype.Float64}[a]
}
