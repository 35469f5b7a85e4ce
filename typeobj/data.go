package typeobj

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
	"gotensor/internal/cpy"
)

// FromData returns a tensor with the values of a tensor, an array, a number or nested sequences.
// The dtype, if not given, follows the data. It shares memory where it can, unless asked to copy.
func (c *Call) FromData(data cpy.Value, d dtype.DType, on engine.Device, copied bool) *engine.Tensor {
	var t *engine.Tensor
	switch {
	case data.Tag == cpy.Tensor:
		t = c.Tensor(data)
		on = on.Or(c.DefaultDevice()).Or(t.Device())
	case c.IsArray(data):
		t = c.FromArray(data.Object)
	case c.IsCUDAArray(data):
		t = c.FromCUDAArray(data.Object)
		on = on.Or(c.DefaultDevice()).Or(t.Device())
	case data.Tag == cpy.Other && c.HasAttr(data.Object, "__dlpack__"):
		t = c.Tensor(c.Flatten(c.Invoke(fromDLPack.Get(&c.Call), data.Object)))
		on = on.Or(c.DefaultDevice()).Or(t.Device())
	default:
		t, copied = (&nest{Call: c, dtype: d, unread: c.Scope.Resolve(on).IsMeta()}).read(data), false
	}
	return c.Scope.Convert(t, engine.Conversion{DType: d, Device: c.Scope.Resolve(on), Copy: copied})
}

var fromDLPack = cpy.Global{Module: "gotensor._interop.dlpack", Name: "from_dlpack"}

// nest reads nested sequences into a CPU tensor.
type nest struct {
	*Call
	dtype   dtype.DType
	result  *engine.Tensor
	address uintptr
	// unread means that only the shape and the dtype are wanted, for a tensor on Meta.
	unread bool
	// opened remembers the items of the sequences that are not lists or tuples, such as ranges.
	opened map[*cpy.Object]cpy.Value
}

func (n *nest) read(data cpy.Value) *engine.Tensor {
	shape := n.shapeOf(data, make([]int, 0, 4))
	if n.dtype == dtype.None {
		n.dtype = n.infer(data, len(shape)).Or(n.Scope.FloatDType())
	}
	if n.unread {
		return n.Scope.Empty(shape, engine.Options{DType: n.dtype, Device: device.Meta})
	}
	n.result = n.Scope.Empty(shape, engine.Options{DType: n.dtype, Device: device.CPU})
	n.address = n.result.Internal().Address()
	n.fill(data, 0, 0)
	return n.result
}

// fill copies v into the result, from an offset on. v is an item at depth dim, and so covers the
// dimensions from dim on.
func (n *nest) fill(v cpy.Value, dim, offset int) {
	n.Scope.Internal().Context().Spend(ObjectCost)
	shape, steps := n.result.Shape()[dim:], n.result.Strides()[dim:]
	if v.Tag == cpy.Tensor && len(shape) > 0 || n.isBlock(v) {
		n.fillWhole(v, engine.Geometry{Shape: shape, Strides: steps, Offset: offset})
		return
	}
	if len(shape) == 0 {
		n.store(v, offset)
		return
	}
	switch v = n.open(v); {
	case !v.IsSequence():
		panic(errs.New(errs.Type, "expected a sequence at depth %d, got %s", dim, n.Describe(v)))
	case v.Len() != shape[0]:
		panic(errs.New(errs.Value, "the data is ragged: expected %d items at depth %d, got %d", shape[0], dim, v.Len()))
	}
	if len(shape) == 1 && n.storePlainRow(v, offset) {
		return
	}
	for i := range shape[0] {
		if item := n.Item(v, i); len(shape) == 1 && IsNumber(item) {
			n.store(item, offset+i)
		} else {
			n.fill(item, dim+1, offset+i*steps[0])
		}
	}
}

