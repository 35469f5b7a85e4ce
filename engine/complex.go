package engine

import (
	"slices"

	"gotensor/engine/cpu"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/paired"
	"gotensor/engine/strides"
)

// inPairs returns a complex tensor's geometry in reals, with a last dimension for the two parts.
func (g Geometry) inPairs() Geometry {
	return Geometry{append(slices.Clip(g.Shape), 2), append(paired.Strides(g.Strides), 1), 2 * g.Offset}
}

// fromPairs undoes inPairs.
func (g Geometry) fromPairs() Geometry {
	last := len(g.Shape) - 1
	odd := func(n int) bool { return n%2 != 0 }
	if last < 0 || g.Shape[last] != 2 || g.Strides[last] != 1 || odd(g.Offset) || slices.ContainsFunc(g.Strides[:last], odd) {
		panic(errs.New(errs.Runtime, "expected a last dimension of size 2 and stride 1, with the other strides "+
			"and the offset even, got shape %s, strides %s and offset %d", strides.Format(g.Shape), strides.Format(g.Strides), g.Offset))
	}
	halved := make([]int, last)
	for dim := range halved {
		halved[dim] = g.Strides[dim] / 2
	}
	return Geometry{g.Shape[:last:last], halved, g.Offset / 2}
}

// part returns the real parts of a complex tensor for 0, and the imaginary ones for 1, with no history.
func (s *Scope) part(t *Tensor, which int) *Tensor {
	return s.Reinterpret(t, t.dtype.Real(), Geometry{t.shape, paired.Strides(t.strides), 2*t.offset + which})
}

// ViewAsReal returns a view of a complex tensor with a last dimension for its two parts.
// Gradients flow through it.
func (s *Scope) ViewAsReal(t *Tensor) *Tensor {
	AnySparse(t)
	if !t.dtype.IsComplex() {
		panic(errs.New(errs.Runtime, "expected a complex tensor, got %s", t.dtype))
	}
	if t.is(conjugated) {
		t.RequireResolved()
	}
	return s.viewAs(t, t.dtype.Real(), t.Geometry().inPairs())
}

// ViewAsComplex undoes [Scope.ViewAsReal].
func (s *Scope) ViewAsComplex(t *Tensor) *Tensor {
	AnySparse(t)
	if t.dtype != dtype.Float32 && t.dtype != dtype.Float64 {
		panic(errs.New(errs.Runtime, "expected a float32 or float64 tensor, got %s", t.dtype))
	}
	return s.viewAs(t, t.dtype.Complex(), t.Geometry().fromPairs())
}

func (s *Scope) viewAs(t *Tensor, d dtype.DType, g Geometry) *Tensor {
	strides.Validate(g.Shape)
	view := s.View(t, g)
	if view.dtype = d; s.Tracks(t) {
		view.deriveFrom(t)
	}
	return view
}

// mapComplex is Map where some dtype is complex. A copy runs on the device, part by part;
// any other kernel runs on the host, in double precision.
func (s *Scope) mapComplex(k Kernel, out *Tensor, inputs []*Tensor, params []dtype.Scalar) {
	call := s.Enter("")
	switch {
	case k.ID == device.KernelCopy:
		s.copyComplex(out, inputs[0])
	case k.Common.IsComplex():
		s.Copy(out, s.runComplex(k, out, inputs, params), false)
	default:
		result := s.EmptyLike(out, Options{DType: k.Common}, PreserveFormat)
		s.Map(k, result, inputs, params...)
		s.Copy(out, result, false)
	}
	call.Leave()
}

func (s *Scope) copyComplex(out, src *Tensor) {
	switch {
	case out.dtype == dtype.Bool:
		s.Map(Kernel{ID: device.KernelLogicalOr, Common: src.dtype.Real()}, out, []*Tensor{s.part(src, 0), s.part(src, 1)})
	case !out.dtype.IsComplex():
		s.Copy(out, s.part(src, 0), false)
	case !src.dtype.IsComplex():
		s.Copy(s.part(out, 0), src, false)
		s.Fill(s.part(out, 1), dtype.Int(0))
	case src.Rank() == 0:
		s.Copy(s.part(out, 0), s.part(src, 0), false)
		s.Copy(s.part(out, 1), s.part(src, 1), false)
	default:
		s.Copy(s.Reinterpret(out, out.dtype.Real(), out.Geometry().inPairs()),
			s.Reinterpret(src, src.dtype.Real(), src.Geometry().inPairs()), false)
	}
}

func (s *Scope) runComplex(k Kernel, out *Tensor, inputs []*Tensor, params []dtype.Scalar) *Tensor {
	result := s.Empty(out.shape, Options{DType: cpu.ComplexResult(k.ID), Device: device.CPU})
	if !out.Device().IsCPU() {
		s.NoteHostTrip("arithmetic on complex tensors")
	}
	launch := &device.Map{Kernel: k.ID, Out: device.Operand{Addr: result.Address(), DType: result.dtype}, Params: slices.Clone(params), Dense: out.Numel()}
	for _, t := range inputs {
		if t.dtype != k.Common && t.dtype.Real() == dtype.Float64 {
			t = s.OnHost(t, k.Common)
		}
		wide := s.Empty(out.shape, Options{DType: dtype.Complex128, Device: device.CPU})
		s.Copy(wide, t, false)
		launch.In = append(launch.In, device.Input{Addr: wide.Address()})
	}
	cpu.MapComplex(&s.context, launch)
	return result
}
