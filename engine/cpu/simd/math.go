package simd

import (
	"math"
	"slices"
	"unsafe"
)

// Pointwise sets n elements of out, at least one, from those of the inputs that it uses and from
// the number s. Out may be the very same elements as an input. An element's result doesn't depend
// on where it lies.
type Pointwise[T Float] func(n int, out, a, b, c *T, s T)

// Parametric is a Pointwise with one input and up to three numbers.
type Parametric[T Float] func(n int, out, a *T, s, t, u T)

// Math holds the pointwise routines. The assembly fuses a product with the sum that follows it.
type Math[T Float] struct {
	Add        Pointwise[T]  // a + s*b
	Mul        Pointwise[T]  // a * b
	Div        Pointwise[T]  // a / b
	Shift      Pointwise[T]  // a + s
	Scale      Pointwise[T]  // a * s
	AddCMul    Pointwise[T]  // a + s*b*c
	AddCDiv    Pointwise[T]  // a + s*b/c
	Lerp       Pointwise[T]  // a + c*(b-a), measured from the nearer end
	DivBy      Pointwise[T]  // a / s
	DivInto    Pointwise[T]  // s / a
	Cube       Pointwise[T]  // a * a * a
	SquaredGap Pointwise[T]  // (a - b)²
	AddProduct Parametric[T] // a + s*t
	Affine     Parametric[T] // t + s*a

	InverseSquare Pointwise[T] // 1 / a², nearly always correctly rounded
	// Conjugate negates every second element, and Pair takes n elements from a and from b in turn, 2n in all.
	Conjugate func(n int, out, a, _, _ *T, _ T)
	Pair      func(n int, out, a, b, _ *T, _ T)

	Choose  Pointwise[T]  // b if a != 0, otherwise c
	Maximum Pointwise[T]  // a if it is greater or NaN, otherwise b
	Minimum Pointwise[T]  // a if it is less or NaN, otherwise b
	Clamp   Parametric[T] // the Minimum of t and the Maximum of a and s
	Relu    Pointwise[T]  // 0 if a < 0, otherwise a
	Gate    Pointwise[T]  // 0 if b <= s, otherwise a

	// These are exact functions of a. Round takes a tie to the even side.
	Neg, Abs, Sign, Round, Floor, Ceil, Trunc Pointwise[T]
	// These are functions of a, good to about 2 units in the last place.
	Sqrt, Rsqrt, Exp, Exp2, Expm1, Log, Log1p, Sin, Cos, Tanh, Sigmoid, Erf Pointwise[T]

	Activations[T]
	// Compare relates a to b, and CompareNumber a to s.
	Compare, CompareNumber [Relations]Comparison[T]

	// BoxMuller turns n numbers in [0, 1), a positive multiple of NormalBlock, into standard normal
	// deviates. The first half of each block gives radii, and the second angles.
	BoxMuller func(n int, x *T)
}

// NormalBlock is how many deviates BoxMuller makes together.
const NormalBlock = 16

func portableMath[T Float]() Math[T] {
	return Math[T]{
		Add: add[T], Mul: mul[T], Div: div[T], Shift: shift[T], Scale: scale[T],
		AddCMul: addCMul[T], AddCDiv: addCDiv[T], Lerp: lerp[T], Relu: relu[T], Gate: gate[T],
		Sqrt: each[T](math.Sqrt), Exp: each[T](Exp), Log: each[T](Log), Tanh: each[T](math.Tanh),
		Sigmoid: each[T](sigmoid), Erf: each[T](math.Erf), Sin: each[T](math.Sin), Cos: each[T](math.Cos),
		Exp2: each[T](math.Exp2), Expm1: each[T](math.Expm1), Log1p: each[T](math.Log1p), Abs: each[T](math.Abs),
		Round: each[T](math.RoundToEven), Floor: each[T](math.Floor), Ceil: each[T](math.Ceil), Trunc: each[T](math.Trunc),
		Neg:           unary(func(a, _ T) T { return -a }),
		Sign:          unary(func(a, _ T) T { return where(a > 0, 1, where[T](a < 0, -1, 0)) }),
		Rsqrt:         unary(func(a, _ T) T { return 1 / T(math.Sqrt(float64(a))) }),
		Cube:          unary(func(a, _ T) T { return a * a * a }),
		InverseSquare: each[T](InverseSquare),
		Conjugate:     conjugate[T], Pair: pair[T],
		DivBy:      unary(func(a, s T) T { return a / s }),
		DivInto:    unary(func(a, s T) T { return s / a }),
		SquaredGap: binary(func(a, b, _ T) T { return (a - b) * (a - b) }),
		Maximum:    binary(func(a, b, _ T) T { return maximum(a, b) }),
		Minimum:    binary(func(a, b, _ T) T { return minimum(a, b) }),
		AddProduct: parametric(func(a, s, t, _ T) T { return a + s*t }),
		Affine:     parametric(func(a, s, t, _ T) T { return t + s*a }),
		Clamp:      parametric(func(a, s, t, _ T) T { return minimum(maximum(a, s), t) }),
		Choose:     choose[T], Activations: portableActivations[T](),
		Compare: portableComparisons[T](false), CompareNumber: portableComparisons[T](true),
		BoxMuller: boxMuller[T],
	}
}

func add[T Float](n int, out, a, b, _ *T, s T) {
	o, x, y := unsafe.Slice(out, n), unsafe.Slice(a, n), unsafe.Slice(b, n)
	for i := range o {
		o[i] = x[i] + s*y[i]
	}
}

