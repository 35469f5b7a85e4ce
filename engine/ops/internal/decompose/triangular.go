package decompose

import (
	"math"

	"gotensor/engine/cpu/simd"
)

// The triangular routines halve a matrix down to this size, so that most of their work is matrix products.
const leafSize = 16

// firstHalf returns about half of n, in whole leaves.
func firstHalf(n int) int { return (n + leafSize) / (2 * leafSize) * leafSize }

// SolveTriangular stores the x of a @ x = b. It reads only one triangle of a, and with unit takes the
// diagonal to be ones.
func SolveTriangular[T Field](w *Worker, x, a, b Matrix[T], upper, unit bool) {
	if b.suitsStrips() {
		eachStrip(w, x, b, func(w *Worker, x, b Matrix[T], _ int) { solveStrip(w, x, a, b, upper, unit) })
	} else {
		solveStrip(w, x, a, b, upper, unit)
	}
}

func solveStrip[T Field](w *Worker, x, a, b Matrix[T], upper, unit bool) {
	defer w.release(w.mark())
	rows := rowsOf(w, b)
	substitute(w, a, rows, upper, unit)
	x.copyFrom(rows)
}

// substitute is SolveTriangular in place, for a row-major b.
func substitute[T Field](w *Worker, a, b Matrix[T], upper, unit bool) {
	n := a.Rows
	if n <= leafSize {
		substituteLeaf(w, &a, &b, upper, unit)
		return
	}
	h := firstHalf(n)
	top, bottom := b.block(0, 0, h, b.Cols), b.from(h, 0)
	if upper {
		substitute(w, a.from(h, h), bottom, upper, unit)
		multiply(w, top, subtracting, a.block(0, h, h, n-h), bottom)
		substitute(w, a.block(0, 0, h, h), top, upper, unit)
	} else {
		substitute(w, a.block(0, 0, h, h), top, upper, unit)
		multiply(w, bottom, subtracting, a.block(h, 0, n-h, h), top)
		substitute(w, a.from(h, h), bottom, upper, unit)
	}
}

func substituteLeaf[T Field](w *Worker, a, b *Matrix[T], upper, unit bool) {
	if solvesByColumns(b) {
		substituteColumns(a, b, upper, unit)
		return
	}
	if !isComplex[T]() {
		substituteReals(a, b, upper, unit)
		return
	}
	for step := range a.Rows {
		i, from := step, 0
		if upper {
			i, from = a.Rows-1-step, a.Rows-step
		}
		multiplyVector(w, b.row(i), subtracting, b.block(from, 0, step, b.Cols).transposed(), a.block(i, from, 1, step).transposed())
		if diagonal := a.at(i, i); !unit && a.conjugated {
			divide(b.row(i), conj(diagonal))
		} else if !unit {
			divide(b.row(i), diagonal)
		}
	}
}

// solvesByColumns reports whether a right-hand side is too narrow, or too small, for vectors along its rows.
func solvesByColumns[T Field](b *Matrix[T]) bool {
	return b.Cols < 4 || max(b.Rows, b.Cols) < 8 || isComplex[T]() && b.suitsLanes()
}

func substituteColumns[T Field](a, b *Matrix[T], upper, unit bool) {
	first, sign := startOf(a.Rows, upper)
	corner, down, across, step := a.cell(first, first), sign*a.RowStep, sign*a.ColStep, sign*b.RowStep
	for j := range b.Cols {
		// The conjugate matrix takes the conjugate vectors to each other.
		x, turns := b.cell(first, j), isComplex[T]() && a.conjugated
		for i := range a.Rows {
			row, sum := simd.Offset(corner, i*down), *simd.Offset(x, i*step)
			if turns {
				sum = conj(sum)
			}
			for k := range i {
				sum -= T(*simd.Offset(row, k*across) * *simd.Offset(x, k*step)) //nolint:unconvert // It rounds the product, as lanes does.
			}
			if diagonal := *simd.Offset(row, i*across); !unit && isComplex[T]() {
				sum = narrow[T](quotient(widen(sum), widen(diagonal)))
			} else if !unit {
				sum /= diagonal
			}
			*simd.Offset(x, i*step) = sum
		}
		for i := 0; turns && i < a.Rows; i++ {
			b.set(i, j, conj(b.at(i, j)))
		}
	}
}

// startOf returns the first row to solve for, and the direction. An upper triangle is a lower one read backwards.
func startOf(rows int, upper bool) (first, sign int) {
	if upper {
		return rows - 1, -1
	}
	return 0, 1
}

func substituteReals[T Field](a, b *Matrix[T], upper, unit bool) {
	first, sign := startOf(a.Rows, upper)
	x, corner := b.cell(first, 0), a.cell(first, first)
	if isSingle[T]() {
		simd.FactorsOf[float32]().Substitute(a.Rows, b.Cols, cast[float32](x), sign*b.RowStep, cast[float32](corner), sign*a.RowStep, sign*a.ColStep, unit)
	} else {
		simd.FactorsOf[float64]().Substitute(a.Rows, b.Cols, cast[float64](x), sign*b.RowStep, cast[float64](corner), sign*a.RowStep, sign*a.ColStep, unit)
	}
}

// Cholesky stores the lower factor, which is column-major, of a Hermitian matrix of which it reads the lower
// triangle. It returns the order of the first leading minor that is not positive definite, or 0.
func Cholesky[T Field](w *Worker, factor, a Matrix[T]) int {
	// The transposes have the same relation, with an upper factor that is row-major.
	u := factor.transposed()
	u.copyFrom(a.transposed())
	failed := factorUpper(w, u)
	for i := 1; i < u.Rows; i++ {
		clear(u.row(i)[:i])
	}
	return failed
}

func factorUpper[T Field](w *Worker, a Matrix[T]) int {
	n := a.Rows
	if n <= leafSize {
		return factorLeaf(&a)
	}
	h := firstHalf(n)
	corner, right := a.block(0, 0, h, h), a.block(0, h, h, n-h)
	if failed := factorUpper(w, corner); failed != 0 {
		return failed
	}
	substitute(w, corner.adjoint(), right, false, false)
	subtractUpper(w, a.from(h, h), right.adjoint(), right)
	if failed := factorUpper(w, a.from(h, h)); failed != 0 {
		return h + failed
	}
	return 0
}

// subtractUpper takes left @ right from a's upper triangle, and from some of the rest.
func subtractUpper[T Field](w *Worker, a, left, right Matrix[T]) {
	n, depth := a.Rows, left.Cols
	if n <= 3*leafSize {
		multiply(w, a, subtracting, left, right)
		return
	}
	h := firstHalf(n)
	top := left.block(0, 0, h, depth)
	subtractUpper(w, a.block(0, 0, h, h), top, right.block(0, 0, depth, h))
	multiply(w, a.block(0, h, h, n-h), subtracting, top, right.from(0, h))
	subtractUpper(w, a.from(h, h), left.from(h, 0), right.from(0, h))
}

func factorLeaf[T Field](a *Matrix[T]) int {
	for j := range a.Rows {
		row := a.row(j)[j:]
		square := realOf(row[0])
		if !(square > 0) {
			row[0] = fromReal[T](square)
			return j + 1
		}
		row[0] = fromReal[T](math.Sqrt(square))
		divide(row[1:], row[0])
		for i := 1; i < len(row); i++ {
			rest, factor := a.row(j + i)[j+i:], conj(row[i])
			for k, v := range row[i:][:len(rest)] {
				rest[k] -= T(factor * v) //nolint:unconvert // It rounds the product, as lanes does.
			}
		}
	}
	return 0
}
