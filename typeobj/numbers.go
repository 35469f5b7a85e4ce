package typeobj

import (
	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/internal/cpy"
)

// Describe names an argument's type, for a message.
func (c *Call) Describe(v cpy.Value) string {
	switch {
	case v.Object != nil:
		return c.ClassName(v.Object.Class())
	case v.Tag == cpy.Float:
		return "float"
	case v.Tag == cpy.Bool:
		return "bool"
	case v.Tag == cpy.Tuple:
		return "tuple"
	}
	return "int"
}

// Plain returns a NumPy scalar, or another object with __index__, as a number.
// It returns any other value as it is.
func (c *Call) Plain(v cpy.Value) cpy.Value {
	if v.Tag != cpy.Other {
		return v
	}
	if value, d := c.numpyScalar(v.Object); d != dtype.None {
		return c.ValueOf(value)
	}
	if v.Object.HasIndex() && !c.IsArray(v) {
		return c.Flatten(c.Index(v.Object))
	}
	return v
}

// IsNumber reports whether v is a Bool, an Int, a HugeInt, a Float or a Complex.
func IsNumber(v cpy.Value) bool { return v.Tag >= cpy.Bool && v.Tag <= cpy.Complex }

// ScalarOf returns a number's value.
func ScalarOf(v cpy.Value) dtype.Scalar {
	switch v.Tag {
	case cpy.Bool:
		return dtype.Truth(v.Int() != 0)
	case cpy.Int:
		return dtype.Int(v.Int())
	case cpy.Complex:
		return dtype.Complex(v.Complex())
	case cpy.HugeInt:
		if v.IsUint64() {
			return dtype.Uint(uint64(v.Int()))
		}
		panic(errs.New(errs.Overflow, "the integer %g doesn't fit in 64 bits", v.Float()))
	}
	return dtype.Float(v.Float())
}

// ValueOf returns a scalar as a number.
func (c *Call) ValueOf(s dtype.Scalar) cpy.Value {
	switch s.DType() {
	case dtype.Complex128:
		return c.ComplexValue(s.Complex())
	case dtype.Bool:
		return cpy.BoolValue(s.Bool())
	case dtype.Uint64:
		return cpy.Uint64Value(s.Uint())
	case dtype.Int64:
		return cpy.IntValue(s.Int())
	}
	return cpy.FloatValue(s.Float())
}

// IsInt reports whether v can stand for a size or a dimension:
// an int, an object with __index__, or an integer tensor of one element.
func (c *Call) IsInt(v cpy.Value) bool {
	if v.Tag == cpy.Tensor {
		t := c.peek(v)
		return t.Numel() == 1 && t.DType().IsInteger()
	}
	tag := c.Plain(v).Tag
	return tag == cpy.Int || tag == cpy.HugeInt || c.isIntArray(v)
}

// isIntArray reports whether v is a 0-dim NumPy array of an integer.
func (c *Call) isIntArray(v cpy.Value) bool {
	if !c.IsArray(v) {
		return false
	}
	b, ok := cpy.BufferOf(v.Object)
	return ok && len(b.Shape) == 0 && elementType(b).IsInteger()
}

// peek is [Call.Tensor] for an argument that only stands for a number. A volatile one doesn't make
// the call volatile.
func (c *Call) peek(v cpy.Value) *engine.Tensor {
	defer func(class *cpy.Object, noGrad bool) { c.oldClass, c.Scope.NoGrad = class, noGrad }(c.oldClass, c.Scope.NoGrad)
	return c.Tensor(v)
}

// IntOf returns a value for which IsInt holds.
func (c *Call) IntOf(v cpy.Value) int {
	switch v = c.Plain(v); v.Tag {
	case cpy.Tensor:
		return c.IntOf(c.ValueOf(c.Scope.Item(c.peek(v))))
	case cpy.HugeInt:
		panic(errs.New(errs.Value, "the integer %g doesn't fit in 64 bits", v.Float()))
	case cpy.Other:
		return c.IntOf(c.Flatten(c.Index(v.Object)))
	default:
		return int(v.Int())
	}
}

// AreInts reports whether IsInt holds for every item of a sequence.
func (c *Call) AreInts(sequence cpy.Value) bool {
	for i := range sequence.Len() {
		if item := c.Item(sequence, i); item.Tag != cpy.Int && !c.IsInt(item) {
			return false
		}
	}
	return true
}

// AppendInts appends the items of a sequence for which AreInts holds.
func (c *Call) AppendInts(ints []int, sequence cpy.Value) []int {
	for i := range sequence.Len() {
		if item := c.Item(sequence, i); item.Tag == cpy.Int {
			ints = append(ints, int(item.Int()))
		} else {
			ints = append(ints, c.IntOf(item))
		}
	}
	return ints
}
