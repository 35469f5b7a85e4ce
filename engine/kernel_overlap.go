package engine

import (
	"gotensor/engine/device"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// Apart returns an input that a pointwise kernel can safely read while it writes to out: the input
// itself, or a copy if an element could be overwritten before it is read. Like PyTorch, it panics
// instead if both are dense, in one storage, and overlap only in part.
func (s InternalScope) Apart(input, out *Tensor) *Tensor {
	if input == out || areApart(input.live(), out.live()) || !input.Overlaps(out) {
		return input
	}
	if input.start() == out.start() && input.dtype.Size() == out.dtype.Size() &&
		strides.ExpandsTo(input.shape, out.shape) &&
		sameSteps(out.shape, strides.Expand(input.shape, input.strides, out.shape), out.strides) {
		return input
	}
	if input.storage == out.storage && input.IsDense() && out.IsDense() {
		panic(errs.New(errs.Runtime, "an input partly overlaps the tensor being written: clone() the input first").
			With(errs.Overlap))
	}
	return s.snapshot(input)
}

// Overlaps reports whether the address ranges that t and other span intersect.
func (t *Tensor) Overlaps(other *Tensor) bool {
	if t.wrapping() != nil || other.wrapping() != nil {
		return false // A copy into a wrapper looks again once it has reached the memory.
	}
	if areApart(t.live(), other.live()) {
		return false
	}
	end := func(t *Tensor) uintptr { return t.start() + uintptr(strides.Extent(t.shape, t.strides)*t.dtype.Size()) }
	return max(t.start(), other.start()) < min(end(t), end(other))
}

// areApart reports whether two storages have no byte in common.
func areApart(a, b *device.Storage) bool {
	return a != b && (a.Addr >= b.Addr+uintptr(b.Bytes) || b.Addr >= a.Addr+uintptr(a.Bytes) || a.Device != b.Device || a.Absent || b.Absent)
}

// start is Address for comparing positions: it doesn't give an absent storage its memory.
func (t *Tensor) start() uintptr { return t.live().Addr + uintptr(t.checkedOffset()) }
