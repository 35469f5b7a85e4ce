package cuda

import (
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// convolveChannelsLast makes a convolution of products in which each place of the window, in any image, is a row.
func (b *Backend) convolveChannelsLast(c *device.Context, v *device.Convolution, image, weight, output, bias uintptr) {
	d, taps, pixels, places := v.DType, strides.Count(v.Size[:]), strides.Count(v.Image[:]), strides.Count(v.Places[:])
	depth, most := taps*v.Channels, v.Batch
	var rows device.Operand
	width := depth
	if !isPointwise(v) {
		width = inPieces(depth, d)
		most = min(v.Batch, max(mostColumnBytes/(width*places*d.Size()), 1))
		var block device.Block
		rows, block = b.scratch(c, d, 1, most*places, width)
		defer b.Free(block)
		b.clearMargins(c, rows, most*places, depth)
	}

	// The filters are the weight with its channels last. Its gradient adds up in the compute type.
	filters := contiguous(weight, d, 1, v.Filters, depth)
	given := transposed(contiguous(weight, d, v.Filters, v.Channels, taps))
	byTap := func() device.Operand {
		return device.Operand{Addr: filters.Addr, DType: filters.DType, Shape: given.Shape, Strides: []int{filters.Strides[1], v.Channels, 1}}
	}
	isCopy := taps > 1 || width > depth || most < v.Batch
	if isCopy {
		kept := d
		if v.Pass == device.ToWeight {
			kept = d.Compute()
		}
		var block device.Block
		filters, block = b.scratch(c, kept, 1, v.Filters, width)
		defer b.Free(block)
		if v.Pass != device.ToWeight {
			b.clearMargins(c, filters, v.Filters, depth)
			b.copyElements(c, byTap(), given)
		}
	}

	for first := 0; first < v.Batch; first += most {
		count := min(most, v.Batch-first)
		images := contiguous(image+uintptr(first*pixels*v.Channels*d.Size()), d, 1, count*pixels, v.Channels)
		outputs := contiguous(output+uintptr(first*places*v.Filters*d.Size()), d, 1, count*places, v.Filters)
		if isPointwise(v) {
			rows = images
		} else if rows.Shape[1] = count * places; v.Pass != device.ToImage {
			b.runRows(c, "unfold_rows", v, rows, images, count*places*depth)
		}
		switch v.Pass {
		case device.ToOutput:
			var addend device.Operand
			if bias != 0 {
				addend = device.Operand{Addr: bias, DType: d, Shape: outputs.Shape, Strides: []int{0, 0, 1}}
			}
			b.multiply(c, outputs, rows, transposed(filters), addend, addend.DType != dtype.None)
		case device.ToImage:
			if b.MatMul(c, rows, outputs, filters, false); !isPointwise(v) {
				b.runRows(c, "fold_rows", v, rows, images, strides.Count(images.Shape))
			}
			if bias != 0 {
				b.addTo(c, images, bias, []int{0, 0, 1})
			}
		case device.ToWeight:
			b.MatMul(c, filters, transposed(outputs), rows, first > 0)
		}
	}
	if isCopy && v.Pass == device.ToWeight {
		b.copyElements(c, given, byTap())
	}
}

// convolveTurned is convolveChannelsLast for row-major operands, by way of copies.
func (b *Backend) convolveTurned(c *device.Context, v *device.Convolution, images, outputs device.Operand, weight, bias uintptr) {
	given := [...]device.Operand{device.ToOutput: outputs, device.ToImage: images}
	var turned [2]device.Operand
	for pass, o := range given {
		var block device.Block
		turned[pass], block = b.scratch(c, v.DType, v.Batch, strides.Count(o.Shape[2:]), o.Shape[1])
		defer b.Free(block)
		if given[pass] = transposed(contiguous(o.Addr, v.DType, v.Batch, o.Shape[1], turned[pass].Shape[1])); device.Pass(pass) != v.Pass {
			b.copyElements(c, turned[pass], given[pass])
		}
	}
	b.convolveChannelsLast(c, v, turned[device.ToImage].Addr, weight, turned[device.ToOutput].Addr, bias)
	if v.Pass != device.ToWeight {
		b.copyElements(c, given[v.Pass], turned[v.Pass])
	}
}

// runRows launches a kernel of kernels/pixel_rows.cu, which writes so many elements.
func (b *Backend) runRows(c *device.Context, name string, v *device.Convolution, rows, images device.Operand, count int) {
	lanes := pieceBytes / v.DType.Size()
	if v.Channels%lanes != 0 || images.Addr%pieceBytes != 0 {
		lanes = 1
	}
	b.prepare(c, pixelRowsFamily.variant(lanes, needsWide(rows, images) || reachesFar(&v.Window), v.DType), name).
		addresses(rows.Addr, images.Addr).ints(count/lanes, rows.Strides[1]/lanes).
		divisors(v.Channels/lanes, strides.Count(v.Image[:]), strides.Count(v.Places[:])).window(&v.Window, v.Image[:]).run(count / lanes)
}
