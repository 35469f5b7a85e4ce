package cuda

import (
	"slices"
	"testing"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// lowered sets a threshold for one test, so that small operands take the way of large ones.
func lowered(t *testing.T, threshold *int, value int) {
	before := *threshold
	t.Cleanup(func() { *threshold = before })
	*threshold = value
}

// convolving takes a row-major image, weight, output and bias. The GPU works on channels-last copies if v says so.
func convolving(v device.Convolution) work {
	return temporaries(func(b device.Backend, c *device.Context, given []device.Operand, temporary func(dtype.DType, ...int) device.Operand) {
		o, v := slices.Clone(given), v
		_, onGPU := b.(*Backend)
		if v.ChannelsLast = v.ChannelsLast && onGPU; v.ChannelsLast {
			for _, i := range []int{0, 2} {
				o[i] = transposed(temporary(v.DType, o[i].Shape[0], o[i].Shape[2], o[i].Shape[1]))
				copyOn(b, c, o[i], given[i])
				defer copyOn(b, c, given[i], o[i])
			}
		}
		if v.Pass == device.ToWeight {
			o[3].Addr = 0
		}
		b.(device.Convolver).Convolve(c, &v, o[0].Addr, o[1].Addr, o[2].Addr, o[3].Addr)
	})
}

func checkConvolution(t *testing.T, v device.Convolution) {
	t.Helper()
	for dim, extent := range v.Image {
		v.Places[dim] = (extent+2*v.Padding[dim]-v.Dilation[dim]*(v.Size[dim]-1)-1)/v.Stride[dim] + 1
	}
	channels, filters := v.Groups*v.Channels, v.Groups*v.Filters
	for _, v.Pass = range []device.Pass{device.ToOutput, device.ToImage, device.ToWeight} {
		for _, v.ChannelsLast = range []bool{false, true} {
			agree(t, exact, convolving(v),
				dense(v.DType, small, v.Batch, channels, strides.Count(v.Image[:])), dense(v.DType, small, filters, v.Channels, strides.Count(v.Size[:])),
				dense(v.DType, small, v.Batch, filters, strides.Count(v.Places[:])), dense(v.DType, small, max(channels, filters)))
		}
	}
}

var (
	unit             = [3]int{1, 1, 1}
	stridedWindow    = device.Window{Size: [3]int{1, 3, 2}, Stride: [3]int{1, 2, 1}, Padding: [3]int{0, 1, 0}, Dilation: unit}
	dilatedWindow    = device.Window{Size: [3]int{2, 1, 3}, Stride: [3]int{1, 1, 2}, Padding: [3]int{1, 0, 2}, Dilation: [3]int{1, 1, 2}}
	twoStripsWindow  = device.Window{Size: [3]int{1, 1, stripTaps + 3}, Stride: unit, Padding: [3]int{0, 0, 5}, Dilation: unit}
	onePixelWindow   = device.Window{Size: unit, Stride: unit, Dilation: unit}
	everyOtherWindow = device.Window{Size: unit, Stride: [3]int{1, 2, 2}, Dilation: unit}
)

func TestDepthwiseConvolution(t *testing.T) {
	bothWidths(t, func(t *testing.T) {
		lowered(t, &manyElements, 1)
		for i, w := range []device.Window{stridedWindow, dilatedWindow, twoStripsWindow} {
			for _, batch := range []int{2, 9} {
				checkConvolution(t, device.Convolution{
					Window: w, DType: dtype.Float32, Batch: batch, Groups: 3, Channels: 1, Filters: 1 + i%2, Image: [3]int{2, 5, 6},
				})
			}
		}
	})
}

func TestConvolutionByProducts(t *testing.T) {
	bothWidths(t, func(t *testing.T) {
		lowered(t, &manyElements, 1)
		// The batch goes in two unequal parts under the larger windows.
		lowered(t, &mostColumnBytes, 8000)
		for _, w := range []device.Window{stridedWindow, dilatedWindow, onePixelWindow, everyOtherWindow} {
			for i, channels := range []int{3, 4, 3, 8} {
				d := []dtype.DType{dtype.Float32, dtype.Float16}[i/2]
				checkConvolution(t, device.Convolution{Window: w, DType: d, Batch: 3, Groups: 1, Channels: channels, Filters: 5, Image: [3]int{2, 5, 6}})
			}
		}
	})
}
