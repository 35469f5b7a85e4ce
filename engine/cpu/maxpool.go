package cpu

import (
	"math"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

func (backend) MaxPool(c *device.Context, values, indices, image device.Operand, w *device.Window) {
	p := pooling{w, image.DType, values.Addr, indices.Addr, image.Addr, [3]int(image.Shape[1:])}
	planes, cost := image.Shape[0], volume(w.Places)*min(volume(w.Size), volume(p.size))*pool.ScalarCost
	switch image.DType.Compute() {
	case dtype.Float32:
		pool.For(c, maxPool[float32]{p, float32(math.Inf(-1))}, planes, cost)
	case dtype.Float64:
		pool.For(c, maxPool[float64]{p, math.Inf(-1)}, planes, cost)
	default:
		least, _ := image.DType.Range()
		pool.For(c, maxPool[int64]{p, least}, planes, cost)
	}
}

type pooling struct {
	*device.Window
	dtype                  dtype.DType
	values, indices, image uintptr
	size                   [3]int
}

// span is the part of a window's place that lies inside the image, along one dimension.
type span struct{ first, count int }

// spans writes the span of each place along a dimension.
func (p *pooling) spans(dim int, spans []span) []span {
	spans = spans[:p.Places[dim]]
	for place := range spans {
		start, dilation := place*p.Stride[dim]-p.Padding[dim], p.Dilation[dim]
		skipped := ceilDiv(max(0, -start), dilation)
		reached := min(p.Size[dim], ceilDiv(max(0, p.size[dim]-start), dilation))
		spans[place] = span{start + skipped*dilation, max(0, reached-skipped)}
	}
	return spans
}

// tapOffsets lists, in row-major order, where the taps of a window cut to counts lie from its first.
func (p *pooling) tapOffsets(offsets []int, counts [3]int) []int {
	offsets = offsets[:0]
	for z := range counts[0] {
		for y := range counts[1] {
			for x := range counts[2] {
				offsets = append(offsets, (z*p.Dilation[0]*p.size[1]+y*p.Dilation[1])*p.size[2]+x*p.Dilation[2])
			}
		}
	}
	return offsets
}

// maxPool is MaxPool's job. An item is a plane.
type maxPool[T number] struct {
	pooling
	least T
}

func (j maxPool[T]) Run(from, to int) {
	compute, area, places := dtype.Of[T](), volume(j.size), volume(j.Places)
	// Small planes are taken several at a time, so that each place is worked out once for them all.
	stack := min(to-from, max(1, 2*tileArea/area))
	images, results := newScratch(stack*area*8), newScratch(stack*places*8)
	defer images.free()
	defer results.free()
	tables := newScratch(16*(j.Places[0]+j.Places[1]+j.Places[2]) + 8*area)
	defer tables.free()
	offsets := device.Slice[int](tables.addr, area)
	spans := device.Slice[span](tables.addr+uintptr(8*area), j.Places[0]+j.Places[1]+j.Places[2])
	depths, rows, columns := j.spans(0, spans), j.spans(1, spans[j.Places[0]:]), j.spans(2, spans[j.Places[0]+j.Places[1]:])

	for plane := from; plane < to; plane += stack {
		planes := min(stack, to-plane)
		in := packed(j.image, j.dtype, area).from(0, plane).readable(compute, extent{area, planes}, images.addr)
		target := packed(j.values, j.dtype, places).from(0, plane)
		out := target.writable(compute, extent{places, planes}, results.addr)
		s := planeStack[T]{
			image: at[T](in.addr), values: at[T](out.addr), indices: simd.Offset(at[int64](j.indices), plane*places),
			planes: planes, area: area, places: places,
		}
		place, listed := 0, [3]int{-1}
		for _, z := range depths {
			for _, y := range rows {
				for _, x := range columns {
					if counts := [3]int{z.count, y.count, x.count}; counts != listed {
						offsets, listed = j.tapOffsets(offsets, counts), counts
					}
					if len(offsets) == 0 {
						s.setOutside(place, j.least)
					} else {
						s.pool(place, (z.first*j.size[1]+y.first)*j.size[2]+x.first, offsets)
					}
					place++
				}
			}
		}
		target.commit(out, extent{places, planes})
	}
}

// planeStack is some consecutive planes, with their results.
type planeStack[T number] struct {
	image, values        *T
	indices              *int64
	planes, area, places int
}

func (s *planeStack[T]) setOutside(place int, least T) {
	for plane := range s.planes {
		*simd.Offset(s.values, plane*s.places+place), *simd.Offset(s.indices, plane*s.places+place) = least, 0
	}
}

func (s *planeStack[T]) pool(place, first int, offsets []int) {
	for plane := range s.planes {
		window, best := simd.Offset(s.image, plane*s.area+first), 0
		for _, offset := range offsets[1:] {
			// Which is greater can't be predicted, so the choice is made with a mask, not a branch.
			v, mask := *simd.Offset(window, offset), 0
			if v > *simd.Offset(window, best) {
				mask = 1
			}
			if best ^= (best ^ offset) & -mask; isnan(v) {
				best = offset
			}
		}
		*simd.Offset(s.values, plane*s.places+place) = *simd.Offset(window, best)
		*simd.Offset(s.indices, plane*s.places+place) = int64(first + best)
	}
}
