package warp

import (
	"unsafe"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
)

// square is a point, the top left of its four pixels, and how far right and down of that it lies.
type square[T simd.Float] struct {
	point, pixel int
	right, down  T
}

// tap is a point and one pixel. The pixel's weight has a slope along each axis.
type tap[T simd.Float] struct {
	point, pixel     int
	weight, byX, byY T
}

// block holds some points of an image, classified for the loops.
type block[T simd.Float] struct {
	*Geometry
	// axes has x and then y, as a grid does.
	axes  [2]axis[T]
	count int
	// Each point has a place in pixels, the whole numbers below that, and the axes' scales.
	places, corners, scales [][2]T
	// Inner squares lie wholly inside the image. Taps has the pixels of the outer ones that do, or the nearest pixels.
	inner, outer []square[T]
	taps         []tap[T]
}

func newBlock[T simd.Float](g *Geometry) *block[T] {
	room := min(blockPoints, g.Points)
	b := &block[T]{
		Geometry: g, axes: [2]axis[T]{newAxis[T](g, g.Width), newAxis[T](g, g.Height)},
		places: memory.NewScratch[[2]T](room), corners: memory.NewScratch[[2]T](room), scales: memory.NewScratch[[2]T](room),
		inner: memory.NewScratch[square[T]](room), outer: memory.NewScratch[square[T]](room), taps: memory.NewScratch[tap[T]](4 * room),
	}
	for i := range b.scales {
		b.scales[i] = [2]T{b.axes[0].scale, b.axes[1].scale}
	}
	return b
}

func (b *block[T]) free() {
	memory.Release(b.places)
	memory.Release(b.corners)
	memory.Release(b.scales)
	memory.Release(b.inner)
	memory.Release(b.outer)
	memory.Release(b.taps)
}

func (b *block[T]) classify(coordinates []T) {
	pool.Heed()
	b.count, b.outer, b.taps, b.inner = len(coordinates)/2, b.outer[:0], b.taps[:0], b.inner[:0]
	m, n, places := simd.MathOf[T](), len(coordinates), &b.places[0][0]
	m.Shift(n, places, &coordinates[0], nil, nil, 1)
	m.Mul(n, places, places, &b.scales[0][0], nil, 0)
	m.Shift(n, places, places, nil, nil, -b.axes[0].shift)
	if b.Padding != Zeros {
		b.confine()
	}
	if b.Nearest {
		m.Round(n, places, places, nil, nil, 0)
		b.listNearest()
	} else {
		m.Floor(n, &b.corners[0][0], places, nil, nil, 0)
		b.listSquares()
	}
}

func (b *block[T]) confine() {
	lastX, lastY := b.axes[0].last, b.axes[1].last
	for i := range b.places[:b.count] {
		if place := &b.places[i]; !isWithin(place[0], lastX) || !isWithin(place[1], lastY) {
			place[0], _ = b.axes[0].confine(place[0])
			place[1], _ = b.axes[1].confine(place[1])
		}
	}
}

func (b *block[T]) listNearest() {
	taps, count, width, lastX, lastY := b.taps[:b.count], 0, b.Width, b.axes[0].last, b.axes[1].last
	for point, places := 0, b.places[:b.count]; point < len(places); point++ {
		if x, y := places[point][0], places[point][1]; x >= 0 && x <= lastX && y >= 0 && y <= lastY {
			t := &taps[count]
			t.point, t.pixel, t.weight, count = point, int(y)*width+int(x), 1, count+1
		}
	}
	b.taps = taps[:count]
}

func (b *block[T]) listSquares() {
	inner, count, width, lastX, lastY := b.inner[:b.count], 0, b.Width, b.axes[0].last, b.axes[1].last
	for point, places := 0, b.places[:b.count]; point < len(places); point++ {
		x, y, left, top := places[point][0], places[point][1], b.corners[point][0], b.corners[point][1]
		if x >= 0 && x < lastX && y >= 0 && y < lastY {
			s := &inner[count]
			s.point, s.pixel, s.right, s.down, count = point, int(top)*width+int(left), x-left, y-top, count+1
		} else {
			b.addOuter(point, float64(left), float64(top), x-left, y-top)
		}
	}
	b.inner = inner[:count]
}

