package cpu

import (
	"math"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

func (backend) MaxPool(c *device.Context, values, indices, image device.Operand, w *device.Window) {
	// A stack fills a vector if it can, unless its planes are so large that copies of them would hurt.
	const vectorWidth, hugePlane = 8, 1 << 22
	p := pooling{
		Window: w, dtype: image.DType, values: values.Addr, indices: indices.Addr, image: image.Addr,
		size: [3]int(image.Shape[1:]), planes: image.Shape[0], stack: 1,
	}
	if p.hasSquares() {
		pool.For(c, squarePool{p}, p.planes, volume(p.size)+64)
		return
	}
	if area := volume(p.size); area < hugePlane {
		p.stack = min(p.planes, vectorWidth*max(1, 2*tileArea/vectorWidth/area))
	}
	stacks, cost := strides.CeilDiv(p.planes, p.stack), (p.stack+vectorWidth)*(volume(p.size)+volume(w.Places)*(p.tapCount()+4))
	switch image.DType.Compute() {
	case dtype.Float32:
		pool.For(c, maxPool[float32]{p, float32(math.Inf(-1))}, stacks, cost)
	case dtype.Float64:
		pool.For(c, maxPool[float64]{p, math.Inf(-1)}, stacks, cost)
	default:
		least, _ := image.DType.Range()
		pool.For(c, maxPool[int64]{p, least}, stacks, cost)
	}
}

type pooling struct {
	*device.Window
	dtype                  dtype.DType
	values, indices, image uintptr
	size                   [3]int
	planes, stack          int
}

// hasSquares reports whether the places are 2 x 2 squares side by side, the commonest pooling, and enough of
// them in a line for a vector.
func (p *pooling) hasSquares() bool {
	const leastWidth, hugePlane = 4, 1 << 24
	square := [3]int{1, 2, 2}
	return p.dtype == dtype.Float32 && p.Size == square && p.Stride == square && p.Padding == [3]int{} && p.Dilation == [3]int{1, 1, 1} &&
		p.Places == [3]int{1, p.size[1] / 2, p.size[2] / 2} && p.size[0] == 1 && p.Places[2] >= leastWidth && volume(p.size) < hugePlane
}

// squarePool is MaxPool's job if it has squares. An item is a plane.
type squarePool struct{ pooling }

func (j squarePool) Run(from, to int) {
	area, places := volume(j.size), volume(j.Places)
	for plane := from; plane < to; plane++ {
		simd.MaxPoolSquares(j.Places[1], j.Places[2], simd.Offset(at[float32](j.values), plane*places),
			simd.Offset(at[int64](j.indices), plane*places), simd.Offset(at[float32](j.image), plane*area), j.size[2])
	}
}

// tapCount returns the most elements of the image that one place can cover.
func (p *pooling) tapCount() int {
	return min(p.Size[0], p.size[0]) * min(p.Size[1], p.size[1]) * min(p.Size[2], p.size[2])
}

// span is the part of a window's place that lies inside the image, along one dimension.
type span struct{ first, count int }

// spans writes the span of each place along a dimension.
func (p *pooling) spans(dim int, spans []span) []span {
	spans = spans[:p.Places[dim]]
	for place := range spans {
		if p.Adaptive {
			first := place * p.size[dim] / len(spans)
			spans[place] = span{first, strides.CeilDiv((place+1)*p.size[dim], len(spans)) - first}
			continue
		}
		start, dilation := place*p.Stride[dim]-p.Padding[dim], p.Dilation[dim]
		skipped := strides.CeilDiv(max(0, -start), dilation)
		reached := min(p.Size[dim], strides.CeilDiv(max(0, p.size[dim]-start), dilation))
		spans[place] = span{start + skipped*dilation, max(0, reached-skipped)}
	}
	return spans
}

// newTables returns the spans along each dimension and room for a place's offsets, in memory to free.
func (p *pooling) newTables() (spans [3][]span, offsets []int, memory scratch) {
	taps, spanCount := p.tapCount(), p.Places[0]+p.Places[1]+p.Places[2]
	memory = newScratch(8*taps + 16*spanCount)
	table := device.Slice[span](memory.addr+uintptr(8*taps), spanCount)
	for dim := range spans {
		spans[dim], table = p.spans(dim, table), table[p.Places[dim]:]
	}
	return spans, device.Slice[int](memory.addr, taps), memory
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

// maxPool is MaxPool's job. An item is a stack of planes, which it transposes so that a vector
// holds the same element of several planes.
type maxPool[T number] struct {
	pooling
	least T
}

func (j maxPool[T]) Run(from, to int) {
	compute, area, places := dtype.Of[T](), volume(j.size), volume(j.Places)
	images, results := newScratch(j.stack*area*compute.Size()), newScratch(2*8*j.stack*places)
	defer images.free()
	defer results.free()
	spans, offsets, tables := j.newTables()
	defer tables.free()
	for plane := from * j.stack; plane < min(to*j.stack, j.planes); plane += j.stack {
		width := min(j.stack, j.planes-plane)
		in := packed(images.addr, compute, width)
		values, indices := packed(results.addr, compute, width), packed(results.part(1, 2), dtype.Int64, width)
		move(in, packed(j.image, j.dtype, area).from(0, plane).transposed(), extent{width, area})
		j.poolStack(values, indices, in, &spans, offsets)
		move(packed(j.values, j.dtype, places).from(0, plane), values.transposed(), extent{places, width})
		move(packed(j.indices, dtype.Int64, places).from(0, plane), indices.transposed(), extent{places, width})
	}
}

// poolStack works on grids with a column for each plane.
func (j *maxPool[T]) poolStack(values, indices, in grid, spans *[3][]span, offsets []int) {
	routine, width := simd.ContestsOf[T](volume(j.size)).MaxPool, in.rowStep
	place, listed := 0, [3]int{-1}
	for _, z := range spans[0] {
		for _, y := range spans[1] {
			for _, x := range spans[2] {
				pool.Heed()
				if z.count != listed[0] || y.count != listed[1] || x.count != listed[2] {
					listed = [3]int{z.count, y.count, x.count}
					offsets = j.tapOffsets(offsets, listed)
				}
				if len(offsets) == 0 {
					fill(rowOf[T](values, place, width), j.least)
					clear(rowOf[int64](indices, place, width))
				} else {
					first := (z.first*j.size[1]+y.first)*j.size[2] + x.first
					routine(width, rowStart[T](values, place), rowStart[int64](indices, place), at[T](in.addr), width, first, &offsets[0], len(offsets))
				}
				place++
			}
		}
	}
}

func (backend) MaxPoolPixels(c *device.Context, values, indices, image device.Operand, w *device.Window) {
	p := pooling{
		Window: w, dtype: image.DType, values: values.Addr, indices: indices.Addr, image: image.Addr,
		size: [3]int(image.Shape[1:]), planes: image.Shape[4],
	}
	lines, cost := image.Shape[0]*w.Places[0]*w.Places[1], p.planes*w.Places[2]*(p.tapCount()+4)
	if image.DType.Compute() == dtype.Float32 {
		pool.For(c, pixelPool[float32]{maxPool[float32]{p, float32(math.Inf(-1))}}, lines, cost)
	} else {
		pool.For(c, pixelPool[float64]{maxPool[float64]{p, math.Inf(-1)}}, lines, cost)
	}
}

// pixelPool is MaxPoolPixels' job. An item is a line of one image's result.
type pixelPool[T number] struct{ maxPool[T] }

func (j pixelPool[T]) Run(from, to int) {
	all, offsets, tables := j.newTables()
	defer tables.free()
	// A half type's lines are widened as they are needed.
	d, width, reach := dtype.Of[T](), j.size[2]*j.planes, min((j.Size[1]-1)*j.Dilation[1]+1, j.size[1])
	var room scratch
	if j.dtype != d {
		room = newScratch((reach*width + j.Places[2]*j.planes) * d.Size())
		defer room.free()
	}
	for line := from; line < to; line++ {
		spans, first := all, line*j.Places[2]
		sheet := line / j.Places[1]
		spans[0], spans[1] = all[0][sheet%j.Places[0]:][:1], all[1][line%j.Places[1]:][:1]
		in := packed(j.image, j.dtype, j.planes).from(0, sheet/j.Places[0]*volume(j.size))
		if lines := spans[1][0]; j.dtype != d {
			wide, step := packed(room.addr, d, j.planes).from(0, -lines.first*j.size[2]), j.Dilation[1]*width
			move(grid{room.addr, d, 1, step}, grid{in.from(lines.first*width, 0).addr, j.dtype, 1, step}, extent{width, lines.count})
			in = wide
		}
		target, e := packed(j.values, j.dtype, j.planes).from(0, first), extent{j.planes, j.Places[2]}
		values := target.writable(d, e, advance(room.addr, d, reach*width))
		j.poolStack(values, packed(j.indices, dtype.Int64, j.planes).from(0, first), in, &spans, offsets)
		target.commit(values, e)
	}
}
