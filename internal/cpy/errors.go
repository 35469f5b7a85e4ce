package cpy

// #include "cpy.h"
import "C"

import (
	"errors"
	"unsafe"

	"gotensor/engine/errs"
)

// exception is a Python exception on its way through Go.
type exception struct{ class, value, traceback *C.PyObject }

func (*exception) Error() string { return "a Python exception" }

func fetchException() *exception {
	var class, value, traceback *C.PyObject
	C.PyErr_Fetch(&class, &value, &traceback)
	return &exception{class, value, traceback}
}

func check(status C.int) {
	if status < 0 {
		panic(fetchException())
	}
}

// OutOfMemoryError is the class of errs.OutOfMemory, a RuntimeError. Start sets it.
var OutOfMemoryError *Object

// LinAlgError is the class of errs.LinAlg, a RuntimeError. Start sets it.
var LinAlgError *Object

func classOf(kind errs.Kind) *C.PyObject {
	switch kind {
	case errs.Type:
		return C.PyExc_TypeError
	case errs.Value:
		return C.PyExc_ValueError
	case errs.Index:
		return C.PyExc_IndexError
	case errs.Overflow:
		return C.PyExc_OverflowError
	case errs.NotImplemented:
		return C.PyExc_NotImplementedError
	case errs.OutOfMemory:
		return OutOfMemoryError.c()
	case errs.LinAlg:
		return LinAlgError.c()
	default:
		return C.PyExc_RuntimeError
	}
}

// Raise makes an error the outcome of the call.
func (c *Call) Raise(err error) {
	if result := &c.frame.result; result.object != nil {
		(*Object)(result.object).Drop()
	}
	c.frame.result = C.gt_value{}
	c.raise(err)
}

func (c *Call) raise(err error) {
	if e, ok := errors.AsType[*exception](err); ok {
		C.PyErr_Restore(e.class, e.value, e.traceback)
		return
	}
	failure, isTyped := errors.AsType[*errs.Error](err)
	if !isTyped {
		failure = new(errs.Error)
	}
	text := err.Error()
	C.gt_raise(classOf(failure.Kind), bytesOf(text), C.Py_ssize_t(len(text)), bytesOf(string(failure.Code)), C.Py_ssize_t(len(failure.Code)))
}

func bytesOf(text string) *C.char { return (*C.char)(unsafe.Pointer(unsafe.StringData(text))) }

var warn = Global{Module: "warnings", Name: "warn"}

// Warn issues a UserWarning against the calling line of Python.
func (c *Call) Warn(message string) { c.Invoke(warn.Get(c), c.Str(message)) }
