package engine

import (
	"slices"

	"gotensor/engine/cpu"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// mapComplex is Map where some dtype is complex. Most copies are copies of real and imaginary parts.
func (s *Scope) mapComplex(k device.Pointwise, out *Tensor, inputs []*Tensor, params []dtype.Scalar) {
	call := s.Enter("")
	switch {
	case k.ID == device.KernelCopy && copiesInOnePass(out, inputs):
		s.runComplex(k, out, inputs, nil)
	case k.ID == device.KernelCopy && len(inputs) == 2:
		s.Internal().Copy(s.part(out, 0), inputs[0], false)
		s.Internal().Copy(s.part(out, 1), inputs[1], false)
	case k.ID == device.KernelCopy:
		s.copyComplex(out, inputs[0])
	case k.ID == device.KernelAngle && k.Common.IsComplex() && inputs[0].dtype.IsComplex():
		s.Internal().Map(device.Pointwise{ID: device.KernelAtan2, Common: k.Common.Real()}, out, []*Tensor{s.part(inputs[0], 1), s.part(inputs[0], 0)})
	case k.ID == device.KernelChoose && k.Common == dtype.Complex64 && choosesWords(out, inputs):
		words := func(t *Tensor) *Tensor {
			t = s.Cast(t, dtype.Complex64)
			return s.Internal().Reinterpret(t, dtype.Int64, t.Geometry())
		}
		s.Internal().Map(device.Pointwise{ID: k.ID, Common: dtype.Int64}, words(out), []*Tensor{inputs[0], words(inputs[1]), words(inputs[2])})
	case k.Common.IsComplex():
		s.runComplex(k, out, inputs, params)
	default:
		result := s.EmptyLike(out, Options{DType: k.Common}, PreserveFormat)
		s.Internal().Map(k, result, inputs, params...)
		s.Internal().Copy(out, result, false)
	}
	call.Leave()
}

// choosesWords reports whether a choice between complex numbers can be one between int64s with their bits.
func choosesWords(out *Tensor, inputs []*Tensor) bool {
	isAwkward := func(t *Tensor) bool { return t.is(pending) || !t.Device().IsCPU() }
	return out.dtype == dtype.Complex64 && inputs[0].dtype == dtype.Bool && !isAwkward(out) && !slices.ContainsFunc(inputs, isAwkward)
}

// copiesInOnePass reports whether a copy that would go part by part can be one complex kernel. Two inputs are the parts.
func copiesInOnePass(out *Tensor, inputs []*Tensor) bool {
	_, onGPU := out.storage.Backend.(device.ComplexMapper)
	if out.dtype != dtype.Complex64 && out.dtype != dtype.Complex128 || !onGPU && (!out.Device().IsCPU() || !out.IsDense()) {
		return false
	}
	for _, t := range inputs {
		isAwkward := len(inputs) == 2 && t.dtype != out.dtype.Real() || t.dtype.IsComplex() && t.Rank() > 0 && !t.is(conjugated)
		if isAwkward || t.Device() != out.Device() && !t.Internal().IsHostScalar() {
			return false
		}
	}
	return true
}

// LaunchesAtOnce reports whether kernels are neither recorded nor deferred.
func (s InternalScope) LaunchesAtOnce() bool { return s.recorder == nil && !s.defers }

// conjugatesAsItReads reports whether a launch can take its conjugate views as they are.
func (s *Scope) conjugatesAsItReads(k device.Pointwise, out *Tensor, inputs []*Tensor) bool {
	if !s.Internal().LaunchesAtOnce() || out.is(pending) || !k.Common.IsComplex() || k.ID == device.KernelAngle {
		return false
	}
	isAwkward := func(t *Tensor) bool { return t.is(negated) || t.is(conjugated) && !t.dtype.IsComplex() }
	return !slices.ContainsFunc(inputs, isAwkward) && (k.ID != device.KernelCopy || copiesInOnePass(out, inputs))
}

func (s *Scope) copyComplex(out, src *Tensor) {
	switch {
	case out.dtype == dtype.Bool:
		s.Internal().Map(device.Pointwise{ID: device.KernelLogicalOr, Common: src.dtype.Real()}, out, []*Tensor{s.part(src, 0), s.part(src, 1)})
	case !out.dtype.IsComplex():
		s.Internal().Copy(out, s.part(src, 0), false)
	case !src.dtype.IsComplex():
		s.Internal().Copy(s.part(out, 0), src, false)
		s.Internal().Fill(s.part(out, 1), dtype.Int(0))
	case src.Rank() == 0:
		s.Internal().Copy(s.part(out, 0), s.part(src, 0), false)
		s.Internal().Copy(s.part(out, 1), s.part(src, 1), false)
	case out.dtype == dtype.Complex64 && src.dtype == out.dtype:
		// Whole elements are transposed and broadcast faster than pairs.
		s.Internal().Copy(s.Internal().Reinterpret(out, dtype.Int64, out.Geometry()), s.Internal().Reinterpret(src, dtype.Int64, src.Geometry()), false)
	default:
		s.Internal().Copy(s.Internal().Reinterpret(out, out.dtype.Real(), out.Geometry().inPairs()),
			s.Internal().Reinterpret(src, src.dtype.Real(), src.Geometry().inPairs()), false)
	}
}

func (s *Scope) runComplex(k device.Pointwise, out *Tensor, inputs []*Tensor, params []dtype.Scalar) {
	if gpu, able := out.storage.Backend.(device.ComplexMapper); able {
		s.runComplexOn(gpu, k, out, inputs, params)
		return
	}
	m := cpu.ComplexMap{Kernel: k.ID, Common: k.Common.Compute(), Params: slices.Clone(params)}
	result, d := out, m.Common
	if cpu.IsComplexPredicate(k.ID) {
		d = dtype.Bool
	} else if out.dtype == d.Real() {
		d = out.dtype
	}
	if out.dtype != d || !out.Device().IsCPU() || !out.IsDense() {
		result = s.Empty(out.shape, Options{DType: d, Device: device.CPU})
	}
	broadcast := func(t *Tensor) device.Operand {
		return device.Operand{Addr: t.Internal().Address(), DType: t.dtype, Shape: result.shape, Strides: strides.Expand(t.shape, t.strides, result.shape)}
	}
	for _, t := range inputs {
		if k.ID != device.KernelCopy && t.dtype != k.Common && t.dtype.Real() == dtype.Float64 {
			t = s.Internal().OnHost(t, k.Common)
		}
		if !t.Device().IsCPU() {
			t = s.Internal().OnHost(t, m.Common)
		}
		isConjugate := t.is(conjugated)
		if isConjugate {
			t = s.Internal().Stored(t)
		}
		m.In = append(m.In, cpu.ComplexInput{Operand: broadcast(t), Conjugate: isConjugate})
	}
	m.Out = broadcast(result)
	result.storage.CountWrite()
	if m.Run(&s.context); result != out {
		s.Internal().Copy(out, result, false)
	}
}

func (s *Scope) runComplexOn(gpu device.ComplexMapper, k device.Pointwise, out *Tensor, inputs []*Tensor, params []dtype.Scalar) {
	m := device.Map{Kernel: k.ID, Common: k.Common, Params: slices.Clone(params)}
	if k.ID == device.KernelCopy {
		m.Common = out.dtype
	}
	var conjugate [device.MaxInputs]bool
	for i, t := range inputs {
		if t.Internal().IsHostScalar() {
			if t.is(conjugated) {
				t = s.changed(t, 0)
			}
			m.In = append(m.In, device.Input{Constant: kernelConstant(device.Pointwise{Common: m.Common}, t)})
			continue
		}
		if conjugate[i] = t.is(conjugated); conjugate[i] {
			t = s.Internal().Stored(t)
		}
		m.In = append(m.In, device.Input{Addr: t.Internal().Address(), DType: t.dtype, Strides: strides.Expand(t.shape, t.strides, out.shape)})
	}
	m.Out = device.Operand{Addr: out.Internal().Address(), DType: out.dtype, Shape: out.shape, Strides: out.strides}
	out.storage.CountWrite()
	s.context.Check()
	gpu.MapComplex(&s.context, &m, conjugate)
}
