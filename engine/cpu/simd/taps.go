package simd

import (
	"math"
	"unsafe"
)

// Weight lists what rows are mixed in. An int32 is a byte, or a weight of 16 bits in fixed point.
type Weight interface{ Float | int32 }

// Tap is one term of a weighted sum of rows.
type Tap[T Weight] struct {
	Row    int
	Weight T
}

// TapMixer sets each row i of out to the sum of taps[starts[i]:starts[i+1]], which name rows of in. For
// int32, so many bits of a weight follow its point, and the sum is rounded to a byte.
type TapMixer[T Weight] func(out *T, outStep int, in *T, inStep, width, height int, starts *int, taps *Tap[T], bits int32)

var tapMixers = [...]any{TapMixer[float32](mixTaps[float32]), TapMixer[float64](mixTaps[float64]), TapMixer[int32](mixTaps[int32])}

// TapMixerOf returns the fastest TapMixer for T.
func TapMixerOf[T Weight]() (mixer TapMixer[T]) {
	for _, each := range tapMixers {
		if found, ok := each.(TapMixer[T]); ok {
			mixer = found
		}
	}
	return mixer
}

func mixTaps[T Weight](out *T, outStep int, in *T, inStep, width, height int, starts *int, taps *Tap[T], bits int32) {
	bounds := unsafe.Slice(starts, height+1)
	for r := range height {
		totals := row(out, r*outStep, width)
		clear(totals)
		for _, tap := range unsafe.Slice(taps, bounds[r+1])[bounds[r]:] {
			for i, v := range row(in, tap.Row*inStep, width) {
				totals[i] += tap.Weight * v
			}
		}
		if sums, areBytes := any(totals).([]int32); areBytes {
			for i, sum := range sums {
				sums[i] = min(max((sum+1<<bits>>1)>>bits, 0), math.MaxUint8)
			}
		}
	}
}
