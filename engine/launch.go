package engine

import (
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/paired"
	"gotensor/engine/strides"
)

// Address is internal: it returns where t's first element lies. It panics if the storage has
// been shrunk from under t, so no kernel reaches past its memory.
func (t *Tensor) Address() uintptr {
	st, size := t.live(), t.dtype.Size()
	if extent := strides.Extent(t.shape, t.strides); extent > 0 && (t.offset+extent)*size > st.Bytes {
		requireWithin(st, t.dtype, t.Geometry())
	}
	return st.Addr + uintptr(t.offset*size)
}

// Operand is internal: it returns t as a kernel sees it.
func (t *Tensor) Operand() device.Operand {
	return device.Operand{Addr: t.Address(), Shape: t.shape, Strides: t.strides, DType: t.dtype}
}

// Backend is internal: it returns the back end that runs kernels on t's elements.
func (t *Tensor) Backend() device.Backend {
	if st := t.live(); t.dtype.IsComplex() {
		return paired.Backend{Backend: st.Backend, OnHost: st.Device.IsCPU()}
	}
	return t.storage.Backend
}

// IsHostScalar is internal: it reports whether t is a 0-dim CPU tensor, which goes with any device.
func (t *Tensor) IsHostScalar() bool { return len(t.shape) == 0 && t.live().Device.IsCPU() }

// mapLaunch is the scope's room for the arguments of a pointwise kernel, which would
// otherwise escape to the heap on every call.
type mapLaunch struct {
	device.Map
	inputs [device.MaxInputs]device.Input
	params [device.MaxParams]dtype.Scalar
}

// Kernel is internal: it describes a pointwise kernel's run.
type Kernel struct {
	ID     device.Kernel
	Common dtype.DType
	// Exact keeps a scalar from being rounded to a half type first.
	Exact bool
	// OnHost means that only the CPU has the kernel.
	OnHost bool
}

// Map is internal: it runs a pointwise kernel, unseen by autograd. The inputs broadcast to out,
// and are on its device or are host scalars.
func (s *Scope) Map(k Kernel, out *Tensor, inputs []*Tensor, params ...dtype.Scalar) {
	count := out.Numel()
	if count == 0 {
		return
	}
	if k.Common.IsComplex() || out.dtype.IsComplex() || inputs[0].dtype.IsComplex() {
		s.mapComplex(k, out, inputs, params)
		return
	}
	if k.OnHost && !out.Device().IsCPU() {
		s.mapOnHost(k, out, inputs, params)
		return
	}
	l, dense := &s.launch, out.IsDense()
	for i, t := range inputs {
		if t.IsHostScalar() {
			value := dtype.Load(t.dtype, device.Pointer(t.Address()))
			if t.dtype != k.Common && (!k.Exact || !k.Common.IsFloat()) {
				value = value.As(k.Common)
			}
			l.inputs[i] = device.Input{Constant: value}
			continue
		}
		steps := t.strides
		if !slices.Equal(t.shape, out.shape) {
			steps = strides.Expand(t.shape, t.strides, out.shape)
		}
		dense = dense && sameSteps(out.shape, steps, out.strides)
		l.inputs[i] = device.Input{Addr: t.Address(), Strides: steps, DType: t.dtype}
	}
	if !dense {
		count = 0
	}
	l.Out = out.Operand()
	s.launchMap(out.storage.Backend, k, count, len(inputs), params)
}

func (s *Scope) mapOnHost(k Kernel, out *Tensor, inputs []*Tensor, params []dtype.Scalar) {
	s.NoteHostTrip(s.op)
	moved := make([]*Tensor, len(inputs))
	for i, t := range inputs {
		moved[i] = s.OnHost(t, t.dtype)
	}
	result := s.Empty(out.shape, Options{DType: out.dtype, Device: device.CPU})
	s.Map(k, result, moved, params...)
	s.Copy(out, result, false)
}

// Alike is internal: it reports whether the tensors are contiguous, and of one shape, one real dtype
// and one device. That is the commonest case of a pointwise operator, and the simplest.
func Alike(tensors []*Tensor) bool {
	first := tensors[0]
	for _, t := range tensors {
		if t.flags&(rowMajor|isNumber) != rowMajor || t.dtype != first.dtype ||
			t.storage.Device != first.storage.Device || !slices.Equal(t.shape, first.shape) {
			return false
		}
	}
	return !first.dtype.IsComplex()
}

