package engine

import (
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// MemoryFormat says in which order a tensor's dimensions lie in memory.
type MemoryFormat uint8

// The memory formats.
const (
	PreserveFormat   MemoryFormat = iota // as the source has them
	ContiguousFormat                     // row-major
	ChannelsLast                         // (N, C, H, W) stored as N, H, W, C
	ChannelsLast3d                       // (N, C, D, H, W) stored as N, D, H, W, C
)

var formatOrders = [...][]int{ChannelsLast: {0, 2, 3, 1}, ChannelsLast3d: {0, 2, 3, 4, 1}}

func (f MemoryFormat) String() string {
	return [...]string{"preserve_format", "contiguous_format", "channels_last", "channels_last_3d"}[f]
}

// Strides returns the strides that a shape has in this format. PreserveFormat means row-major.
func (f MemoryFormat) Strides(shape []int) []int {
	order := formatOrders[f]
	if order == nil {
		return strides.Contiguous(shape)
	}
	if len(order) != len(shape) {
		panic(errs.New(errs.Runtime, "%s needs %d dimensions, got shape %s", f, len(order), strides.Format(shape)))
	}
	return strides.InOrder(shape, order)
}

func (f MemoryFormat) stridesLike(t *Tensor) []int {
	switch {
	case f == PreserveFormat && t.IsDense(), f == ContiguousFormat && t.is(rowMajor):
		return t.strides
	case f == PreserveFormat:
		return strides.InOrder(t.shape, strides.Order(t.shape, t.strides))
	}
	return f.Strides(t.shape)
}

// HasFormat reports whether t's elements lie without gaps in the format's order.
func (t *Tensor) HasFormat(f MemoryFormat) bool {
	order := formatOrders[f]
	if order == nil {
		return t.is(contiguous)
	}
	return len(order) == len(t.shape) && sameSteps(t.shape, t.strides, f.Strides(t.shape))
}

// SuggestedFormat returns the format that t's strides come closest to.
func (t InternalTensor) SuggestedFormat() MemoryFormat {
	switch rank := len(t.shape); {
	case rank != 4 && rank != 5 || t.is(rowMajor) || !strides.SuggestChannelsLast(t.shape, t.strides):
		return ContiguousFormat
	case rank == 4:
		return ChannelsLast
	}
	return ChannelsLast3d
}

// sameSteps reports whether two sets of strides are equal in each dimension of a size above 1.
func sameSteps(shape, a, b []int) bool {
	for dim, size := range shape {
		if size > 1 && a[dim] != b[dim] {
			return false
		}
	}
	return true
}
