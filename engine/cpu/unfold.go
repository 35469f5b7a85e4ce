package cpu

import (
	"slices"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

func (backend) Unfold(c *device.Context, columns, image device.Operand, w *device.Window) {
	p := newPatches(columns, image, w)
	pool.For(c, unfolding{p}, p.planes, p.planeCost())
}

func (backend) Fold(c *device.Context, image, columns device.Operand, w *device.Window) {
	p := newPatches(columns, image, w)
	switch image.DType.Compute() {
	case dtype.Float32:
		pool.For(c, folding[float32]{p}, p.planes, p.planeCost())
	case dtype.Float64:
		pool.For(c, folding[float64]{p}, p.planes, p.planeCost())
	default:
		pool.For(c, folding[int64]{p}, p.planes, p.planeCost())
	}
}

// patches relates an image to its columns. It works on one plane, a channel of a sample, at a time,
// in a frame that has room for the padding. What one tap of the window sees is then a plain grid.
type patches struct {
	*device.Window
	dtype            dtype.DType
	image, columns   uintptr
	planes, channels int
	// sampleStep and tapStep are the columns' first two strides.
	sampleStep, tapStep int
	size, frame         [3]int
}

func newPatches(columns, image device.Operand, w *device.Window) patches {
	p := patches{
		Window: w, dtype: image.DType, image: image.Addr, columns: columns.Addr,
		planes: image.Shape[0] * image.Shape[1], channels: image.Shape[1],
		sampleStep: columns.Strides[0], tapStep: columns.Strides[1], size: [3]int(image.Shape[2:]),
	}
	for dim, size := range p.size {
		reach := (w.Places[dim]-1)*w.Stride[dim] + (w.Size[dim]-1)*w.Dilation[dim] + 1
		p.frame[dim] = max(size+w.Padding[dim], reach)
	}
	return p
}

func volume(size [3]int) int { return size[0] * size[1] * size[2] }

func (p *patches) planeCost() int { return volume(p.Size)*(volume(p.Places)+32) + volume(p.size) }

// newFrame allocates a frame of zeros.
func (p *patches) newFrame(d dtype.DType) scratch {
	strides.Validate(p.frame[:])
	frame := newScratch(volume(p.frame) * d.Size())
	clear(device.Slice[byte](frame.addr, frame.bytes))
	return frame
}

// slice returns one depth of a plane, and the same part of a frame.
func (p *patches) slice(plane, depth int, frame uintptr, d dtype.DType) (inImage, inFrame grid, e extent) {
	e = extent{p.size[2], p.size[1]}
	inImage = packed(advance(p.image, p.dtype, (plane*p.size[0]+depth)*e.area()), p.dtype, e.width)
	inFrame = packed(frame, d, p.frame[2]).from(p.Padding[2], (depth+p.Padding[0])*p.frame[1]+p.Padding[1])
	return inImage, inFrame, e
}

// taps calls visit for each tap of the window and each depth of its places. It passes the offsets,
// in the columns and in the frame, of a grid of places.
func (p *patches) taps(plane int, visit func(inColumns, inFrame int)) {
	column := plane/p.channels*p.sampleStep + plane%p.channels*volume(p.Size)*p.tapStep
	line, sheet, places := p.frame[2], p.frame[1]*p.frame[2], p.Places[1]*p.Places[2]
	for z := range p.Size[0] {
		for y := range p.Size[1] {
			for x := range p.Size[2] {
				tap := z*p.Dilation[0]*sheet + y*p.Dilation[1]*line + x*p.Dilation[2]
				for depth := range p.Places[0] {
					pool.Heed()
					visit(column+depth*places, tap+depth*p.Stride[0]*sheet)
				}
				column += p.tapStep
			}
		}
	}
}

// unfolding is Unfold's job. An item is a plane.
type unfolding struct{ patches }

func (j unfolding) Run(from, to int) {
	frame := j.newFrame(j.dtype)
	defer frame.free()
	e, rowStep := extent{j.Places[2], j.Places[1]}, j.Stride[1]*j.frame[2]
	copyTap := func(inColumns, inFrame int) {
		seen := grid{advance(frame.addr, j.dtype, inFrame), j.dtype, j.Stride[2], rowStep}
		move(packed(advance(j.columns, j.dtype, inColumns), j.dtype, e.width), seen, e)
	}
	if copyRows := simd.LinearOf[float32]().CopyRows; j.dtype == dtype.Float32 && j.Stride[2] == 1 {
		// On a small image, move would take longer to choose this routine than the routine takes.
		columns, framed := at[float32](j.columns), at[float32](frame.addr)
		copyTap = func(inColumns, inFrame int) {
			copyRows(simd.Offset(columns, inColumns), e.width, simd.Offset(framed, inFrame), rowStep, e.width, e.height)
		}
	}
	for plane := from; plane < to; plane++ {
		for depth := range j.size[0] {
			inImage, inFrame, e := j.slice(plane, depth, frame.addr, j.dtype)
			move(inFrame, inImage, e)
		}
		j.taps(plane, copyTap)
	}
}

// folding is Fold's job. An item is a plane.
type folding[T number] struct{ patches }

func (j folding[T]) Run(from, to int) {
	compute, e, rowStep := dtype.Of[T](), extent{j.Places[2], j.Places[1]}, j.Stride[1]*j.frame[2]
	frame := j.newFrame(compute)
	defer frame.free()
	buffer := newScratch(e.area() * compute.Size())
	defer buffer.free()
	addRows := simd.LinearOf[T]().AddRows
	addTap := func(inColumns, inFrame int) {
		totals, terms := simd.Offset(at[T](frame.addr), inFrame), advance(j.columns, j.dtype, inColumns)
		if j.dtype != compute {
			terms = packed(terms, j.dtype, e.width).readable(compute, e, buffer.addr).addr
		}
		if j.Stride[2] == 1 {
			addRows(totals, rowStep, at[T](terms), e.width, e.width, e.height)
			return
		}
		for row := range e.height {
			for i, v := range rowOf[T](packed(terms, compute, e.width), row, e.width) {
				*simd.Offset(totals, row*rowStep+i*j.Stride[2]) += v
			}
		}
	}
	byWindows := j.repeatsAlongLine()
	for plane := from; plane < to; plane++ {
		if byWindows && j.frame == j.size { // Without padding, the line is its own frame.
			line := rowOf[T](packed(j.image, compute, volume(j.size)), plane, volume(j.size))
			clear(line)
			j.addWindows(&line[0], plane)
			continue
		}
		if byWindows {
			j.addWindows(at[T](frame.addr), plane)
		} else {
			j.taps(plane, addTap)
		}
		for depth := range j.size[0] {
			inImage, inFrame, e := j.slice(plane, depth, frame.addr, compute)
			move(inImage, inFrame, e)
		}
		clear(device.Slice[byte](frame.addr, frame.bytes))
	}
}

// repeatsAlongLine reports whether wide windows lie apart on one line, and all of a window's taps hold one value.
func (j folding[T]) repeatsAlongLine() bool {
	const leastWidth = 16
	return j.tapStep == 0 && j.dtype == dtype.Of[T]() && j.Stride[2] > 1 && j.Dilation[2] == 1 && j.Size[2] >= leastWidth &&
		volume(j.Size) == j.Size[2] && volume(j.Places) == j.Places[2]
}

// addWindows adds a window at a time. Going backwards gives each element its terms in the order of the taps.
func (j folding[T]) addWindows(line *T, plane int) {
	values := device.Slice[T](advance(j.columns, j.dtype, plane/j.channels*j.sampleStep), j.Places[2])
	for place, value := range slices.Backward(values) {
		pool.Heed()
		addToEach(j.Size[2], simd.Offset(line, place*j.Stride[2]), value)
	}
}

func addToEach[T number](n int, totals *T, term T) {
	switch p := any(totals).(type) {
	case *float32:
		simd.MathOf[float32]().Shift(n, p, p, nil, nil, float32(term))
	case *float64:
		simd.MathOf[float64]().Shift(n, p, p, nil, nil, float64(term))
	default:
		for i := range n {
			*simd.Offset(totals, i) += term
		}
	}
}
