package cuda

import (
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// leastPlaces is the size from which an image makes a product of its own worthwhile. The operators
// lay smaller ones side by side.
const leastPlaces = 196

// mostColumnBytes bounds the scratch memory of the images that go through one product. Tests lower it.
var mostColumnBytes = 256 << 20

// isPointwise reports whether an image is its own columns, as under a 1×1 filter.
func isPointwise(v *device.Convolution) bool {
	ones := [3]int{1, 1, 1}
	return v.Size == ones && v.Stride == ones && v.Padding == [3]int{}
}

// paysToTurn reports whether row-major images are better copied to channels-last ones, which unfold
// a piece at a time and always give aligned products.
func paysToTurn(v *device.Convolution) bool {
	return v.DType.Size() == 2 && !isPointwise(v) && v.Channels == inPieces(v.Channels, v.DType)
}

// Convolves reports whether Convolve takes v, and is the better way to it.
func (b *Backend) Convolves(v *device.Convolution) bool {
	places, depth := strides.Count(v.Places[:]), v.Channels*strides.Count(v.Size[:])
	switch {
	case !b.Fuses(v.DType) || v.Groups > 1:
		return b.Fuses(v.DType) && isDepthwise(v)
	case v.ChannelsLast || paysToTurn(v):
		return true
	case v.Pass == device.ToWeight && v.Batch > 1:
		// Each image has a gradient of its own, which mustn't outweigh the image.
		return v.Filters*depth <= places*(v.Filters+depth)
	}
	return isPointwise(v) || places >= leastPlaces || v.Batch == 1
}

// Convolve sets the operand that v.Pass names.
func (b *Backend) Convolve(c *device.Context, v *device.Convolution, image, weight, output, bias uintptr) {
	switch {
	case isDepthwise(v):
		b.convolveDepthwise(c, v, image, weight, output, bias)
		return
	case v.ChannelsLast:
		b.convolveChannelsLast(c, v, image, weight, output, bias)
		return
	}
	images := contiguous(image, v.DType, v.Batch, v.Groups*v.Channels, v.Image[0], v.Image[1], v.Image[2])
	outputs := contiguous(output, v.DType, v.Batch, v.Groups*v.Filters, strides.Count(v.Places[:]))
	if paysToTurn(v) {
		b.convolveTurned(c, v, images, outputs, weight, bias)
		return
	}
	b.convolveByImage(c, v, images, outputs, weight)
	if result := outputs; bias != 0 {
		if v.Pass == device.ToImage {
			result = contiguous(image, v.DType, v.Batch, v.Channels, strides.Count(v.Image[:]))
		}
		b.addTo(c, result, bias, []int{0, 1, 0})
	}
}

// addTo adds elements of its own dtype to an operand.
func (b *Backend) addTo(c *device.Context, to device.Operand, addr uintptr, steps []int) {
	b.Map(c, &device.Map{
		Kernel: device.KernelAdd, Common: to.DType, Out: to, Params: []dtype.Scalar{dtype.Int(1)},
		In: []device.Input{{Addr: to.Addr, Strides: to.Strides, DType: to.DType}, {Addr: addr, Strides: steps, DType: to.DType}},
	})
}

// samples returns a part of a contiguous batch.
func samples(batch device.Operand, first, count int) device.Operand {
	return contiguous(batch.Addr+uintptr(first*batch.Strides[0]*batch.DType.Size()), batch.DType, append([]int{count}, batch.Shape[1:]...)...)
}

// convolveByImage gives each image a product of its own in a batched call, so that no result is copied.
func (b *Backend) convolveByImage(c *device.Context, v *device.Convolution, images, outputs device.Operand, weight uintptr) {
	places, depth := outputs.Shape[2], v.Channels*strides.Count(v.Size[:])
	most := min(v.Batch, max(mostColumnBytes/(depth*max(places, v.Filters)*v.DType.Compute().Size()), 1))
	filters, height := contiguous(weight, v.DType, 1, v.Filters, depth), depth
	var scratch, partials device.Operand
	var block device.Block
	if !isPointwise(v) {
		height = inPieces(depth, v.DType)
		scratch, block = b.scratch(c, v.DType, most, height, places)
		defer b.Free(block)
		b.clearMargins(c, scratch, depth, places)
	}
	if v.Pass == device.ToWeight {
		partials, block = b.scratch(c, v.DType.Compute(), most, v.Filters, height)
		defer b.Free(block)
	} else if height > depth {
		filters, block = b.padded(c, filters, v.Filters, height)
		defer b.Free(block)
	}
	for first := 0; first < v.Batch; first += most {
		count := min(most, v.Batch-first)
		image, output := samples(images, first, count), samples(outputs, first, count)
		columns := contiguous(image.Addr, v.DType, count, depth, places)
		if !isPointwise(v) {
			if columns = samples(scratch, 0, count); v.Pass != device.ToImage {
				b.Unfold(c, corner(columns, depth, places), image, &v.Window)
			}
		}
		filters.Shape[0], filters.Strides[0] = count, 0
		switch v.Pass {
		case device.ToOutput:
			b.MatMul(c, output, filters, columns, false)
		case device.ToImage:
			if b.MatMul(c, columns, transposed(filters), output, false); !isPointwise(v) {
				b.Fold(c, image, corner(columns, depth, places), &v.Window)
			}
		case device.ToWeight:
			b.MatMul(c, samples(partials, 0, count), output, transposed(columns), first > 0)
		}
	}
	if v.Pass == device.ToWeight {
		b.Reduce(c, device.Sum, contiguous(weight, v.DType, 1, v.Filters, depth), corner(partials, v.Filters, depth))
	}
}
