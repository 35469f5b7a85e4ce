package typeobj

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/internal/cpy"
)

// host is a call as the back ends see it.
type host Call

// layout is what an operator may have checked of a tensor, and counts on in its later steps.
type layout struct {
	tensor         *engine.Tensor
	shape, strides []int
	dtype          dtype.DType
	device         engine.Device
}

func layoutOf(t *engine.Tensor) layout {
	if t.IsSparse() {
		return layout{t, t.Shape(), nil, t.DType(), t.Device()}
	}
	return layout{t, t.Shape(), t.Strides(), t.DType(), t.Device()}
}

func (l layout) hasChanged() bool {
	now := layoutOf(l.tensor)
	return !slices.Equal(l.shape, now.shape) || !slices.Equal(l.strides, now.strides) || l.dtype != now.dtype || l.device != now.device
}

func (h *host) Leave() {
	h.left = h.left[:0]
	(*Call)(h).eachTensorArgument(func(t *engine.Tensor) { h.left = append(h.left, layoutOf(t)) })
	h.Call.Leave()
}

func (h *host) Return() {
	h.Resume()
	if slices.ContainsFunc(h.left, layout.hasChanged) {
		h.Scope.Context().Spoil(errs.New(errs.Runtime, "another thread changed an argument's shape, strides, dtype or device during the call"))
	}
	clear(h.left)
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
