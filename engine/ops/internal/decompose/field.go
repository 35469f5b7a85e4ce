package decompose

import (
	"math"
	"unsafe"
)

// Field lists the types of element. The compiler knows each one's size and alignment, so the tests on those
// here cost nothing, where a type switch would.
type Field interface {
	float32 | float64 | complex64 | complex128
}

func isComplex[T Field]() bool { return unsafe.Sizeof(T(0)) != unsafe.Alignof(T(0)) }
func isSingle[T Field]() bool  { return unsafe.Alignof(T(0)) == 4 }

func cast[To, From any](p *From) *To { return (*To)(unsafe.Pointer(p)) }

// parts shows elements as real numbers of their precision, of which a complex one is two.
func parts[R, T Field](values []T) []R {
	return unsafe.Slice(cast[R](unsafe.SliceData(values)), len(values)*int(unsafe.Sizeof(T(0))/unsafe.Sizeof(R(0))))
}

func realOf[T Field](v T) float64 {
	if unsafe.Alignof(v) == 4 {
		return float64(*(*float32)(unsafe.Pointer(&v)))
	}
	return *(*float64)(unsafe.Pointer(&v))
}

func imagOf[T Field](v T) float64 {
	switch {
	case unsafe.Sizeof(v) == unsafe.Alignof(v):
		return 0
	case unsafe.Alignof(v) == 4:
		return float64(imag(*(*complex64)(unsafe.Pointer(&v))))
	}
	return imag(*(*complex128)(unsafe.Pointer(&v)))
}

func widen[T Field](v T) complex128 { return complex(realOf(v), imagOf(v)) }

func fromReal[T Field](x float64) (v T) {
	if unsafe.Alignof(v) == 4 {
		*(*float32)(unsafe.Pointer(&v)) = float32(x)
	} else {
		*(*float64)(unsafe.Pointer(&v)) = x
	}
	return v
}

// narrow drops the imaginary part if T is real.
func narrow[T Field](z complex128) (v T) {
	switch {
	case unsafe.Sizeof(v) == unsafe.Alignof(v):
		return fromReal[T](real(z))
	case unsafe.Alignof(v) == 4:
		*(*complex64)(unsafe.Pointer(&v)) = complex64(z)
	default:
		*(*complex128)(unsafe.Pointer(&v)) = z
	}
	return v
}

func conj[T Field](v T) T {
	switch p := unsafe.Pointer(&v); {
	case unsafe.Sizeof(v) == unsafe.Alignof(v):
	case unsafe.Alignof(v) == 4:
		(*[2]float32)(p)[1] = -(*[2]float32)(p)[1]
	default:
		(*[2]float64)(p)[1] = -(*[2]float64)(p)[1]
	}
	return v
}

// magnitude is the cheap measure by which LAPACK picks pivots.
func magnitude[T Field](v T) float64 {
	if unsafe.Sizeof(v) == unsafe.Alignof(v) {
		return math.Abs(realOf(v))
	}
	return math.Abs(realOf(v)) + math.Abs(imagOf(v))
}

// epsilonOf returns the spacing of T's numbers above 1.
func epsilonOf[T Field]() float64 {
	if isSingle[T]() {
		return 0x1p-23
	}
	return 0x1p-52
}

// isModerate reports whether a sum of squares is far from overflow and from underflow.
func isModerate[T Field](square float64) bool {
	if isSingle[T]() {
		return square > 0x1p-80 && square < 0x1p100
	}
	return square > 0x1p-900 && square < 0x1p900
}
