package simd

import "unsafe"

func conjugate[T Float](n int, out, a, _, _ *T, _ T) {
	for i, v := range unsafe.Slice(a, n) {
		*Offset(out, i) = where(i%2 == 0, v, -v)
	}
}

func pair[T Float](n int, out, a, b, _ *T, _ T) {
	for i, v := range unsafe.Slice(a, n) {
		*Offset(out, 2*i), *Offset(out, 2*i+1) = v, *Offset(b, i)
	}
}

// pairBy returns a Pair that has a routine do the whole vectors.
func pairBy[T Float](vectors func(bytes int, out, a, b *T)) Pointwise[T] {
	size := int(unsafe.Sizeof(T(0)))
	return func(n int, out, a, b, _ *T, _ T) {
		whole := n &^ (VectorBytes/size - 1)
		if whole > 0 {
			vectors(whole*size, out, a, b)
		}
		if whole < n {
			pair(n-whole, Offset(out, 2*whole), Offset(a, whole), Offset(b, whole), nil, 0)
		}
	}
}
