package library

// The complex function name is Cname. Each leaves the arguments that are huge, tiny or not finite.

func Cisinf(z complex128) bool { return Isinf(real(z)) || Isinf(imag(z)) }

func leaveComplex(condition bool, z complex128) complex128 {
	return complex(leave(condition, real(z)), imag(z))
}

func norm(z complex128) float64 { return fma(real(z), real(z), imag(z)*imag(z)) }

// isModerate reports whether a sum of squares is far from overflow and from underflow.
func isModerate(square float64) bool { return square > 0x1p-500 && square < 0x1p500 }

func Cabs(z complex128) complex128 { return complex(Hypot(real(z), imag(z)), 0) }

func Cscale(z, factor complex128) complex128 {
	return complex(real(z)*real(factor), imag(z)*real(factor))
}

// Cquotient divides each part once if the divisor is real.
func Cquotient(z, by complex128) complex128 {
	c, d, square := Where(imag(by) == 0, 1, real(by)), imag(by), Where(imag(by) == 0, real(by), norm(by))
	isHard := !isModerate(norm(by)) || !(isModerate(norm(z)) || z == 0)
	return leaveComplex(isHard, complex((real(z)*c+imag(z)*d)/square, (imag(z)*c-real(z)*d)/square))
}

func Csqrt(z complex128) complex128 {
	major := Sqrt(0.5 * (Abs(real(z)) + Sqrt(norm(z))))
	minor := Where(z == 0, 0, 0.5*Abs(imag(z))/major)
	root := complex(Where(real(z) < 0, minor, major), Copysign(Where(real(z) < 0, major, minor), imag(z)))
	return leaveComplex(!(isModerate(norm(z)) || z == 0), root)
}

func Cexp(z complex128) complex128 {
	s, c := sincos(imag(z))
	size := Exp(leave(real(z) > 700, real(z)))
	return complex(size*c, size*s)
}

func Cexpm1(z complex128) complex128 {
	s, c := sincos(imag(z))
	x := leave(Abs(real(z)) > 700, real(z))
	return complex(lessOne(x)*c-Where(c > 0, s*s/(1+c), 1-c), Exp(x)*s)
}

// Clog adds back the rounding error of |z|², which matters where that is near 1. There 2 - square is about 1 / square.
func Clog(z complex128) complex128 {
	major, minor := greater(Abs(real(z)), Abs(imag(z))), lesser(Abs(imag(z)), Abs(real(z)))
	first := major * major
	square := fma(minor, minor, first)
	lost := fma(major, major, -first) + fma(minor, minor, first-square)
	size := ordinaryLog(square) + lost*greater(2-square, 0)
	return complex(leave(!isModerate(norm(z)), 0.5*size), Atan2(imag(z), real(z)))
}

// Clog1p takes the excess of |1+z|² over 1 if z is small, and else all of it.
func Clog1p(z complex128) complex128 {
	x, y, isSmall := real(z), imag(z), norm(z) < 0.25
	square := norm(complex(1+x, y))
	size := Log1p(fma(x, 2+x, y*y))
	if !isSmall {
		size = leave(!isModerate(square), ordinaryLog(square))
	}
	return complex(0.5*size, Atan2(y, 1+x))
}

func Cpow(base, exponent complex128) complex128 {
	size := Abs(real(exponent))
	if imag(exponent) == 0 && (size == 1 || size == 2 || real(exponent) == 3 || size == 0.5) {
		power := Where(size == 1, base, Where(size == 2, base*base, base*base*base))
		if size == 0.5 {
			power = Csqrt(base)
		}
		if real(exponent) < 0 {
			power = Cquotient(1, power)
		}
		return power
	}
	return leaveComplex(exponent == 0, Cexp(exponent*Clog(base)))
}

func sinhcosh(x float64) (s, c float64) {
	less1 := lessOne(leave(Abs(x) > 300, Abs(x)))
	inverse := 1 / (less1 + 1)
	return Copysign(0.5*fma(less1, inverse, less1), x), 0.5 * (less1 + 1 + inverse)
}

