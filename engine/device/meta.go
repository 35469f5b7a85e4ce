package device

import (
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/random"
)

// Meta is the device whose tensors have a shape, a dtype and strides, but no elements.
var Meta = Device{KindMeta, -1}

// IsMeta reports whether d is Meta.
func (d Device) IsMeta() bool { return d.Kind == KindMeta }

// InitMeta makes st the one reference to a storage on Meta. It is absent for good, so code that asks
// for its address gets an error.
func (st *Storage) InitMeta(bytes int) {
	st.Init(Block{Bytes: bytes}, Null{}, Meta)
	st.Absent, st.Source = true, Null{}
}

// NoData returns the error for reading a tensor on Meta.
func NoData() *errs.Error {
	return errs.New(errs.NotImplemented, "a tensor on the meta device has no data to read")
}

// Null is the Backend of Meta, and the Source of its storages. It holds and computes nothing. It has
// the fused Layers so that operators take the CPU's paths, and lay their results out alike.
type Null struct{}

//revive:disable:exported The methods are those of Backend, Layers and Source.

func (Null) Restore(*Storage) { panic(NoData()) }
func (Null) Release()         {}

func (Null) Allocate(*Context, int) Block { panic(NoData()) }
func (Null) Free(Block)                   {}
func (Null) Transfer(*Context, Transfer)  { panic(NoData()) }
func (Null) Synchronize(*Context)         {}

func (Null) Map(*Context, *Map)                                       {}
func (Null) Iota(*Context, Operand, dtype.Scalar, dtype.Scalar)       {}
func (Null) Random(*Context, Operand, Draw, *random.Generator)        {}
func (Null) Reduce(*Context, Fold, Operand, Operand)                  {}
func (Null) ArgReduce(*Context, Fold, Operand, Operand, Operand, int) {}
func (Null) Scan(*Context, Fold, Operand, Operand, int)               {}
func (Null) Sort(*Context, Operand, Operand, Operand, int, bool)      {}
func (Null) Softmax(*Context, Operand, Operand, bool)                 {}
func (Null) Gather(*Context, *Indexing)                               {}
func (Null) Scatter(*Context, *Indexing, bool)                        {}
func (Null) MatMul(*Context, Operand, Operand, Operand, bool)         {}
func (Null) Unfold(*Context, Operand, Operand, *Window)               {}
func (Null) Fold(*Context, Operand, Operand, *Window)                 {}
func (Null) MaxPool(*Context, Operand, Operand, Operand, *Window)     {}

// Fuses follows the CPU, so that results have its strides.
func (Null) Fuses(d dtype.DType) bool { return d == dtype.Float32 || d == dtype.Float64 }

func (Null) Attends(dtype.DType, int, int, int, int) bool                                  { return true }
func (Null) GradientStride(n Normalization) int                                            { return n.In.Shape[1] }
func (Null) SoftmaxGradient(*Context, Operand, Operand, Operand, bool)                     {}
func (Null) Normalize(*Context, Operand, Normalization)                                    {}
func (Null) NormalizeGradient(*Context, Operand, Operand, Operand, Operand, Normalization) {}
func (Null) Recur(*Context, Operand, Operand, Recurrence)                                  {}
func (Null) RecurGradient(*Context, Operand, Operand, Operand, Recurrence)                 {}
func (Null) Attend(*Context, Operand, Attention)                                           {}
func (Null) AttendGradient(*Context, Operand, Operand, Operand, Operand, Attention)        {}
func (Null) Adam(*Context, Operand, Operand, Operand, Operand, AdamRule)                   {}

var _ Layers = Null{}
