package cpu

import (
	"gotensor/engine/cpu/conv"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

func (backend) Convolves(v *device.Convolution) bool {
	return v.DType.Compute() == dtype.Float32 && conv.Suits[float32](v) || v.DType == dtype.Float64 && conv.Suits[float64](v)
}

func (backend) Convolve(c *device.Context, v *device.Convolution, image, weight, output, bias uintptr) {
	switch v.DType {
	case dtype.Float32:
		conv.Compute(c, v, at[float32](image), at[float32](weight), at[float32](output), at[float32](bias))
	case dtype.Float64:
		conv.Compute(c, v, at[float64](image), at[float64](weight), at[float64](output), at[float64](bias))
	default:
		convolveHalves(c, v, [...]uintptr{device.ToImage: image, device.ToWeight: weight, device.ToOutput: output, biasPlace: bias})
	}
}

// biasPlace follows the operands that the passes name.
const biasPlace = device.ToWeight + 1

// convolveHalves sums in float32. The factors are widened, or paired along a dimension that the pass sums over.
// A depthwise routine reads and writes images where they lie.
func convolveHalves(c *device.Context, v *device.Convolution, addrs [biasPlace + 1]uintptr) {
	isPaired := v.DType == dtype.BFloat16 && simd.Paired != nil && conv.SuitsPairs(v)
	inPlace := conv.SuitsHalves(v)
	var narrow, wide [len(addrs)]device.Operand
	for i, addr := range addrs {
		place := device.Pass(i)
		shape := aroundSummed(v, place)
		narrow[i] = device.Operand{Addr: addr, DType: v.DType, Shape: shape, Strides: strides.Contiguous(shape)}
		switch {
		case addr == 0:
		case inPlace && (place == device.ToImage || place == device.ToOutput):
			wide[i] = narrow[i]
		case isPaired && place != v.Pass && place != biasPlace:
			if shape[2] == 1 {
				narrow[i].Strides[2] = 0 // The elements of each pair are adjacent already.
			}
			p := newPairs(&narrow[i])
			defer p.free()
			p.fill(c)
			wide[i].Addr = p.address()
		default:
			var memory scratch
			wide[i], memory = newOperand(shape, dtype.Float32)
			defer memory.free()
			if place != v.Pass {
				copyOperand(c, wide[i], narrow[i])
			}
		}
	}
	compute := conv.Compute[float32]
	if isPaired {
		compute = conv.ComputePaired
	} else if inPlace {
		compute = conv.ComputeHalves
	}
	of := func(place device.Pass) *float32 { return at[float32](wide[place].Addr) }
	compute(c, v, of(device.ToImage), of(device.ToWeight), of(device.ToOutput), of(biasPlace))
	if !inPlace {
		copyOperand(c, narrow[v.Pass], wide[v.Pass])
	}
}

// aroundSummed returns an operand's shape as three sizes. For a factor, the middle one is what the pass sums over:
// a group's channels or filters, or the batch.
func aroundSummed(v *device.Convolution, place device.Pass) []int {
	taps, planes, area := strides.Count(v.Size[:]), v.Channels, strides.Count(v.Image[:])
	if place == device.ToOutput || place == biasPlace && v.Pass == device.ToOutput {
		planes, area = v.Filters, strides.Count(v.Places[:])
	}
	switch {
	case place == biasPlace:
		return []int{1, v.Groups, planes}
	case place == device.ToWeight && v.Pass == device.ToImage:
		return []int{v.Groups, v.Filters, v.Channels * taps}
	case place == device.ToWeight:
		return []int{v.Groups * v.Filters, v.Channels, taps}
	case v.Pass == device.ToWeight:
		return []int{1, v.Batch, v.Groups * planes * area}
	case v.ChannelsLast:
		return []int{v.Batch * area * v.Groups, planes, 1}
	}
	return []int{v.Batch * v.Groups, planes, area}
}
