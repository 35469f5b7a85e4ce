package simd

import (
	"math"
	"math/cmplx"
	"unsafe"
)

// Complex is a real part and an imaginary one.
type Complex[T Float] = [2]T

// ComplexLanes returns how many complex numbers fill a vector.
func ComplexLanes[T Float]() int { return VectorBytes / int(unsafe.Sizeof(Complex[T]{})) }

// GreatestRadix is the greatest for which Fourier has passes. It has none for 6.
const GreatestRadix = 8

// Fourier holds the steps of Fourier transforms. They take matrices without gaps, in which each column is a
// signal. A width is a multiple of ComplexLanes, and no count is 0. Signs is (0, -0) for the forward transform,
// and (-0, 0) for the inverse.
type Fourier[T Float] struct {
	Pass     [GreatestRadix + 1]Pass[T]
	LastPass [GreatestRadix + 1]LastPass[T]
	// Odd transforms 2*half + 1 rows. Roots holds exp(2πijk / rows) for j and k from 1 to half, and spare has
	// room for a vector for each row.
	Odd func(half, width int, data, roots, signs, spare *Complex[T])
	// Weigh multiplies each row by its weight. Out may be in.
	Weigh func(rows, width int, out, in, weights *Complex[T])
	// Multiply takes any n, and rounds each real product, so that a number times its conjugate is real.
	// Out may be an input.
	Multiply func(n int, out, a, b *Complex[T])
	// UntangleRows is [UntanglePair] in place, for the rows from low upward and from high downward.
	UntangleRows func(pairs, width int, low, high, weights *Complex[T])
	// Untangle is UntanglePair for n elements, a multiple of ComplexLanes, from low upward and from high downward.
	Untangle func(n int, outLow, outHigh, low, high, weights *Complex[T])
}

// Pass takes blocks of (radix, count) rows, and transforms each along its first dimension. Then it multiplies
// row (k, i) by twiddles[i*(radix-1) + k-1], unless k is 0.
type Pass[T Float] func(blocks, count, width int, data, twiddles, signs *Complex[T])

// LastPass transforms blocks of radix rows, and writes row k of block i, scaled, to row places[i] + k*apart.
type LastPass[T Float] func(blocks, width int, out *Complex[T], apart int, places *int32, in, signs *Complex[T], scale T)

var fourier32, fourier64 = portableFourier[float32](), portableFourier[float64]()

// FourierOf returns the fastest Fourier routines for T.
func FourierOf[T Float]() *Fourier[T] {
	if routines, ok := any(&fourier32).(*Fourier[T]); ok {
		return routines
	}
	return any(&fourier64).(*Fourier[T])
}

func wide[T Float](z Complex[T]) complex128    { return complex(float64(z[0]), float64(z[1])) }
func rounded[T Float](z complex128) Complex[T] { return Complex[T]{T(real(z)), T(imag(z))} }

// UntanglePair is the step between a real signal's spectrum and that of the signal read as complex numbers.
func UntanglePair[T Float](low, high, weight Complex[T]) (Complex[T], Complex[T]) {
	a, b := wide(low), cmplx.Conj(wide(high))
	even, odd := a+b, (a-b)*wide(weight)
	return rounded[T](even + odd), rounded[T](complex(real(even-odd), 0-imag(even-odd)))
}

// Root returns exp(2πik/n), for k from 0. It is exact on the axes, and as symmetric as the circle.
func Root(k, n int) complex128 {
	// The angle from the nearest axis is small enough to be accurate.
	quarter := (8*(k%n) + n) / (2 * n)
	sin, cos := math.Sincos(math.Pi / 2 * (float64(4*(k%n)-quarter*n) / float64(n)))
	return [...]complex128{complex(cos, sin), complex(0-sin, cos), complex(-cos, 0-sin), complex(sin, -cos)}[quarter%4]
}

