package cpy

// #include "cpy.h"
// static PyObject *none(void) { return Py_None; }
// static PyObject *not_implemented(void) { return Py_NotImplemented; }
// static PyObject *truth(int value) { return value ? Py_True : Py_False; }
import "C"

import (
	"strings"
	"unsafe"

	"gotensor/engine/errs"
)

// Object is a Python object.
type Object C.PyObject

// header is the start of every object under the stable ABI.
type header struct {
	references int
	class      *Object
}

// Python's constants and built-in classes. Start sets them.
var (
	NoneObject, NotImplemented                    *Object
	BoolClass, IntClass, FloatClass, ComplexClass *Object
	trueObject, falseObject                       *Object
)

func loadConstants() {
	NoneObject, NotImplemented = (*Object)(C.none()), (*Object)(C.not_implemented())
	trueObject, falseObject = (*Object)(C.truth(1)), (*Object)(C.truth(0))
	BoolClass = (*Object)(unsafe.Pointer(&C.PyBool_Type))
	ComplexClass = (*Object)(unsafe.Pointer(&C.PyComplex_Type))
	IntClass = (*Object)(unsafe.Pointer(&C.PyLong_Type))
	FloatClass = (*Object)(unsafe.Pointer(&C.PyFloat_Type))
}

// Truth returns True or False.
func Truth(v bool) *Object {
	if v {
		return trueObject
	}
	return falseObject
}

func (o *Object) c() *C.PyObject         { return (*C.PyObject)(o) }
func (o *Object) header() *header        { return (*header)(unsafe.Pointer(o)) }
func (o *Object) cType() *C.PyTypeObject { return (*C.PyTypeObject)(unsafe.Pointer(o)) }

// Class returns type(o).
func (o *Object) Class() *Object { return o.header().class }

// References returns o's reference count.
func (o *Object) References() int { return o.header().references }

// Keep takes a reference that outlasts the call. It is Py_INCREF as the stable ABI of 3.11 inlines it.
func (o *Object) Keep() *Object {
	o.header().references++
	return o
}

// Drop gives up a reference. That happens once Go has returned, since it may run any Python code.
func (o *Object) Drop() {
	if C.gt.dropped_count == C.gt.dropped_capacity && C.gt_grow_dropped() < 0 {
		return // With no memory left to note it in, the object leaks.
	}
	unsafe.Slice(C.gt.dropped, C.gt.dropped_capacity)[C.gt.dropped_count] = o.c()
	C.gt.dropped_count++
}

// IsClass reports whether o is a class.
func (o *Object) IsClass() bool {
	return C.PyType_GetFlags(o.Class().cType())&C.Py_TPFLAGS_TYPE_SUBCLASS != 0
}

// IsSubclass reports whether the class o derives from base.
func (o *Object) IsSubclass(base *Object) bool {
	return C.PyType_IsSubtype(o.cType(), base.cType()) != 0
}

// HasIndex reports whether o has __index__.
func (o *Object) HasIndex() bool { return C.PyIndex_Check(o.c()) != 0 }

// HasFloat reports whether o has __float__.
func (o *Object) HasFloat() bool { return C.PyType_GetSlot(o.Class().cType(), C.Py_nb_float) != nil }

// IsSequence reports whether o can be indexed by position.
func (o *Object) IsSequence() bool { return C.PySequence_Check(o.c()) != 0 }

// Str makes a str. Bytes that are not UTF-8 are replaced.
func (c *Call) Str(text string) *Object { return c.own(decode(text)) }

func decode(text string) *C.PyObject {
	return C.PyUnicode_DecodeUTF8(bytesOf(text), C.Py_ssize_t(len(text)), replace)
}

var replace = permanent("replace")

// permanent returns a C string that is never freed.
func permanent(text string) *C.char { return C.CString(text) }

// Number makes a bool, an int, a float or a complex.
func (c *Call) Number(v Value) *Object {
	switch v.Tag {
	case Bool:
		return Truth(v.bits != 0)
	case Complex:
		return v.Object
	case Int:
		return c.own(C.PyLong_FromLongLong(C.longlong(v.bits)))
	}
	if v.IsUint64() {
		return c.own(C.PyLong_FromUnsignedLongLong(C.ulonglong(v.bits)))
	}
	return c.own(C.PyFloat_FromDouble(C.double(v.Float())))
}

// Int makes an int.
func (c *Call) Int(v int) *Object { return c.Number(IntValue(int64(v))) }

func cObjects(objects []*Object) **C.PyObject {
	return (**C.PyObject)(unsafe.Pointer(unsafe.SliceData(objects)))
}
func cInts(values []int) *C.int64_t { return (*C.int64_t)(unsafe.Pointer(unsafe.SliceData(values))) }

