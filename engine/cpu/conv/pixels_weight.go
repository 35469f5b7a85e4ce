package conv

import (
	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

// pixelWeighing is the job of a weight's gradient, for a convolution that goes by pixels. That gradient is a depthwise
// convolution too, with the output's gradient as its weights and a line of the window as its result.
//
// A piece is one segment of a band of the output's lines, and an item is a share of the pieces.
type pixelWeighing[T simd.Float] struct {
	*problem[T]
	image, output               *T
	segments                    []segment
	allLines, bandLines, pieces int
	// sums has, for each share, a row of all channels for each tap.
	shares int
	sums   []T
}

func (p *problem[T]) toWeightByPixels(c *device.Context, weight, image, output *T) {
	j := &pixelWeighing[T]{problem: p, image: image, output: output, segments: p.segments(cachedDepth)}
	j.allLines, j.bandLines = p.batch*p.target[0]*p.target[1], max(cachedDepth/p.target[2], 1)
	j.pieces = strides.CeilDiv(j.allLines, j.bandLines) * len(j.segments)
	cost, size := j.allLines*p.lineCost(), p.taps*p.allChannels
	j.shares = min(max(min(enoughItems, cost/pool.SharedCost), strides.CeilDiv(cost, mostItemCost)), j.pieces)
	j.sums = memory.NewScratch[T](j.shares * size)
	defer memory.Release(j.sums)
	pool.For(c, j, j.shares, cost/j.shares)
	if j.shares > 1 {
		p.AddRows(&j.sums[0], 0, &j.sums[size], size, size, j.shares-1)
	}
	p.Transpose(weight, p.taps, &j.sums[0], p.allChannels, p.taps, p.allChannels)
}

func (j *pixelWeighing[T]) Run(from, to int) {
	channels, across := j.allChannels, &j.axes[2]
	windowLines, lineSize := j.taps/across.size, across.size*channels
	seen, room := make([][][2]int, windowLines), memory.NewScratch[[2]int]((j.bandLines+1)*windowLines)
	defer memory.Release(room)
	// After the terms comes a bias of zeros.
	terms := memory.NewScratch[T](lineSize + channels)
	defer memory.Release(terms)
	clear(terms)
	listed := -1
	for share := from; share < to; share++ {
		sums := j.sums[share*windowLines*lineSize:][:windowLines*lineSize]
		clear(sums)
		for piece := share * j.pieces / j.shares; piece < (share+1)*j.pieces/j.shares; piece++ {
			band, s := piece/len(j.segments), &j.segments[piece%len(j.segments)]
			if pool.Heed(); len(s.taps) == 0 {
				continue
			}
			if band != listed {
				listed = band
				j.listBand(seen, room, band)
			}
			first, step := s.leftmost(false)
			for i, lines := range seen {
				if len(lines) > 0 {
					j.Depthwise(len(s.taps), channels, &terms[0], channels, simd.Offset(j.image, first.offset*channels), step.offset*channels,
						simd.Offset(j.output, s.first*channels), &terms[lineSize], &lines[0], len(lines), s.count, across.step*channels, channels)
					j.AddRows(&sums[i*lineSize+first.number*channels], 0, &terms[0], 0, len(s.taps)*channels, 1)
				}
			}
		}
	}
}

// listBand lists, for each line of the window, the offsets of the image's lines that it sees and of the output's for those.
func (j *pixelWeighing[T]) listBand(seen [][][2]int, room [][2]int, band int) {
	for i := range seen {
		seen[i] = room[len(seen)+i*j.bandLines:][:0]
	}
	for line := band * j.bandLines; line < min((band+1)*j.bandLines, j.allLines); line++ {
		for _, found := range j.listLines(room[:0], line) {
			i := found[1] / (j.axes[2].size * j.allChannels)
			seen[i] = append(seen[i], [2]int{found[0], line * j.target[2] * j.allChannels})
		}
	}
}
