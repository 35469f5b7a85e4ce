package cpu

import (
	"gotensor/engine/cpu/conv"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

func (backend) Convolves(v *device.Convolution) bool {
	return v.DType == dtype.Float32 && conv.Suits[float32](v) || v.DType == dtype.Float64 && conv.Suits[float64](v)
}

func (backend) Convolve(c *device.Context, v *device.Convolution, image, weight, output, bias uintptr) {
	if v.DType == dtype.Float32 {
		conv.Compute(c, v, at[float32](image), at[float32](weight), at[float32](output), at[float32](bias))
	} else {
		conv.Compute(c, v, at[float64](image), at[float64](weight), at[float64](output), at[float64](bias))
	}
}
