package conv

import (
	"unsafe"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
)

// A depthwise convolution of channels-last images needs no frame: its vectors run across the channels where they lie,
// and near an edge it leaves out the taps that see the padding.

// goesByPixels leaves out a large window over many channels, which only a frame keeps in the first-level cache.
func goesByPixels(v *device.Convolution) bool {
	const smallWindow, mostWeights = 9, 6 << 10
	return isDepthwise(v) && v.ChannelsLast && (volume(v.Size) <= smallWindow || volume(v.Size)*v.Groups <= mostWeights)
}

// SuitsHalves reports whether [ComputeHalves] takes v.
func SuitsHalves(v *device.Convolution) bool {
	const vector = simd.VectorBytes / 4
	return v.Pass != device.ToWeight && !goesByLines(v) && goesByPixels(v) && v.Groups >= vector && simd.HalfDepthwise[v.DType] != nil
}

// ComputeHalves is Compute for an image and an output that are really of v's half type.
func ComputeHalves(c *device.Context, v *device.Convolution, image, weight, output, bias *float32) {
	p := newProblem[float32](v)
	p.depthwise, p.storedBytes = simd.HalfDepthwise[v.DType], v.DType.Size()
	p.compute(c, v, image, weight, output, bias)
}

// segment is some pixels of a line that use the same taps. They are in one phase.
type segment struct {
	// first is the first one's place in the target, and source where its taps' offsets count from.
	first, count, source int
	taps                 []tap
}

// leftmost returns the tap that looks furthest left, with its offset in the source's line, and the step to the next.
// Going from left to right lets neighbouring pixels share what they load.
func (s *segment) leftmost(backward bool) (first, step tap) {
	left, next := s.taps[0], s.taps[min(1, len(s.taps)-1)]
	if backward {
		left, next = s.taps[len(s.taps)-1], s.taps[max(len(s.taps)-2, 0)]
	}
	return tap{left.number, s.source + left.offset}, tap{next.number - left.number, next.offset - left.offset}
}

// inside returns the taps of a position that see a source of the given size, and where their offsets count from.
func (a *axis) inside(position, size int) (taps []tap, first int) {
	phase, first := a.locate(position)
	isOutside := func(t tap) bool { return first+t.offset < 0 || first+t.offset >= size }
	for taps = a.phases[phase]; len(taps) > 0 && isOutside(taps[0]); {
		taps = taps[1:]
	}
	for len(taps) > 0 && isOutside(taps[len(taps)-1]) {
		taps = taps[:len(taps)-1]
	}
	return taps, first
}

// segments cuts a line of the target into segments of at most so many pixels.
func (p *problem[T]) segments(longest int) (all []segment) {
	a := &p.axes[2]
	for start := range a.period {
		for x := start; x < p.target[2]; x += a.period {
			taps, source := a.inside(x, p.source[2])
			if x > start {
				if last := &all[len(all)-1]; last.count < longest && len(last.taps) == len(taps) && (len(taps) == 0 || last.taps[0] == taps[0]) {
					last.count++
					continue
				}
			}
			all = append(all, segment{x, 1, source, taps})
		}
	}
	return all
}

// pixelwise is the job of an output or an image. An item is a segment of a line.
type pixelwise[T simd.Float] struct {
	*problem[T]
	out, in *T
	// weights has a row of all channels for each tap, and then one for the bias.
	weights  []T
	segments []segment
}

func (p *problem[T]) slideByPixels(c *device.Context, out, in, weight, bias *T) {
	const longestSegment = 32 * simd.TileRows
	channels := p.allChannels
	j := &pixelwise[T]{p, out, in, memory.NewScratch[T]((p.taps + 1) * channels), p.segments(longestSegment)}
	defer memory.Release(j.weights)
	p.Transpose(&j.weights[0], channels, weight, p.taps, channels, p.taps)
	if clear(j.weights[p.taps*channels:]); bias != nil {
		copy(j.weights[p.taps*channels:], unsafe.Slice(bias, channels))
	}
	pool.For(c, j, p.batch*p.target[0]*p.target[1]*len(j.segments), p.lineCost()/len(j.segments))
}

func (p *problem[T]) lineCost() int {
	return p.target[2] * roundUp(p.allChannels, p.lanes) * (p.taps/4 + 1)
}

func (j *pixelwise[T]) Run(from, to int) {
	channels, across := j.allChannels, &j.axes[2]
	room := memory.NewScratch[[2]int](j.axes[0].size * j.axes[1].size)
	defer memory.Release(room)
	for line := from / len(j.segments); line*len(j.segments) < to; line++ {
		pool.Heed()
		lines := j.listLines(room[:0], line)
		for _, s := range j.segments[max(from-line*len(j.segments), 0):min(to-line*len(j.segments), len(j.segments))] {
			var first, step tap
			height := 0
			if len(s.taps) > 0 {
				height = len(lines)
				first, step = s.leftmost(j.backward)
			}
			j.depthwise(s.count, channels, j.stored(j.out, (line*j.target[2]+s.first)*channels), across.period*channels,
				j.stored(j.in, first.offset*channels), across.step*channels, &j.weights[first.number*channels], &j.weights[j.taps*channels],
				&room[0], height, len(s.taps), step.offset*channels, step.number*channels)
		}
	}
}

func (p *problem[T]) stored(first *T, offset int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(first), offset*p.storedBytes))
}

// listLines appends, for each line of the source that a line of the target sees, its offset and that of its weights.
func (p *problem[T]) listLines(lines [][2]int, line int) [][2]int {
	deep, front := p.axes[0].inside(line/p.target[1]%p.target[0], p.source[0])
	down, top := p.axes[1].inside(line%p.target[1], p.source[1])
	front += line / p.target[1] / p.target[0] * p.source[0]
	for _, d := range deep {
		for _, h := range down {
			pixel, number := ((front+d.offset)*p.source[1]+top+h.offset)*p.source[2], (d.number*p.axes[1].size+h.number)*p.axes[2].size
			lines = append(lines, [2]int{pixel * p.allChannels, number * p.allChannels})
		}
	}
	return lines
}
