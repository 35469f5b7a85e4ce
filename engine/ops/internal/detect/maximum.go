package detect

import (
	"math"

	"gotensor/engine/device"
	"gotensor/engine/errs"
)

// leader is the greatest pixel of a bin so far. Kept as an integer, its value is updated by a
// conditional move, where a branch would often be mispredicted.
type leader struct {
	bits  uint64
	place int
}

// Max fills Pooled with each bin's greatest pixel, and places with that pixel's offset in its plane.
// A bin without pixels gets 0 and -1. NaN never wins.
func (p *Pooling[T]) Max(c *device.Context, places []int32) {
	height, width, planeSize := p.Pooled.Height, p.Pooled.Width, p.Images.Height*p.Images.Width
	work := func(region, from, to int) {
		var space [channelsPerJob]leader
		planes := strided[T]{p.Images.Data[(p.imageOf(region)*p.Images.Channels+from)*planeSize:], planeSize}
		left, top, right, bottom := p.rounded(region)
		for row := range height {
			y1, y2 := pixelsOfBin[T](row, top, bottom-top+1, height, p.Images.Height)
			for column := range width {
				x1, x2 := pixelsOfBin[T](column, left, right-left+1, width, p.Images.Width)
				leaders := space[:to-from]
				findLeaders(leaders, planes, p.Images.Width, x1, y1, x2, y2)
				for i, l := range leaders {
					at := ((region*p.Pooled.Channels+from+i)*height+row)*width + column
					p.Pooled.Data[at], places[at] = T(math.Float64frombits(l.bits)), int32(l.place)
				}
			}
		}
	}
	p.eachPart(c, func() func(region, from, to int) { return work })
}

// findLeaders searches the same rectangle in several planes.
func findLeaders[T Float](leaders []leader, planes strided[T], width, x1, y1, x2, y2 int) {
	start := leader{0, -1}
	if x1 < x2 && y1 < y2 {
		start.bits = math.Float64bits(-math.MaxFloat32)
	}
	for i := range leaders {
		leaders[i] = start
	}
	for y := y1; y < y2; y++ {
		for place := y*width + x1; place < y*width+x2; place++ {
			for i, at := 0, place; i < len(leaders); i, at = i+1, at+planes.step {
				pixel, best := float64(planes.data[at]), leaders[i]
				if bits := math.Float64bits(pixel); pixel > math.Float64frombits(best.bits) {
					best = leader{bits, place}
				}
				leaders[i] = best
			}
		}
	}
}

// SpreadMax adds each element of Pooled to Images, at the place that Max gave it.
func (p *Pooling[T]) SpreadMax(c *device.Context, places []int32) {
	bins := p.Pooled.Height * p.Pooled.Width
	p.eachPartInOrder(c, func() func(region, from, to int) {
		return func(region, from, to int) {
			image := p.imageOf(region)
			for channel := from; channel < to; channel++ {
				plane, values := p.Images.plane(image, channel), p.Pooled.plane(region, channel)
				for i, place := range places[(region*p.Pooled.Channels+channel)*bins:][:bins] {
					if place < -1 || int(place) >= len(plane) {
						panic(errs.New(errs.Runtime, "an image of %d pixels has no pixel %d", len(plane), place))
					}
					if place >= 0 {
						plane[place] += values[i]
					}
				}
			}
		}
	})
}
