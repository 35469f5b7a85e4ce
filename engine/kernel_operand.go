package engine

import (
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/paired"
	"gotensor/engine/strides"
	"gotensor/engine/unsigned"
)

// InternalOperand is a tensor as a kernel is to see it. The offset counts bytes.
type InternalOperand struct {
	Storage        *device.Storage
	Offset         int
	Shape, Strides []int
	DType          dtype.DType
	// pending is the tensor itself if it has a conjugation or a negation pending.
	pending *Tensor
}

// Operand returns t as a kernel's operand. It panics if the storage has become too small for t,
// so no kernel reaches past its memory.
func (t InternalTensor) Operand() (o InternalOperand) {
	o.Offset = t.checkedOffset()
	o.Storage, o.Shape, o.Strides, o.DType = t.storage, t.shape, t.strides, t.dtype
	if t.is(pending) {
		o.pending = t.Tensor
	}
	return o
}

// As returns the same memory under another shape and strides.
func (o InternalOperand) As(shape, steps []int) InternalOperand {
	o.Shape, o.Strides = shape, steps
	return o
}

func (t *Tensor) checkedOffset() int {
	st, size := t.live(), t.dtype.Size()
	if t.mayWrap() {
		t.Internal().RequirePlain()
	}
	if extent := strides.Extent(t.shape, t.strides); extent > 0 && (t.offset+extent)*size > st.Bytes {
		requireWithin(st, t.dtype, t.Geometry())
	}
	return t.offset * size
}

// Address returns where t's first element lies. A recorder doesn't see what Go code reads or writes
// there. So use it within [InternalScope.WithValues], or to write a new tensor's first contents.
func (t InternalTensor) Address() uintptr {
	if t.is(pending) {
		t.RequireResolved()
	}
	offset := t.checkedOffset()
	if t.storage.Absent {
		t.restore()
	}
	return t.storage.Addr + uintptr(offset)
}

func (t *Tensor) restore() {
	if t.storage.Source == nil && t.Name() != "" {
		panic(errs.New(errs.Runtime, "the tensor %q has no memory: write all of it first", t.Name()))
	}
	t.storage.Restore()
}

func (o *InternalOperand) backend() device.Backend {
	if o.DType.IsComplex() {
		return paired.Backend{Backend: o.Storage.Backend, OnHost: o.Storage.Device.OnHost()}
	}
	if o.DType == dtype.Uint64 {
		return unsigned.Backend{Backend: o.Storage.Backend}
	}
	return o.Storage.Backend
}
