// Package warp samples images and volumes at a grid's points on the CPU, and finds the gradients of that.
//
// It takes a block of points at a time, and each step is a vector routine over the whole block. A tap is one of the
// pixels that each point reads. Terms are added in an order that depends on the shapes alone.
package warp

import (
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

// Padding says what a point outside the image reads.
type Padding int

// The paddings, as PyTorch numbers them.
const (
	Zeros Padding = iota
	Border
	Reflection
)

// Geometry describes images of (Batch, Channels, Sizes...), and a grid of (Batch, Points, len(Sizes)). Values, which are the
// samples or their gradient, are (Batch, Channels, Points). No size is 0, and no operand has gaps.
type Geometry struct {
	Batch, Channels, Points int
	Sizes                   []int
	Filter                  device.Filter
	Padding                 Padding
	// Aligned means that -1 and 1 are the centres of the corner pixels.
	Aligned bool
}

// Sample sets the values.
func Sample[T simd.Float](c *device.Context, g *Geometry, values, images, grid []T) {
	eachBlock(c, g, grid, func(b *block[T], image, first int) {
		for plane := image * g.Channels; plane < (image+1)*g.Channels; plane++ {
			b.sample(&values[plane*g.Points+first], &images[plane*b.area])
		}
	})
}

// PointGradient sets the gradient of the grid, from that of the values. The filter is not Nearest.
func PointGradient[T simd.Float](c *device.Context, g *Geometry, gradient, values, images, grid []T) {
	eachBlock(c, g, grid, func(b *block[T], image, first int) {
		b.startGradient()
		for plane := image * g.Channels; plane < (image+1)*g.Channels; plane++ {
			b.addGradient(&values[plane*g.Points+first], &images[plane*b.area])
		}
		b.storeGradient(gradient[(image*g.Points+first)*len(g.Sizes):])
	})
}

// ImageGradient sets the gradient of the images, from that of the values.
func ImageGradient[T simd.Float](c *device.Context, g *Geometry, images, values, grid []T) {
	// Threads can't share the points, so they share groups of channels.
	const mostChannels = 12
	groups := min(max(strides.CeilDiv(g.Channels, mostChannels), strides.CeilDiv(pool.Threads(), g.Batch)), g.Channels)
	pool.For(c, pool.Func(func(from, to int) {
		b := newBlock[T](g)
		defer b.free()
		for item := from; item < to; item++ {
			image, group := item/groups, item%groups
			start, end := image*g.Channels+group*g.Channels/groups, image*g.Channels+(group+1)*g.Channels/groups
			clear(images[start*b.area : end*b.area])
			for first := 0; first < g.Points; first += g.blockPoints() {
				b.locate(grid, image, first)
				for plane := start; plane < end; plane++ {
					b.spread(&images[plane*b.area], &values[plane*g.Points+first], b.axes, 0)
				}
			}
		}
	}), g.Batch*groups, (g.Points+strides.Count(g.Sizes)/16)*g.pointCost(g.Channels/groups))
}

// axisTaps counts the taps along one axis, and taps those in all.
func (g *Geometry) axisTaps() int {
	switch g.Filter {
	case device.Nearest:
		return 1
	case device.Linear:
		return 2
	default:
		return 4
	}
}

func (g *Geometry) taps() int {
	count := 1
	for range g.Sizes {
		count *= g.axisTaps()
	}
	return count
}

// blockPoints keeps a block's rows in the first-level cache.
func (g *Geometry) blockPoints() int { return min(g.Points, 512, 2048/g.taps()) }

func (g *Geometry) pointCost(channels int) int {
	return (channels + 1) * (g.taps() + 1) * pool.ScalarCost / 2
}

// eachBlock locates each block of each image's points, and calls visit with it on any thread.
func eachBlock[T simd.Float](c *device.Context, g *Geometry, grid []T, visit func(b *block[T], image, first int)) {
	blocks := strides.CeilDiv(g.Points, g.blockPoints())
	pool.For(c, pool.Func(func(from, to int) {
		b := newBlock[T](g)
		defer b.free()
		for item := from; item < to; item++ {
			image, first := item/blocks, item%blocks*g.blockPoints()
			b.locate(grid, image, first)
			visit(b, image, first)
		}
	}), g.Batch*blocks, g.blockPoints()*g.pointCost(g.Channels))
}
