package simd

import (
	"math"
	"unsafe"

	"gotensor/engine/dtype"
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

// ComplexProducts holds the routines, if any, that set out to the product of each column of complex numbers. The width is
// at least 2. They round as Go does when it multiplies a complex128 of 1 by each element in turn.
var ComplexProducts map[dtype.DType]ColumnProducts

// ColumnProducts takes rows that start inStep elements apart.
type ColumnProducts func(out *complex128, in *byte, inStep, width, height int)

// ComplexRowSums holds the routines, if any, that set out to the sum of each row of complex numbers.
var ComplexRowSums map[dtype.DType]RowSums

// RowSums takes rows that start inStep elements apart. Each lane of four vectors adds its terms in turn.
type RowSums func(out, in *byte, inStep, width, height int)

// ScaleComplex multiplies n elements by re + i*im, in float64. Out may be the very same elements as in.
var ScaleComplex = scaleComplex

func scaleComplex(n int, out, in *complex64, re, im float64) {
	for i, v := range unsafe.Slice(in, n) {
		*Offset(out, i) = complex64(complex128(v) * complex(re, im))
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
