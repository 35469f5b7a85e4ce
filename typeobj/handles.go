package typeobj

import (
	"math"
	"unsafe"

	"gotensor/engine"
	"gotensor/engine/cpu/memory"
	"gotensor/engine/errs"
	"gotensor/internal/cpy"
)

// Go's collector doesn't see the pointers that C keeps, so an object holds a handle: an index into this table.
var (
	slots       = make([]slot, 1)
	freeHandles []int32
)

type slot struct {
	tensor *engine.Tensor
	// other is any value but a tensor. If it is an engine.Held, the slot owns a reference to it.
	other any
}

func newHandle(s slot) int32 {
	if last := len(freeHandles) - 1; last >= 0 {
		handle := freeHandles[last]
		freeHandles, slots[handle] = freeHandles[:last], s
		return handle
	}
	// A view allocates only on Go's heap, which nothing else checks, and growing this table copies it.
	// So check now and then that there is memory for both.
	const handlesPerCheck, handleBytes = 1 << 16, 512
	if len(slots)%handlesPerCheck == 0 {
		memory.Require(handlesPerCheck*handleBytes+2*len(slots)*int(unsafe.Sizeof(s)), 1)
	}
	slots = append(slots, s)
	return int32(len(slots) - 1)
}

func freeHandle(handle int32) slot {
	s := slots[handle]
	slots[handle], freeHandles = slot{}, append(freeHandles, handle)
	return s
}

// Release drops the reference of an object that has died.
func (Runtime) Release(handle int32) {
	s := freeHandle(handle)
	if s.tensor != nil {
		if *s.tensor.Internal().Peer() = 0; s.tensor.Internal().HasPin() {
			s.tensor.Internal().SetPin(nil)
		}
		recycler.Release(s.tensor)
		return
	}
	if node, ok := s.other.(*engine.Node); ok {
		*node.Internal().Peer() = 0
	}
	if held, ok := s.other.(engine.Held); ok {
		held.Release()
	}
}

// Shared reports whether an object's tensor has other references than the object's own. It is false for
// an object that is not a tensor.
func (Runtime) Shared(object *cpy.Instance) bool {
	t := slots[object.Handle].tensor
	return t != nil && t.Shared()
}

// reaches limits how many tensors and nodes VisitHeld looks at, by how many garbage collections the
// object has survived. Each collection visits it twice. A loop that extends a graph has a new object at
// its head in every step, and must not pay for walking the whole graph each time. The limit may only
// rise: it is safe for a later visit to report more references, but not fewer.
var reaches = [...]int{1 << 10, 1 << 14, 1 << 18, math.MaxInt}

// VisitHeld visits the Python objects that only this object's tensor or node keeps alive.
func (Runtime) VisitHeld(object *cpy.Instance, visit func(*cpy.Object)) {
	most := reaches[object.Walks/2]
	if most != math.MaxInt {
		object.Walks++
	}
	report := func(held engine.Held) {
		if h, ok := held.(interface{ Object() *cpy.Object }); ok {
			visit(h.Object())
		}
	}
	s := slots[object.Handle]
	if node, ok := s.other.(*engine.Node); ok {
		node.Internal().VisitHeld(most, report)
	} else if s.tensor != nil {
		s.tensor.Internal().VisitHeld(most, report)
	}
}

// HeldObject is a reference to a Python object, for a node to keep. The cycle collector sees it.
type HeldObject struct{ object *cpy.Object }

// Hold takes a reference to an object.
func Hold(object *cpy.Object) HeldObject {
	cpy.CountHeld(1)
	return HeldObject{object.Keep()}
}

// Object returns what is held.
func (h HeldObject) Object() *cpy.Object { return h.object }

// Release gives the reference up.
func (h HeldObject) Release() {
	cpy.CountHeld(-1)
	h.object.Drop()
}

// instanceAt returns the object whose address is in a tensor's or a node's Peer field, or nil.
func instanceAt(peer *uintptr) *cpy.Instance { return *(**cpy.Instance)(unsafe.Pointer(peer)) }

// wrap makes an object for a value other than a tensor. It calls retain once the object exists, and
// owns the reference that retain returns.
func (c *Call) wrap(class *cpy.Object, tag cpy.Tag, retain func() any) *cpy.Instance {
	instance := c.NewInstance(class, tag)
	instance.Handle, instance.Urgent = newHandle(slot{other: retain()}), true
	return instance
}

// Unwrap returns the Go value behind an object that is not a tensor.
func Unwrap[T any](v cpy.Value) T {
	if v.Tag > cpy.Tensor {
		if value, ok := slots[v.Instance().Handle].other.(T); ok {
			return value
		}
	}
	panic(errs.New(errs.Type, "the object is of the wrong kind, or was not initialised"))
}
