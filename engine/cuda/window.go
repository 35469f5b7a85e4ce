package cuda

import (
	"math"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// Unfold copies each place of a window over image to a column of columns.
func (b *Backend) Unfold(c *device.Context, columns, image device.Operand, w *device.Window) {
	b.runColumns(c, "unfold", columns, image, w, columns.Shape[2])
}

// Fold sets image to the sum of the column entries over each element.
func (b *Backend) Fold(c *device.Context, image, columns device.Operand, w *device.Window) {
	b.runColumns(c, "fold", columns, image, w, strides.Count(image.Shape[2:]))
}

// runColumns takes the threads that one plane needs.
func (b *Backend) runColumns(c *device.Context, name string, columns, image device.Operand, w *device.Window, threads int) {
	planes := image.Shape[0] * image.Shape[1]
	shared := sharedItems(planes, threads)
	count := strides.CeilDiv(planes, shared) * threads
	v := windowFamily.variant(shared, needsWide(columns, image) || reachesFar(w), image.DType)
	b.prepare(c, v, name).addresses(columns.Addr, image.Addr).ints(count, planes, columns.Strides[0], columns.Strides[1]).
		divisors(image.Shape[1], strides.Count(image.Shape[2:]), columns.Shape[2]).window(w, image.Shape[2:]).run(count)
}

// sharedItems returns how many of some samples or planes a thread takes at once. Each has so many elements.
// Small work is better spread over more threads.
func sharedItems(items, elements int) int {
	const many = 8
	if items < many || items*elements < manyElements {
		return 1
	}
	return many
}

// manyElements give each thread of a large GPU a few. Tests lower it.
var manyElements = 1 << 19

// MaxPool finds the first greatest element, or the last NaN, in each place of a window.
func (b *Backend) MaxPool(c *device.Context, values, indices, image device.Operand, w *device.Window) {
	least := dtype.Float(math.Inf(-1))
	if !image.DType.IsFloat() {
		low, _ := image.DType.Range()
		least = dtype.Int(low)
	}
	count := strides.Count(values.Shape)
	v := windowFamily.variant(1, needsWide(values, image) || reachesFar(w), image.DType)
	b.prepare(c, v, "max_pool").addresses(values.Addr, indices.Addr, image.Addr).ints(count).
		scalar(least, image.DType).window(w, image.Shape[1:]).run(count)
}

// reachesFar reports whether a window's coordinates are beyond the 32-bit variants.
func reachesFar(w *device.Window) bool {
	for dim, size := range w.Size {
		reach := float64(w.Places[dim])*float64(w.Stride[dim]) + float64(size)*float64(w.Dilation[dim])
		if reach+float64(w.Padding[dim]) >= float64(narrowLimit) {
			return true
		}
	}
	return false
}

// window adds a Window over planes of the given extents.
func (l *launch) window(w *device.Window, extents []int) *launch {
	for dim, extent := range extents {
		l.divisors(extent, w.Size[dim], w.Stride[dim], w.Places[dim]).ints(w.Padding[dim], w.Dilation[dim])
	}
	return l
}
