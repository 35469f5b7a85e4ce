package library

// The recurrences round just as the scalar ones do.

// wholeDegree leaves one whose recurrence takes long enough to need interrupting.
func wholeDegree(degree float64) float64 { return leave(degree > 4096, Trunc(degree)) }

// ofDegree mends a recurrence's result for a degree that is below 1, or left.
func ofDegree(n, result float64) float64 {
	return leave(Isnan(n), Where(n > 0, result, Where(n == 0, 1.0, 0)))
}

func Chebyshev(x, degree, slope, intercept float64) float64 {
	first := slope*x + intercept
	if degree >= 65 && Abs(x) < 1 {
		precisely()
		s, c := sincos(Trunc(degree) * Acos(Abs(x)))
		rest := (first - x) * s / Sqrt((1-x)*(1+x))
		return Where(x >= 0, c+rest, Where(isOdd(Trunc(degree)), rest-c, c-rest))
	}
	n, k, previous, current := wholeDegree(degree), 1.0, 1.0, first
	for k < n {
		k, previous, current = k+1, current, 2*x*current-previous
	}
	return ofDegree(n, current)
}

func Hermite(x, degree, scale float64) float64 {
	n, k, previous, current := wholeDegree(degree), 1.0, 1.0, scale*x
	for k < n {
		k, previous, current = k+1, current, scale*(x*current-k*previous)
	}
	return ofDegree(n, current)
}

func Laguerre(x, degree float64) float64 {
	n, k, previous, current := wholeDegree(degree), 1.0, 1.0, 1-x
	for k < n {
		k, previous, current = k+1, current, ((2*k+1-x)*current-k*previous)/(k+1)
	}
	return ofDegree(n, current)
}

func Legendre(x, degree float64) float64 {
	n, k, previous, current := wholeDegree(degree), 1.0, 1.0, x
	for k < n {
		k, previous, current = k+1, current, ((2*k+1)*x*current-k*previous)/(k+1)
	}
	return ofDegree(n, current)
}
