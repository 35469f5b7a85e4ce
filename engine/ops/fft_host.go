package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/dtype"
	"gotensor/engine/ops/internal/spectral"
	"gotensor/engine/strides"
)

// fourierCall is a transform over a tensor's last dimensions. The dtypes say whether either side is real.
type fourierCall struct {
	rank          int
	inverse, half bool
	scale         float64
	// inner is set for an input that passes isTurned.
	inner int
}

// run returns the transform of t, which has the given width and dtype.
func (f fourierCall) run(s *Scope, t *Tensor, width int, d dtype.DType) *Tensor {
	result := s.Empty(withSize(t.Shape(), t.Rank()-1, width), engine.Options{DType: d, Device: hostFor(t)})
	if result.Numel() == 0 {
		return result
	}
	switch {
	case t.Internal().IsRowMajor() || t.DType() != d:
		t = s.Internal().OnHost(t, t.DType())
	case f.rank == 1 && isTurned(t):
		f.inner = t.Strides()[t.Rank()-1]
	default:
		s.Internal().Copy(result, t, false)
		t = result
	}
	transform := transformTensor[float64]
	if d.Real() == dtype.Float32 {
		transform = transformTensor[float32]
	}
	s.Internal().WithValues("fft", 1, func(s *Scope, t []*Tensor) { transform(s, f, t[0], t[1]) }, result, t)
	return result
}

// isTurned reports whether t has no gaps, and all but its last dimension in order, as a transform can read it.
func isTurned(t *Tensor) bool {
	last := t.Rank() - 1
	others := slices.DeleteFunc(strides.Order(t.Shape(), t.Strides()), func(dim int) bool { return dim == last || t.Size(dim) == 1 })
	return t.IsDense() && slices.IsSorted(others) && t.Size(last) > 1 && spectral.SuitsTurned(t.Size(last), t.Strides()[last])
}

func transformTensor[T simd.Float](s *Scope, f fourierCall, out, in *Tensor) {
	t := spectral.Transform[T]{Context: s.Internal().Context(), Shape: in.Shape(), Rank: f.rank, Inverse: f.inverse, Scale: f.scale}
	complexes := elementsOf[simd.Complex[T]]
	switch {
	case !out.DType().IsComplex():
		t.Shape = out.Shape()
		t.ToReal(elementsOf[T](out), complexes(in))
	case f.inner > 0:
		t.Turned(complexes(out), complexes(in), f.inner)
	case in.DType().IsComplex():
		t.Complex(complexes(out), complexes(in))
	case f.half:
		t.FromReal(complexes(out), elementsOf[T](in))
	default:
		t.WholeFromReal(complexes(out), elementsOf[T](in))
	}
}

func dftImpl(s *Scope, t *Tensor, rank int, inverse bool, scale float64) *Tensor {
	return fourierCall{rank: rank, inverse: inverse, scale: scale}.run(s, t, t.Size(-1), t.DType().Complex())
}

func halfDftImpl(s *Scope, t *Tensor, rank int, scale float64) *Tensor {
	return fourierCall{rank: rank, half: true, scale: scale}.run(s, t, t.Size(-1)/2+1, t.DType().Complex())
}

func realDftImpl(s *Scope, t *Tensor, rank, n int, scale float64) *Tensor {
	return fourierCall{rank: rank, scale: scale}.run(s, t, n, t.DType().Real())
}
