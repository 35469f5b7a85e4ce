package typeobj

import (
	"unsafe"

	"gotensor/engine"
	"gotensor/engine/errs"
	"gotensor/internal/cpy"
)

// urgentBytes is the size from which a tensor's memory is released as soon as its object dies. A
// smaller one is queued until the next call into Go, which saves a cgo call.
const urgentBytes = 16 << 10

// Tensor returns the tensor behind an argument whose tag is cpy.Tensor.
func (c *Call) Tensor(v cpy.Value) *engine.Tensor {
	object := v.Instance()
	s := &slots[object.Handle]
	if s.tensor == nil {
		panic(errs.New(errs.Runtime, "the tensor has been freed by the garbage collector"))
	}
	if object.Parked {
		// Python has reached a parked object (see Park) through a weak reference.
		unpark(object)
	}
	if volatileClass != nil {
		c.noteVariable(v.Object.Class(), s.tensor)
	}
	if s.tensor.Internal().MayBeWrapper() {
		// A wrapper that has outlived its transform becomes an ordinary tensor.
		Refresh(c.Scope.Internal().Settle(s.tensor))
	}
	c.Scope.Internal().Meet(s.tensor)
	return s.tensor
}

// ForgetVolatile makes the call's new results plain tensors, whatever its arguments were.
func (c *Call) ForgetVolatile() { c.oldClass = nil }

// Refresh updates the two facts that a tensor's object caches for C: the key of its legacy type, and
// whether its release is urgent. Call it after changing t's type, memory or history.
func Refresh(t *engine.Tensor) {
	if object := instanceAt(t.Internal().Peer()); object != nil {
		st := t.Internal().Storage()
		object.Code = tensorType{t.DType(), st.Device.IsCUDA(), st.Sparse, st.Device.IsMeta()}.key()
		if st.Sparse && t.Layout() != engine.SparseCOO {
			object.Code = 0
		}
		object.Urgent = st.Bytes >= urgentBytes || st.Fixed || st.Sparse || t.Internal().KeepsOthers()
	}
}

// bindObject makes object the Python object of t, and gives it the caller's reference to t.
func bindObject(object *cpy.Instance, t *engine.Tensor) {
	object.Tag, object.Handle = cpy.Tensor, newHandle(slot{tensor: t})
	link(object, t)
}

// link gives an object and its tensor each other's addresses.
func link(object *cpy.Instance, t *engine.Tensor) {
	object.Tensor, *t.Internal().Peer() = uintptr(unsafe.Pointer(t)), uintptr(unsafe.Pointer(object))
	Refresh(t)
}

// bindSubclass is bindObject for an instance of any class. Parking comes too late for a class with
// __del__ or __slots__: CPython has run the one and cleared the other by then. So such an object gets a
// pin, which keeps it alive for as long as anything else refers to its tensor.
func bindSubclass(object *cpy.Instance, t *engine.Tensor) {
	bindObject(object, t.Retain())
	pinIfNeeded(object, t)
}

func pinIfNeeded(object *cpy.Instance, t *engine.Tensor) {
	if class := object.Object().Class(); class != TensorClass && class.HasSlotsOrFinalizer() {
		t.Internal().SetPin(pin{HeldObject{object.Object()}})
		Refresh(t)
	}
}

// SwapTensors gives each of two objects the other's tensor.
func (c *Call) SwapTensors(a, b cpy.Value) {
	objects, tensors := [2]*cpy.Instance{a.Instance(), b.Instance()}, [2]*engine.Tensor{c.Tensor(b), c.Tensor(a)}
	for i, t := range tensors {
		if t.Internal().HasPin() {
			t.Internal().SetPin(nil)
		}
		slots[objects[i].Handle].tensor = t
		link(objects[i], t)
		pinIfNeeded(objects[i], t)
	}
}

// pin is a tensor's reference to such an object, held while the tensor has other owners.
type pin struct{ HeldObject }

func (p pin) Hold() { Hold(p.object) }

// existing returns the object that t already has, or nil.
func (c *Call) existing(t *engine.Tensor) *cpy.Object {
	// The object may have died, with its release still in the queue.
	cpy.ReleaseDead()
	object := instanceAt(t.Internal().Peer())
	if object == nil {
		return nil
	}
	c.Borrow(object.Object())
	if object.Parked {
		unpark(object)
	}
	Refresh(t)
	return object.Object()
}

// TensorObject returns the one Python object of t, or None for nil.
func (c *Call) TensorObject(t *engine.Tensor) *cpy.Object {
	if t == nil {
		return cpy.NoneObject
	}
	if object := c.existing(t); object != nil {
		return object
	}
	class := TensorClass
	if c.oldClass != nil {
		class = c.oldClass
	}
	// Allocating may run finalizers, which may drop the tensor, or give it an object first.
	call := c.Scope.Enter("")
	defer call.Leave()
	c.Scope.Own(t)
	fresh := c.NewInstance(class, cpy.Other)
	if object := c.existing(t); object != nil {
		return object
	}
	bindSubclass(fresh, t)
	return fresh.Object()
}

// ReturnTensor makes t, or None for nil, the call's result.
func (c *Call) ReturnTensor(t *engine.Tensor) {
	if t != nil && *t.Internal().Peer() == 0 && c.oldClass == nil {
		if spare := c.ReturnSpare(); spare != nil {
			bindObject(spare, c.Scope.Internal().Take(t))
			return
		}
	}
	if t != nil && c.Positional() > 0 {
		// An in-place operator returns its first argument, which the caller keeps alive.
		if first := c.Arg(0); first.Tag == cpy.Tensor && first.Instance() == instanceAt(t.Internal().Peer()) && !first.Instance().Parked {
			Refresh(t)
			c.Return(first.Object)
			return
		}
	}
	c.Return(c.TensorObject(t))
}

// ReturnAs makes t, which has no object yet, the call's result as an instance of a subclass of Tensor.
func (c *Call) ReturnAs(class *cpy.Object, t *engine.Tensor) {
	if c.oldClass = nil; class == TensorClass {
		c.ReturnTensor(t)
		return
	}
	requireSubclass(class, TensorClass, "Tensor")
	object := c.NewInstance(class, cpy.Other)
	bindSubclass(object, t)
	c.Return(object.Object())
}

// Park is called when Python drops a tensor's object that has state of its own, such as attributes. If
// the tensor has other owners, the two swap roles: the tensor now keeps the object alive, until Python
// asks for it again and unpark swaps them back. Park reports whether it kept the object.
func (Runtime) Park(object *cpy.Instance) bool {
	t := slots[object.Handle].tensor
	if !t.Shared() {
		return false
	}
	object.Parked = true
	cpy.CountHeld(1)
	t.Internal().SetCompanion(parked{HeldObject{object.Object()}})
	t.Release()
	return true
}

func unpark(object *cpy.Instance) {
	t := slots[object.Handle].tensor
	object.Parked = false
	t.Retain().Internal().SetCompanion(nil)
	HeldObject{object.Object()}.Release()
}

// parked is a tensor's reference to its parked object.
type parked struct{ HeldObject }

func (p parked) instance() *cpy.Instance { return (*cpy.Instance)(unsafe.Pointer(p.object)) }

// Revive keeps the tensor alive if Python has got hold of its object through a weak reference.
func (p parked) Revive() bool {
	if p.object.References() == 1 {
		return false
	}
	unpark(p.instance())
	return true
}

func (p parked) Release() {
	object := p.instance()
	*freeHandle(object.Handle).tensor.Internal().Peer() = 0
	object.Handle, object.Parked = 0, false
	p.HeldObject.Release()
}
