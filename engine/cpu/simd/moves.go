package simd

import "unsafe"

// Reverse copies elements of 1, 2, 4 or 8 bytes in reverse order. The slices have one length, and don't overlap.
var Reverse = reverse

// Copy is the built-in copy for slices of one length. It leaves a long result in
// the cache, where the next kernel looks for it.
var Copy = func(out, in []byte) { copy(out, in) }

// EveryOther sets out[i] to the element 2i of in.
var EveryOther = everyOther

// Repeat fills a slice with the bytes of a word, which repeats with a period that divides the length.
var Repeat = repeat

func reverse(out, in []byte, size int) {
	switch size {
	case 1:
		reverseAs[uint8](out, in)
	case 2:
		reverseAs[uint16](out, in)
	case 4:
		reverseAs[uint32](out, in)
	default:
		reverseAs[uint64](out, in)
	}
}

func reverseAs[T any](out, in []byte) {
	n := len(out) / int(unsafe.Sizeof(*new(T)))
	to := unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(out))), n)
	for i, v := range unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(in))), n) {
		to[n-1-i] = v
	}
}

func everyOther(out []uint32, in *uint32) {
	for i := range out {
		out[i] = *Offset(in, 2*i)
	}
}

func repeat(out []byte, word uint64) {
	for filled := copy(out, (*[8]byte)(unsafe.Pointer(&word))[:]); filled < len(out); {
		filled += copy(out[filled:], out[:filled])
	}
}
