// Package library has the functions of the schema's expressions, written so that
// package vecgen can compile them to vector code. Only its source is used: nothing calls it.
//
// The schema's function name is Name here. One that takes a float64 serves float32 too: its arguments
// are widened and its result is rounded once. A generic one calculates in the kernel's own type.
// A body may assign and return, range over a constant, and use an if or a for that has only a condition.
// Those take as long as the slowest element of a step needs, so Where is quicker for a short choice.
// A loop must end for any element, NaN included.
package library

import "math"

// The compiler has instructions for what this file declares. The bodies only say what they mean.

type (
	float  interface{ float32 | float64 }
	number interface{ float | int64 }
)

// single is a constant: whether the kernel's elements are float32.
var single bool

// Where evaluates both sides.
func Where[T number | complex128](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// leave gives x, except that an element for which the condition holds is left to the scalar loop.
// In a kernel that calls it, so is each element whose result is NaN.
func leave[T number](condition bool, x T) T { return Where(condition, 0, x) }

// precisely makes single false for the rest of the function, or of the branch, that calls it.
func precisely() {}

// greater and lesser give b if either is NaN.
func greater[T number](a, b T) T { return Where(a > b, a, b) }
func lesser[T number](a, b T) T  { return Where(a < b, a, b) }

func Abs[T float](x T) T         { return T(math.Abs(float64(x))) }
func Copysign[T float](x, y T) T { return T(math.Copysign(float64(x), float64(y))) }
func Sqrt[T float](x T) T        { return T(math.Sqrt(float64(x))) }
func Floor[T float](x T) T       { return T(math.Floor(float64(x))) }
func Ceil[T float](x T) T        { return T(math.Ceil(float64(x))) }
func Trunc[T float](x T) T       { return T(math.Trunc(float64(x))) }
func Rint[T float](x T) T        { return T(math.RoundToEven(float64(x))) }
func Isnan[T number](x T) bool   { return math.IsNaN(float64(x)) }
func Isinf[T number](x T) bool   { return math.IsInf(float64(x), 0) }

func fma(a, b, c float64) float64 { return math.FMA(a, b, c) }
func bits(x float64) int64        { return int64(math.Float64bits(x)) }
func fromBits(x int64) float64    { return math.Float64frombits(uint64(x)) }

// Shl and shiftDown fill with zeros, and take the count as unsigned.
func Shl[T int64](x, count T) T       { return x << uint64(count) }
func shiftDown[T int64](x, count T) T { return T(uint64(x) >> uint64(count)) }

// polynomial evaluates a fit. If that has no coefficients for the kernel's type, the kernel has no vector form.
func polynomial(x float64, f fit) (sum float64) {
	for power, coefficient := range f[Where[int64](single, 0, 1)] {
		sum += coefficient * math.Pow(x, float64(power))
	}
	return sum
}

var inf, nan = math.Inf(1), math.NaN()
