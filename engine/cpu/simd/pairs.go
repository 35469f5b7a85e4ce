package simd

import (
	"math"
	"unsafe"
)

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

// AddComplexProducts sets out to a + s*b*c, for n/2 complex numbers. It calculates in float64.
var AddComplexProducts = addComplexProducts

func addComplexProducts(n int, out, a, b, c *float32, s float64) {
	for i := 0; i < n; i += 2 {
		read := func(x *float32) complex128 { return wide(Complex[float32](row(x, i, 2))) }
		sum, product := read(a), read(b)*read(c)
		*Offset(out, i), *Offset(out, i+1) = float32(math.FMA(s, real(product), real(sum))), float32(math.FMA(s, imag(product), imag(sum)))
	}
}
