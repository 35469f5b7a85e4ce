package engine

import (
	"slices"

	"gotensor/engine/strides"
)

// layout is a valid shape with its strides, which tensors share.
type layout struct {
	shape, strides []int
	count          int
	flags          flags
}

func newLayout(shape, steps []int) *layout {
	strides.Validate(shape)
	rank := len(shape)
	sizes := make([]int, 2*rank)
	if copy(sizes, shape); steps == nil {
		strides.FillContiguous(sizes[rank:], shape)
	} else {
		copy(sizes[rank:], steps)
	}
	l := &layout{shape: sizes[:rank:rank], strides: sizes[rank:], count: strides.Count(shape)}
	l.flags = layoutFlags(l.shape, l.strides)
	return l
}

const layoutSlots = 1 << 10

// layoutCache is a direct-mapped cache: a layout's hash picks its slot, and the latest layout wins.
type layoutCache [layoutSlots]*layout

// layoutOf returns a layout with that shape and those strides, from the cache or newly copied. Nil
// strides mean row-major.
func (s *Scope) layoutOf(shape, steps []int) *layout {
	if s.recycler == nil {
		return newLayout(shape, steps)
	}
	const mixer = 0x9E3779B97F4A7C15
	var hash uint64
	for _, size := range shape {
		hash = (hash + uint64(size) + 1) * mixer
	}
	for _, step := range steps {
		hash = (hash + uint64(step)) * mixer
	}
	slot := &s.recycler.layouts[hash/(1<<64/layoutSlots)]
	l := *slot
	if l == nil || !slices.Equal(l.shape, shape) || steps == nil && l.flags&rowMajor == 0 || steps != nil && !slices.Equal(l.strides, steps) {
		l = newLayout(shape, steps)
		*slot = l
	}
	return l
}