// Tuple makes an instance of a subclass of tuple, or of tuple itself if class is nil.
func (c *Call) Tuple(class *Object, items ...*Object) *Object {
	return c.own(C.gt_tuple(class.c(), cObjects(items), C.Py_ssize_t(len(items))))
}

// IntTuple is Tuple for ints.
func (c *Call) IntTuple(class *Object, values []int) *Object {
	return c.own(C.gt_int_tuple(class.c(), cInts(values), C.Py_ssize_t(len(values))))
}

// NestedList makes lists of lists from row-major float64s, complex128s, int64s, uint64s or bools,
// as the tag says.
func (c *Call) NestedList(data unsafe.Pointer, tag Tag, shape []int) *Object {
	return c.own(C.gt_nested_list(data, C.int(tag), cInts(shape), C.int(len(shape))))
}

var islice = Global{Module: "itertools", Name: "islice"}

// Length returns len(o), for a sequence whose items are about to be read.
func (c *Call) Length(o *Object) int {
	length := int(C.PySequence_Size(o.c()))
	if length < 0 {
		panic(fetchException())
	}
	if length > C.GT_MAX_ITEMS {
		panic(errs.New(errs.Value, "the sequences of one call hold at most %d items in all", C.GT_MAX_ITEMS))
	}
	return length
}

// ItemAt returns o[i].
func (c *Call) ItemAt(o *Object, i int) *Object {
	return c.own(C.PySequence_GetItem(o.c(), C.Py_ssize_t(i)))
}

// ItemOrNil is ItemAt, but returns nil in place of an error. Ctrl-C is still raised.
func (c *Call) ItemOrNil(o *Object, i int) *Object {
	item := C.PySequence_GetItem(o.c(), C.Py_ssize_t(i))
	if item == nil && C.PyErr_ExceptionMatches(C.PyExc_Exception) != 0 {
		C.PyErr_Clear()
		return nil
	}
	return c.own(item)
}

// ListOf returns list(o), for a sequence that has no more items than its length says.
func (c *Call) ListOf(o *Object) *Object {
	length := c.Length(o)
	list := c.own(C.PySequence_List(c.Invoke(islice.Get(c), o, c.Int(length+1)).c()))
	if int(C.PyList_Size(list.c())) > length {
		panic(errs.New(errs.Value, "a sequence has more items than its length, %d, says", length))
	}
	return list
}

// Index returns operator.index(o).
func (c *Call) Index(o *Object) *Object { return c.own(C.PyNumber_Index(o.c())) }

// Attr returns an attribute.
func (c *Call) Attr(o *Object, name string) *Object {
	return c.own(C.PyObject_GetAttr(o.c(), c.Str(name).c()))
}

// HasAttr reports whether o has an attribute. As in hasattr, only an AttributeError means no.
func (c *Call) HasAttr(o *Object, name string) bool {
	return c.Invoke(hasAttr.Get(c), o, c.Str(name)) == trueObject
}

var hasAttr = Global{Module: "builtins", Name: "hasattr"}

// SetAttr sets an attribute.
func (c *Call) SetAttr(o *Object, name string, value *Object) {
	check(C.PyObject_SetAttr(o.c(), c.Str(name).c(), value.c()))
}

// SetField sets an instance's attribute, whatever its class's __setattr__ says.
func (c *Call) SetField(o *Object, name string, value *Object) {
	check(C.PyObject_GenericSetAttr(o.c(), c.Str(name).c(), value.c()))
}

// Invoke calls a Python callable.
func (c *Call) Invoke(callable *Object, args ...*Object) *Object {
	return c.own(C.gt_call(callable.c(), cObjects(args), C.int(len(args))))
}

// ClassName returns a class's name, for a message.
func (c *Call) ClassName(class *Object) string {
	return strings.Clone(c.Flatten(c.own(C.PyType_GetName(class.cType()))).Text())
}

// Global is an attribute of a Python module, fetched on first use and then kept.
type Global struct {
	Module, Name string
	object       *Object
}

// Get returns the attribute, importing its module if need be.
func (g *Global) Get(c *Call) *Object {
	if g.object == nil {
		g.object = c.Attr(c.own(C.PyImport_Import(c.Str(g.Module).c())), g.Name).Keep()
	}
	return g.object
}

// Classifies reports whether o is an instance of this class. It imports nothing: if the module
// has not been imported, there are no instances.
func (g *Global) Classifies(c *Call, o *Object) bool {
	if g.object == nil && C.PyDict_GetItem(C.PyImport_GetModuleDict(), c.Str(g.Module).c()) == nil {
		return false
	}
	return o.Class().IsSubclass(g.Get(c))
}
