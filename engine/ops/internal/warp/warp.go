// Package warp samples two-dimensional images at a grid's points on the CPU, and finds the gradients of that.
//
// It divides a block of points into those whose four pixels are all inside the image and the rest, and then takes
// each channel through the block without a branch. Terms are added in an order that depends on the data alone.
package warp

import (
	"math"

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

// Geometry describes images of (Batch, Channels, Height, Width), and a grid of (Batch, Points, 2). Values, which are the
// samples or their gradient, are (Batch, Channels, Points). No size is 0, and no operand has gaps.
type Geometry struct {
	Batch, Channels, Height, Width, Points int
	Padding                                Padding
	// Aligned means that -1 and 1 are the centres of the corner pixels. Without Nearest, sampling is bilinear.
	Aligned, Nearest bool
}

const (
	blockPoints = 512
	// spreadChannels is how many channels share the classifying of each block, where threads can't share the points.
	spreadChannels = 12
)

// Sample sets the values.
func Sample[T simd.Float](c *device.Context, g *Geometry, values, images, grid []T) {
	eachBlock(c, g, grid, func(b *block[T], image, first int) {
		for plane := image * g.Channels; plane < (image+1)*g.Channels; plane++ {
			b.sample(values[plane*g.Points+first:][:b.count], planeOf(g, images, plane))
		}
	})
}

// PointGradient sets the gradient of the grid, from that of the values.
func PointGradient[T simd.Float](c *device.Context, g *Geometry, slopes, values, images, grid []T) {
	eachBlock(c, g, grid, func(b *block[T], image, first int) {
		start := 2 * (image*g.Points + first)
		slopes := slopes[start:][:2*b.count]
		b.startSlopes(slopes)
		for plane := image * g.Channels; plane < (image+1)*g.Channels; plane++ {
			b.addSlopes(slopes, values[plane*g.Points+first:][:b.count], planeOf(g, images, plane))
		}
		simd.MathOf[T]().Mul(len(slopes), &slopes[0], &slopes[0], &b.scales[0][0], nil, 0)
		for i := 0; g.Padding != Zeros && i < len(slopes); i++ {
			a := &b.axes[i%2]
			if x := a.place(grid[start+i]); !isWithin(x, a.last) {
				slopes[i] = a.turn(slopes[i], x)
			}
		}
	})
}

// ImageGradient sets the gradient of the images, from that of the values.
func ImageGradient[T simd.Float](c *device.Context, g *Geometry, images, values, grid []T) {
	groups := min(max(strides.CeilDiv(g.Channels, spreadChannels), strides.CeilDiv(pool.Threads(), g.Batch)), g.Channels)
	pool.For(c, pool.Func(func(from, to int) {
		b, area := newBlock[T](g), g.Height*g.Width
		defer b.free()
		for item := from; item < to; item++ {
			image, group := item/groups, item%groups
			start, end := image*g.Channels+group*g.Channels/groups, image*g.Channels+(group+1)*g.Channels/groups
			clear(images[start*area : end*area])
			for first := 0; first < g.Points; first += blockPoints {
				b.classify(grid[2*(image*g.Points+first):][:2*min(blockPoints, g.Points-first)])
				for plane := start; plane < end; plane++ {
					b.spread(planeOf(g, images, plane), values[plane*g.Points+first:][:b.count])
				}
			}
		}
	}), g.Batch*groups, (g.Points+g.Height*g.Width/16)*pointCost(g.Channels/groups))
}

func pointCost(channels int) int { return (channels + 4) * pool.ScalarCost }

func planeOf[T any](g *Geometry, images []T, plane int) []T {
	return images[plane*g.Height*g.Width:][:g.Height*g.Width]
}

// eachBlock classifies each block of each image's points, and calls visit with it on any thread.
func eachBlock[T simd.Float](c *device.Context, g *Geometry, grid []T, visit func(b *block[T], image, first int)) {
	blocks := strides.CeilDiv(g.Points, blockPoints)
	pool.For(c, pool.Func(func(from, to int) {
		b := newBlock[T](g)
		defer b.free()
		for item := from; item < to; item++ {
			image, first := item/blocks, item%blocks*blockPoints
			b.classify(grid[2*(image*g.Points+first):][:2*min(blockPoints, g.Points-first)])
			visit(b, image, first)
		}
	}), g.Batch*blocks, min(blockPoints, g.Points)*pointCost(g.Channels))
}

// axis is one spatial dimension of an image.
type axis[T simd.Float] struct {
	padding Padding
	// A coordinate's place is (coordinate + 1) * scale - shift. Last is that of the last pixel.
	scale, shift, last T
}

func newAxis[T simd.Float](g *Geometry, size int) axis[T] {
	if g.Aligned {
		return axis[T]{g.Padding, T(size-1) / 2, 0, T(size - 1)}
	}
	return axis[T]{g.Padding, T(size) / 2, 0.5, T(size - 1)}
}

// place converts a coordinate to pixels, with the roundings of [block.classify].
func (a *axis[T]) place(coordinate T) T {
	return T((coordinate+1)*a.scale) - a.shift //nolint:unconvert // The conversion forbids a fused multiply-add.
}

// isWithin reports whether a place lies strictly between the first pixel and the last. NaN doesn't.
func isWithin[T simd.Float](x, last T) bool { return x > 0 && x < last }

// confine brings a place into the image, and returns the direction in which it then moves: 0 at a border.
func (a *axis[T]) confine(x T) (confined, direction T) {
	if direction = 1; math.IsNaN(float64(x)) {
		return 0, 0
	}
	if span := 2 * a.scale; a.padding == Reflection && span > 0 {
		phase := x + a.shift
		if phase >= 2*span || phase <= -2*span {
			phase = T(math.Mod(float64(phase), float64(2*span)))
		}
		if phase < 0 {
			phase += 2 * span
		}
		if phase >= span {
			phase, direction = 2*span-phase, -1
		}
		x = phase - a.shift
	}
	if isWithin(x, a.last) {
		return x, direction
	}
	return min(max(x, 0), a.last), 0
}

// turn makes the gradient of a confined place into that of the place.
func (a *axis[T]) turn(slope, x T) T {
	if _, direction := a.confine(x); direction != 0 {
		return slope * direction
	}
	return 0
}
