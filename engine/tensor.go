package engine

import (
	"sync/atomic"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// A Tensor is a strided view of a storage, with its place in the graph of gradients.
// Goroutines may share one as long as none changes it; backward passes may share leaves.
type Tensor struct {
	storage *device.Storage
	// shape and strides are replaced but never changed, so tensors share them.
	shape, strides []int
	offset         int
	// version counts the writes to the memory, through any tensor that autograd links to this one.
	version *atomic.Uint32
	// base is the tensor that this one is a view of.
	base *Tensor
	// node made the tensor, as its result number output; or, for a leaf, accumulates its gradient.
	node   *Node
	extras *extras
	// follower, an uncounted reference, is the alias under which nodes have saved the tensor.
	follower atomic.Pointer[follower]
	peer     uintptr
	refs     atomic.Int32
	// history counts the writes that gave a base a new node. A view holds the count that it has seen.
	history uint32
	output  int32
	dtype   dtype.DType
	flags   flags
	// restriction says why autograd can't follow a write through this view.
	restriction restriction
}

// extras holds what few tensors have.
type extras struct {
	grad      *Tensor
	companion InternalCompanion
	pin       InternalPin
	name      string
}

type flags uint16

const (
	contiguous flags = 1 << iota
	// rowMajor adds to contiguous that even the dimensions of size 1 have row-major strides.
	rowMajor
	isNumber
	// recyclable means that the tensor heads a fresh, and still views the plain host storage in it.
	recyclable
	requiresGrad
	retainsGrad
	// keepsBase means that the base stands for other tensors over the same memory.
	keepsBase
	// standsAlone means that the tensor is an allocation of its own.
	standsAlone
	// claimsSpare means that no other tensor or array shows the storage beyond the tensor's last row.
	claimsSpare
	// conjugated and negated say how the elements differ from those in memory.
	conjugated
	negated
	// inference means that the memory was made in inference mode, and unversioned that the tensor
	// was too, or is a view of one that was.
	inference
	unversioned
	// pinsPeer means that the embedder's object has to stay alive for as long as the tensor is shared.
	pinsPeer

	pending = conjugated | negated
	// ofData are the flags that go wherever a tensor's data does.
	ofData = pending | inference
)

func (t *Tensor) is(f flags) bool { return t.flags&f != 0 }

func (t *Tensor) set(f flags, on bool) {
	if t.flags &^= f; on {
		t.flags |= f
	}
}

func (t *Tensor) extra() *extras {
	if t.extras == nil {
		t.extras = new(extras)
	}
	return t.extras
}

// Geometry places a tensor's elements in its storage. Strides and the offset count elements.
type Geometry struct {
	Shape, Strides []int
	Offset         int
}

func (t *Tensor) place(g Geometry) {
	t.shape, t.strides, t.offset = g.Shape, g.Strides, g.Offset
	t.flags = t.flags&^(contiguous|rowMajor) | layoutFlags(g.Shape, g.Strides)
}

func layoutFlags(shape, steps []int) flags {
	exact, step := true, 1
	for dim := len(shape) - 1; dim >= 0 && exact; dim-- {
		exact = steps[dim] == step
		step *= max(shape[dim], 1)
	}
	if exact {
		return contiguous | rowMajor
	}
	if strides.IsContiguous(shape, steps) {
		return contiguous
	}
	return 0
}

// Require panics unless every tensor is there to be used: not nil, not released, and strided.
func Require(tensors ...*Tensor) {
	for _, t := range tensors {
		if t == nil {
			panic(errs.New(errs.Type, "expected a tensor, got nil"))
		}
		if t.storage == nil {
			panic(errs.New(errs.Runtime, "the tensor was released with its scope: Retain it to use it afterwards"))
		}
		if t.storage.Sparse {
			panic(sparseRefused())
		}
	}
}

func (t *Tensor) live() *device.Storage {
	if t == nil || t.storage == nil {
		Require(t)
	}
	return t.storage
}

// Shape returns the size of each dimension. The caller must not change the slice.
func (t *Tensor) Shape() []int { return t.shape }

// Strides returns the step, in elements, along each dimension. The caller must not change the slice.
func (t *Tensor) Strides() []int { return t.strides }

// Offset returns the position in the storage of the first element.
func (t *Tensor) Offset() int { return t.offset }

// Geometry returns the shape, the strides and the offset.
func (t *Tensor) Geometry() Geometry { return Geometry{t.shape, t.strides, t.offset} }

// Rank returns the number of dimensions.
func (t *Tensor) Rank() int { return len(t.shape) }

// Size returns the size of a dimension, which may count from the end. A scalar has size 1.
func (t *Tensor) Size(dim int) int {
	if dim = strides.Dim(dim, len(t.shape)); len(t.shape) == 0 {
		return 1
	}
	return t.shape[dim]
}

// Numel returns the number of elements.
func (t *Tensor) Numel() int { return strides.Count(t.shape) }

// DType returns the type of the elements.
func (t *Tensor) DType() dtype.DType { return t.dtype }

// Device returns where the elements live.
func (t *Tensor) Device() Device { return t.live().Device }

// Options returns the options that make another tensor of t's dtype on t's device.
func (t *Tensor) Options() Options {
	on := t.Device()
	return Options{DType: t.dtype, Device: on}
}

// IsContiguous reports whether the elements lie in row-major order with no gaps.
func (t *Tensor) IsContiguous() bool { return t.is(contiguous) }

// IsRowMajor reports whether t is contiguous, with row-major strides even in its dimensions of size 1.
func (t InternalTensor) IsRowMajor() bool { return t.is(rowMajor) }

// IsDense reports whether the elements cover one gapless range, each once, in any order.
func (t *Tensor) IsDense() bool { return t.is(contiguous) || strides.IsDense(t.shape, t.strides) }

// IsNumber reports whether t came from [Scope.Number].
func (t *Tensor) IsNumber() bool { return t.is(isNumber) }

// Base returns the tensor that t is a view of, or nil.
func (t *Tensor) Base() *Tensor { return t.base }

// Version returns how many times the memory has been written in place.
func (t *Tensor) Version() int { return int(t.version.Load()) }

// SetVersion hides the writes since an earlier Version from autograd.
func (t InternalTensor) SetVersion(version int) { t.version.Store(uint32(version)) }

// Storage returns the memory that t views.
func (t InternalTensor) Storage() *device.Storage { return t.live() }

// Peer returns the slot in which the embedder notes its object for t.
func (t InternalTensor) Peer() *uintptr { return &t.peer }
