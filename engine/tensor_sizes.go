package engine

import (
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// SizeFromDim returns the product of the sizes from dim on. The dimension may count from the end,
// or be the rank.
func (t *Tensor) SizeFromDim(dim int) int {
	at := t.boundary(dim)
	return strides.Count(t.shape[at:])
}

// SizeToDim returns the product of the sizes before dim, which is as in [Tensor.SizeFromDim].
func (t *Tensor) SizeToDim(dim int) int {
	at := t.boundary(dim)
	return strides.Count(t.shape[:at])
}

// SizeBetweenDim returns the product of the sizes strictly between two dimensions, in either order.
func (t *Tensor) SizeBetweenDim(a, b int) int {
	anySparse(t)
	a, b = strides.Dim(a, len(t.shape)), strides.Dim(b, len(t.shape))
	if a == b {
		return 1
	}
	return strides.Count(t.shape[min(a, b)+1 : max(a, b)])
}

func (t *Tensor) boundary(dim int) int {
	anySparse(t)
	rank := len(t.shape)
	if dim < -rank || dim > rank {
		panic(errs.New(errs.Index, "expected a dimension from %d to %d, got %d", -rank, rank, dim))
	}
	if dim < 0 {
		return dim + rank
	}
	return dim
}
