package cpy

// #include "cpy.h"
import "C"

import (
	"fmt"
	"unsafe"

	"gotensor/engine/errs"
)

// Runtime is the Go side of the objects and entries that C calls into.
type Runtime interface {
	// Dispatch runs a call, and recovers from its panics.
	Dispatch(frame *Frame)
	// Release drops the reference of an object that has died.
	Release(handle int32)
	// Park makes a dying tensor object its tensor's property, if that has other owners.
	Park(tensor *Instance) bool
	// Shared reports whether the object's value has other owners.
	Shared(object *Instance) bool
	// VisitHeld visits the Python objects that only this object's value keeps alive.
	VisitHeld(object *Instance, visit func(*Object))
	// BeforeFork brings the engine to a state that a child can take over.
	BeforeFork()
	// AfterFork runs in a child before any other Go code. Survivor is the thread that forked.
	AfterFork(survivor *Thread)
}

var runtime Runtime

// Start connects C to the runtime, and runs the module's set-up.
// It reports false, with a Python exception set, if that fails.
func Start(r Runtime, setUp func(c *Call)) (ok bool) {
	c := &Call{frame: (*Frame)(C.calloc(1, C.sizeof_gt_frame))}
	defer C.free(unsafe.Pointer(c.frame))
	defer c.End()
	defer func() {
		if problem := recover(); problem != nil {
			c.raise(AsError(problem))
		}
	}()
	if runtime != nil {
		panic(errs.New(errs.Runtime, "gotensor can be loaded only once in a process"))
	}
	if c.frame == nil {
		panic(errs.New(errs.Runtime, "there is no memory to load gotensor"))
	}
	runtime = r
	if C.gt_watch_forks() != 0 {
		panic(fetchException())
	}
	loadConstants()
	C.gt.base_class = c.NewClass("gotensor._C._Object", "The base of the classes that Go defines.", true).cType()
	OutOfMemoryError = c.own(C.PyErr_NewExceptionWithDoc(
		permanent("gotensor.OutOfMemoryError"), permanent("A device ran out of memory."), C.PyExc_RuntimeError, nil)).Keep()
	LinAlgError = c.own(C.PyErr_NewExceptionWithDoc(
		permanent("gotensor.linalg.LinAlgError"), permanent("A matrix is unfit for a decomposition."), C.PyExc_RuntimeError, nil)).Keep()
	setUp(c)
	return true
}

// AsError turns any recovered value into an error.
func AsError(recovered any) error {
	switch problem := recovered.(type) {
	case *errs.Error:
		return problem
	case *exception:
		return problem
	}
	return fmt.Errorf("internal error, which is a bug in gotensor: %v", recovered)
}

// ReleaseDead releases the values of the objects that have died since it last ran.
func ReleaseDead() {
	for C.gt.dead_count > 0 {
		C.gt.dead_count--
		runtime.Release(int32(C.gt.dead_handles[C.gt.dead_count]))
	}
}

// Interpreter returns the number of the interpreter that is running.
func Interpreter() int { return int(C.PyInterpreterState_GetID(C.PyInterpreterState_Get())) }

// CountHeld notes a change in the number of Python objects that tensors and nodes hold.
func CountHeld(change int) { C.gt.held_count += C.int32_t(change) }

// Survive, deferred, ends a panic where there is no caller to raise it in. The worst outcome is a leak.
func Survive() { _ = recover() }

func flag(v bool) C.int {
	if v {
		return 1
	}
	return 0
}

//export gtDispatch
func gtDispatch(frame *C.gt_frame) { runtime.Dispatch((*Frame)(frame)) }

//export gtReleaseDead
func gtReleaseDead() {
	for C.gt.dead_count > 0 {
		func() {
			defer Survive()
			ReleaseDead()
		}()
	}
}

//export gtPark
func gtPark(object *C.gt_object) C.int {
	defer Survive()
	gtReleaseDead()
	return flag(runtime.Park((*Instance)(unsafe.Pointer(object))))
}

//export gtShared
func gtShared(object *C.gt_object) C.int {
	defer Survive()
	return flag(runtime.Shared((*Instance)(unsafe.Pointer(object))))
}

//export gtVisitHeld
func gtVisitHeld(object *C.gt_object, visitor unsafe.Pointer) (status C.int) {
	defer Survive()
	runtime.VisitHeld((*Instance)(unsafe.Pointer(object)), func(held *Object) {
		if status == 0 {
			status = C.gt_visit(visitor, held.c())
		}
	})
	return status
}
