package typeobj

import (
	"strings"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/internal/cpy"
)

// There is one object for each dtype, layout, memory format and device, so == is identity.
var (
	dtypeObjects  = map[dtype.DType]*cpy.Object{}
	layoutObjects [engine.SparseCSC + 1]*cpy.Object
	deviceObjects = map[engine.Device]*cpy.Object{}
	deviceClass   *cpy.Object
)

// namesOnly are PyTorch's dtypes that libraries mention, and that no tensor here can have.
// Their objects' codes count down from -1.
var namesOnly = []struct {
	name   string
	size   int
	signed bool
}{
	{"qint8", 1, true}, {"quint8", 1, false}, {"qint32", 4, true}, {"quint4x2", 1, false}, {"quint2x4", 1, false},
	{"bits1x8", 1, false}, {"bits2x4", 1, false}, {"bits4x2", 1, false}, {"bits8", 1, false}, {"bits16", 2, false},
	{"int1", 1, true}, {"int2", 1, true}, {"int3", 1, true}, {"int4", 1, true}, {"int5", 1, true}, {"int6", 1, true}, {"int7", 1, true},
	{"uint1", 1, false}, {"uint2", 1, false}, {"uint3", 1, false}, {"uint4", 1, false}, {"uint5", 1, false}, {"uint6", 1, false},
	{"uint7", 1, false}, {"float4_e2m1fn_x2", 1, true},
}

func defineConstants(c *cpy.Call, module *cpy.Object) {
	class := func(name, doc string) *cpy.Object {
		made := c.NewClass("gotensor."+name, doc, false)
		c.SetAttr(module, name, made)
		return made
	}
	constant := func(class *cpy.Object, tag cpy.Tag, code int, name string) *cpy.Object {
		object := newConstant(c, class, tag, int32(code))
		c.SetAttr(object, "_name", c.Str(name))
		c.SetAttr(module, name, object)
		return object
	}
	dtypeClass := class("dtype", "The type of a tensor's elements.")
	for _, d := range append(dtype.All(), dtype.Limited()...) {
		object := constant(dtypeClass, cpy.DType, int(d), d.String())
		c.SetAttr(object, "itemsize", c.Int(d.Size()))
		c.SetAttr(object, "is_floating_point", cpy.Truth(d.IsFloat()))
		c.SetAttr(object, "is_complex", cpy.Truth(d.IsComplex()))
		c.SetAttr(object, "is_signed", cpy.Truth(d.IsSigned()))
		dtypeObjects[d] = object
		cpy.NoteDType(d, object)
	}
	for i, named := range namesOnly {
		object := constant(dtypeClass, cpy.DType, -1-i, named.name)
		c.SetAttr(object, "itemsize", c.Int(named.size))
		c.SetAttr(object, "is_floating_point", cpy.Truth(strings.HasPrefix(named.name, "float")))
		c.SetAttr(object, "is_complex", cpy.Truth(false))
		c.SetAttr(object, "is_signed", cpy.Truth(named.signed))
	}
	layoutClass := class("layout", "How a tensor stores its elements.")
	for layout := engine.Strided; layout <= engine.SparseCSC; layout++ {
		layoutObjects[layout] = constant(layoutClass, cpy.Layout, int(layout), layout.String())
	}
	cpy.NoteStrided(layoutObjects[engine.Strided])
	formatClass := class("memory_format", "The order in which a tensor's dimensions lie in memory.")
	for format := engine.PreserveFormat; format <= engine.ChannelsLast3d; format++ {
		constant(formatClass, cpy.MemoryFormat, int(format), format.String())
	}
	deviceClass = class("device", "Where a tensor lives: the CPU, or a GPU.")
}

func newConstant(c *cpy.Call, class *cpy.Object, tag cpy.Tag, code int32) *cpy.Object {
	object := c.NewInstance(class, tag)
	object.Code = code
	return object.Object().Keep()
}

// DTypeObject returns the object for a dtype.
func DTypeObject(d dtype.DType) *cpy.Object { return dtypeObjects[d] }

// LayoutObject returns the object for a layout.
func LayoutObject(l engine.Layout) *cpy.Object { return layoutObjects[l] }

// DeviceObject returns the object for a device.
func (c *Call) DeviceObject(d engine.Device) *cpy.Object {
	if deviceObjects[d] == nil {
		object, index := newConstant(&c.Call, deviceClass, cpy.Device, encodeDevice(d)), cpy.NoneObject
		if d.Index >= 0 {
			index = c.Int(int(d.Index))
		}
		c.SetField(object, "type", c.Str(d.Kind.String()))
		c.SetField(object, "index", index)
		if deviceObjects[d] == nil {
			deviceObjects[d] = object
			cpy.NoteDevice(d, object)
		}
	}
	return deviceObjects[d]
}

func encodeDevice(d engine.Device) int32 { return int32(d.Kind)<<8 | int32(uint8(d.Index)) }

func decodeDevice(code int32) engine.Device {
	return engine.Device{Kind: device.Kind(code >> 8), Index: int8(code)}
}

// DeviceOf reads a device, its name, a GPU's index, or None.
func (c *Call) DeviceOf(v cpy.Value) engine.Device {
	switch v.Tag {
	case cpy.None:
		return engine.Device{}
	case cpy.Device:
		return decodeDevice(v.Instance().Code)
	case cpy.Str:
		return device.Parse(v.Text())
	case cpy.Int:
		return engine.CUDA(int(v.Int()))
	}
	panic(errs.New(errs.Type, "expected a device, its name or a GPU's index, got %s", c.Describe(v)))
}

// DTypeOf reads a dtype, or Python's bool, int, float or complex. It returns None for anything else.
func DTypeOf(v cpy.Value) dtype.DType {
	switch {
	case v.Tag == cpy.DType && v.Instance().Code < 0:
		panic(errs.New(errs.NotImplemented, "tensors of dtype %s are not supported", namesOnly[-1-v.Instance().Code].name))
	case v.Tag == cpy.DType:
		return dtype.DType(v.Instance().Code)
	case v.Tag != cpy.Other:
	case v.Object == cpy.BoolClass:
		return dtype.Bool
	case v.Object == cpy.IntClass:
		return dtype.Int64
	case v.Object == cpy.FloatClass:
		return dtype.Float64
	case v.Object == cpy.ComplexClass:
		return dtype.Complex128
	}
	return dtype.None
}