// storePlainRow is the fast path for a row of plain Python numbers that need no range check. It reports
// false for any other row, which the caller then stores item by item.
func (n *nest) storePlainRow(row cpy.Value, offset int) bool {
	items, at := n.Items(row), n.address+uintptr(offset*n.dtype.Size())
	switch n.dtype {
	case dtype.Float32:
		return storeNumbers(device.Slice[float32](at, len(items)), items, true)
	case dtype.Float64:
		return storeNumbers(device.Slice[float64](at, len(items)), items, true)
	case dtype.Int64:
		return storeNumbers(device.Slice[int64](at, len(items)), items, false)
	default:
		return false
	}
}

func storeNumbers[T float32 | float64 | int64](to []T, items []cpy.Value, takesFloats bool) bool {
	for i := range to {
		switch item := &items[i]; {
		case takesFloats && (item.Tag == cpy.Float || item.Tag == cpy.Int):
			to[i] = T(item.Float())
		case item.Tag == cpy.Int:
			to[i] = T(item.Int())
		default:
			return false
		}
	}
	return true
}

func (n *nest) fillWhole(v cpy.Value, place engine.Geometry) {
	call := n.Scope.Enter("")
	var part *engine.Tensor
	if v.Tag == cpy.Tensor {
		part = n.peek(v)
	} else {
		part = n.ReadArray(v)
	}
	if !slices.Equal(upToZero(part.Shape()), place.Shape) && (len(place.Shape) > 0 || part.Numel() != 1) {
		panic(errs.New(errs.Value, "the data is ragged: expected an item of shape %s, got %s",
			strides.Format(place.Shape), strides.Format(part.Shape())))
	}
	if len(place.Shape) == 0 {
		n.store(n.ValueOf(n.Scope.Item(part)), place.Offset)
	} else {
		// Copy the bytes directly, with no kernel. A recorder needs a new tensor's first contents to be
		// written wholly in that way.
		size, host := n.dtype.Size(), n.Scope.Internal().OnHost(part, n.dtype)
		bytes := host.Numel() * size
		copy(device.Slice[byte](n.address+uintptr(place.Offset*size), bytes), device.Slice[byte](host.Internal().Address(), bytes))
	}
	call.Leave()
}

func (n *nest) store(v cpy.Value, offset int) {
	var value dtype.Scalar
	switch v = n.Plain(v); {
	case v.Tag == cpy.Tensor:
		t := n.peek(v)
		if t.Numel() != 1 {
			panic(errs.New(errs.Value, "the data holds a tensor of shape %s, which isn't one number: use stack()",
				strides.Format(t.Shape())))
		}
		value = n.Scope.Item(t)
	case v.IsUint64() && n.dtype == dtype.Uint64:
		value = ScalarOf(v)
	case n.dtype == dtype.Uint64 && (v.Tag == cpy.HugeInt || v.Tag == cpy.Int && v.Int() < 0):
		panic(errs.New(errs.Overflow, "the integer %g is out of the range of uint64", v.Float()))
	case v.Tag == cpy.HugeInt && n.dtype.IsInteger():
		panic(errs.New(errs.Value, "the integer %g doesn't fit in 64 bits", v.Float()))
	case v.Tag == cpy.HugeInt:
		value = dtype.Float(v.Float())
	case IsNumber(v) && (v.Tag != cpy.Complex || n.dtype.IsComplex() || n.dtype == dtype.Bool):
		value = ScalarOf(v)
	case v.Tag == cpy.Other && n.dtype.IsComplex() && n.HasAttr(v.Object, "__complex__"):
		value = ScalarOf(n.Flatten(n.Invoke(n.Attr(v.Object, "__complex__"))))
	case v.Tag == cpy.Other && n.dtype.IsInexact() && v.Object.HasFloat():
		value = dtype.Float(n.Flatten(n.Invoke(cpy.FloatClass, v.Object)).Float())
	default:
		panic(errs.New(errs.Type, "expected a real number, got %s", n.Describe(v)))
	}
	if n.dtype.IsInteger() && !value.Fits(n.dtype) {
		panic(errs.New(errs.Runtime, "the value %s is out of the range of %s", value, n.dtype))
	}
	value.Store(n.dtype, device.Pointer(n.address+uintptr(offset*n.dtype.Size())))
}