// butterflies transforms the columns of a matrix whose rows start step apart, and hands each result to emit.
func butterflies[T Float](roots []complex128, width int, in *Complex[T], step int, signs *Complex[T], emit func(k, column int, z complex128)) {
	radix, direction := len(roots), 1
	if math.Signbit(float64(signs[1])) {
		direction = radix - 1
	}
	legs := make([]complex128, 0, 64)[:radix]
	for column := range width {
		for j := range legs {
			legs[j] = wide(*Offset(in, j*step+column))
		}
		for k := range legs {
			sum, place, stride := legs[0], 0, k*direction%radix
			for _, z := range legs[1:] {
				if place += stride; place >= radix {
					place -= radix
				}
				sum += z * roots[place]
			}
			emit(k, column, sum)
		}
	}
}

func rootsOf(n int) []complex128 {
	roots := make([]complex128, n)
	for k := range roots {
		roots[k] = Root(k, n)
	}
	return roots
}

func portableFourier[T Float]() Fourier[T] {
	f := Fourier[T]{Odd: odd[T], Weigh: weigh[T], Multiply: multiplyComplex[T], UntangleRows: untangleRows[T], Untangle: untangle[T]}
	for _, radix := range []int{1, 2, 3, 4, 5, 7, 8} {
		roots := rootsOf(radix)
		f.Pass[radix] = func(blocks, count, width int, data, twiddles, signs *Complex[T]) {
			for i := range blocks * count {
				first := Offset(data, (i/count*radix*count+i%count)*width)
				butterflies(roots, width, first, count*width, signs, func(k, column int, z complex128) {
					if k > 0 {
						z *= wide(*Offset(twiddles, i%count*(radix-1)+k-1))
					}
					*Offset(first, k*count*width+column) = rounded[T](z)
				})
			}
		}
		f.LastPass[radix] = func(blocks, width int, out *Complex[T], apart int, places *int32, in, signs *Complex[T], scale T) {
			for i, place := range unsafe.Slice(places, blocks) {
				butterflies(roots, width, Offset(in, i*radix*width), width, signs, func(k, column int, z complex128) {
					*Offset(out, (int(place)+k*apart)*width+column) = Complex[T]{T(real(z)) * scale, T(imag(z)) * scale}
				})
			}
		}
	}
	return f
}

func odd[T Float](half, width int, data, _, signs, _ *Complex[T]) {
	butterflies(rootsOf(2*half+1), width, data, width, signs, func(k, column int, z complex128) { *Offset(data, k*width+column) = rounded[T](z) })
}

func weigh[T Float](rows, width int, out, in, weights *Complex[T]) {
	for r, weight := range unsafe.Slice(weights, rows) {
		for i, z := range row(in, r*width, width) {
			*Offset(out, r*width+i) = rounded[T](wide(z) * wide(weight))
		}
	}
}

func multiplyComplex[T Float](n int, out, a, b *Complex[T]) {
	for i, x := range unsafe.Slice(a, n) {
		y := *Offset(b, i)
		*Offset(out, i) = Complex[T]{T(x[0]*y[0]) - T(x[1]*y[1]), T(x[1]*y[0]) + T(x[0]*y[1])} //nolint:unconvert // They round the products.
	}
}

func untangleRows[T Float](pairs, width int, low, high, weights *Complex[T]) {
	for r, weight := range unsafe.Slice(weights, pairs) {
		for i := range width {
			a, b := Offset(low, i+r*width), Offset(high, i-r*width)
			*a, *b = UntanglePair(*a, *b, weight)
		}
	}
}

func untangle[T Float](n int, outLow, outHigh, low, high, weights *Complex[T]) {
	for i, weight := range unsafe.Slice(weights, n) {
		*Offset(outLow, i), *Offset(outHigh, -i) = UntanglePair(*Offset(low, i), *Offset(high, -i), weight)
	}
}

// TransposePairs is Linear.Transpose for elements that are pairs. The steps count single numbers.
var TransposePairs Rows[float64] = transposePairs

func transposePairs(out *float64, outStep int, in *float64, inStep, width, height int) {
	for r := range height {
		for i := range width {
			copy(row(out, r*outStep+2*i, 2), row(in, i*inStep+2*r, 2))
		}
	}
}
