package ops

import (
	"slices"

	"gotensor/engine/strides"
)

// fourierOrder is the order in memory of a signal's dimensions, outermost first, as PyTorch's transforms leave it.
type fourierOrder []int

// inputOrder returns t's order once it has been cut or padded to the axes' lengths.
func (a fourierAxes) inputOrder(t *Tensor) fourierOrder {
	padded := false
	for i, dim := range a.dims {
		padded = padded || a.lengths[i] > t.Size(dim)
	}
	switch {
	case !padded:
		return strides.Order(t.Shape(), t.Strides())
	case suggestsChannelsLast(t):
		return append(without(upTo(t.Rank()), 1), 1)
	}
	return upTo(t.Rank())
}

// transformed returns the order after a transform over dims, which become the innermost.
func (order fourierOrder) transformed(dims ...int) fourierOrder {
	var batch, signal fourierOrder
	for _, dim := range order {
		if slices.Contains(dims, dim) {
			signal = append(signal, dim)
		} else {
			batch = append(batch, dim)
		}
	}
	return append(batch, signal...)
}

// apply shows t to a transform with its dimensions in this order, so that a contiguous result has that layout.
func (order fourierOrder) apply(s *Scope, t *Tensor, transform func(*Tensor) *Tensor) *Tensor {
	if slices.IsSorted(order) {
		return transform(t)
	}
	undo := make([]int, len(order))
	for place, dim := range order {
		undo[dim] = place
	}
	return Permute(s, transform(Permute(s, t, order)), undo)
}
