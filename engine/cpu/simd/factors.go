package simd

import "unsafe"

// Factors holds the innermost loops of matrix decompositions. No count is 0.
type Factors[T Float] struct {
	// Rotate replaces x with c*x + s*y, and y with c*y - s*x.
	Rotate func(n int, x, y *T, c, s T)
	// ReflectThree multiplies (x, y, z) by I - tau * v @ vᵀ, where v is (1, b, c). If c is 0, z may be y.
	ReflectThree func(n int, x, y, z *T, b, c, tau T)
	// Substitute overwrites n rows of x with the solution of a lower triangular system. With unit, it takes
	// the diagonal to be ones. Steps may be negative.
	Substitute func(n, width int, x *T, xStep int, a *T, aRowStep, aColumnStep int, unit bool)
	// Gaps sets out to x - origin - offset, or if squared is 1 and not 0, to x² - origin² - offset.
	Gaps func(n int, out, x *T, origin, offset, squared T)
	// PoleSums adds up weights / (poles - x), and that sum's derivative.
	PoleSums func(n int, weights, poles *T, x T) (sum, slope T)
}

var factors32, factors64 = portableFactors[float32](), portableFactors[float64]()

// FactorsOf returns the fastest Factors routines for T.
func FactorsOf[T Float]() *Factors[T] {
	if routines, ok := any(&factors32).(*Factors[T]); ok {
		return routines
	}
	return any(&factors64).(*Factors[T])
}

func portableFactors[T Float]() Factors[T] {
	return Factors[T]{rotate[T], reflectThree[T], substitute[T], gaps[T], poleSums[T]}
}

func rotate[T Float](n int, x, y *T, c, s T) {
	for i := range n {
		a, b := Offset(x, i), Offset(y, i)
		*a, *b = c**a+s**b, c**b-s**a
	}
}

func reflectThree[T Float](n int, x, y, z *T, b, c, tau T) { ReflectStrided(n, 1, x, y, z, b, c, tau) }

// ReflectRun is Factors.ReflectThree on rows k to k+2 of x, for each k below count. Reflector k's tau, b and c lie
// together, at k*apart.
var ReflectRun = reflectRun

func reflectRun(n int, x *float64, step, count int, reflectors *float64, apart int) {
	for k := range count {
		r := row(reflectors, k*apart, 3)
		reflectThree(n, Offset(x, k*step), Offset(x, (k+1)*step), Offset(x, (k+2)*step), r[1], r[2], r[0])
	}
}

// ReflectStrided is Factors.ReflectThree for elements that lie step apart.
func ReflectStrided[T Float](n, step int, x, y, z *T, b, c, tau T) {
	for i := range n {
		p, q, r := Offset(x, i*step), Offset(y, i*step), Offset(z, i*step)
		first, second, third := *p, *q, *r
		sum := tau * (first + b*second + c*third)
		*r, *q, *p = third-c*sum, second-b*sum, first-sum
	}
}

func substitute[T Float](n, width int, x *T, xStep int, a *T, aRowStep, aColumnStep int, unit bool) {
	for i := range n {
		solved := row(x, i*xStep, width)
		for k := range i {
			factor := *Offset(a, i*aRowStep+k*aColumnStep)
			for j, v := range row(x, k*xStep, width) {
				solved[j] -= factor * v
			}
		}
		for j := 0; j < width && !unit; j++ {
			solved[j] /= *Offset(a, i*(aRowStep+aColumnStep))
		}
	}
}

func gaps[T Float](n int, out, x *T, origin, offset, squared T) {
	for i, v := range unsafe.Slice(x, n) {
		*Offset(out, i) = (v-origin)*((v+origin)*squared+(1-squared)) - offset
	}
}

func poleSums[T Float](n int, weights, poles *T, x T) (sum, slope T) {
	for i, weight := range unsafe.Slice(weights, n) {
		reciprocal := 1 / (*Offset(poles, i) - x)
		sum += weight * reciprocal
		slope += weight * reciprocal * reciprocal
	}
	return sum, slope
}

// ComplexFactors is Factors for complex matrices. Each routine reads its n elements as n/2 complex numbers, and s as re + i*im.
type ComplexFactors[T Float] struct {
	// Add adds s*x to y.
	Add func(n int, y, x *T, re, im T)
	// Rotate replaces x with c*x + s*y, and y with c*y - conj(s)*x.
	Rotate func(n int, x, y *T, c, re, im T)
	// Dot adds up the products of x and y.
	Dot func(n int, x, y *T) (re, im T)
	// Turn sets out to i*a.
	Turn Pointwise[T]
}

// Complex32 and Complex64 are the fastest ComplexFactors, for parts of each size.
var Complex32, Complex64 = portableComplexFactors[float32](), portableComplexFactors[float64]()

func portableComplexFactors[T Float]() ComplexFactors[T] {
	return ComplexFactors[T]{addComplex[T], rotateComplex[T], dotComplex[T], turnComplex[T]}
}

func turnComplex[T Float](n int, out, a, _, _ *T, _ T) {
	for i := 0; i < n; i += 2 {
		*Offset(out, i), *Offset(out, i+1) = -*Offset(a, i+1), *Offset(a, i)
	}
}

func addComplex[T Float](n int, y, x *T, re, im T) {
	for i := 0; i < n; i += 2 {
		sum, v := row(y, i, 2), row(x, i, 2)
		sum[0], sum[1] = sum[0]+re*v[0]-im*v[1], sum[1]+re*v[1]+im*v[0]
	}
}

func rotateComplex[T Float](n int, x, y *T, c, re, im T) { RotateStrided(n/2, 2, x, y, c, re, im) }

// RotateStrided is ComplexFactors.Rotate for n complex numbers that start step elements apart.
func RotateStrided[T Float](n, step int, x, y *T, c, re, im T) {
	for i := range n {
		p, q := (*[2]T)(unsafe.Pointer(Offset(x, i*step))), (*[2]T)(unsafe.Pointer(Offset(y, i*step)))
		a, b, e, f := p[0], p[1], q[0], q[1]
		p[0], p[1], q[0], q[1] = c*a+re*e-im*f, c*b+re*f+im*e, c*e-re*a-im*b, c*f-re*b+im*a
	}
}

func dotComplex[T Float](n int, x, y *T) (re, im T) {
	for i := 0; i < n; i += 2 {
		u, v := row(x, i, 2), row(y, i, 2)
		re, im = re+u[0]*v[0]-u[1]*v[1], im+u[0]*v[1]+u[1]*v[0]
	}
	return re, im
}
