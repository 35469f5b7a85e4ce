package engine

import (
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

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
	if out.storage.Absent && out.storage.Source == nil {
		for _, t := range inputs {
			t.Address()
		}
		s.prepareOverwrite(out)
	}
	isComplex := k.Common.IsComplex() || out.dtype.IsComplex() || inputs[0].dtype.IsComplex()
	switch {
	case s.recorder != nil && (isComplex || k.needsHost(out, inputs)):
		s.mapWithValues(k, out, inputs, params)
	case isComplex:
		s.mapComplex(k, out, inputs, params)
	case k.OnHost && !out.Device().OnHost():
		s.mapOnHost(k, out, inputs, params)
	case s.recorder != nil:
		s.recordMap(k, out, inputs, params)
	default:
		s.mapNow(k, out, count, inputs, params)
	}
}

// constant returns a host scalar's value as the kernel takes it.
func (k Kernel) constant(t *Tensor) dtype.Scalar {
	value := dtype.Load(t.dtype, device.Pointer(t.Address()))
	if t.dtype != k.Common && (!k.Exact || !k.Common.IsFloat()) {
		return value.As(k.Common)
	}
	return value
}

func (s *Scope) mapNow(k Kernel, out *Tensor, count int, inputs []*Tensor, params []dtype.Scalar) {
	l, dense := &s.launch, out.IsDense()
	for i, t := range inputs {
		if t.IsHostScalar() {
			l.inputs[i] = device.Input{Constant: k.constant(t)}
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
	l.Out = device.Operand{Addr: out.Address(), Shape: out.shape, Strides: out.strides, DType: out.dtype}
	out.storage.Writes++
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

// Alike is internal: it returns the first of the tensors that is no number, if they are all
// contiguous and of its shape, real dtype and device, or are real numbers beside its floats.
// That is the commonest case of a pointwise operator, and the simplest. Otherwise it returns nil.
func (s *Scope) Alike(tensors []*Tensor) *Tensor {
	first := tensors[0]
	if first.is(isNumber) {
		first = tensors[len(tensors)-1]
	}
	if s.recorder != nil || first.is(isNumber) || first.dtype.IsComplex() {
		return nil
	}
	for _, t := range tensors {
		switch {
		case t.is(isNumber):
			if !first.dtype.IsFloat() || t.dtype.IsComplex() {
				return nil
			}
		case !t.is(rowMajor) || t.storage.Absent:
			return nil
		case t != first && (t.dtype != first.dtype || t.storage.Device != first.storage.Device || !slices.Equal(t.shape, first.shape)):
			return nil
		}
	}
	return first
}

// NewLike is internal: it returns an uninitialised tensor that is Alike with t but for its dtype.
func (s *Scope) NewLike(t *Tensor, d dtype.DType) *Tensor {
	out := s.allocate(t.Numel(), d, t.storage.Device, t.storage.Backend, nil)
	out.shape, out.strides, out.flags = t.shape, t.strides, out.flags|contiguous|rowMajor
	return out
}

// MapAlike is internal: it is Map for inputs that are Alike, and a result that is so but for its dtype.
func (s *Scope) MapAlike(k Kernel, out *Tensor, inputs []*Tensor, params []dtype.Scalar) {
	count, l := out.Numel(), &s.launch
	if count == 0 {
		return
	}
	for i, t := range inputs {
		in := &l.inputs[i]
		if t.is(isNumber) {
			*in = device.Input{Constant: k.constant(t)}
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
	st.Writes++
	s.launchMap(st.Backend, k, count, len(inputs), params)
}

func (s *Scope) launchMap(backend device.Backend, k Kernel, dense, inputs int, params []dtype.Scalar) {
	l := &s.launch
	copy(l.params[:], params)
	l.Kernel, l.Common, l.Dense, l.In, l.Params = k.ID, k.Common, dense, l.inputs[:inputs], l.params[:len(params)]
	backend.Map(&s.context, &l.Map)
}

// reductions holds each fold's launch, made once, since a closure is an allocation.
var reductions = func() (launches [device.Min + 1]func(*Launch)) {
	for op := range device.Fold(len(launches)) {
		launches[op] = func(l *Launch) { l.Backend.Reduce(l.Context, op, l.Operands[0], l.Operands[1]) }
	}
	return launches
}()

// Reduce is internal: it folds in over the dimensions in which out has size 1, unseen by autograd.
// An empty fold gives a sum's or a product's identity.
func (s *Scope) Reduce(op device.Fold, out, in *Tensor) {
	switch {
	case out.Numel() == 0:
	case in.dtype.IsComplex() != out.dtype.IsComplex():
		s.Reduce(op, out, s.snapshotAs(in, out.dtype))
	case in.Numel() > 0:
		s.Launch("reduce", 1, reductions[op], out.Operand(), in.Operand())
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
	if input.start() == out.start() && input.dtype.Size() == out.dtype.Size() &&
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
	if a != b && (a.Device != b.Device || a.Absent || b.Absent || a.Addr >= b.Addr+uintptr(b.Bytes) || b.Addr >= a.Addr+uintptr(a.Bytes)) {
		return false
	}
	end := func(t *Tensor) uintptr { return t.start() + uintptr(strides.Extent(t.shape, t.strides)*t.dtype.Size()) }
	return max(t.start(), other.start()) < min(end(t), end(other))
}

// start is Address for comparisons, which need no memory.
func (t *Tensor) start() uintptr { return t.live().Addr + uintptr(t.checkedOffset()) }
