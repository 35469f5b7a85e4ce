package cpy

// #include "cpy.h"
import "C"

import (
	"cmp"
	"errors"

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
	kind := errs.Runtime
	if e, ok := errors.AsType[*errs.Error](err); ok {
		kind = e.Kind
	}
	// Not through Str, which panics: if the message can't be made, MemoryError is already set.
	message := (*Object)(decode(err.Error()))
	if message == nil {
		return
	}
	defer message.Drop()
	if text, interruption := c.withHint(message); interruption != nil {
		c.raise(interruption)
	} else {
		C.PyErr_SetObject(classOf(kind), text.c())
	}
}

var hinted = Global{Module: "gotensor.legacy._hints", Name: "hinted"}

// withHint returns a message that also names the launcher's flag that cures the error, if one does.
// That runs Python, and so may run a signal's handler, whose exception must not be lost.
func (c *Call) withHint(message *Object) (result *Object, interruption *exception) {
	defer func() {
		problem, _ := recover().(*exception)
		if problem != nil && problem.meansNoPython() {
			C.PyErr_Restore(problem.class, problem.value, problem.traceback)
			C.PyErr_Clear()
			problem = nil
		}
		result, interruption = cmp.Or(result, message), problem
	}()
	return c.Invoke(hinted.Get(c), message), nil
}

// meansNoPython reports whether Python code can't run just now, as at exit, deep in a recursion,
// or when its file can't be read.
func (e *exception) meansNoPython() bool {
	is := func(class *C.PyObject) bool { return C.PyErr_GivenExceptionMatches(e.class, class) != 0 }
	return C.Py_IsInitialized() == 0 || is(C.PyExc_ImportError) || is(C.PyExc_RecursionError) || is(C.PyExc_MemoryError) ||
		is(C.PyExc_OSError) && !is(C.PyExc_TimeoutError)
}

var warn = Global{Module: "warnings", Name: "warn"}

// Warn issues a UserWarning against the calling line of Python.
func (c *Call) Warn(message string) { c.Invoke(warn.Get(c), c.Str(message)) }
