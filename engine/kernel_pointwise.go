package engine

import (
	"slices"

	"gotensor/engine/cpu"
	"gotensor/engine/cuda"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/graph"
	"gotensor/engine/strides"
)

// IsHostScalar reports whether t is a 0-dim CPU tensor, which goes with any device.
func (t InternalTensor) IsHostScalar() bool { return len(t.shape) == 0 && t.live().Device.IsCPU() }

// mapLaunch is a buffer in the scope for the arguments of a pointwise kernel, which would otherwise
// escape to the heap on every call.
type mapLaunch struct {
	device.Map
	inputs [device.MaxInputs]device.Input
	params [device.MaxParams]dtype.Scalar
}

// Map runs a pointwise kernel, unseen by autograd. The inputs broadcast to out,
// and are on its device or are host scalars.
func (s InternalScope) Map(k device.Pointwise, out *Tensor, inputs []*Tensor, params ...dtype.Scalar) {
	count := out.Numel()
	if count == 0 || out.isMeta() {
		return
	}
	all := out.flags
	for _, t := range inputs {
		all |= t.flags
	}
	if all&pending != 0 && !s.conjugatesAsItReads(k, out, inputs) {
		s.mapPending(k, out, inputs, params)
		return
	}
	if out.storage.Absent && out.storage.Source == nil {
		for _, t := range inputs {
			t.Internal().Address()
		}
		s.prepareOverwrite(out)
	}
	isComplex := k.Common.IsComplex() || out.dtype.IsComplex() || inputs[0].dtype.IsComplex()
	switch {
	case s.recorder != nil && (isComplex || needsHost(k, out, inputs)), s.defers && isComplex:
		s.mapWithValues(k, out, inputs, params)
	case isComplex:
		s.mapComplex(k, out, inputs, params)
	case k.OnHost && !out.Device().OnHost():
		s.mapOnHost(k, out, inputs, params)
	case s.recorder != nil:
		step, operands := s.mapStep(k, out, inputs, params)
		s.recorder.record(s.Scope, step, operands, func() { s.launchNow(1, step.Run, operands) })
	case s.defers && s.deferMap(k, out, inputs, params):
	default:
		s.mapNow(k, out, count, inputs, params)
	}
}

// kernelConstant returns a host scalar's value as the kernel takes it.
func kernelConstant(k device.Pointwise, t *Tensor) dtype.Scalar {
	value := dtype.Load(t.dtype, device.Pointer(t.Internal().Address()))
	if t.dtype != k.Common && (!k.Exact || !k.Common.IsFloat()) {
		return value.As(k.Common)
	}
	return value
}

func (s *Scope) mapNow(k device.Pointwise, out *Tensor, count int, inputs []*Tensor, params []dtype.Scalar) {
	l, dense := &s.launch, out.IsDense()
	for i, t := range inputs {
		if t.Internal().IsHostScalar() {
			l.inputs[i] = device.Input{Constant: kernelConstant(k, t)}
			continue
		}
		steps := t.strides
		if !slices.Equal(t.shape, out.shape) {
			steps = strides.Expand(t.shape, t.strides, out.shape)
		}
		dense = dense && sameSteps(out.shape, steps, out.strides)
		l.inputs[i] = device.Input{Addr: t.Internal().Address(), Strides: steps, DType: t.dtype}
	}
	if !dense {
		count = 0
	}
	l.Out = device.Operand{Addr: out.Internal().Address(), Shape: out.shape, Strides: out.strides, DType: out.dtype}
	out.storage.CountWrite()
	s.launchMap(out.storage.Backend, k, count, len(inputs), params)
}

func (s *Scope) mapOnHost(k device.Pointwise, out *Tensor, inputs []*Tensor, params []dtype.Scalar) {
	s.Internal().NoteHostTrip(s.op)
	moved := make([]*Tensor, len(inputs))
	for i, t := range inputs {
		moved[i] = s.Internal().OnHost(t, t.dtype)
	}
	result := s.Empty(out.shape, Options{DType: out.dtype, Device: device.CPU})
	s.Internal().Map(k, result, moved, params...)
	s.Internal().Copy(out, result, false)
}

