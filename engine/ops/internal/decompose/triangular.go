package decompose

import (
	"math"
	"math/cmplx"
)

// The routines here halve a matrix down to this size, so that most of their work is matrix products.
const leafSize = 8

// SolveTriangular overwrites b with the x of a @ x = b. It reads only one triangle of a, and with
// unit takes the diagonal to be ones.
func SolveTriangular[T Field](a, b Matrix[T], upper, unit bool) {
	n := a.Rows
	if n <= leafSize {
		substitute(a, b, upper, unit)
		return
	}
	h := n / 2
	top, bottom := b.block(0, 0, h, b.Cols), b.from(h, 0)
	if upper {
		SolveTriangular(a.from(h, h), bottom, upper, unit)
		addProduct(top, a.block(0, h, h, n-h), bottom, -1)
		SolveTriangular(a.block(0, 0, h, h), top, upper, unit)
	} else {
		SolveTriangular(a.block(0, 0, h, h), top, upper, unit)
		addProduct(bottom, a.block(h, 0, n-h, h), top, -1)
		SolveTriangular(a.from(h, h), bottom, upper, unit)
	}
}

func substitute[T Field](a, b Matrix[T], upper, unit bool) {
	for step := range a.Rows {
		i, from, to := step, 0, step
		if upper {
			i, from, to = a.Rows-1-step, a.Rows-step, a.Rows
		}
		x := b.row(i)
		for k := from; k < to; k++ {
			addScaled(x, b.row(k), -a.at(i, k))
		}
		if !unit {
			diagonal := a.at(i, i)
			for j := range x {
				x[j] /= diagonal
			}
		}
	}
}

// LU overwrites a with its factors, without the lower one's diagonal of ones. Step i swapped row i
// with row pivots[i], counted from 1. It returns the place of the first zero pivot, from 1, or 0.
func LU[T Field](a Matrix[T], pivots []int32, pivoting bool) int {
	steps := len(pivots)
	eliminate(a, pivots, 0, steps, pivoting)
	if a.Cols > steps {
		SolveTriangular(a.block(0, 0, steps, steps), a.from(0, steps), false, true)
	}
	for i := range steps {
		if a.at(i, i) == 0 {
			return i + 1
		}
	}
	return 0
}

// eliminate factors the columns in [from, to), and swaps whole rows.
func eliminate[T Field](a Matrix[T], pivots []int32, from, to int, pivoting bool) {
	if to-from > leafSize {
		mid := (from + to) / 2
		eliminate(a, pivots, from, mid, pivoting)
		right := a.block(from, mid, mid-from, to-mid)
		SolveTriangular(a.block(from, from, mid-from, mid-from), right, false, true)
		addProduct(a.block(mid, mid, a.Rows-mid, to-mid), a.block(mid, from, a.Rows-mid, mid-from), right, -1)
		eliminate(a, pivots, mid, to, pivoting)
		return
	}
	for j := from; j < to; j++ {
		best := j
		if pivoting {
			best = a.largestBelow(j, j)
		}
		pivots[j] = int32(best + 1)
		a.swapRows(j, best)
		pivotRow := a.row(j)[j:to]
		if pivotRow[0] == 0 && pivoting {
			continue
		}
		for i := j + 1; i < a.Rows; i++ {
			row := a.row(i)[j:to]
			row[0] /= pivotRow[0]
			addScaled(row[1:], pivotRow[1:], -row[0])
		}
	}
}

// Determinant destroys a, and returns its determinant, and that as a sign and a logarithm.
func Determinant[T Field](a Matrix[T]) (value, sign T, logarithm float64) {
	pivots := make([]int32, a.Rows)
	LU(a, pivots, true)
	value, sign = 1, 1
	for i, pivot := range pivots {
		factor := a.at(i, i)
		if int(pivot) != i+1 {
			factor = -factor
		}
		size := cmplx.Abs(widen(factor))
		value, logarithm = value*factor, logarithm+math.Log(size)
		switch z := widen(factor); {
		case size == 0:
			sign = 0
		case imag(z) == 0 && size > 0:
			sign *= fromReal[T](math.Copysign(1, real(z)))
		default:
			sign *= factor / fromReal[T](size)
		}
	}
	// Adding zero turns -0 into 0.
	return value + 0, sign + 0, logarithm
}

// Cholesky overwrites a Hermitian matrix, of which it reads the lower triangle, with its lower factor.
// It returns the order of the first leading minor that is not positive definite, or 0.
func Cholesky[T Field](a Matrix[T]) int {
	failed := factorLower(a)
	for i := range a.Rows {
		clear(a.row(i)[i+1:])
	}
	return failed
}

func factorLower[T Field](a Matrix[T]) int {
	n := a.Rows
	if n <= leafSize {
		return factorLeaf(a)
	}
	h := n / 2
	corner, below, scratch := a.block(0, 0, h, h), a.block(h, 0, n-h, h), a.block(0, h, h, n-h)
	if failed := factorLower(corner); failed != 0 {
		return failed
	}
	scratch.setAdjoint(below)
	SolveTriangular(corner, scratch, false, false)
	below.setAdjoint(scratch)
	addProduct(a.from(h, h), below, scratch, -1)
	if failed := factorLower(a.from(h, h)); failed != 0 {
		return h + failed
	}
	return 0
}

func factorLeaf[T Field](a Matrix[T]) int {
	for j := range a.Rows {
		reduced := func(i int) T {
			v := a.at(i, j)
			for k, factor := range a.row(j)[:j] {
				v -= a.at(i, k) * conj(factor)
			}
			return v
		}
		square := realOf(reduced(j))
		if !(square > 0) {
			a.set(j, j, fromReal[T](square))
			return j + 1
		}
		root := fromReal[T](math.Sqrt(square))
		a.set(j, j, root)
		for i := j + 1; i < a.Rows; i++ {
			a.set(i, j, reduced(i)/root)
		}
	}
	return 0
}
