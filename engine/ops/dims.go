package ops

import (
	"slices"

	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// Lists of sizes and of dimensions.

// cloned is slices.Clone in a form that the compiler keeps on the stack, for a short list.
func cloned(values []int) []int {
	copied := make([]int, len(values))
	copy(copied, values)
	return copied
}

// withSize returns a copy of shape with another size in one dimension.
func withSize(shape []int, dim, size int) []int {
	changed := cloned(shape)
	changed[dim] = size
	return changed
}

func inserted(values []int, at, value int) []int {
	longer := make([]int, len(values)+1)
	copy(longer, values[:at])
	copy(longer[at+1:], values[at:])
	longer[at] = value
	return longer
}

func without(values []int, at int) []int {
	shorter := cloned(values[1:])
	copy(shorter, values[:at])
	return shorter
}

// upTo returns 0 to n-1.
func upTo(n int) []int {
	values := make([]int, n)
	for i := range values {
		values[i] = i
	}
	return values
}

// withLeadingOnes returns sizes with ones in front, to a length of at least rank.
func withLeadingOnes(sizes []int, rank int) []int {
	return slices.Concat(slices.Repeat([]int{1}, max(rank-len(sizes), 0)), sizes)
}

func lastTwo(_ *Scope, shape []int) []int { return shape[len(shape)-2:] }

// lineShape returns the shape in which a vector broadcasts along one of rank dimensions.
func lineShape(rank, dim, size int) []int { return withSize(withLeadingOnes(nil, rank), dim, size) }

// existingDim resolves a dimension for an operator that can't treat a scalar as a vector.
func existingDim(t *Tensor, dim int) int {
	if t.Rank() == 0 {
		panic(errs.New(errs.Index, "a 0-dim tensor has no dimension %d: use item() to get its value", dim))
	}
	return strides.Dim(dim, t.Rank())
}

// dimSet holds a bit for each dimension.
type dimSet uint64

func (d dimSet) has(dim int) bool { return d>>dim&1 != 0 }

func dimsOf(dims []int, rank int) dimSet {
	var set dimSet
	for _, dim := range dims {
		if dim = strides.Dim(dim, rank); set.has(dim) {
			panic(errs.New(errs.Runtime, "dimension %d appears twice in %s", dim, strides.Format(dims)))
		}
		set |= 1 << dim
	}
	return set
}

// dimsOrAll returns the dimensions counted from 0, or all of them for nil.
func dimsOrAll(dims []int, rank int) []int {
	dimsOf(dims, rank)
	var resolved []int
	for _, dim := range dims {
		resolved = append(resolved, strides.Dim(dim, rank))
	}
	for dim := 0; dims == nil && dim < rank; dim++ {
		resolved = append(resolved, dim)
	}
	return resolved
}

// reducedDims resolves a list of dimensions, which stands for all of them if it is empty.
func reducedDims(dims []int, rank int) dimSet {
	if len(dims) == 0 {
		return ^dimSet(0)
	}
	return dimsOf(dims, rank)
}

// keptShape returns a shape with size 1 in the reduced dimensions.
func keptShape(shape, dims []int) []int {
	kept := cloned(shape)
	keepOnes(kept, dims)
	return kept
}

func keepOnes(shape, dims []int) {
	reduced := reducedDims(dims, len(shape))
	for dim := range shape {
		if reduced.has(dim) {
			shape[dim] = 1
		}
	}
}

// reducedCount returns how many elements go into each result.
func reducedCount(shape, dims []int) int {
	count, reduced := 1, reducedDims(dims, len(shape))
	for dim, size := range shape {
		if reduced.has(dim) {
			count *= size
		}
	}
	return count
}
