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
	// The slices shape and strides are never modified, only replaced, so tensors can share them.
	shape, strides []int
	offset         int
	// version is the version counter: it counts in-place writes. Views and detached aliases share it.
	version *atomic.Uint32
	// base is the tensor that this one is a view of.
	base *Tensor
	// node is the node that made the tensor, as its result number output. For a leaf that requires
	// grad, it is the accumulator.
	node   *Node
	extras *extras
	// follower is the alias that nodes have saved in place of the tensor. The reference is uncounted.
	follower atomic.Pointer[follower]
	// peer is the address of the embedder's object for the tensor, or 0.
	peer uintptr
	refs atomic.Int32
	// On a base, history counts the writes that gave it a new node. On a view, it is the base's count
	// when the view's node was made: if the two differ, that node is out of date.
	history uint32
	output  int32
	dtype   dtype.DType
	flags   flags
	// restriction says why autograd can't follow a write through this view.
	restriction restriction
}

// extras holds the fields that few tensors need, which keeps Tensor small.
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
	// recyclable means that the tensor and its CPU storage are one allocation (a fresh), which can go
	// back on a free list.
	recyclable
	requiresGrad
	retainsGrad
	// keepsBase means that the tensor has to stay a view even if nothing else refers to its base,
	// because other tensors share its memory. A traced graph's results can be such.
	keepsBase
	// standsAlone means that the tensor was allocated apart from its storage, as a view is. It can go
	// back on the free list of views.
	standsAlone
	// claimsSpare means that the storage beyond the tensor's last row is its spare capacity, which no
	// other tensor or array can see.
	claimsSpare
	// conjugated and negated mean that the elements are the conjugates or negatives of those in memory.
	conjugated
	negated
	// inference means that the memory was made in inference mode. unversioned means that the tensor was
	// too, or is a view of one that was, and so counts as having no version counter.
	inference
	unversioned
	// pinsPeer means that the tensor has a pin: see [InternalTensor.SetPin].
	pinsPeer
	// standsForEdge means that the tensor is from [InternalScope.StandIn], so nothing reads its Grad.
	standsForEdge
	// cutOff means that a wrapper is a view made with gradients off, so it has none at the levels below.
	cutOff

	pending = conjugated | negated
	// ofData are the flags that describe the data, so aliases inherit them and SetData replaces them.
	ofData = pending | inference | cutOff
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

// Require panics if any of the tensors is nil, has been released, or is sparse.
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

// SetVersion sets the version counter back to an earlier Version, which hides the writes since then
// from autograd.
func (t InternalTensor) SetVersion(version int) { t.version.Store(uint32(version)) }

// Storage returns the memory that t views.
func (t InternalTensor) Storage() *device.Storage { return t.live() }

// Peer returns the field in which the embedder stores the address of its object for t.
func (t InternalTensor) Peer() *uintptr { return &t.peer }
