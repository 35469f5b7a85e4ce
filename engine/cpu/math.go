package cpu

import (
	"math"

	"gotensor/engine/errs"
)

// These are the functions that a schema's value expression may call.
// Each has a twin, prefixed gt_, in engine/cuda/kernels/math.cu.

func where[T number](condition bool, a, b T) T {
	if condition {
		return a
	}
	return b
}

func isnan[T number](x T) bool { return math.IsNaN(float64(x)) }
func isinf[T number](x T) bool { return math.IsInf(float64(x), 0) }

// maximum and minimum return NaN if either argument is NaN.
func maximum[T number](a, b T) T { return where(a > b || isnan(a), a, b) }
func minimum[T number](a, b T) T { return where(a < b || isnan(a), a, b) }

func abs[T floating](x T) T         { return T(math.Abs(float64(x))) }
func acos[T floating](x T) T        { return T(math.Acos(float64(x))) }
func asin[T floating](x T) T        { return T(math.Asin(float64(x))) }
func atan[T floating](x T) T        { return T(math.Atan(float64(x))) }
func atan2[T floating](y, x T) T    { return T(math.Atan2(float64(y), float64(x))) }
func ceil[T floating](x T) T        { return T(math.Ceil(float64(x))) }
func copysign[T floating](x, y T) T { return T(math.Copysign(float64(x), float64(y))) }
func cos[T floating](x T) T         { return T(math.Cos(float64(x))) }
func cosh[T floating](x T) T        { return T(math.Cosh(float64(x))) }
func erf[T floating](x T) T         { return T(math.Erf(float64(x))) }
func erfc[T floating](x T) T        { return T(math.Erfc(float64(x))) }
func erfinv[T floating](x T) T      { return T(math.Erfinv(float64(x))) }
func exp[T floating](x T) T         { return T(math.Exp(float64(x))) }
func expm1[T floating](x T) T       { return T(math.Expm1(float64(x))) }
func floor[T floating](x T) T       { return T(math.Floor(float64(x))) }
func fmod[T floating](x, y T) T     { return T(math.Mod(float64(x), float64(y))) }
func hypot[T floating](x, y T) T    { return T(math.Hypot(float64(x), float64(y))) }
func log[T floating](x T) T         { return T(math.Log(float64(x))) }
func log10[T floating](x T) T       { return T(math.Log10(float64(x))) }
func log1p[T floating](x T) T       { return T(math.Log1p(float64(x))) }
func log2[T floating](x T) T        { return T(math.Log2(float64(x))) }
func pow[T floating](x, y T) T      { return T(math.Pow(float64(x), float64(y))) }
func rint[T floating](x T) T        { return T(math.RoundToEven(float64(x))) }
func sin[T floating](x T) T         { return T(math.Sin(float64(x))) }
func sinh[T floating](x T) T        { return T(math.Sinh(float64(x))) }
func sqrt[T floating](x T) T        { return T(math.Sqrt(float64(x))) }
func tan[T floating](x T) T         { return T(math.Tan(float64(x))) }
func tanh[T floating](x T) T        { return T(math.Tanh(float64(x))) }
func trunc[T floating](x T) T       { return T(math.Trunc(float64(x))) }

// floored moves a truncated remainder to the divisor's sign, as Python's % has it.
func floored[T number](remainder, divisor T) T {
	return where(remainder != 0 && (remainder < 0) != (divisor < 0), remainder+divisor, remainder)
}

// floordiv is Python's // on floats. Flooring x/y would be off by one where that rounds up.
func floordiv[T floating](x, y T) T {
	if y == 0 {
		return x / y
	}
	remainder := fmod(x, y)
	quotient := (x - remainder) / y
	if remainder != 0 && (remainder < 0) != (y < 0) {
		quotient--
	}
	if quotient == 0 {
		return copysign(0, x/y)
	}
	whole := floor(quotient)
	return where(quotient-whole > 0.5, whole+1, whole)
}

// idiv and imod are truncating integer division and its remainder.
func idiv(x, y int64) int64 {
	if y == 0 {
		panic(errs.New(errs.Runtime, "ZeroDivisionError: an integer was divided by zero"))
	}
	return x / y
}

func imod(x, y int64) int64 { return x - idiv(x, y)*y }

// ipow truncates a negative power to an integer.
func ipow(base, exponent int64) int64 {
	if exponent < 0 && base != 1 && base != -1 {
		return 0
	}
	power := int64(1)
	for bits := uint64(exponent); bits != 0; bits >>= 1 {
		if bits&1 != 0 {
			power *= base
		}
		base *= base
	}
	return power
}

// shl and shr treat a negative count as one that shifts every bit out.
func shl(x, count int64) int64 { return x << uint64(count) }
func shr(x, count int64) int64 { return x >> uint64(count) }

// power is pow, with the commonest exponents done by quicker means.
func power[T floating](x, y T) T {
	switch y {
	case 1:
		return x
	case 2:
		return x * x
	case 3:
		return x * x * x
	case 0.5:
		return sqrt(x)
	}
	return pow(x, y)
}
