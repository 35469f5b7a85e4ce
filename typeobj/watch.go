package typeobj

import (
	"slices"
	"unsafe"

	"gotensor/engine"
	"gotensor/engine/cpu/memory"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// layout is a snapshot of the metadata that an operator may have checked, and relies on in its later
// steps.
type layout struct {
	tensor         *engine.Tensor
	shape, strides []int
	dtype          dtype.DType
	device         engine.Device
	// A kernel's operand may still name the storage after the tensor has been given another.
	storage *device.Storage
	bytes   int
}

func layoutOf(t *engine.Tensor) layout {
	l := layout{t, t.Shape(), t.Strides(), t.DType(), t.Device(), t.Internal().Storage(), t.Internal().Storage().Bytes}
	if t.IsSparse() {
		l.strides = nil
	}
	return l
}

func (l layout) hasChanged() bool {
	now := layoutOf(l.tensor)
	return !slices.Equal(l.shape, now.shape) || !slices.Equal(l.strides, now.strides) || l.dtype != now.dtype ||
		l.device != now.device || l.storage.Bytes < l.bytes
}

// watch detects that another thread has changed a tensor argument's layout while the GIL was released.
type watch struct {
	// few holds the single tensors and those in short lists. It is renewed at each release of the GIL,
	// since the call itself may change them. listed holds those in long lists, and is filled only once.
	few, listed []layout
	hasListed   bool
	callsBefore uint64
}

const mostFew = 8

// note records the arguments of c, which is about to release the GIL.
func (w *watch) note(c *Call) {
	w.few = w.few[:0]
	for i := range c.Positional() + c.Keywords() {
		switch v := c.Arg(i); {
		case !v.IsSequence() || v.Len() <= mostFew:
			c.eachTensorIn(v, func(t *engine.Tensor) { w.few = append(w.few, layoutOf(t)) })
		case !w.hasListed:
			count := 0
			c.eachTensorIn(v, func(*engine.Tensor) { count++ })
			memory.Require(len(w.listed)+count, int(unsafe.Sizeof(layout{})))
			w.listed = slices.Grow(w.listed, count)
			c.eachTensorIn(v, func(t *engine.Tensor) { w.listed = append(w.listed, layoutOf(t)) })
		}
	}
	w.hasListed, w.callsBefore = true, calls
}

// check fails c, which has the GIL again, if an argument has changed.
func (w *watch) check(c *Call) {
	// A long list isn't looked through if no other call can have run: none has ended, and none is under way.
	wasAlone := calls == w.callsBefore && len(allCalls)-len(idleCalls) == 1
	if slices.ContainsFunc(w.few, layout.hasChanged) || !wasAlone && slices.ContainsFunc(w.listed, layout.hasChanged) {
		c.Scope.Internal().Context().Spoil(errs.New(errs.Runtime, "another thread changed an argument's shape, strides, dtype, device or storage during the call"))
	}
	clear(w.few)
}

func (w *watch) forgetListed() {
	if w.hasListed {
		w.listed, w.hasListed = nil, false
	}
}
