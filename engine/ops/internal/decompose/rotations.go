package decompose

import (
	"math"

	"gotensor/engine/cpu/simd"
)

// The implicit QR iterations for small matrices, with the arguments of their counterparts in divide.go.

// stepsForEach bounds the steps for each value. Two are usual.
const stepsForEach = 60

// givens returns the rotation that takes (x, y) to (r, 0).
func givens(x, y float64) (c, s, r float64) {
	if y == 0 {
		return 1, 0, x
	}
	if square := x*x + y*y; isModerate[float64](square) {
		r = math.Sqrt(square)
		return x / r, y / r, r
	}
	// Subnormal numbers have too few digits for the quotients.
	_, exponent := math.Frexp(max(math.Abs(x), math.Abs(y)))
	x, y = math.Ldexp(x, -exponent), math.Ldexp(y, -exponent)
	r = math.Hypot(x, y)
	return x / r, y / r, math.Ldexp(r, exponent)
}

// negligible says which elements count as zeros: those within a fraction of their neighbours, or under a floor.
type negligible struct{ fraction, floor float64 }

// negligibleAfter starts strict, which keeps small values accurate, with a floor that only keeps products from
// underflowing in a normalised matrix. But steps stall between values that differ only by rounding, and where tiny
// elements swallow the shift. So after more than the usual number, rounding errors of the largest element count too.
func negligibleAfter[R simd.Float](steps int, d, e []float64) negligible {
	const usualSteps, least = 3, 0x1p-200
	fraction := max(epsilonOf[R]()/4, epsilon)
	if rounds := steps / len(d); rounds >= usualSteps {
		return negligible{fraction, least + epsilon*float64(rounds-usualSteps+1)*max(largestReal(d), largestReal(e[:len(d)-1]))}
	}
	return negligible{fraction, least}
}

// lastBlock returns the bounds of the last block, up to a row, that no negligible element splits. It zeroes that
// element, and returns (0, 0) for a diagonal matrix.
func lastBlock(diagonal, beside []float64, last int, small negligible) (first, _ int) {
	splitsAbove := func(i int) bool {
		if math.Abs(beside[i-1]) > small.fraction*(math.Abs(diagonal[i-1])+math.Abs(diagonal[i]))+small.floor {
			return false
		}
		beside[i-1] = 0
		return true
	}
	for last > 0 && splitsAbove(last) {
		last--
	}
	for first = max(last-1, 0); first > 0 && !splitsAbove(first); {
		first--
	}
	return first, last
}

// nearerEigenvalue returns that of [a b; b c] which is nearer c.
func nearerEigenvalue(a, b, c float64) float64 {
	if b == 0 {
		return c
	}
	half := (a - c) / 2
	return c - b*(b/(half+math.Copysign(length(half, b), half)))
}

func rotateTridiagonal[R simd.Float](d, e []float64, q Matrix[R]) (converged bool) {
	n := len(d)
	q.SetIdentity()
	for last, steps := n-1, 0; steps < stepsForEach*n; steps++ {
		var first int
		small := negligibleAfter[R](steps, d, e)
		if first, last = lastBlock(d, e, last, small); last == 0 {
			return true
		}
		x, bulge := d[first]-nearerEigenvalue(d[last-1], e[last-1], d[last]), e[first]
		for k := first; k < last; k++ {
			c, s, r := givens(x, bulge)
			if k > first {
				e[k-1] = r
			}
			moved := s * (s*(d[k+1]-d[k]) + 2*c*e[k])
			e[k] = c*(s*(d[k+1]-d[k])+2*c*e[k]) - e[k]
			d[k], d[k+1] = d[k]+moved, d[k+1]-moved
			if x = e[k]; k+1 < last {
				bulge, e[k+1] = s*e[k+1], c*e[k+1]
			}
			rotate(q.col(k), q.col(k+1), R(c), R(s))
		}
	}
	return false
}

func rotateBidiagonal[R simd.Float](d, e []float64, u, v Matrix[R]) (converged bool) {
	n := len(d)
	u.SetIdentity()
	if v.SetIdentity(); v.Cols > n {
		clearColumn(d, e, 0, n, &v)
	}
	for last, steps := n-1, 0; steps < stepsForEach*n; steps++ {
		var first int
		small := negligibleAfter[R](steps, d, e)
		if first, last = lastBlock(d, e, last, small); last == 0 {
			for i, value := range d {
				if d[i] = math.Abs(value); value < 0 {
					setScaled(v.col(i), v.col(i), -1)
				}
			}
			return true
		}
		// A zero on the diagonal would stop the steps, and lets the matrix split instead.
		zero := last
		for zero >= first && math.Abs(d[zero]) > small.floor {
			zero--
		}
		switch {
		case zero == last:
			d[last] = 0
			clearColumn(d, e, first, last, &v)
		case zero >= first:
			d[zero] = 0
			clearRow(d, e, zero, last, &u)
		default:
			stepBidiagonal(d, e, first, last, &u, &v)
		}
	}
	return false
}

// clearColumn rotates away the only element of a column, which is above the diagonal.
func clearColumn[R simd.Float](d, e []float64, first, column int, v *Matrix[R]) {
	x := e[column-1]
	e[column-1] = 0
	for k := column - 1; k >= first; k-- {
		var c, s float64
		if c, s, d[k] = givens(d[k], x); k > first {
			x, e[k-1] = -s*e[k-1], c*e[k-1]
		}
		rotate(v.col(k), v.col(column), R(c), R(s))
	}
}

// clearRow does the same for a row.
func clearRow[R simd.Float](d, e []float64, row, last int, u *Matrix[R]) {
	x := e[row]
	e[row] = 0
	for k := row + 1; k <= last; k++ {
		var c, s float64
		if c, s, d[k] = givens(d[k], x); k < last {
			x, e[k] = -s*e[k], c*e[k]
		}
		rotate(u.col(k), u.col(row), R(c), R(s))
	}
}

// stepBidiagonal is Golub and Kahan's step.
func stepBidiagonal[R simd.Float](d, e []float64, first, last int, u, v *Matrix[R]) {
	// The shift is Wilkinson's, for the matrix times its transpose.
	f, g, h := d[last-1], e[last-1], d[last]
	x, bulge := d[first]*d[first]-nearerEigenvalue(f*f+g*g, g*h, h*h), d[first]*e[first]
	for k := first; k < last; k++ {
		c, s, r := givens(x, bulge)
		if k > first {
			e[k-1] = r
		}
		x, e[k] = c*d[k]+s*e[k], c*e[k]-s*d[k]
		bulge, d[k+1] = s*d[k+1], c*d[k+1]
		rotate(v.col(k), v.col(k+1), R(c), R(s))
		c, s, d[k] = givens(x, bulge)
		if x, d[k+1] = c*e[k]+s*d[k+1], c*d[k+1]-s*e[k]; k+1 < last {
			bulge, e[k+1] = s*e[k+1], c*e[k+1]
		}
		rotate(u.col(k), u.col(k+1), R(c), R(s))
	}
	e[last-1] = x
}
