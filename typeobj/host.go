package typeobj

import (
	"slices"
	"unsafe"

	"gotensor/engine"
	"gotensor/engine/cpu/memory"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/internal/cpy"
)

// ObjectCost is about what making or reading one Python object costs, for [device.Context.Spend].
const ObjectCost = 4096

// host is a call as the back ends see it.
type host Call

// layout is what an operator may have checked of a tensor, and counts on in its later steps.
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
	l := layout{t, t.Shape(), t.Strides(), t.DType(), t.Device(), t.Storage(), t.Storage().Bytes}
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

// watch knows how the tensor arguments were when the GIL was released.
type watch struct {
	// few is noted each time, since a call may itself change those. Listed, from long lists, is noted once.
	few, listed []layout
	hasListed   bool
	callsBefore uint64
}

const mostFew = 8

func (h *host) Leave() {
	c, w := (*Call)(h), &h.watch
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
	h.Call.Leave()
}

func (h *host) Return() {
	h.Resume()
	w := &h.watch
	if calls != w.callsBefore && (slices.ContainsFunc(w.few, layout.hasChanged) || slices.ContainsFunc(w.listed, layout.hasChanged)) {
		h.Scope.Context().Spoil(errs.New(errs.Runtime, "another thread changed an argument's shape, strides, dtype, device or storage during the call"))
	}
	clear(w.few)
}

func (w *watch) forgetListed() {
	if w.hasListed {
		w.listed, w.hasListed = nil, false
	}
}

func (h *host) Interruption() error {
	h.Resume()
	defer h.Call.Leave()
	return cpy.PendingSignal()
}

func (h *host) Warn(message string) { h.Call.Warn(message) }

// resident is the host of work that keeps the GIL.
type resident struct{}

func init() { device.Resident = resident{} }

func (resident) Leave()              {}
func (resident) Return()             {}
func (resident) Interruption() error { return cpy.PendingSignal() }
func (resident) Warn(string)         {}
