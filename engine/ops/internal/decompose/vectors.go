package decompose

import (
	"math"

	"gotensor/engine/cpu/simd"
)

// shortVector is the length below which a plain loop is faster than a call of a vector routine.
const shortVector = 12

// dotParts is the dot product of two vectors' parts, as real numbers.
func dotParts[T Field](x, y []T) float64 {
	if isSingle[T]() {
		return dotReals(parts[float32](x), parts[float32](y))
	}
	return dotReals(parts[float64](x), parts[float64](y))
}

func dotReals[R simd.Float](x, y []R) float64 {
	if y = y[:len(x)]; len(x) >= shortVector {
		return float64(simd.LinearOf[R]().Dot(len(x), &x[0], &y[0]))
	}
	var sum R
	for i, v := range x {
		sum += v * y[i]
	}
	return float64(sum)
}

// addParts adds a real multiple of x to y.
func addParts[T Field](y, x []T, factor float64) {
	if isSingle[T]() {
		addReals(parts[float32](y), parts[float32](x), float32(factor))
	} else {
		addReals(parts[float64](y), parts[float64](x), factor)
	}
}

func addReals[R simd.Float](y, x []R, factor R) {
	if y = y[:len(x)]; len(x) >= shortVector {
		simd.MathOf[R]().Add(len(x), &y[0], &y[0], &x[0], nil, factor)
		return
	}
	for i, v := range x {
		y[i] += factor * v
	}
}

// addScaled adds factor * x to y.
func addScaled[T Field](y, x []T, factor T) {
	switch y = y[:len(x)]; {
	case !isComplex[T]():
		addParts(y, x, realOf(factor))
	case len(x) < shortVector/4:
		for i, v := range x {
			y[i] += factor * v
		}
	case isSingle[T]():
		simd.Complex32.Add(2*len(x), cast[float32](&y[0]), cast[float32](&x[0]), float32(realOf(factor)), float32(imagOf(factor)))
	default:
		simd.Complex64.Add(2*len(x), cast[float64](&y[0]), cast[float64](&x[0]), realOf(factor), imagOf(factor))
	}
}

// setScaled sets y, which may be x, to factor * x.
func setScaled[T Field](y, x []T, factor T) {
	y = y[:len(x)]
	switch {
	case len(x) >= shortVector && imagOf(factor) != 0 && isSingle[T]():
		simd.ScaleComplex(len(x), cast[complex64](&y[0]), cast[complex64](&x[0]), realOf(factor), imagOf(factor))
	case len(x) < shortVector || imagOf(factor) != 0:
		for i, v := range x {
			y[i] = factor * v
		}
	case isSingle[T]():
		simd.MathOf[float32]().Scale(len(parts[float32](x)), cast[float32](&y[0]), cast[float32](&x[0]), nil, nil, float32(realOf(factor)))
	default:
		simd.MathOf[float64]().Scale(len(parts[float64](x)), cast[float64](&y[0]), cast[float64](&x[0]), nil, nil, realOf(factor))
	}
}

// setTurned sets y to i * x, for complex vectors.
func setTurned[T Field](y, x []T) {
	if isSingle[T]() {
		simd.Complex32.Turn(2*len(x), cast[float32](&y[0]), cast[float32](&x[0]), nil, nil, 0)
	} else {
		simd.Complex64.Turn(2*len(x), cast[float64](&y[0]), cast[float64](&x[0]), nil, nil, 0)
	}
}

// conjugate works in place, on a vector that isn't empty.
func conjugate[T Field](x []T) {
	switch {
	case !isComplex[T]():
	case isSingle[T]():
		simd.MathOf[float32]().Conjugate(2*len(x), cast[float32](&x[0]), cast[float32](&x[0]), nil, nil, 0)
	default:
		simd.MathOf[float64]().Conjugate(2*len(x), cast[float64](&x[0]), cast[float64](&x[0]), nil, nil, 0)
	}
}

func divide[T Field](x []T, by T) {
	re, im := realOf(by), imagOf(by)
	switch square := re*re + im*im; {
	case im == 0 && isSingle[T]():
		divideReals(parts[float32](x), float32(re))
	case im == 0:
		divideReals(parts[float64](x), re)
	case isModerate[T](square):
		setScaled(x, x, narrow[T](complex(re/square, -im/square)))
	default:
		for i := range x {
			x[i] /= by
		}
	}
}

func divideReals[R simd.Float](x []R, by R) {
	if len(x) >= shortVector/2 {
		simd.MathOf[R]().DivBy(len(x), &x[0], &x[0], nil, nil, by)
		return
	}
	for i := range x {
		x[i] /= by
	}
}

// shift multiplies by a power of two, which may be too large to be a T.
func shift[T Field](x []T, exponent int) {
	if exponent != 0 {
		setScaled(x, x, fromReal[T](math.Ldexp(1, exponent/2)))
		setScaled(x, x, fromReal[T](math.Ldexp(1, exponent-exponent/2)))
	}
}

// largestPart returns the greatest magnitude of a real or an imaginary part, which is NaN if any is.
func largestPart[T Field](x []T) float64 {
	if isSingle[T]() {
		return largestReal(parts[float32](x))
	}
	return largestReal(parts[float64](x))
}

func largestReal[R simd.Float](x []R) float64 {
	if routines := simd.LinearOf[R](); len(x) >= shortVector {
		return float64(max(routines.Max(len(x), &x[0]), -routines.Min(len(x), &x[0])))
	}
	largest := 0.0
	for _, v := range x {
		largest = max(largest, math.Abs(float64(v)))
	}
	return largest
}

// findLargest returns the place of a real vector's first element of the greatest magnitude, or -1 if it has a NaN.
func findLargest[T Field](x []T) int {
	if isSingle[T]() {
		return findLargestReal(parts[float32](x))
	}
	return findLargestReal(parts[float64](x))
}

func findLargestReal[R simd.Float](x []R) int {
	routines, n := simd.LinearOf[R](), len(x)
	greatest, least := routines.Max(n, &x[0]), routines.Min(n, &x[0])
	switch {
	case greatest > -least:
		return routines.FindEqual(n, &x[0], greatest)
	case greatest < -least:
		return routines.FindEqual(n, &x[0], least)
	case greatest == -least:
		return min(routines.FindEqual(n, &x[0], greatest), routines.FindEqual(n, &x[0], least))
	}
	return -1
}

// rotate replaces x with c*x + s*y, and y with c*y - s*x.
func rotate[R simd.Float](x, y []R, c, s R) {
	if y = y[:len(x)]; len(x) >= shortVector/2 {
		simd.FactorsOf[R]().Rotate(len(x), &x[0], &y[0], c, s)
		return
	}
	for i, v := range x {
		x[i], y[i] = c*v+s*y[i], c*y[i]-s*v
	}
}

// length is math.Hypot, which is slow, and needed only for extreme sizes.
func length(x, y float64) float64 {
	if square := x*x + y*y; isModerate[float64](square) {
		return math.Sqrt(square)
	}
	return math.Hypot(x, y)
}

// quotient is a / b, without the runtime's slow care where their sizes need none.
func quotient(a, b complex128) complex128 {
	square := real(b)*real(b) + imag(b)*imag(b)
	switch {
	case !isModerate[float64](square) || !isModerate[float64](real(a)*real(a)+imag(a)*imag(a)) && a != 0:
		return a / b
	case imag(b) == 0:
		return complex(real(a)/real(b), imag(a)/real(b))
	}
	a *= complex(real(b), -imag(b))
	return complex(real(a)/square, imag(a)/square)
}
