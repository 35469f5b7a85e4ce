package cpu

import (
	"math"
	"math/cmplx"
)

// Inverse functions and logaddexp of complex numbers. Package cmplx's cancel in the left
// half plane and ignore the sign of a zero on a branch cut, so these follow Kahan's "Branch cuts
// for complex elementary functions".

func cacosh(z complex128) complex128 {
	x, y := real(z), imag(z)
	below, above := cmplx.Sqrt(complex(x-1, y)), cmplx.Sqrt(complex(x+1, y))
	return complex(math.Asinh(real(below)*real(above)+imag(below)*imag(above)), 2*math.Atan2(imag(below), real(above)))
}

func casinh(z complex128) complex128 {
	x, y := real(z), imag(z)
	a, b := cmplx.Sqrt(complex(1+y, -x)), cmplx.Sqrt(complex(1-y, x))
	return complex(math.Asinh(real(a)*imag(b)-imag(a)*real(b)), math.Atan2(y, real(a)*real(b)-imag(a)*imag(b)))
}

func catanh(z complex128) complex128 {
	x, y := real(z), imag(z)
	size := math.Abs(x)
	distance := math.Hypot(1-size, y)
	angle := math.Atan2(2*y, (1-x)*(1+x)-y*y) / 2
	if distance > 0x1p500 && !math.IsNaN(angle) { // The squares may have overflowed.
		angle = math.Pi / 2
	}
	// math.Atan2 loses y's sign where the ratio of its arguments underflows.
	return complex(math.Copysign(math.Log1p(size/distance*4/distance)/4, x), math.Copysign(angle, y))
}

func cacos(z complex128) complex128 {
	if cisinf(z) || cisnan(z) {
		return cmplx.Acos(z)
	}
	w := cacosh(z)
	return complex(math.Abs(imag(w)), math.Copysign(real(w), -imag(z)))
}

func casin(z complex128) complex128 { return turned(z, casinh, cmplx.Asin) }
func catan(z complex128) complex128 { return turned(z, catanh, cmplx.Atan) }

// turned is hyperbolic(iz) / i. The other function knows the limits.
func turned(z complex128, hyperbolic, circular func(complex128) complex128) complex128 {
	if cisinf(z) || cisnan(z) {
		return circular(z)
	}
	w := hyperbolic(complex(-imag(z), real(z)))
	return complex(imag(w), -real(w))
}

func clogaddexp(a, b complex128) complex128 {
	if real(a) < real(b) {
		a, b = b, a
	}
	if math.IsInf(real(b), 0) && !cisnan(a) {
		return a
	}
	return a + clog1p(cmplx.Exp(b-a))
}
