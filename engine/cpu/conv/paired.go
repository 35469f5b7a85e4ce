package conv

import (
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

// summed returns the size that v's pass sums over, besides the taps and the places.
func summed(v *device.Convolution) *int {
	return [...]*int{device.ToOutput: &v.Channels, device.ToImage: &v.Filters, device.ToWeight: &v.Batch}[v.Pass]
}

// SuitsPairs reports whether [ComputePaired] takes v.
func SuitsPairs(v *device.Convolution) bool {
	columns := v.Filters
	if v.Pass == device.ToImage {
		columns = v.Channels
	}
	return *summed(v) > 1 && 2*columns > simd.PanelColumns[float32]()
}

// ComputePaired is Compute for factors of bfloat16, as [simd.Paired] takes them. They are paired along a group's
// channels for an output, along its filters for an image, and along the batch for a weight.
func ComputePaired(c *device.Context, v *device.Convolution, image, weight, output, bias *float32) {
	halved := *v
	*summed(&halved) = strides.CeilDiv(*summed(v), 2)
	p := newProblem[float32](&halved)
	p.multiply, p.multiplySeveral = simd.Paired.Gathered, simd.Paired.GatheredPanels
	p.compute(c, &halved, image, weight, output, bias)
}
