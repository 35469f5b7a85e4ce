package engine

import (
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// Apart returns an input that a kernel can read while it writes out element by
// element: the input itself, or a copy if a write could reach an element before it is read.
// Like PyTorch, it refuses the plain case of that, two gapless ranges that partly overlap.
func (s InternalScope) Apart(input, out *Tensor) *Tensor {
	if input == out || !input.Overlaps(out) {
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

// Overlaps reports whether the ranges of memory that t and other span meet.
func (t *Tensor) Overlaps(other *Tensor) bool {
	a, b := t.live(), other.live()
	if a != b && (a.Device != b.Device || a.Absent || b.Absent || a.Addr >= b.Addr+uintptr(b.Bytes) || b.Addr >= a.Addr+uintptr(a.Bytes)) {
		return false
	}
	end := func(t *Tensor) uintptr { return t.start() + uintptr(strides.Extent(t.shape, t.strides)*t.dtype.Size()) }
	return max(t.start(), other.start()) < min(end(t), end(other))
}

// start is Address for comparisons, which need no memory.
func (t *Tensor) start() uintptr { return t.live().Addr + uintptr(t.checkedOffset()) }