func (b *block[T]) addOuter(point int, left, top float64, right, down T) {
	b.outer = append(b.outer, square[T]{point: point, right: right, down: down})
	if !(left >= -1 && top >= -1 && left < float64(b.Width) && top < float64(b.Height)) {
		return
	}
	x, y := int(left), int(top)
	b.addTap(point, x, y, (1-down)*(1-right), down-1, right-1)
	b.addTap(point, x+1, y, (1-down)*right, 1-down, -right)
	b.addTap(point, x, y+1, down*(1-right), -down, 1-right)
	b.addTap(point, x+1, y+1, down*right, down, right)
}

func (b *block[T]) addTap(point, x, y int, weight, byX, byY T) {
	if uint(x) < uint(b.Width) && uint(y) < uint(b.Height) {
		b.taps = b.taps[:len(b.taps)+1]
		t := &b.taps[len(b.taps)-1]
		t.point, t.pixel, t.weight, t.byX, t.byY = point, y*b.Width+x, weight, byX, byY
	}
}

// rows returns the upper and the lower pair of a square's pixels.
func rows[T simd.Float](plane *T, pixel, width int) (upper, lower *[2]T) {
	return (*[2]T)(unsafe.Pointer(simd.Offset(plane, pixel))), (*[2]T)(unsafe.Pointer(simd.Offset(plane, pixel+width)))
}

func (b *block[T]) sample(values, plane []T) {
	out, in, width := &values[0], &plane[0], b.Width
	if b.Nearest {
		if len(b.taps) < len(values) {
			clear(values)
		}
		taps := b.taps
		for ; len(taps) >= 4; taps = taps[4:] {
			*simd.Offset(out, taps[0].point), *simd.Offset(out, taps[1].point) = *simd.Offset(in, taps[0].pixel), *simd.Offset(in, taps[1].pixel)
			*simd.Offset(out, taps[2].point), *simd.Offset(out, taps[3].point) = *simd.Offset(in, taps[2].pixel), *simd.Offset(in, taps[3].pixel)
		}
		for _, t := range taps {
			values[t.point] = plane[t.pixel]
		}
		return
	}
	for i, inner := 0, b.inner; i < len(inner); i++ {
		s := &inner[i]
		upper, lower := rows(in, s.pixel, width)
		left := 1 - s.right
		*simd.Offset(out, s.point) = (upper[0]*left+upper[1]*s.right)*(1-s.down) + (lower[0]*left+lower[1]*s.right)*s.down
	}
	for _, s := range b.outer {
		values[s.point] = 0 * s.right * s.down // A place that is not finite gives NaN.
	}
	for _, t := range b.taps {
		values[t.point] += plane[t.pixel] * t.weight
	}
}

func (b *block[T]) spread(plane, values []T) {
	out, in, width := &plane[0], &values[0], b.Width
	for i, inner := 0, b.inner; i < len(inner); i++ {
		s := &inner[i]
		upper, lower := rows(out, s.pixel, width)
		value, left := *simd.Offset(in, s.point), 1-s.right
		above, below := value*(1-s.down), value*s.down
		upper[0] += above * left
		upper[1] += above * s.right
		lower[0] += below * left
		lower[1] += below * s.right
	}
	for i, taps := 0, b.taps; i < len(taps); i++ {
		t := &taps[i]
		*simd.Offset(out, t.pixel) += *simd.Offset(in, t.point) * t.weight
	}
}

func (b *block[T]) startSlopes(slopes []T) {
	clear(slopes)
	for _, s := range b.outer {
		slopes[2*s.point], slopes[2*s.point+1] = 0*s.down, 0*s.right // As in sample.
	}
}

// addSlopes adds one channel's share of the gradients of the points' places.
func (b *block[T]) addSlopes(slopes, values, plane []T) {
	out, in, upstream, width := (*[2]T)(slopes), &plane[0], &values[0], b.Width
	for i, inner := 0, b.inner; i < len(inner); i++ {
		s := &inner[i]
		upper, lower := rows(in, s.pixel, width)
		value, slope := *simd.Offset(upstream, s.point), simd.Offset(out, s.point)
		slope[0] += ((upper[1]-upper[0])*(1-s.down) + (lower[1]-lower[0])*s.down) * value
		slope[1] += ((lower[0]-upper[0])*(1-s.right) + (lower[1]-upper[1])*s.right) * value
	}
	for _, t := range b.taps {
		product, slope := plane[t.pixel]*values[t.point], simd.Offset(out, t.point)
		slope[0] += product * t.byX
		slope[1] += product * t.byY
	}
}
