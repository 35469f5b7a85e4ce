package cuda

import (
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

// stripTaps is STRIP of kernels/depthwise.cu.
const stripTaps = 8

func isDepthwise(v *device.Convolution) bool { return v.Channels == 1 && v.Groups > 1 }

func (b *Backend) convolveDepthwise(c *device.Context, v *device.Convolution, image, weight, output, bias uintptr) {
	filters, taps := v.Groups*v.Filters, strides.Count(v.Size[:])
	pixels, places := strides.Count(v.Image[:]), strides.Count(v.Places[:])
	samples := sharedItems(v.Batch, filters*places)
	groups, op := strides.CeilDiv(v.Batch, samples), 2*samples
	if v.ChannelsLast {
		op++
	}
	if v.ChannelsLast && v.Pass != device.ToWeight {
		turned, block := b.scratch(c, v.DType, 1, taps, filters)
		defer b.Free(block)
		b.copyElements(c, turned, transposed(contiguous(weight, v.DType, 1, filters, taps)))
		weight = turned.Addr
	}
	wide := reachesFar(&v.Window) || max(v.Batch*v.Groups*pixels, v.Batch*filters*places, filters*taps*mostParts) >= narrowLimit
	begin := func(name string, count int) *launch {
		return b.prepare(c, depthwiseFamily.variant(op, wide, v.DType), name).
			addresses(image).divisors(v.Groups, pixels).addresses(output).divisors(filters, places).
			addresses(weight, bias).ints(count, v.Batch).divisors(v.Filters).window(&v.Window, v.Image[:])
	}
	switch v.Pass {
	case device.ToOutput:
		begin("depthwise_output", groups*filters*places).run(groups * filters * places)
	case device.ToImage:
		begin("depthwise_image", groups*v.Groups*pixels).run(groups * v.Groups * pixels)
	case device.ToWeight:
		strips := strides.CeilDiv(v.Size[2], stripTaps)
		rows := filters * strips * v.Size[0] * v.Size[1]
		t := planParts(rows, groups*places)
		if v.ChannelsLast {
			t = planTeams(line(rows, 1), groups*places, filters).inFewParts()
		}
		partials, block := b.scratch(c, v.DType.Compute(), t.parts(), filters*taps)
		defer b.Free(block)
		begin("depthwise_weight", 0).addresses(partials.Addr).divisors(strips).teams(t).run(t.threads())
		b.Reduce(c, device.Sum, contiguous(weight, v.DType, 1, filters*taps), partials)
	}
}