func Csinh(z complex128) complex128 {
	s, c := sincos(imag(z))
	sinh, cosh := sinhcosh(real(z))
	return complex(sinh*c, cosh*s)
}

func Ccosh(z complex128) complex128 {
	s, c := sincos(imag(z))
	sinh, cosh := sinhcosh(real(z))
	return complex(cosh*c, sinh*s)
}

// Ctanh has a divisor that can't cancel.
func Ctanh(z complex128) complex128 {
	s, c := sincos(imag(z))
	sinh, cosh := sinhcosh(real(z))
	divisor := fma(sinh, sinh, c*c)
	return complex(sinh*cosh/divisor, s*c/divisor)
}

// Csigmoid divides by |1 + exp(-|x| + iy)|², in terms that can't cancel.
func Csigmoid(z complex128) complex128 {
	s, c := sincos(imag(z))
	n, rest := reduced(-leave(Abs(real(z)) > 700, Abs(real(z))))
	e, gap := fma(rest, twoTo(n), twoTo(n)), -fma(rest, twoTo(n), twoTo(n)-1)
	raised := Where(c < 0, s*s/(1-c), 1+c)
	above := Where(real(z) < 0, e*Where(c < -0.5, raised-gap, c+e), fma(e, raised, gap))
	inverse := 1 / fma(gap, gap, 2*e*raised)
	return complex(above*inverse, e*s*inverse)
}

// timesI and overI keep the signs of zeros.
func timesI(z complex128) complex128 { return complex(-imag(z), real(z)) }
func overI(z complex128) complex128  { return complex(imag(z), -real(z)) }

func Csin(z complex128) complex128  { return overI(Csinh(timesI(z))) }
func Ccos(z complex128) complex128  { return Ccosh(timesI(z)) }
func Ctan(z complex128) complex128  { return overI(Ctanh(timesI(z))) }
func Casin(z complex128) complex128 { return overI(Casinh(timesI(z))) }
func Catan(z complex128) complex128 { return overI(Catanh(timesI(z))) }

func Csincslope(z complex128) complex128 {
	angle := Cscale(z, pi)
	u := angle * angle
	series := Cscale(angle, -pi) * (1.0/3 - u*(1.0/30-u*(1.0/840-u*(1.0/45360-Cscale(u, 1.0/3991680)))))
	return Where(norm(z) < 0.03*0.03, series, (Ccos(angle)-Csin(angle)/angle)/z)
}

// The inverse functions follow Kahan, as the scalar ones do.

func Cacosh(z complex128) complex128 {
	below, above := Csqrt(complex(real(z)-1, imag(z))), Csqrt(complex(real(z)+1, imag(z)))
	return complex(Asinh(real(below)*real(above)+imag(below)*imag(above)), 2*Atan2(imag(below), real(above)))
}

func Cacos(z complex128) complex128 {
	w := Cacosh(z)
	return complex(Abs(imag(w)), Copysign(real(w), -imag(z)))
}

func Casinh(z complex128) complex128 {
	x, y := real(z), imag(z)
	a, b := Csqrt(complex(1+y, -x)), Csqrt(complex(1-y, x))
	return complex(Asinh(real(a)*imag(b)-imag(a)*real(b)), Atan2(y, real(a)*real(b)-imag(a)*imag(b)))
}

func Catanh(z complex128) complex128 {
	x, y := real(z), imag(z)
	square := norm(complex(1-Abs(x), y))
	return leaveComplex(!isModerate(square), complex(Copysign(0.25*Log1p(4*Abs(x)/square), x), 0.5*Atan2(2*y, (1-x)*(1+x)-y*y)))
}

func Clogaddexp(a, b complex128) complex128 {
	high, low := Where(real(a) < real(b), b, a), Where(real(a) < real(b), a, b)
	return leaveComplex(Isinf(real(low)), high+Clog1p(Cexp(low-high)))
}
