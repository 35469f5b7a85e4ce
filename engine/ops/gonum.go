package ops

import (
	"gonum.org/v1/gonum/mat"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// AsMatrix returns a real 2-dim CPU tensor as gonum's matrix, without copying it. It shows later
// writes to the tensor, and lasts as a result of the scope does: after that, reading it panics with
// an [*engine.Error]. Use [mat.DenseCopyOf] to keep it longer, or for gonum's fastest routines.
func AsMatrix(s *Scope, t *Tensor) mat.Matrix {
	call := s.Enter("as_matrix")
	engine.Require(t)
	s.Internal().RefuseTracing("share a tensor's memory with another library")
	if t.Rank() != 2 || t.DType().IsComplex() || !t.Device().IsCPU() {
		panic(errs.New(errs.Runtime, "expected a real matrix on the CPU, got a %s tensor of shape %s on %s",
			t.DType(), shapeOf(t), t.Device()))
	}
	t.Internal().Address()
	alias := s.Detach(t)
	call.Leave(alias)
	return tensorMatrix{alias}
}

// FromMatrix returns a float64 CPU tensor that holds a copy of gonum's matrix.
func FromMatrix(s *Scope, m mat.Matrix) *Tensor {
	if m == nil {
		panic(errs.New(errs.Type, "expected a matrix, got nil"))
	}
	rows, columns := m.Dims()
	if rows == 0 || columns == 0 {
		return s.Empty([]int{rows, columns}, engine.Options{DType: dtype.Float64, Device: engine.CPU()})
	}
	return engine.FromSlice(s, mat.DenseCopyOf(m).RawMatrix().Data, rows, columns)
}

type tensorMatrix struct{ tensor *Tensor }

func (m tensorMatrix) Dims() (rows, columns int) { return m.tensor.Size(0), m.tensor.Size(1) }

func (m tensorMatrix) T() mat.Matrix { return mat.Transpose{Matrix: m} }

func (m tensorMatrix) At(i, j int) float64 {
	t := m.tensor
	if rows, columns := m.Dims(); i < 0 || i >= rows {
		panic(mat.ErrRowAccess)
	} else if j < 0 || j >= columns {
		panic(mat.ErrColAccess)
	}
	offset := (i*t.Strides()[0] + j*t.Strides()[1]) * t.DType().Size()
	return dtype.Load(t.DType(), device.Pointer(t.Internal().Address()+uintptr(offset))).Float()
}
