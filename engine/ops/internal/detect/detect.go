// Package detect holds the kernels of object detection: suppression of overlapping boxes, pooling
// over regions of an image, and the sampling of a deformable convolution.
//
// They work on row-major arrays on the CPU, and no result depends on the number of threads.
package detect

import (
	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
)

// Float is the type that a kernel calculates in.
type Float interface{ float32 | float64 }

// product is a * b, never fused into a sum: another rounding could move a result across a threshold.
func product[T Float](a, b T) T { return T(a * b) } //nolint:unconvert // The conversion forces the rounding.

// Images is a batch of shape (Count, Channels, Height, Width).
type Images[T Float] struct {
	Data                           []T
	Count, Channels, Height, Width int
}

func (im Images[T]) plane(image, channel int) []T {
	size := im.Height * im.Width
	return im.Data[(image*im.Channels+channel)*size:][:size]
}

// inParallel runs work over ranges of items, each of which takes about so many steps of a plain loop.
func inParallel(c *device.Context, items, steps int, work pool.Func) {
	if items > 0 {
		pool.For(c, work, items, max(steps, 1)*pool.ScalarCost)
	}
}

// channelsPerJob is how many channels share the work of locating a set of samples.
const channelsPerJob = 16

// channelsOf returns the range of channels that a job takes.
func channelsOf(job, channels int) (from, to int) {
	return job * channelsPerJob, min((job+1)*channelsPerJob, channels)
}

func jobsFor(channels int) int { return (channels + channelsPerJob - 1) / channelsPerJob }
