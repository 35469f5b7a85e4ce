package cpu

import (
	"math"
	"unsafe"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
)

// The slow way, in float64, for a float32 set whose variance is so large that the usual steps might
// overflow or underflow. It needs the variances to be kept in float64.

const hugeVariance = 0x1p64

func (j *normalization[T]) varianceOf(set int) float64 {
	if j.wideVariance != nil {
		return *simd.Offset(j.wideVariance, set)
	}
	return float64(*simd.Offset(j.variance, set))
}

func (j *normalization[T]) setVariance(set int, variance float64) {
	switch {
	case j.wideVariance == nil:
		*simd.Offset(j.variance, set) = T(variance)
	case variance > hugeVariance:
		*simd.Offset(j.wideVariance, set) = variance
	default:
		*simd.Offset(j.wideVariance, set) = float64(T(variance))
	}
}

func (j *normalization[T]) isHuge(set int) bool {
	return j.wideVariance != nil && j.varianceOf(set) > hugeVariance
}

// eachStandardised visits each element of one channel of a set, with its offset.
func (j *normalization[T]) eachStandardised(set, channel int, visit func(at int, value float64)) {
	mean, factor := float64(*simd.Offset(j.mean, set)), j.wideInverseDeviation(set)
	for sample := range j.samples {
		pool.Heed()
		start := j.offset(sample, set, channel)
		for i, x := range unsafe.Slice(simd.Offset(j.in, start), j.length) {
			visit(start+i, (float64(x)-mean)*factor)
		}
	}
}

func (j *normalization[T]) wideInverseDeviation(set int) float64 {
	return 1 / math.Sqrt(j.varianceOf(set)+j.eps)
}

func (j *normalization[T]) rescaleHuge(set int) {
	for channel := range j.channels {
		parameter := set%j.groups*j.channels + channel
		gain, shift := float64(*simd.Offset(j.weight, parameter)), float64(*simd.Offset(j.bias, parameter))
		j.eachStandardised(set, channel, func(at int, value float64) { *simd.Offset(j.out, at) = T(value*gain + shift) })
	}
}

func (j *normalizationGradient[T]) hugeSet(set int) {
	weight := unsafe.Slice(simd.Offset(j.weight, set%j.groups*j.channels), j.channels)
	var shift, slope float64
	for channel, w := range weight {
		var sum, moment float64
		j.eachStandardised(set, channel, func(at int, value float64) {
			grad := float64(*simd.Offset(j.grad, at))
			sum, moment = sum+grad, moment+grad*value
		})
		*simd.Offset(j.weights, set*j.channels+channel), *simd.Offset(j.biases, set*j.channels+channel) = T(moment), T(sum)
		share := float64(w) / float64(j.count())
		shift, slope = shift+sum*share, slope+moment*share
	}
	if j.out == nil {
		return
	}
	factor := j.wideInverseDeviation(set)
	for channel, w := range weight {
		j.eachStandardised(set, channel, func(at int, value float64) {
			*simd.Offset(j.out, at) = T((float64(*simd.Offset(j.grad, at))*float64(w) - shift - value*slope) * factor)
		})
	}
}
