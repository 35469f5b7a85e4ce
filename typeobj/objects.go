package typeobj

import (
	"unsafe"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/internal/cpy"
)

func requireSubclass(class, base *cpy.Object, name string) {
	if !class.IsClass() || !class.IsSubclass(base) {
		panic(errs.New(errs.Type, "expected a subclass of %s", name))
	}
}

// StorageObject makes an instance of a storage class. The dtype is None for an untyped storage.
func (c *Call) StorageObject(class *cpy.Object, st *device.Storage, d dtype.DType) *cpy.Object {
	requireSubclass(class, storageClass, "_StorageBase")
	object := c.wrap(class, cpy.Storage, func() any { return st.Retain() })
	object.Code = int32(d)
	return object.Object()
}

// StorageOf returns the storage behind an argument, to be viewed as elements of d.
func StorageOf(v cpy.Value, d dtype.DType) *device.Storage {
	st := Unwrap[*device.Storage](v)
	if typed := dtype.DType(v.Instance().Code); typed.Or(d) != d {
		panic(errs.New(errs.Runtime, "a %s tensor can't view a storage of %s", d, typed))
	}
	return st
}

// GeneratorObject makes an instance of Generator, or of a subclass.
func (c *Call) GeneratorObject(class *cpy.Object, g *engine.Generator) *cpy.Object {
	requireSubclass(class, GeneratorClass, "Generator")
	return c.wrap(class, cpy.Generator, func() any { return g }).Object()
}

// OpaqueObject makes an object that only carries a value, for Unwrap to return.
func (c *Call) OpaqueObject(value any) *cpy.Object {
	return c.wrap(opaqueClass, cpy.Opaque, func() any { return value }).Object()
}

var (
	nodeClassNamed = cpy.Global{Module: "gotensor.autograd.graph", Name: "_node_class"}
	nodeClasses    = map[string]*cpy.Object{}
)

// NodeObject returns the Python object of a node, whose class has the node's name, or None for nil.
func (c *Call) NodeObject(n *engine.Node) *cpy.Object {
	if n == nil {
		return cpy.NoneObject
	}
	defer n.Retain().Release()
	class := nodeClasses[n.Name()]
	if class == nil {
		class = c.Invoke(nodeClassNamed.Get(&c.Call), c.Str(n.Name()))
		requireSubclass(class, nodeClass, "_Node")
		nodeClasses[n.Name()] = class.Keep()
	}
	cpy.ReleaseDead()
	if object := instanceAt(n.Internal().Peer()); object != nil {
		return c.Borrow(object.Object())
	}
	object := c.wrap(class, cpy.Node, func() any { return n.Retain() })
	*n.Internal().Peer() = uintptr(unsafe.Pointer(object))
	return object.Object()
}

var sizeClass = cpy.Global{Module: "gotensor._tensor.size", Name: "Size"}

// SizeObject makes a Size.
func (c *Call) SizeObject(shape []int) *cpy.Object { return c.IntTuple(sizeClass.Get(&c.Call), shape) }
