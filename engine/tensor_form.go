package engine

import (
	"slices"

	"gotensor/engine/dtype"
)

// form is a tensor's metadata: all but its memory and its history. A traced graph's guards compare it.
type form struct {
	shape, strides []int
	offset         int
	dtype          dtype.DType
	device         Device
	requiresGrad   bool
	// marks holds the flags that change what an operator does with the tensor.
	marks flags
	// values is a sparse tensor's tensor of values, whose identity shows whether the entries are the
	// same.
	values *Tensor
}

func formOf(t *Tensor) form {
	f := form{t.shape, t.strides, t.offset, t.dtype, t.Device(), t.RequiresGrad(), t.flags & (ofData | unversioned), nil}
	if t.IsSparse() {
		f.values = t.Internal().Entries().Values
	}
	return f
}

func (f form) sameElements(t *Tensor) bool { return f.offset == t.offset && f.sameLayout(t) }

func (f form) sameLayout(t *Tensor) bool {
	return f.dtype == t.dtype && f.marks&pending == t.flags&pending && f.device == t.live().Device && slices.Equal(f.shape, t.shape) && slices.Equal(f.strides, t.strides) &&
		(f.values != nil) == t.IsSparse() && (f.values == nil || f.values == t.Internal().Entries().Values)
}
