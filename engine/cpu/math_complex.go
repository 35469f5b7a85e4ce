package cpu

import (
	"math"
	"math/cmplx"
)

// These are the functions that a schema's complex expression may call, each without its "c".

func cwhere(condition bool, a, b complex128) complex128 {
	if condition {
		return a
	}
	return b
}

func cisnan(z complex128) bool { return math.IsNaN(real(z)) || math.IsNaN(imag(z)) }
func cisinf(z complex128) bool { return cmplx.IsInf(z) }

func cangle(z complex128) complex128 { return complex(cmplx.Phase(z), 0) }
func ccos(z complex128) complex128   { return cmplx.Cos(z) }
func ccosh(z complex128) complex128  { return cmplx.Cosh(z) }
func cexp(z complex128) complex128   { return cmplx.Exp(z) }
func clog(z complex128) complex128   { return cmplx.Log(z) }
func csin(z complex128) complex128   { return cmplx.Sin(z) }
func csinh(z complex128) complex128  { return cmplx.Sinh(z) }
func csqrt(z complex128) complex128  { return cmplx.Sqrt(z) }

// ctan swaps the parts, since a product with i would make an infinite one NaN.
func ctan(z complex128) complex128 {
	w := ctanh(complex(-imag(z), real(z)))
	return complex(imag(w), -real(w))
}

// isModerate reports whether a sum of squares is far from overflow and from underflow.
func isModerate(square float64) bool { return square > 0x1p-500 && square < 0x1p500 }

func cabs(z complex128) complex128 {
	if square := real(z)*real(z) + imag(z)*imag(z); isModerate(square) {
		return complex(math.Sqrt(square), 0)
	}
	return complex(cmplx.Abs(z), 0)
}

// cquotient divides. Go's division guards against overflow with a branch that random numbers mispredict.
func cquotient(z, by complex128) complex128 {
	a, b, c, d := real(z), imag(z), real(by), imag(by)
	square := c*c + d*d
	switch {
	case !isModerate(square) || !isModerate(a*a+b*b) || c == 0:
		return z / by
	case d == 0:
		return complex(a/c, b/c)
	}
	return complex((a*c+b*d)/square, (b*c-a*d)/square)
}

// cscale multiplies by a real factor, so that an infinite part doesn't make the other one NaN.
func cscale(z, factor complex128) complex128 {
	return complex(real(z)*real(factor), imag(z)*real(factor))
}

// ctanh keeps large real parts from cmplx.Tanh, where they overflow to NaN.
func ctanh(z complex128) complex128 {
	if x := real(z); math.Abs(x) > 300 {
		return complex(math.Copysign(1, x), 0)
	}
	return cmplx.Tanh(z)
}

// csigmoid divides by |1 + exp(-|x| + iy)|², in terms that can't cancel.
func csigmoid(z complex128) complex128 {
	s, c := math.Sincos(imag(z))
	e, gap, raised := math.Exp(-math.Abs(real(z))), -math.Expm1(-math.Abs(real(z))), 1+c
	if c < 0 {
		raised = s * s / (1 - c)
	}
	above := e*raised + gap
	switch {
	case e == 0:
		return cwhere(real(z) < 0, 0, 1)
	case real(z) < 0 && c < -0.5:
		above = e * (raised - gap)
	case real(z) < 0:
		above = e * (c + e)
	}
	below := gap*gap + 2*e*raised
	return complex(above/below, e*s/below)
}

func cexpm1(z complex128) complex128 {
	x, y := real(z), imag(z)
	half := math.Sin(y / 2)
	return complex(math.Expm1(x)*math.Cos(y)-2*half*half, math.Exp(x)*math.Sin(y))
}

func clog1p(z complex128) complex128 {
	if x, y := real(z), imag(z); cmplx.Abs(z) < 0.5 {
		return complex(math.Log1p(x*(2+x)+y*y)/2, math.Atan2(y, 1+x))
	}
	return cmplx.Log(complex(1+real(z), imag(z)))
}

func cpow(base, exponent complex128) complex128 {
	switch {
	case exponent == 0:
		return 1
	case exponent == 1:
		return base
	case exponent == 2:
		return base * base
	case base == 0 && real(exponent) > 0:
		return 0
	case !isModerate(real(base)*real(base) + imag(base)*imag(base)):
	case exponent == 3:
		return base * base * base
	case exponent == 0.5:
		return csqrt(base)
	case exponent == -0.5 || exponent == -1 || exponent == -2:
		return cquotient(1, cpow(base, -exponent))
	}
	return cmplx.Exp(exponent * cmplx.Log(base))
}

func csincslope(z complex128) complex128 {
	angle := math.Pi * z
	if u := angle * angle; cmplx.Abs(z) < 0.03 {
		return -math.Pi * angle * (1./3 - u*(1./30-u*(1./840-u*(1./45360-u/3991680))))
	}
	return (cmplx.Cos(angle) - cmplx.Sin(angle)/angle) / z
}
