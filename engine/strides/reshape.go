package strides

import (
	"slices"

	"gotensor/engine/errs"
)

// Dim resolves a dimension that may count from the end. A scalar counts as having one dimension.
func Dim(dim, rank int) int {
	rank = max(rank, 1)
	if dim < -rank || dim >= rank {
		panic(errs.New(errs.Index, "dimension %d is out of range: expected %d to %d", dim, -rank, rank-1))
	}
	if dim < 0 {
		return dim + rank
	}
	return dim
}

// Broadcast returns the shape that a and b both expand to, which may be a or b itself.
func Broadcast(a, b []int) []int {
	switch {
	case ExpandsTo(b, a):
		return a
	case ExpandsTo(a, b):
		return b
	}
	long, short := a, b
	if len(a) < len(b) {
		long, short = b, a
	}
	shape, lead := slices.Clone(long), len(long)-len(short)
	for dim, size := range short {
		if shape[lead+dim] == 1 {
			shape[lead+dim] = size
		} else if size != 1 && size != shape[lead+dim] {
			panic(errs.New(errs.Runtime, "shapes %s and %s don't broadcast: they differ in dimension %d",
				Format(a), Format(b), lead+dim))
		}
	}
	Validate(shape)
	return shape
}

// ExpandsTo reports whether shape broadcasts to target.
func ExpandsTo(shape, target []int) bool {
	lead := len(target) - len(shape)
	if lead < 0 {
		return false
	}
	for dim, size := range shape {
		if size != 1 && size != target[lead+dim] {
			return false
		}
	}
	return true
}

// Expand returns the strides that repeat a tensor to fill target, to which it must broadcast.
func Expand(shape, strides, target []int) []int {
	if slices.Equal(shape, target) {
		return strides
	}
	expanded, lead := make([]int, len(target)), len(target)-len(shape)
	for dim, size := range shape {
		if size == target[lead+dim] {
			expanded[lead+dim] = strides[dim]
		}
	}
	return expanded
}

// Infer returns a copy of shape with its -1, if any, replaced so that it has count elements.
func Infer(shape []int, count int) []int {
	inferred := slices.Clone(shape)
	Complete(inferred, count)
	return inferred
}

// Complete is Infer in place.
func Complete(shape []int, count int) {
	open := slices.Index(shape, -1)
	if open >= 0 {
		if slices.Contains(shape[open+1:], -1) {
			panic(errs.New(errs.Runtime, "shape %s has more than one -1", Format(shape)))
		}
		shape[open] = 1
	}
	Validate(shape)
	known := Count(shape)
	if open >= 0 && known > 0 && count%known == 0 {
		shape[open] = count / known
		return
	}
	if open >= 0 {
		if shape[open] = -1; known == 0 && count == 0 {
			panic(errs.New(errs.Runtime, "the -1 in shape %s is ambiguous for a tensor with no elements", Format(shape)))
		}
	}
	if open >= 0 || known != count {
		panic(errs.New(errs.Runtime, "shape %s doesn't fit a tensor of %d elements", Format(shape), count))
	}
}

// View returns strides that show the same elements, in row-major order, in the shape target,
// which has as many. It reports false if only a copy can do that.
func View(shape, strides, target []int) ([]int, bool) {
	if Count(shape) == 0 && slices.Equal(shape, target) {
		return strides, true
	}
	if len(shape) == 0 || Count(shape) == 0 {
		return Contiguous(target), true
	}
	// Evenly spaced runs of dimensions can be cut anywhere; target must not straddle two runs.
	viewed, next := make([]int, len(target)), len(target)-1
	for dim := len(shape) - 1; dim >= 0; {
		step, run := strides[dim], shape[dim]
		for dim--; dim >= 0 && (shape[dim] == 1 || strides[dim] == run*step); dim-- {
			run *= shape[dim]
		}
		covered := 1
		for ; next >= 0 && (covered < run || target[next] == 1); next-- {
			viewed[next] = covered * step
			covered *= target[next]
		}
		if covered != run {
			return nil, false
		}
	}
	return viewed, true
}
