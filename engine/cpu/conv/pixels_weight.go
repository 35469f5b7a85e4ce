package conv

import (
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

// pixelWeighing is the job of a weight's gradient for a convolution that goes by pixels. An item is a share of the
// bands, each of which is some lines of the output. The micro-kernel's pixels are the taps along a line, and its
// window is the band.
type pixelWeighing[T simd.Float] struct {
	*problem[T]
	image, output *T
	segments      []segment
	lines, band   int
	// sums has, for each share, a row of all channels for each tap.
	shares int
	sums   []T
}

func (p *problem[T]) toWeightByPixels(c *device.Context, weight, image, output *T) {
	j := &pixelWeighing[T]{problem: p, image: image, output: output, segments: p.segments(cachedDepth), lines: p.batch * p.target[0] * p.target[1]}
	j.band = max(cachedDepth/p.target[2], 1)
	cost, size := j.lines*p.lineCost(), p.taps*p.allChannels
	j.shares = min(max(min(enoughItems, cost/pool.SharedCost), strides.CeilDiv(cost, mostItemCost)), strides.CeilDiv(j.lines, j.band))
	j.sums = allocate[T](j.shares * size)
	defer free(j.sums)
	pool.For(c, j, j.shares, cost/j.shares)
	if j.shares > 1 {
		p.AddRows(&j.sums[0], 0, &j.sums[size], size, size, j.shares-1)
	}
	p.Transpose(weight, p.taps, &j.sums[0], p.allChannels, p.taps, p.allChannels)
}

func (j *pixelWeighing[T]) Run(from, to int) {
	channels, across := j.allChannels, &j.axes[2]
	// Each line of the window has a list of the lines that it sees in a band, with the output's line for each.
	height, line := j.taps/across.size, across.size*channels
	seen, room, terms := make([][][2]int, height), allocate[[2]int]((j.band+1)*height), allocate[T](line+channels)
	defer free(room)
	defer free(terms)
	clear(terms)
	for share := from; share < to; share++ {
		sums := j.sums[share*height*line:][:height*line]
		clear(sums)
		for top, end := share*j.lines/j.shares, (share+1)*j.lines/j.shares; top < end; top += j.band {
			for i := range seen {
				seen[i] = room[height+i*j.band:][:0]
			}
			for y := top; y < min(top+j.band, end); y++ {
				for _, found := range j.listLines(room[:0], y) {
					seen[found[1]/line] = append(seen[found[1]/line], [2]int{found[0], y * j.target[2] * channels})
				}
			}
			for i, lines := range seen {
				for _, s := range j.segments {
					if pool.Heed(); len(lines) == 0 || len(s.taps) == 0 {
						continue
					}
					first, step := s.leftmost(false)
					j.Depthwise(len(s.taps), channels, &terms[0], channels, simd.Offset(j.image, first.offset*channels), step.offset*channels,
						simd.Offset(j.output, s.first*channels), &terms[line], &lines[0], len(lines), s.count, across.step*channels, channels)
					j.AddRows(&sums[i*line+first.number*channels], 0, &terms[0], 0, len(s.taps)*channels, 1)
				}
			}
		}
	}
}
