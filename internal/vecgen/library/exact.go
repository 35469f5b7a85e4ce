package library

// These give the very bits that the scalar functions do.

func Maximum[T number](a, b T) T { return Where(Isnan(a), a, greater(a, b)) }
func Minimum[T number](a, b T) T { return Where(Isnan(a), a, lesser(a, b)) }

func Floored[T number](remainder, divisor T) T {
	return Where(remainder != 0 && (remainder < 0) != (divisor < 0), remainder+divisor, remainder)
}

// Fmod mends a quotient that was rounded up to a whole number.
func Fmod(x, y float64) float64 {
	quotient := Trunc(Abs(x) / Abs(y))
	rest := fma(-quotient, Abs(y), Abs(x))
	return leave(quotient >= 0x1p52, Copysign(Where(rest < 0, rest+Abs(y), rest), x))
}

func Floordiv[T float](x, y T) T {
	remainder := T(Fmod(float64(x), float64(y)))
	quotient := (x - remainder) / y
	quotient = Where(remainder != 0 && (remainder < 0) != (y < 0), quotient-1, quotient)
	whole := Floor(quotient)
	return Where(quotient == 0, Copysign(0, x/y), Where(quotient-whole > 0.5, whole+1, whole))
}

// rounder is so large that its last place is 1. Adding it rounds to a whole number, which the low bits then hold.
const rounder = 0x1.8p52

// toFloat and toInteger are exact for whole numbers below 2^51 in size.
func toFloat(x int64) float64   { return fromBits(x+bits(rounder)) - rounder }
func toInteger(x float64) int64 { return bits(x+rounder) - bits(rounder) }

func divide(x, y int64) (quotient, remainder int64) {
	whole := Trunc(toFloat(x) / toFloat(y))
	hard := y == 0 || shiftDown((x+0x1p50)|(y+0x1p50), 51) != 0
	return leave(hard, toInteger(whole)), toInteger(fma(-whole, toFloat(y), toFloat(x)))
}

func Idiv(x, y int64) int64 {
	quotient, _ := divide(x, y)
	return quotient
}

func Imod(x, y int64) int64 {
	_, remainder := divide(x, y)
	return remainder
}

func Ipow(base, exponent int64) int64 {
	power := int64(1)
	for bit := range int64(4) {
		power = Where(shiftDown(exponent, bit)&1 == 0, power, power*base)
		base = base * base
	}
	return leave(shiftDown(exponent, 4) != 0, power)
}

func Shr[T int64](x, count T) T {
	sign := Where[T](x < 0, -1, 0)
	return shiftDown(x^sign, count) ^ sign
}

// twoTo takes a whole number from -1022 to 1023.
func twoTo(n float64) float64 { return fromBits(Shl(bits(n+(rounder+1023)), 52)) }

func timesTwoTo(x, n float64) float64 { return leave(Abs(n) > 1000, x*twoTo(n)) }

func Ldexp[T float](x, exponent T) T {
	result := T(timesTwoTo(float64(x), float64(exponent)))
	if exponent != Trunc(exponent) {
		result = x * T(Exp2(float64(exponent)))
	}
	return result
}

func Binaryexponent(x float64) float64 {
	exponent := toFloat(shiftDown(bits(Abs(x)), 52)) - 1022
	return Where(x == 0, 0, leave(exponent == -1022 || exponent == 1025, exponent))
}

// euclid takes the remainder that is least in size. That is exact even if the quotient is a little off.
func euclid(a, b float64) float64 {
	for b != 0 {
		a, b = b, fma(-Rint(a/b), b, a)
	}
	return Abs(a)
}

func Gcd(x, y int64) int64 {
	hard := shiftDown((x+0x1p50)|(y+0x1p50), 51) != 0
	return leave(hard, toInteger(euclid(toFloat(Where(hard, 0, x)), toFloat(Where(hard, 0, y)))))
}

func Lcm(x, y int64) int64 {
	product := toInteger(toFloat(x)/greater(toFloat(Gcd(x, y)), 1)) * y
	return Where(product < 0, -product, product)
}
