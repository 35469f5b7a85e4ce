// Package strides does the arithmetic of shapes and strides. It changes no argument, unless it says so.
//
// It is not a promised package.
package strides

import (
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"gotensor/engine/errs"
)

// MaxRank is the most dimensions that a tensor may have.
const MaxRank = 64

// maxCount keeps a size in bytes, of any dtype, within an int.
const maxCount = 1 << 58

// Format writes a shape as "[2, 3]".
func Format(shape []int) string {
	sizes := make([]string, len(shape))
	for i, size := range shape {
		sizes[i] = strconv.Itoa(size)
	}
	return "[" + strings.Join(sizes, ", ") + "]"
}

// CeilDiv returns how many parts of a size it takes to cover a count.
func CeilDiv(count, size int) int { return (count + size - 1) / size }

// Count returns the number of elements in a valid shape.
func Count(shape []int) int {
	count := 1
	for _, size := range shape {
		count *= size
	}
	return count
}

// Validate panics unless a tensor can have this shape.
func Validate(shape []int) {
	if len(shape) > MaxRank {
		panic(errs.New(errs.Runtime, "a tensor has at most %d dimensions, got %d", MaxRank, len(shape)))
	}
	count := uint64(1)
	for _, size := range shape {
		if size < 0 {
			panic(errs.New(errs.Runtime, "shape %s has the negative size %d", Format(shape), size))
		}
		var carry uint64
		if carry, count = bits.Mul64(count, uint64(max(size, 1))); carry != 0 || count > maxCount {
			panic(errs.New(errs.Runtime, "shape %s has too many elements to address", Format(shape)))
		}
	}
}

// Contiguous returns the row-major strides of a shape.
func Contiguous(shape []int) []int {
	strides := make([]int, len(shape))
	FillContiguous(strides, shape)
	return strides
}

// FillContiguous writes the row-major strides of a shape to strides.
func FillContiguous(strides, shape []int) {
	step := 1
	for dim := len(shape) - 1; dim >= 0; dim-- {
		strides[dim] = step
		step *= max(shape[dim], 1)
	}
}

// IsContiguous reports whether the elements lie in row-major order with no gaps.
func IsContiguous(shape, strides []int) bool {
	step := 1
	for dim := len(shape) - 1; dim >= 0; dim-- {
		if shape[dim] != 1 && strides[dim] != step {
			return slices.Contains(shape, 0)
		}
		step *= shape[dim]
	}
	return true
}

// InOrder returns gapless strides that lay the dimensions out in order, outermost first.
func InOrder(shape, order []int) []int {
	strides, step := make([]int, len(shape)), 1
	for _, dim := range slices.Backward(order) {
		strides[dim] = step
		step *= max(shape[dim], 1)
	}
	return strides
}

// Order returns the dimensions, outermost first, as the operands lay them out. The first operand
// that tells two dimensions apart decides; a broadcast dimension has no say.
func Order(shape []int, operands ...[]int) []int {
	// compare is positive if dimension a belongs inside dimension b, and 0 if nothing says.
	compare := func(a, b int) int {
		for _, strides := range operands {
			switch {
			case strides[a] == 0 || strides[b] == 0:
			case strides[a] != strides[b]:
				return strides[b] - strides[a]
			case shape[a] < shape[b]:
				return 1
			}
		}
		return 0
	}
	order := make([]int, len(shape))
	for dim := range order {
		order[dim] = dim
	}
	// The relation is partial, so a library sort won't do: each dimension sinks inward past
	// those that it is undecided about only if one further in belongs outside it.
	for start := len(order) - 2; start >= 0; start-- {
		at := start
		for next := start + 1; next < len(order); next++ {
			verdict := compare(order[at], order[next])
			if verdict < 0 {
				break
			}
			if verdict > 0 {
				order[at], order[next] = order[next], order[at]
				at = next
			}
		}
	}
	return order
}

// IsDense reports whether the elements cover one gapless range, each once, in any order.
func IsDense(shape, strides []int) bool {
	if IsContiguous(shape, strides) {
		return true
	}
	// Each stride must be the number of elements in the dimensions with smaller ones.
	for dim, size := range shape {
		inner := 1
		for other := range shape {
			if strides[other] < strides[dim] || strides[other] == strides[dim] && other < dim {
				inner *= shape[other]
			}
		}
		if size != 1 && strides[dim] != inner {
			return false
		}
	}
	return true
}

// Repeats reports whether a stride of 0 makes several elements share an address.
func Repeats(shape, strides []int) bool {
	for dim, size := range shape {
		if size > 1 && strides[dim] == 0 {
			return !slices.Contains(shape, 0)
		}
	}
	return false
}

// MayOverlap reports whether two elements might share an address.
func MayOverlap(shape, strides []int) bool {
	for dim, size := range shape {
		reach := 0
		for other := range shape {
			if strides[other] < strides[dim] || strides[other] == strides[dim] && other < dim {
				reach += (shape[other] - 1) * strides[other]
			}
		}
		if size > 1 && strides[dim] <= reach {
			return true
		}
	}
	return false
}

// Extent returns how many elements of storage lie from the first element to the last, inclusive.
func Extent(shape, strides []int) int {
	extent := 1
	for dim, size := range shape {
		if size == 0 {
			return 0
		}
		extent += (size - 1) * strides[dim]
	}
	return extent
}

// CheckedExtent is Extent for strides that a user gave. It panics if they are not valid.
func CheckedExtent(shape, strides []int) int {
	Validate(shape)
	if len(strides) != len(shape) {
		panic(errs.New(errs.Runtime, "shape %s and strides %s differ in length", Format(shape), Format(strides)))
	}
	reach := 0.0
	for dim, stride := range strides {
		if stride < 0 {
			panic(errs.New(errs.Runtime, "strides can't be negative, got %s", Format(strides)))
		}
		reach += float64(max(shape[dim]-1, 0)) * float64(stride)
	}
	if reach > maxCount {
		panic(errs.New(errs.Runtime, "shape %s with strides %s is too large to address", Format(shape), Format(strides)))
	}
	return Extent(shape, strides)
}

// ChannelsLast returns the gapless strides that put dimension 1 of a batch innermost.
func ChannelsLast(shape []int) []int {
	order := make([]int, 0, len(shape))
	for dim := range shape {
		if dim != 1 {
			order = append(order, dim)
		}
	}
	return InOrder(shape, append(order, 1))
}

// SuggestChannelsLast reports whether a batch's dimensions lie in the order that [ChannelsLast] gives them,
// with or without gaps. The strides of dimensions of size 1 count, and a tie means row-major.
func SuggestChannelsLast(shape, strides []int) bool {
	if len(shape) < 3 || strides[1] == 0 || slices.Contains(shape, 0) {
		return false
	}
	least := strides[1] * shape[1]
	for dim := len(shape) - 1; dim >= 2; dim-- {
		if strides[dim] < least {
			return false
		}
		least = strides[dim] * shape[dim]
	}
	return strides[0] >= least && least != strides[1]
}
