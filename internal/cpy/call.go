package cpy

// // Go's runtime already puts the library's thread-local variables at fixed offsets, so no call need look for them.
// #cgo CFLAGS: -ftls-model=initial-exec -fno-plt
// #include "cpy.h"
import "C"

import (
	"unsafe"

	"gotensor/engine/errs"
)

// Frame is a call as C describes it.
type Frame C.gt_frame

// Thread holds the settings that each Python thread has to itself. It has the layout of gt_thread.
type Thread struct {
	Streams       [16]uintptr
	Tracer        int32
	DefaultDevice int32
	CurrentGPU    int8
	NoGrad        bool
	Inference     bool
	WholeNodes    bool
	Recompute     bool
	Defers        bool
	HasDeferred   bool
	Packing       uint8
	Autocast      [2]uint8
	CountsFlops   bool
	Flops         [6]int
}

// DefineDeferring gives a module the functions that turn a thread's Defers on and off.
func DefineDeferring(module *Object) { check(C.gt_define_deferring(module.c())) }

// FlopCounts returns where the thread's products are counted, or nil if they aren't.
func (t *Thread) FlopCounts() *[6]int {
	if !t.CountsFlops {
		return nil
	}
	return &t.Flops
}

var _ [unsafe.Sizeof(Thread{})]byte = [C.sizeof_gt_thread]byte{}

// Call is one call from Python: its arguments, its result, and the objects lent to it.
type Call struct {
	frame *Frame
	lent  []*Object
	// away is the thread's state while it has let go of the GIL.
	away *C.PyThreadState
}

// Begin points the call at a frame, and returns the entry that was called.
func (c *Call) Begin(frame *Frame) int {
	c.frame = frame
	return int(frame.entry)
}

// End gives back the objects lent to the call.
func (c *Call) End() { c.giveBack(0) }

func (c *Call) giveBack(keep int) {
	for _, object := range c.lent[keep:] {
		object.Drop()
	}
	c.lent = c.lent[:keep]
}

// Briefly runs work and then releases the objects that it borrowed or flattened,
// so that a long call doesn't pile them up.
func (c *Call) Briefly(work func()) {
	keep, used := len(c.lent), c.frame.used
	work()
	c.giveBack(keep)
	for i := used; i < c.frame.used; i++ {
		if object := c.value(int(i)).Object; object != nil {
			object.Drop()
		}
	}
	c.frame.used = used
	C.gt_release_dropped()
}

// own takes a new reference from CPython, or its exception.
func (c *Call) own(object *C.PyObject) *Object {
	if object == nil {
		panic(fetchException())
	}
	c.lent = append(c.lent, (*Object)(object))
	return (*Object)(object)
}

// Thread returns the calling thread's settings.
func (c *Call) Thread() *Thread { return (*Thread)(unsafe.Pointer(c.frame.thread)) }

func (c *Call) value(index int) Value {
	if uint(index) >= uint(c.frame.used) {
		panic("cpy: no such value in the frame")
	}
	return *(*Value)(unsafe.Add(unsafe.Pointer(c.frame.values), uintptr(index)*unsafe.Sizeof(Value{})))
}

// Positional returns the number of positional arguments, counting a method's receiver.
func (c *Call) Positional() int { return int(c.frame.positional) }

// Arg returns a positional argument.
func (c *Call) Arg(i int) Value { return c.value(i) }

// ArgsFrom returns the positional arguments from the given one on, as a tuple.
func (c *Call) ArgsFrom(i int) Value {
	return Value{Tag: Tuple, count: int32(c.Positional() - i), bits: int64(i)}
}

// Keywords returns the number of keyword arguments.
func (c *Call) Keywords() int { return int(c.frame.keywords) }

// Keyword returns a keyword argument.
func (c *Call) Keyword(i int) (name string, value Value) {
	key := c.value(c.Positional() + c.Keywords() + i)
	if key.Tag != Str {
		panic(errs.New(errs.Type, "keywords must be strings"))
	}
	return key.Text(), c.value(c.Positional() + i)
}

// Item returns an item of a list, a tuple or a slice.
func (c *Call) Item(container Value, i int) Value { return c.value(int(container.bits) + i) }

// Items returns all the items of a list or a tuple. They last until the next Flatten.
func (c *Call) Items(container Value) []Value {
	return unsafe.Slice((*Value)(unsafe.Pointer(c.frame.values)), c.frame.used)[container.bits:][:container.Len()]
}

// Flatten describes an object that was not among the arguments.
func (c *Call) Flatten(object *Object) Value {
	frame := (*C.gt_frame)(c.frame)
	at := C.gt_reserve(frame, 1)
	if at < 0 || C.gt_flatten(frame, at, object.c(), 0) < 0 {
		panic(fetchException())
	}
	// The caller keeps the object itself alive, so the frame mustn't release it.
	slot := &unsafe.Slice((*Value)(unsafe.Pointer(frame.values)), frame.used)[at]
	value := *slot
	slot.Object = nil
	return value
}

// Return makes an object the call's result.
func (c *Call) Return(object *Object) { c.frame.result.object = object.Keep().c() }

// ReturnNumber makes a number the call's result.
func (c *Call) ReturnNumber(v Value) {
	if v.Tag == Bool || v.Tag == Complex {
		c.Return(c.Number(v))
		return
	}
	c.frame.result.tag, c.frame.result.bits = C.uint8_t(v.Tag), C.int64_t(v.bits)
}

// ReturnSpare makes a blank tensor object the call's result, with no crossing, and returns it.
// It returns nil if a nested call has used that up.
func (c *Call) ReturnSpare() *Instance {
	spare := C.gt.spare
	if spare != nil {
		C.gt.spare = nil
		c.frame.result.object, c.frame.result.count = (*C.PyObject)(unsafe.Pointer(spare)), 1
	}
	return (*Instance)(unsafe.Pointer(spare))
}

// HasResult reports whether the call has been given a result.
func (c *Call) HasResult() bool { return c.frame.result.object != nil || c.frame.result.tag != 0 }

// Leave lets go of the GIL, until Resume.
func (c *Call) Leave() { c.away = C.gt_release_gil() }

// Resume takes the GIL again.
func (c *Call) Resume() { C.gt_reacquire(c.away) }

// PendingSignal runs Python's signal handlers, and returns the exception that one raised, if any.
func PendingSignal() error {
	if C.PyErr_CheckSignals() < 0 {
		return fetchException()
	}
	return nil
}

// PendingCtrlC is PendingSignal for a Ctrl-C that has Python's own handler. It runs no Python code.
func PendingCtrlC() error {
	if C.gt_check_ctrl_c() < 0 {
		return fetchException()
	}
	return nil
}

// Borrow keeps an object alive until the end of the call.
func (c *Call) Borrow(object *Object) *Object { return c.own(object.Keep().c()) }
