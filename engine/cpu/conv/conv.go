// Package conv convolves on the CPU without unfolding the image.
//
// A thread copies a box of the image, a few channels at a time, into a frame that has room for the
// padding. What a tap sees at a place is then at the sum of two offsets, which the micro-kernel
// reads from tables, so one routine serves every size, stride and dilation, and all three passes.
// Its vectors run across channels, and the results are transposed on their way out.
// Few channels go by lines instead (lines.go), and depthwise channels-last images by pixels (pixels.go).
//
// Terms are added in an order that depends on the shapes alone.
//
// It is not a promised package.
package conv

import (
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// Suits reports whether v fills enough of the micro-kernel's tiles to beat unfolding, or has images
// that are too large to unfold.
func Suits[T simd.Float](v *device.Convolution) bool {
	const mostPhases, mostReach = 64, 1 << 18
	// In elements for one image. A depthwise convolution gains the least from unfolding.
	const mostUnfolded, mostUnfoldedDepthwise = 1 << 28, 1 << 25
	unfolded := float64(v.Groups*v.Channels*volume(v.Size)) * float64(volume(v.Places))
	reach, phases := 1.0, 1.0
	for dim, size := range v.Size {
		reach *= float64((size-1)*v.Dilation[dim] + v.Stride[dim])
		phases *= float64(v.Stride[dim])
	}
	// With very few places, packing the weight would take longer than using it.
	if reach > mostReach || v.Batch*volume(v.Places) < simd.TileRows {
		return false
	}
	filled := func(columns int) float64 { return float64(columns) / float64(roundUp(columns, simd.PanelColumns[T]())) }
	switch {
	case v.Pass == device.ToImage && phases > mostPhases:
		return false
	case goesByLines(v), volume(v.Size) > 1 && unfolded > mostUnfolded:
		return true
	case isDepthwise(v):
		return filled(v.Groups) >= 0.25 || unfolded > mostUnfoldedDepthwise
	case v.Pass == device.ToImage:
		// Near the edge of an image that had no padding, most taps see none of the output.
		inside := min(1, phases*float64(volume(v.Places))/float64(volume(v.Image)))
		return inside*filled(v.Channels) >= 0.5
	}
	// Unfolding an element takes as long as multiplying it by a whole panel.
	return v.Filters > 2 || volume(v.Size) > 1
}

// Compute sets the operand that v.Pass names. The bias may be nil.
func Compute[T simd.Float](c *device.Context, v *device.Convolution, image, weight, output, bias *T) {
	newProblem[T](v).compute(c, v, image, weight, output, bias)
}

func (p *problem[T]) compute(c *device.Context, v *device.Convolution, image, weight, output, bias *T) {
	slide, toWeight := p.slide, p.toWeight
	if goesByLines(v) {
		slide = p.slideByLines
	} else if goesByPixels(v) {
		slide, toWeight = p.slideByPixels, p.toWeightByPixels
	}
	switch v.Pass {
	case device.ToOutput:
		slide(c, output, image, weight, bias)
	case device.ToImage:
		slide(c, image, output, weight, bias)
	default:
		toWeight(c, weight, image, output)
	}
}

func isDepthwise(v *device.Convolution) bool { return v.Channels == 1 && v.Filters == 1 }

// problem sees every pass as a window that slides over a source, with a place for each element of a
// target. The source is the image, except for the image's gradient, where the two swap.
type problem[T simd.Float] struct {
	*simd.Linear[T]
	axes [3]axis
	// multiply is Gathered, its half for few columns, or GatheredLanes if the convolution is depthwise.
	multiply simd.Gathered[T]
	// multiplySeveral takes up to together panels.
	multiplySeveral simd.GatheredPanels[T]
	together        int
	// lanes is how many of the target's channels a panel has.
	lanes int
	// A group has so many channels in the source, and so many columns, the channels of the target.
	// A depthwise convolution has a group for each panel, with one channel whose elements are
	// cells of as many lanes. Otherwise cell is 1.
	groups, channels, columns, cell int
	// allChannels and allColumns count the planes in a sample of the source and of the target.
	batch, allChannels, allColumns int
	source, target                 [3]int
	taps                           int
	backward, channelsLast         bool
	// depthwise goes by pixels, through a source and a target whose elements have storedBytes.
	depthwise   simd.Depthwise[T]
	storedBytes int
}

func newProblem[T simd.Float](v *device.Convolution) *problem[T] {
	p := &problem[T]{
		Linear: simd.LinearOf[T](), multiply: simd.LinearOf[T]().Gathered, together: 1, lanes: simd.PanelColumns[T](),
		groups: v.Groups, channels: v.Channels, columns: v.Filters, cell: 1, batch: v.Batch,
		source: v.Image, target: v.Places, taps: volume(v.Size), backward: v.Pass == device.ToImage, channelsLast: v.ChannelsLast,
	}
	p.depthwise, p.storedBytes = p.Depthwise, dtype.Of[T]().Size()
	if p.backward {
		p.channels, p.columns, p.source, p.target = p.columns, p.channels, p.target, p.source
	}
	p.allChannels, p.allColumns = p.groups*p.channels, p.groups*p.columns
	if isDepthwise(v) && !goesByLines(v) {
		p.multiply, p.groups, p.columns, p.cell = p.GatheredLanes, strides.CeilDiv(p.groups, p.lanes), p.lanes, p.lanes
	} else if 2*p.columns <= p.lanes {
		p.multiply = simd.GatheredHalf[T]()
	} else if p.GatheredPanels != nil {
		p.multiplySeveral, p.together = p.GatheredPanels, simd.TilePanels()
	}
	for dim := range p.axes {
		p.axes[dim] = newAxis(&v.Window, dim, p.backward)
	}
	return p
}

// multiplyPanels is multiply for one panel or more, which lie some steps apart in c and in b.
func (p *problem[T]) multiplyPanels(panels int, c *T, cStep int, places [][2]int, a *T, depth int, offsets *int, b *T, bStep int, addend *T) {
	if panels > 1 {
		p.multiplySeveral(c, len(places), &places[0], a, depth, offsets, b, addend, panels, cStep, bStep)
	} else {
		p.multiply(c, len(places), &places[0], a, depth, offsets, b, addend)
	}
}

func (p *problem[T]) panels() int { return strides.CeilDiv(p.columns, p.lanes) }

// panel returns the first of a panel's channels in the target, and how many it has.
func (p *problem[T]) panel(group, panel int) (first, count int) {
	first = group*p.columns + panel*p.lanes
	return first, min(p.lanes, p.columns-panel*p.lanes, p.allColumns-first)
}

// inTarget returns where a box starts in one of its samples and a channel.
func (p *problem[T]) inTarget(target *T, b *box, sample, channel int) *T {
	plane := volume(p.target)
	if p.channelsLast {
		return simd.Offset(target, ((b.start[0]+sample)*plane+b.offset(p.target))*p.allColumns+channel)
	}
	return simd.Offset(target, ((b.start[0]+sample)*p.allColumns+channel)*plane+b.offset(p.target))
}

// cost returns the cost, in the pool's units, of so many rows of tiles to some depth.
func (p *problem[T]) cost(rows, depth int) int { return rows * (2*depth + 32) }

func volume(size [3]int) int { return size[0] * size[1] * size[2] }

func roundUp(a, unit int) int { return strides.CeilDiv(a, unit) * unit }

// evenly returns the size of the fewest equal parts, of at most limit, that cover total.
func evenly(total, limit int) int {
	return strides.CeilDiv(total, strides.CeilDiv(total, max(limit, 1)))
}
