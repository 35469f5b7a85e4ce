package cpu

import (
	"math"

	"gotensor/engine/cpu/simd"
	"gotensor/engine/errs"
)

// These are the functions that a schema's value expression may call.
// Each has a twin, prefixed gt_, in engine/cuda/kernels/math.cu, unless only host operators call it.

func where[T element](condition bool, a, b T) T {
	if condition {
		return a
	}
	return b
}

func isnan[T element](x T) bool { return math.IsNaN(float64(x)) }
func isinf[T element](x T) bool { return math.IsInf(float64(x), 0) }

// maximum and minimum return NaN if either argument is NaN.
func maximum[T element](a, b T) T { return where(a > b || isnan(a), a, b) }
func minimum[T element](a, b T) T { return where(a < b || isnan(a), a, b) }

func abs[T floating](x T) T         { return T(math.Abs(float64(x))) }
func acosh[T floating](x T) T       { return T(math.Acosh(float64(x))) }
func asinh[T floating](x T) T       { return T(math.Asinh(float64(x))) }
func atanh[T floating](x T) T       { return T(math.Atanh(float64(x))) }
func atan[T floating](x T) T        { return T(math.Atan(float64(x))) }
func ceil[T floating](x T) T        { return T(math.Ceil(float64(x))) }
func copysign[T floating](x, y T) T { return T(math.Copysign(float64(x), float64(y))) }
func cos[T floating](x T) T         { return T(math.Cos(float64(x))) }
func erf[T floating](x T) T         { return T(math.Erf(float64(x))) }
func erfc[T floating](x T) T        { return T(math.Erfc(float64(x))) }
func erfinv[T floating](x T) T      { return T(math.Erfinv(float64(x))) }
func expm1[T floating](x T) T       { return T(math.Expm1(float64(x))) }
func floor[T floating](x T) T       { return T(math.Floor(float64(x))) }
func fmod[T floating](x, y T) T     { return T(math.Mod(float64(x), float64(y))) }
func hypot[T floating](x, y T) T    { return T(math.Hypot(float64(x), float64(y))) }
func log1p[T floating](x T) T       { return T(math.Log1p(float64(x))) }
func rint[T floating](x T) T        { return T(math.RoundToEven(float64(x))) }
func sin[T floating](x T) T         { return T(math.Sin(float64(x))) }
func sqrt[T floating](x T) T        { return T(math.Sqrt(float64(x))) }
func tan[T floating](x T) T         { return T(math.Tan(float64(x))) }
func tanh[T floating](x T) T        { return T(math.Tanh(float64(x))) }
func trunc[T floating](x T) T       { return T(math.Trunc(float64(x))) }

// atan2 mends the sign, which math.Atan2 loses where y/x underflows.
func atan2[T floating](y, x T) T { return copysign(T(math.Atan2(float64(y), float64(x))), y) }

func logodds[T floating](p T) T { return log(p / (1 - p)) }

// sinc is sin(x)/x, with its limit at 0.
func sinc[T floating](x T) T { return where(x == 0, 1, sin(x)/x) }

// sincslope is the derivative of sinc(πx). It takes a series near 0, where the closed form cancels.
func sincslope[T floating](at T) T {
	x, angle := float64(at), math.Pi*float64(at)
	if u := angle * angle; math.Abs(x) < 0.03 {
		return T(-math.Pi * angle * (1./3 - u*(1./30-u*(1./840-u*(1./45360-u/3991680)))))
	}
	return T((math.Cos(angle) - math.Sin(angle)/angle) / x)
}

// ldexp is x * 2**exponent, with no overflow on the way for a whole exponent.
func ldexp[T floating](x, exponent T) T {
	if exponent != trunc(exponent) {
		return x * exp2(exponent)
	}
	const beyondRange = 2200
	return T(math.Ldexp(float64(x), int(max(-beyondRange, min(exponent, beyondRange)))))
}

func binaryexponent[T floating](x T) T {
	_, exponent := math.Frexp(float64(x))
	return T(exponent)
}

// floored moves a truncated remainder to the divisor's sign, as Python's % has it.
func floored[T element](remainder, divisor T) T {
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
func idiv[T integer](x, y T) T {
	if y == 0 {
		panic(errs.New(errs.Runtime, "ZeroDivisionError: an integer was divided by zero"))
	}
	return x / y
}

func imod[T integer](x, y T) T { return x - idiv(x, y)*y }

// ipow truncates a negative power to an integer.
func ipow[T integer](base, exponent T) T {
	if exponent < 0 && base != 1 && base+1 != 0 {
		return 0
	}
	power := T(1)
	for bits := uint64(exponent); bits != 0; bits >>= 1 {
		if bits&1 != 0 {
			power *= base
		}
		base *= base
	}
	return power
}

func unsignedSize[T integer](x T) uint64 { return uint64(where(x < 0, -x, x)) }

func gcd[T integer](x, y T) T {
	a, b := unsignedSize(x), unsignedSize(y)
	for b != 0 {
		a, b = b, a%b
	}
	return T(a)
}

func lcm[T integer](x, y T) T {
	if x == 0 {
		return 0
	}
	return T(unsignedSize(x / gcd(x, y) * y))
}

// shl and shr treat a negative count as one that shifts every bit out.
func shl[T integer](x, count T) T { return x << uint64(count) }
func shr[T integer](x, count T) T { return x >> uint64(count) }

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
	case -0.5:
		return 1 / sqrt(x)
	case -2:
		return T(simd.InverseSquare(float64(x)))
	}
	return pow(x, y)
}
