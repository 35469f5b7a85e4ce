//go:build !noasm

package simd

import (
	"math"
	"unsafe"
)

func installMoves() {
	// An order reverses the elements of a size in half a vector.
	var orders [9][16]byte
	for size := 1; size < len(orders); size *= 2 {
		for i := range orders[size] {
			orders[size][i] = byte(16 - size - i/size*size + i%size)
		}
	}
	Reverse = func(out, in []byte, size int) {
		if len(out) < VectorBytes {
			reverse(out, in, size)
			return
		}
		reverseVectors(len(out), &out[0], &in[0], &orders[size])
	}
	Copy = func(out, in []byte) {
		const long = 32 << 10
		apart := int(uintptr(unsafe.Pointer(unsafe.SliceData(out))) - uintptr(unsafe.Pointer(unsafe.SliceData(in))))
		if len(out) < long || max(apart, -apart) < len(out) {
			copy(out, in)
			return
		}
		copyVectors(len(out), &out[0], &in[0])
	}
	EveryOther = func(out []uint32, in *uint32) {
		// The assembly reads whole pairs, and the last element has no partner.
		paired := len(out) - 1
		if 4*paired < VectorBytes {
			everyOther(out, in)
			return
		}
		everyOtherVectors(4*paired, cast[byte](&out[0]), cast[byte](in))
		out[paired] = *Offset(in, 2*paired)
	}
	Repeat = func(out []byte, word uint64) {
		if len(out) < VectorBytes {
			repeat(out, word)
			return
		}
		repeatVectors(len(out), &out[0], math.Float64frombits(word))
	}
	tapMixers = [...]any{tapMixer[float32](mixTaps32), tapMixer[float64](mixTaps64), tapMixer[int32](mixByteTaps32)}
}

// tapMixer gives a routine its types. The assembly declares its elements as floats of their size.
func tapMixer[T Weight, F Float](routine func(*F, int, *F, int, int, int, *int, *byte, int32)) TapMixer[T] {
	return func(out *T, outStep int, in *T, inStep, width, height int, starts *int, taps *Tap[T], bits int32) {
		routine(cast[F](out), outStep, cast[F](in), inStep, width, height, starts, cast[byte](taps), bits)
	}
}

func cast[To, From any](p *From) *To { return (*To)(unsafe.Pointer(p)) }
