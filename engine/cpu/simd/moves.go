package simd

import "unsafe"

// Reverse copies elements of some bytes in reverse order. The slices have one length, and don't overlap.
var Reverse = reverse

// ReverseGroups is Reverse for each group of so many elements.
var ReverseGroups = reverseGroups

func reverseGroups(out, in []byte, size, group int) {
	for bytes := size * group; len(out) > 0; out, in = out[bytes:], in[bytes:] {
		Reverse(out[:bytes], in[:bytes], size)
	}
}

// Copy is the built-in copy for slices of one length. It leaves a long result in
// the cache, where the next kernel looks for it.
var Copy = func(out, in []byte) { copy(out, in) }

// MostWoven is the most lines that Weave and Unweave take.
const MostWoven = 4

// Weave interleaves two or more lines, which start lineBytes apart, of n elements of some size. Unweave takes one
// line back out. Both return how many elements of a line they did, from its start. The rest is left to a plain loop.
var (
	Weave   = func(n int, out, in uintptr, lineBytes, size, lines int) int { return 0 }
	Unweave = func(n int, out, in uintptr, size, lines int) int { return 0 }
)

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
	case 8:
		reverseAs[uint64](out, in)
	default:
		for at := 0; at < len(out); at += size {
			copy(out[at:at+size], in[len(in)-at-size:])
		}
	}
}

func reverseAs[T any](out, in []byte) {
	n := len(out) / int(unsafe.Sizeof(*new(T)))
	to := unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(out))), n)
	for i, v := range unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(in))), n) {
		to[n-1-i] = v
	}
}

func repeat(out []byte, word uint64) {
	for filled := copy(out, (*[8]byte)(unsafe.Pointer(&word))[:]); filled < len(out); {
		filled += copy(out[filled:], out[:filled])
	}
}
