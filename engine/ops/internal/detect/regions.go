package detect

import (
	"math"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
	"gotensor/engine/errs"
)

// Region is the number of an image in its batch, and then the corners x1, y1, x2, y2.
type Region[T Float] [5]T

// Pooling reduces each region of a batch of images to a grid of bins.
type Pooling[T Float] struct {
	Images  Images[T]
	Regions []Region[T]
	// Pooled has an item for each region, with a pixel for each bin.
	Pooled Images[T]
	// Scale converts the regions' corners to pixels.
	Scale T
}

// imageOf returns the number of a region's image.
func (p *Pooling[T]) imageOf(region int) int {
	number := p.Regions[region][0]
	if isInBatch := number > -1 && number < T(p.Images.Count); !isInBatch {
		panic(errs.New(errs.Runtime, "region %d is of image %v, but the batch has %d", region, number, p.Images.Count))
	}
	return int(number)
}

// rounded returns a region's corners as whole pixels.
func (p *Pooling[T]) rounded(region int) (left, top, right, bottom int) {
	corner := func(i int) int { return toInt(math.Round(float64(p.Regions[region][i] * p.Scale))) }
	return corner(1), corner(2), corner(3), corner(4)
}

// stepsPerPlane estimates the work of pooling one region of one channel.
func (p *Pooling[T]) stepsPerPlane() int {
	const pixelsPerBin = 16
	return p.Pooled.Height * p.Pooled.Width * pixelsPerBin
}

// eachPart shares out the work of filling Pooled. A part is a range of one region's channels.
// Each thread calls newWork for a function that may keep scratch space.
func (p *Pooling[T]) eachPart(c *device.Context, newWork func() func(region, from, to int)) {
	count, channels := len(p.Regions), p.Pooled.Channels
	inParallel(c, count*jobsFor(channels), min(channels, channelsPerJob)*p.stepsPerPlane(), func(first, last int) {
		work := newWork()
		for i := first; i < last; i++ {
			from, to := channelsOf(i/count, channels)
			work(i%count, from, to)
		}
	})
}

// eachPartInOrder is eachPart for adding to Images: a channel's regions go to one thread, in order.
func (p *Pooling[T]) eachPartInOrder(c *device.Context, newWork func() func(region, from, to int)) {
	count, channels := len(p.Regions), p.Pooled.Channels
	inParallel(c, jobsFor(channels), count*min(channels, channelsPerJob)*p.stepsPerPlane(), func(first, last int) {
		work := newWork()
		for job := first; job < last; job++ {
			from, to := channelsOf(job, channels)
			for region := range count {
				pool.Heed()
				work(region, from, to)
			}
		}
	})
}
