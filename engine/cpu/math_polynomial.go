package cpu

import (
	"math"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/errs"
)

// greatestDegree bounds the time that one element takes.
const greatestDegree = 1 << 20

// recurrence returns the polynomial of a degree, given that those of degrees 0 and 1 are 1 and
// first, and how that of degree k+1 follows from the two before it.
func recurrence[T floating](degree T, first float64, next func(k, current, previous float64) float64) T {
	switch degree = trunc(degree); {
	case degree < 0 || isnan(degree) || isinf(degree):
		return 0
	case degree == 0:
		return 1
	}
	previous, current := 1.0, first
	for k := 1.0; k < float64(degree) && !isnan(current); k++ {
		if pool.Heed(); k == greatestDegree {
			panic(errs.New(errs.Value, "a polynomial's degree can't be above %d, got %g", greatestDegree, degree))
		}
		previous, current = current, next(k, current, previous)
	}
	return T(current)
}

// chebyshev serves all four kinds, which differ only in their polynomial of degree 1.
func chebyshev[T floating](at, degree, slope, intercept T) T {
	x, n := float64(at), math.Trunc(float64(degree))
	first := float64(slope)*x + float64(intercept)
	if n > 64 && !isinf(n) && math.Abs(x) <= 1 {
		if math.Abs(x) == 1 {
			return T(pow(x, n) * (1 + n*(first*x-1)))
		}
		// An angle near π would lose its last digits, so a negative x is mirrored.
		sine, cosine := math.Sincos(n * acos(math.Abs(x)))
		if sign := pow(-1, n); x < 0 {
			sine, cosine = -sign*sine, sign*cosine
		}
		return T(cosine + (first-x)*sine/otherLeg(x))
	}
	return recurrence(degree, first, func(_, current, previous float64) float64 { return 2*x*current - previous })
}

// hermite is the physicists' polynomial for a scale of 2, and the probabilists' for 1.
func hermite[T floating](x, degree, scale T) T {
	return recurrence(degree, float64(scale)*float64(x), func(k, current, previous float64) float64 {
		return float64(scale) * (float64(x)*current - k*previous)
	})
}

func laguerre[T floating](x, degree T) T {
	return recurrence(degree, 1-float64(x), func(k, current, previous float64) float64 {
		return ((2*k+1-float64(x))*current - k*previous) / (k + 1)
	})
}

func legendre[T floating](x, degree T) T {
	return recurrence(degree, float64(x), func(k, current, previous float64) float64 {
		return ((2*k+1)*float64(x)*current - k*previous) / (k + 1)
	})
}