func (s *Scope) launchMap(backend device.Backend, k device.Pointwise, dense, inputs int, params []dtype.Scalar) {
	s.context.Check()
	l := &s.launch
	copy(l.params[:], params)
	l.Kernel, l.Common, l.Dense, l.In, l.Params = k.ID, k.Common, dense, l.inputs[:inputs], l.params[:len(params)]
	backend.Map(&s.context, &l.Map)
}

// Fill sets every element of t, unseen by autograd.
func (s InternalScope) Fill(t *Tensor, value dtype.Scalar) {
	s.Map(device.Pointwise{ID: device.KernelCopy, Common: t.dtype}, t, []*Tensor{s.Number(value)})
}

// mapStep returns a pointwise launch as a step to run later, which has yet to get its views.
func (s *Scope) mapStep(k device.Pointwise, out *Tensor, inputs []*Tensor, params []dtype.Scalar) (*graph.Step, []InternalOperand) {
	link := &device.Link{Kernel: k.ID, Common: k.Common, Result: out.dtype, Params: slices.Clone(params)}
	operands, dense := append(make([]InternalOperand, 0, 1+len(inputs)), out.Internal().Operand()), out.IsDense()
	link.In = make([]device.LinkInput, 0, len(inputs))
	for _, t := range inputs {
		if t.is(isNumber) {
			link.In = append(link.In, device.LinkInput{Constant: kernelConstant(k, t)})
			continue
		}
		steps := strides.Expand(t.shape, t.strides, out.shape)
		dense = dense && sameSteps(out.shape, steps, out.strides)
		link.In = append(link.In, device.LinkInput{Value: len(operands)})
		operands = append(operands, t.Internal().Operand().As(out.shape, steps))
	}
	count := 0
	if dense {
		count = out.Numel()
	}
	step := &graph.Step{Op: s.op, Kernel: k.ID.String(), Written: 1, Backend: out.storage.Backend, Link: link}
	hasKernel := out.Device().OnHost() || cuda.HasKernel(k.ID, k.Common)
	if hasKernel && cpu.CannotFail(k.ID, k.Common) && (dense || !strides.MayOverlap(out.shape, out.strides)) {
		step.Kind = graph.Pointwise
	}
	step.Run = func(l *graph.Launch) {
		m := &device.Map{Kernel: link.Kernel, Common: link.Common, Out: l.Operands[0], Params: link.Params, Dense: count}
		for _, in := range link.In {
			if o := l.Operands[in.Value]; in.Constant.Given() {
				m.In = append(m.In, device.Input{Constant: in.Constant})
			} else {
				m.In = append(m.In, device.Input{Addr: o.Addr, Strides: o.Strides, DType: o.DType})
			}
		}
		l.Backend.Map(l.Context, m)
	}
	return step, operands
}

// needsHost reports whether launching a pointwise kernel means reading a 0-dim CPU tensor's value on
// the host. A recording has to read that anew in each run.
func needsHost(k device.Pointwise, out *Tensor, inputs []*Tensor) bool {
	return slices.ContainsFunc(inputs, func(t *Tensor) bool {
		return t.Internal().IsHostScalar() && !t.is(isNumber) && (!out.Device().IsCPU() || k.Exact && k.Common != k.Common.Compute())
	})
}

// mapWithValues records Map as a WithValues step, so that each run repeats its work on the host.
func (s *Scope) mapWithValues(k device.Pointwise, out *Tensor, inputs []*Tensor, params []dtype.Scalar) {
	kept := slices.Clone(params)
	s.Internal().WithValues(k.ID.String(), 1, func(s *Scope, tensors []*Tensor) { s.Internal().Map(k, tensors[0], tensors[1:], kept...) },
		append([]*Tensor{out}, inputs...)...)
}
