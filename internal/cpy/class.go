package cpy

// #include "cpy.h"
import "C"

import (
	"unsafe"

	"gotensor/engine/errs"
)

// Instance is an object of a class that Go defines. It has the layout of gt_object.
type Instance struct {
	_ header
	_ [2]uintptr
	// Tensor is the address of a tensor object's Go value, whose fields C reads while Handle is set.
	Tensor uintptr
	// Handle names the Go value behind the object, or is 0.
	Handle int32
	// Code is a constant's value, or a tensor's legacy type.
	Code int32
	Tag  Tag
	// Urgent means that the object may keep much alive, so its release isn't left for the next call.
	Urgent bool
	// Parked means that the Go value owns the object, and not the object the value.
	Parked bool
	// Walks counts, up to a few, the times that the collector has looked through the object's graph.
	Walks uint8
}

var _ [unsafe.Sizeof(Instance{})]byte = [C.sizeof_gt_object]byte{}

// Object returns the instance as an object.
func (i *Instance) Object() *Object { return (*Object)(unsafe.Pointer(i)) }

// NewInstance makes a blank instance of a class that Go defines, or of a subclass.
func (c *Call) NewInstance(class *Object, tag Tag) *Instance {
	instance := (*Instance)(unsafe.Pointer(c.own(C.PyType_GenericAlloc(class.cType(), 0))))
	instance.Tag = tag
	return instance
}

// HasSlotsOrFinalizer reports whether a subclass of Tensor has __del__, or any __slots__.
func (o *Object) HasSlotsOrFinalizer() bool { return C.gt_has_slots_or_finalizer(o.cType()) != 0 }

// NewClass defines a class, whose name includes its module's.
func (c *Call) NewClass(name, doc string, subclassable bool) *Object {
	return c.own(C.gt_new_class(permanent(name), permanent(doc), flag(subclassable), 0)).Keep()
}

// NewTensorClass defines the class that most results have, and names the entry that constructs any class.
func (c *Call) NewTensorClass(name, doc string, constructor int) *Object {
	class := c.own(C.gt_new_class(permanent(name), permanent(doc), 1, 1)).Keep()
	C.gt.tensor_class, C.gt.constructor = class.cType(), C.int32_t(constructor)
	return class
}

// NewModule makes a module, and enters it in sys.modules.
func (c *Call) NewModule(name string) *Object {
	module := c.own(C.PyModule_NewObject(c.Str(name).c()))
	check(C.PyDict_SetItem(C.PyImport_GetModuleDict(), c.Str(name).c(), module.c()))
	return module
}

// DefineFunction gives a class a method, or a module a function, that calls an entry.
// A function says that it comes from the module named home.
func (c *Call) DefineFunction(owner, home *Object, name, doc string, entry int) {
	if entry >= C.GT_MAX_ENTRIES {
		panic(errs.New(errs.Internal, "there is no trampoline left for %s", name))
	}
	cName := permanent(name)
	if C.gt_fill_slot(cName, C.int(entry)) == 0 {
		c.SetAttr(owner, name, c.own(C.gt_new_function(C.int(entry), cName, permanent(doc), owner.c(), home.c())))
	}
}

// DefineProperty gives a class a property, which is read-only if the setter is negative.
func (c *Call) DefineProperty(class *Object, name, doc string, getter, setter int) {
	c.SetAttr(class, name, c.own(C.gt_new_property(C.int(getter), C.int(setter), permanent(name), permanent(doc), class.c())))
}

// Adopt lends the call a new reference that other C code made, or raises its exception if it is nil.
func (c *Call) Adopt(object unsafe.Pointer) *Object { return c.own((*C.PyObject)(object)) }
