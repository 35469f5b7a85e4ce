package conv

import (
	"unsafe"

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

// segment is some pixels of a line that use the same taps. They are in one phase.
type segment struct {
	// first is the first one's place in the target, and source where its taps' offsets count from.
	first, count, source int
	taps                 []tap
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
	j := &pixelwise[T]{p, out, in, allocate[T]((p.taps + 1) * channels), p.segments(longestSegment)}
	defer free(j.weights)
	p.Transpose(&j.weights[0], channels, weight, p.taps, channels, p.taps)
	if clear(j.weights[p.taps*channels:]); bias != nil {
		copy(j.weights[p.taps*channels:], unsafe.Slice(bias, channels))
	}
	lineCost := p.target[2] * roundUp(channels, p.lanes) * (p.taps/4 + 1)
	pool.For(c, j, p.batch*p.target[0]*p.target[1]*len(j.segments), lineCost/len(j.segments))
}

func (j *pixelwise[T]) Run(from, to int) {
	channels, across := j.allChannels, &j.axes[2]
	room := allocate[[2]int](j.axes[0].size * j.axes[1].size)
	defer free(room)
	for line := from / len(j.segments); line*len(j.segments) < to; line++ {
		pool.Heed()
		lines := j.listLines(room[:0], line)
		for _, r := range j.segments[max(from-line*len(j.segments), 0):min(to-line*len(j.segments), len(j.segments))] {
			var first, step tap
			height := min(len(r.taps), 1) * len(lines)
			if height > 0 {
				// The taps go from left to right in the source, so that neighbouring pixels share what they load.
				left, next := r.taps[0], r.taps[min(1, len(r.taps)-1)]
				if j.backward {
					left, next = r.taps[len(r.taps)-1], r.taps[max(len(r.taps)-2, 0)]
				}
				first, step = tap{left.number, r.source + left.offset}, tap{next.number - left.number, next.offset - left.offset}
			}
			j.Depthwise(r.count, channels, simd.Offset(j.out, (line*j.target[2]+r.first)*channels), across.period*channels,
				simd.Offset(j.in, first.offset*channels), across.step*channels, &j.weights[first.number*channels], &j.weights[j.taps*channels],
				&room[0], height, len(r.taps), step.offset*channels, step.number*channels)
		}
	}
}

// listLines appends, for each line of the source that a line of the target sees, its offset and that of its weights.
func (j *pixelwise[T]) listLines(lines [][2]int, line int) [][2]int {
	deep, front := j.axes[0].inside(line/j.target[1]%j.target[0], j.source[0])
	down, top := j.axes[1].inside(line%j.target[1], j.source[1])
	front += line / j.target[1] / j.target[0] * j.source[0]
	for _, d := range deep {
		for _, h := range down {
			pixel, number := ((front+d.offset)*j.source[1]+top+h.offset)*j.source[2], (d.number*j.axes[1].size+h.number)*j.axes[2].size
			lines = append(lines, [2]int{pixel * j.allChannels, number * j.allChannels})
		}
	}
	return lines
}
