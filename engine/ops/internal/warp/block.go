package warp

import (
	"unsafe"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

// block holds what the channels share of some points of an image.
type block[T simd.Float] struct {
	*Geometry
	*simd.Math[T]
	*simd.Lookup[T]
	area, count int
	// axes is in the order of the image's dimensions, which is the reverse of a point's coordinates.
	axes []*axis[T]
	// Each tap has count offsets in a plane, and the pixels that were picked there. Origins is a row of zeros.
	offsets, origins []int32
	picked           []T
	// rows is the memory of these and of the axes' rows.
	rows               []T
	zeros, ones, spare *T
}

func newBlock[T simd.Float](g *Geometry) *block[T] {
	const line = 16
	room, used := strides.CeilDiv(g.blockPoints(), line)*line, 0
	b := &block[T]{
		Geometry: g, Math: simd.MathOf[T](), Lookup: simd.LookupOf[T](), area: strides.Count(g.Sizes),
		offsets: memory.NewScratch[int32](g.taps() * room), origins: memory.NewScratch[int32](room),
		picked: memory.NewScratch[T](g.taps() * room), rows: memory.NewScratch[T]((3 + axisRows*len(g.Sizes)) * room),
	}
	newRow := func() *T {
		used += room
		return &b.rows[used-room]
	}
	clear(b.origins)
	clear(b.rows[:room])
	b.zeros, b.ones, b.spare = newRow(), newRow(), newRow()
	b.Shift(room, b.ones, b.zeros, nil, nil, 1)
	tapStep := g.taps()
	for _, size := range g.Sizes {
		tapStep /= g.axisTaps()
		b.axes = append(b.axes, newAxis(g, size, tapStep, newRow))
	}
	return b
}

func (b *block[T]) free() {
	memory.Release(b.offsets)
	memory.Release(b.origins)
	memory.Release(b.picked)
	memory.Release(b.rows)
}

// locate finds the taps of the block that starts at a point of an image.
func (b *block[T]) locate(grid []T, image, first int) {
	pool.Heed()
	b.count = min(b.blockPoints(), b.Points-first)
	rank, outer, outerStep := len(b.axes), b.origins, b.taps()
	for dim, a := range b.axes {
		copyEvery(unsafe.Slice(a.place, b.count), grid[(image*b.Points+first+1)*rank-1-dim:], rank)
		b.weigh(a)
		// The first tap overwrites the offsets along the outer axes, so it comes last.
		for tap := b.axisTaps() - 1; tap >= 0; tap-- {
			pixels := b.pixels(a, tap)
			for start := 0; start < b.taps(); start += outerStep {
				b.Offsets(b.count, &b.offsets[(start+tap*a.tapStep)*b.count], &outer[start*b.count], pixels, int32(a.size))
			}
		}
		outer, outerStep = b.offsets, a.tapStep
	}
}

func copyEvery[T simd.Float](out, in []T, step int) {
	done := simd.Unweave(len(out), uintptr(unsafe.Pointer(&out[0])), uintptr(unsafe.Pointer(&in[0])), int(unsafe.Sizeof(in[0])), step)
	for i := done; i < len(out); i++ {
		out[i] = in[i*step]
	}
}

func (b *block[T]) sample(values, plane *T) {
	if b.Filter == device.Nearest {
		b.Pick(b.count, values, plane, &b.offsets[0])
		return
	}
	b.pickTaps(plane)
	b.mix(values, b.axes, 0, nil)
}

func (b *block[T]) pickTaps(plane *T) {
	n, end := b.count, b.taps()*b.count
	if b.area == 1 {
		b.Pick(end, &b.picked[0], plane, &b.offsets[0])
		return
	}
	for i := 0; i < end; i += 2 * n {
		b.PickPairs(n, &b.picked[i], &b.picked[i+n], plane, &b.offsets[i], &b.offsets[i+n])
	}
}

// mix sets out to the weighted sum of the picked pixels over some axes, counting from a tap. Along the axis sloped, if
// there is one, the slopes stand in for the weights.
func (b *block[T]) mix(out *T, axes []*axis[T], first int, sloped *axis[T]) {
	a, inner := axes[0], axes[1:]
	factors := &a.weights
	if a == sloped {
		factors = &a.slopes
	}
	for tap, factor := range factors[:b.axisTaps()] {
		term := &b.picked[(first+tap*a.tapStep)*b.count]
		if len(inner) > 0 {
			term = inner[0].total
			b.mix(term, inner, first+tap*a.tapStep, sloped)
		}
		if tap == 0 {
			b.Mul(b.count, out, term, factor, nil, 0)
		} else {
			b.AddCMul(b.count, out, out, term, factor, 1)
		}
	}
}

// spread is the transpose of mix. It adds the weighted values to a plane.
func (b *block[T]) spread(plane, values *T, axes []*axis[T], first int) {
	if len(axes) == 0 || b.Filter == device.Nearest {
		addAt(plane, b.offsets[first*b.count:][:b.count], unsafe.Slice(values, b.count))
		return
	}
	a := axes[0]
	for tap, weight := range a.weights[:b.axisTaps()] {
		b.Mul(b.count, a.total, values, weight, nil, 0)
		b.spread(plane, a.total, axes[1:], first+tap*a.tapStep)
	}
}

// addAt takes a point from each quarter in turn. Neighbours often add to one pixel, and would wait for each other.
func addAt[T simd.Float](plane *T, offsets []int32, values []T) {
	add := func(offset int32, value T) {
		if offset >= 0 {
			*simd.Offset(plane, int(offset)) += value
		}
	}
	n := len(offsets) / 4
	a, b, c, d := offsets[:n], offsets[n:][:n], offsets[2*n:][:n], offsets[3*n:][:n]
	w, x, y, z := values[:n], values[n:][:n], values[2*n:][:n], values[3*n:][:n]
	for i := range a {
		add(a[i], w[i])
		add(b[i], x[i])
		add(c[i], y[i])
		add(d[i], z[i])
	}
	for i := 4 * n; i < len(offsets); i++ {
		add(offsets[i], values[i])
	}
}

func (b *block[T]) startGradient() {
	for _, a := range b.axes {
		b.findSlopes(a)
		clear(unsafe.Slice(a.gradient, b.count))
	}
}

// addGradient adds one channel's share of the places' gradients.
func (b *block[T]) addGradient(values, plane *T) {
	b.pickTaps(plane)
	var room [3]*axis[T]
	for dim, a := range b.axes {
		// Neighbours are subtracted before anything is rounded, since they may be nearly equal.
		order := append(append(room[:0], b.axes[dim+1:]...), b.axes[:dim+1]...)
		b.mix(b.spare, order, 0, a)
		b.AddCMul(b.count, a.gradient, a.gradient, b.spare, values, 1)
	}
}

func (b *block[T]) storeGradient(points []T) {
	rank := len(b.axes)
	for _, a := range b.axes {
		b.finishGradient(a)
	}
	if rank == 2 {
		b.Pair(b.count, &points[0], b.axes[1].gradient, b.axes[0].gradient, nil, 0)
		return
	}
	for dim, a := range b.axes {
		for i, slope := range unsafe.Slice(a.gradient, b.count) {
			points[(i+1)*rank-1-dim] = slope
		}
	}
}
