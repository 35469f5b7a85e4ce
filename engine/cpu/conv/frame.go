package conv

import (
	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/strides"
)

// layout is the shape of a frame, which holds what a box sees of some channels.
type layout struct {
	size [3]int
	// steps lead along the batch and the spatial dimensions, and plane from channel to channel.
	steps [4]int
	plane int
}

func (p *problem[T]) layoutFor(b *boxes) layout {
	f := layout{steps: [4]int{3: p.cell}}
	for dim := 2; dim >= 0; dim-- {
		f.size[dim] = p.axes[dim].span(b.size[1+dim])
		f.steps[dim] = f.steps[dim+1] * f.size[dim]
	}
	// An odd number of cache lines keeps the planes from competing for the same few sets.
	f.plane = (strides.CeilDiv(f.steps[0]*b.size[0], p.lanes) | 1) * p.lanes
	return f
}

// chunkUpTo returns how many channels a frame holds, if the micro-kernel should get at most some.
func (p *problem[T]) chunkUpTo(channels int, f layout) int {
	const mostChannels, mostElements = 128, 1 << 16
	return evenly(p.channels, min(channels, mostChannels, mostElements/f.plane))
}

// frame is a thread's copy of a part of the source, with zeros around it.
type frame[T simd.Float] struct {
	*problem[T]
	*layout
	elements []T
	// The part that the source fills starts at inset and has some extent. All else is zero.
	inset, extent [3]int
}

func newFrame[T simd.Float](p *problem[T], f *layout, channels int) frame[T] {
	return frame[T]{problem: p, layout: f, elements: memory.NewScratch[T](channels * f.plane), extent: [3]int{-1}}
}

// fill copies in what a box sees of some of a group's channels.
func (f *frame[T]) fill(source *T, b *box, group, channel, count int) {
	var inset, extent [3]int
	offset, area := 0, volume(f.source)
	for dim, size := range f.source {
		_, first := f.axes[dim].locate(b.start[1+dim])
		inset[dim] = max(-first, 0)
		extent[dim] = max(min(first+f.size[dim], size)-first-inset[dim], 0)
		offset = offset*size + first + inset[dim]
	}
	if inset != f.inset || extent != f.extent {
		f.inset, f.extent = inset, extent
		clear(f.elements)
	}
	if volume(extent) == 0 {
		return
	}
	if channel += group * f.channels; f.cell > 1 {
		channel, count = f.panel(group, 0)
	}
	width, lines := extent[2], extent[1]
	if width == f.source[2] && width == f.size[2] {
		width, lines = width*lines, 1
	}
	for sample := range b.size[0] {
		for z := range extent[0] {
			to := &f.elements[sample*f.steps[0]+(inset[0]+z)*f.steps[1]+inset[1]*f.steps[2]+inset[2]*f.steps[3]]
			image, pixel := simd.Offset(source, (b.start[0]+sample)*f.allChannels*area), offset+z*f.source[1]*f.source[2]
			if f.channelsLast {
				f.fillFromPixels(to, simd.Offset(image, pixel*f.allChannels+channel), count, lines, width)
			} else {
				f.fillSheet(to, simd.Offset(image, channel*area+pixel), count, lines, width)
			}
		}
	}
}

// fillFromPixels is fillSheet for a source with its channels last.
func (f *frame[T]) fillFromPixels(to, from *T, channels, lines, width int) {
	for y := range lines {
		to, from := simd.Offset(to, y*f.steps[2]), simd.Offset(from, y*f.source[2]*f.allChannels)
		if f.cell > 1 {
			f.CopyRows(to, f.cell, from, f.allChannels, channels, width)
		} else {
			f.Transpose(to, f.plane, from, f.allChannels, width, channels)
		}
	}
}

func (f *frame[T]) fillSheet(to, from *T, channels, lines, width int) {
	area, toLine, fromLine := volume(f.source), f.steps[2], f.source[2]
	switch {
	case f.cell > 1:
		for y := range lines {
			f.Transpose(simd.Offset(to, y*toLine), f.cell, simd.Offset(from, y*fromLine), area, channels, width)
		}
	case lines < channels && lines*width < 8*f.lanes || lines == 1:
		for y := range lines {
			f.CopyRows(simd.Offset(to, y*toLine), f.plane, simd.Offset(from, y*fromLine), area, width, channels)
		}
	default:
		for channel := range channels {
			f.CopyRows(simd.Offset(to, channel*f.plane), toLine, simd.Offset(from, channel*area), fromLine, width, lines)
		}
	}
}
