package engine

import (
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// Alike tests for the commonest case of a pointwise operator, which needs no broadcasting and no
// promotion: the tensors are row-major, with one shape, real dtype and device. If that dtype is
// floating, real numbers may be among them. It returns one that is not a number, or nil if the test
// fails, or the kernel may be recorded or deferred.
func (s InternalScope) Alike(tensors []*Tensor) *Tensor {
	first := tensors[0]
	if first.is(isNumber) {
		first = tensors[len(tensors)-1]
	}
	if s.recorder != nil || first.is(isNumber) || first.dtype.IsComplex() || s.defers && s.queue.isLarge(first.Numel(), first.storage.Device) {
		return nil
	}
	for _, t := range tensors {
		switch {
		case t.is(isNumber):
			if !first.dtype.IsFloat() || t.dtype.IsComplex() {
				return nil
			}
		case t.flags&(rowMajor|pending) != rowMajor || t.storage.Absent:
			return nil
		case t != first && (t.dtype != first.dtype || t.storage.Device != first.storage.Device || !slices.Equal(t.shape, first.shape)):
			return nil
		}
	}
	return first
}

// NewLike returns an uninitialised tensor of dtype d, with the shape and device of a tensor from Alike.
func (s InternalScope) NewLike(t *Tensor, d dtype.DType) *Tensor {
	out := s.allocate(t.Numel(), d, t.storage.Device, t.storage.Backend, nil)
	out.shape, out.strides, out.flags = t.shape, t.strides, out.flags|contiguous|rowMajor
	return out
}

// MapAlike is the fast path of Map, for inputs that passed Alike. out is like them, in any dtype.
func (s InternalScope) MapAlike(k device.Pointwise, out *Tensor, inputs []*Tensor, params []dtype.Scalar) {
	count, l := out.Numel(), &s.launch
	if count == 0 {
		return
	}
	for i, t := range inputs {
		in := &l.inputs[i]
		if t.is(isNumber) {
			*in = device.Input{Constant: kernelConstant(k, t)}
			continue
		}
		size := t.dtype.Size()
		if (t.offset+count)*size > t.storage.Bytes {
			requireWithin(t.storage, t.dtype, t.Geometry())
		}
		in.Addr, in.Strides, in.DType, in.Constant = t.storage.Addr+uintptr(t.offset*size), t.strides, t.dtype, dtype.Scalar{}
	}
	st := out.storage
	l.Out.Addr, l.Out.Shape, l.Out.Strides, l.Out.DType = st.Addr+uintptr(out.offset*out.dtype.Size()), out.shape, out.strides, out.dtype
	st.CountWrite()
	s.launchMap(st.Backend, k, count, len(inputs), params)
}