// MapAlike is internal: it is Map into a new tensor, for inputs that are Alike.
func (s *Scope) MapAlike(k Kernel, result dtype.DType, inputs []*Tensor, params []dtype.Scalar) *Tensor {
	first, l := inputs[0], &s.launch
	st, count, size := first.storage, first.Numel(), first.dtype.Size()
	out := s.allocate(count, result, st.Device, st.Backend, nil)
	out.shape, out.strides = first.shape, first.strides
	out.flags |= contiguous | rowMajor
	if count == 0 {
		return out
	}
	for i, t := range inputs {
		if (t.offset+count)*size > t.storage.Bytes {
			requireWithin(t.storage, t.dtype, t.Geometry())
		}
		in := &l.inputs[i]
		in.Addr, in.Strides, in.DType, in.Constant = t.storage.Addr+uintptr(t.offset*size), t.strides, t.dtype, dtype.Scalar{}
	}
	l.Out.Addr, l.Out.Shape, l.Out.Strides, l.Out.DType = out.storage.Addr, out.shape, out.strides, result
	s.launchMap(st.Backend, k, count, len(inputs), params)
	return out
}

func (s *Scope) launchMap(backend device.Backend, k Kernel, dense, inputs int, params []dtype.Scalar) {
	l := &s.launch
	copy(l.params[:], params)
	l.Kernel, l.Common, l.Dense, l.In, l.Params = k.ID, k.Common, dense, l.inputs[:inputs], l.params[:len(params)]
	backend.Map(&s.context, &l.Map)
}

// Reduce is internal: it folds in over the dimensions in which out has size 1, unseen by autograd.
// An empty fold gives a sum's or a product's identity.
func (s *Scope) Reduce(op device.Fold, out, in *Tensor) {
	switch {
	case out.Numel() == 0:
	case in.dtype.IsComplex() != out.dtype.IsComplex():
		s.Reduce(op, out, s.snapshotAs(in, out.dtype))
	case in.Numel() > 0:
		out.Backend().Reduce(&s.context, op, out.Operand(), in.Operand())
	case op == device.Product || op == device.Min:
		s.Fill(out, dtype.Int(1))
	default:
		s.Fill(out, dtype.Int(0))
	}
}

// Fill is internal: it sets every element of t, unseen by autograd.
func (s *Scope) Fill(t *Tensor, value dtype.Scalar) {
	s.Map(Kernel{ID: device.KernelCopy, Common: t.dtype}, t, []*Tensor{s.Number(value)})
}

// Zeros returns a contiguous tensor of zeros.
func (s *Scope) Zeros(shape []int, options Options) *Tensor {
	t := s.Empty(shape, options)
	s.Fill(t, dtype.Int(0))
	return t
}

// Apart is internal: it returns an input that a kernel can read while it writes out element by
// element: the input itself, or a copy if a write could reach an element before it is read.
// Like PyTorch, it refuses the plain case of that, two gapless ranges that partly overlap.
func (s *Scope) Apart(input, out *Tensor) *Tensor {
	if input == out || !input.Overlaps(out) {
		return input
	}
	if input.Address() == out.Address() && input.dtype.Size() == out.dtype.Size() &&
		strides.ExpandsTo(input.shape, out.shape) &&
		sameSteps(out.shape, strides.Expand(input.shape, input.strides, out.shape), out.strides) {
		return input
	}
	if input.storage == out.storage && input.IsDense() && out.IsDense() {
		panic(errs.New(errs.Runtime, "an input partly overlaps the tensor being written: clone() the input first"))
	}
	return s.snapshot(input)
}

// Overlaps reports whether the ranges of memory that t and other span meet.
func (t *Tensor) Overlaps(other *Tensor) bool {
	a, b := t.live(), other.live()
	if a.Device != b.Device || a.Addr >= b.Addr+uintptr(b.Bytes) || b.Addr >= a.Addr+uintptr(a.Bytes) {
		return false
	}
	end := func(t *Tensor) uintptr {
		return t.Address() + uintptr(strides.Extent(t.shape, t.strides)*t.dtype.Size())
	}
	return max(t.Address(), other.Address()) < min(end(t), end(other))
}
