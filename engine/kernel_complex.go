package engine

import (
	"slices"

	"gotensor/engine/cpu"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// mapComplex is Map where some dtype is complex. A copy runs on the tensors' device, as a copy of real
// and imaginary parts. Complex arithmetic runs on the CPU, in double precision.
func (s *Scope) mapComplex(k device.Pointwise, out *Tensor, inputs []*Tensor, params []dtype.Scalar) {
	call := s.Enter("")
	switch {
	case k.ID == device.KernelCopy:
		s.copyComplex(out, inputs[0])
	case k.Common.IsComplex():
		s.Internal().Copy(out, s.runComplex(k, out, inputs, params), false)
	default:
		result := s.EmptyLike(out, Options{DType: k.Common}, PreserveFormat)
		s.Internal().Map(k, result, inputs, params...)
		s.Internal().Copy(out, result, false)
	}
	call.Leave()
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
	default:
		s.Internal().Copy(s.Internal().Reinterpret(out, out.dtype.Real(), out.Geometry().inPairs()),
			s.Internal().Reinterpret(src, src.dtype.Real(), src.Geometry().inPairs()), false)
	}
}

func (s *Scope) runComplex(k device.Pointwise, out *Tensor, inputs []*Tensor, params []dtype.Scalar) *Tensor {
	result := s.Empty(out.shape, Options{DType: cpu.ComplexResult(k.ID), Device: device.CPU})
	if !out.Device().IsCPU() {
		s.Internal().NoteHostTrip("arithmetic on complex tensors")
	}
	launch := &device.Map{Kernel: k.ID, Out: device.Operand{Addr: result.Internal().Address(), DType: result.dtype}, Params: slices.Clone(params), Dense: out.Numel()}
	for _, t := range inputs {
		if t.dtype != k.Common && t.dtype.Real() == dtype.Float64 {
			t = s.Internal().OnHost(t, k.Common)
		}
		wide := s.Empty(out.shape, Options{DType: dtype.Complex128, Device: device.CPU})
		s.Internal().Copy(wide, t, false)
		launch.In = append(launch.In, device.Input{Addr: wide.Internal().Address()})
	}
	cpu.MapComplex(&s.context, launch)
	return result
}