func mul[T Float](n int, out, a, b, _ *T, _ T) {
	o, x, y := unsafe.Slice(out, n), unsafe.Slice(a, n), unsafe.Slice(b, n)
	for i := range o {
		o[i] = x[i] * y[i]
	}
}

func div[T Float](n int, out, a, b, _ *T, _ T) {
	o, x, y := unsafe.Slice(out, n), unsafe.Slice(a, n), unsafe.Slice(b, n)
	for i := range o {
		o[i] = x[i] / y[i]
	}
}

func shift[T Float](n int, out, a, _, _ *T, s T) {
	o, x := unsafe.Slice(out, n), unsafe.Slice(a, n)
	for i := range o {
		o[i] = x[i] + s
	}
}

func scale[T Float](n int, out, a, _, _ *T, s T) {
	o, x := unsafe.Slice(out, n), unsafe.Slice(a, n)
	for i := range o {
		o[i] = x[i] * s
	}
}

func addCMul[T Float](n int, out, a, b, c *T, s T) {
	o, x, y, z := unsafe.Slice(out, n), unsafe.Slice(a, n), unsafe.Slice(b, n), unsafe.Slice(c, n)
	for i := range o {
		o[i] = x[i] + s*y[i]*z[i]
	}
}

func addCDiv[T Float](n int, out, a, b, c *T, s T) {
	o, x, y, z := unsafe.Slice(out, n), unsafe.Slice(a, n), unsafe.Slice(b, n), unsafe.Slice(c, n)
	for i := range o {
		o[i] = x[i] + s*y[i]/z[i]
	}
}

func lerp[T Float](n int, out, a, b, c *T, _ T) {
	o, x, y, z := unsafe.Slice(out, n), unsafe.Slice(a, n), unsafe.Slice(b, n), unsafe.Slice(c, n)
	for i, weight := range z {
		if -0.5 < weight && weight < 0.5 {
			o[i] = x[i] + weight*(y[i]-x[i])
		} else {
			o[i] = y[i] + (weight-1)*(y[i]-x[i])
		}
	}
}

func relu[T Float](n int, out, a, _, _ *T, _ T) {
	o := unsafe.Slice(out, n)
	for i, v := range unsafe.Slice(a, n) {
		if v < 0 {
			v = 0
		}
		o[i] = v
	}
}

func gate[T Float](n int, out, a, b, _ *T, s T) {
	o, y := unsafe.Slice(out, n), unsafe.Slice(b, n)
	for i, v := range unsafe.Slice(a, n) {
		if y[i] <= s {
			v = 0
		}
		o[i] = v
	}
}

func choose[T Float](n int, out, a, b, c *T, _ T) {
	o, y, z := unsafe.Slice(out, n), unsafe.Slice(b, n), unsafe.Slice(c, n)
	for i, condition := range unsafe.Slice(a, n) {
		o[i] = where(condition != 0, y[i], z[i])
	}
}

func where[T Float](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func maximum[T Float](a, b T) T { return where(a > b || math.IsNaN(float64(a)), a, b) }
func minimum[T Float](a, b T) T { return where(a < b || math.IsNaN(float64(a)), a, b) }

func boxMuller[T Float](n int, x *T) {
	const half = NormalBlock / 2
	for block := range slices.Chunk(unsafe.Slice(x, n), NormalBlock) {
		for i, u := range block[:half] {
			radius := math.Sqrt(-2 * math.Log(float64(1-u)))
			sin, cos := math.Sincos(float64(2 * math.Pi * block[half+i]))
			block[i], block[half+i] = T(radius*cos), T(radius*sin)
		}
	}
}

func each[T Float](f func(float64) float64) Pointwise[T] {
	return func(n int, out, a, _, _ *T, _ T) {
		o := unsafe.Slice(out, n)
		for i, v := range unsafe.Slice(a, n) {
			o[i] = T(f(float64(v)))
		}
	}
}

func unary[T Float](f func(a, s T) T) Pointwise[T] {
	return func(n int, out, a, _, _ *T, s T) {
		o := unsafe.Slice(out, n)
		for i, v := range unsafe.Slice(a, n) {
			o[i] = f(v, s)
		}
	}
}

func binary[T Float](f func(a, b, s T) T) Pointwise[T] {
	return func(n int, out, a, b, _ *T, s T) {
		o, y := unsafe.Slice(out, n), unsafe.Slice(b, n)
		for i, v := range unsafe.Slice(a, n) {
			o[i] = f(v, y[i], s)
		}
	}
}

func parametric[T Float](f func(a, s, t, u T) T) Parametric[T] {
	return func(n int, out, a *T, s, t, u T) {
		o := unsafe.Slice(out, n)
		for i, v := range unsafe.Slice(a, n) {
			o[i] = f(v, s, t, u)
		}
	}
}

func sigmoid(x float64) float64 { return 1 / (1 + Exp(-x)) }

// Exp is math.Exp. It avoids the top of the range, where the amd64 version overflows too soon.
func Exp(x float64) float64 {
	if x > 709 {
		return math.Exp(x-1) * math.E
	}
	return math.Exp(x)
}

// Log is math.Log. It scales subnormal numbers, which the amd64 version takes for normal ones.
func Log(x float64) float64 {
	if x < 0x1p-1022 {
		return math.Log(x*0x1p54) - 54*math.Ln2
	}
	return math.Log(x)
}

// InverseSquare returns 1/x², with the rounding of the quotient made up for.
func InverseSquare(x float64) float64 {
	r := 1 / x
	lost := math.FMA(-r, x, 1) * (r * (r + r))
	return math.FMA(r, r, where(math.Abs(lost) < math.Inf(1), lost, 0))
}
