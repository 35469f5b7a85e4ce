package decompose

import (
	"math"

	"gotensor/engine/cpu/simd"
)

// LU stores a's factors, without the lower one's diagonal of ones. Step i swapped row i with row pivots[i],
// counted from 1. It returns the place of the first zero pivot, from 1, or 0.
func LU[T Field](w *Worker, factors, a Matrix[T], pivots []int32, pivoting bool) int {
	defer w.release(w.mark())
	a = rowsOf(w, a)
	factorRows(w, &a, pivots, pivoting)
	factors.copyFrom(a)
	for i := range pivots {
		if a.at(i, i) == 0 {
			return i + 1
		}
	}
	return 0
}

// factorRows is LU in place, for a row-major matrix.
func factorRows[T Field](w *Worker, a *Matrix[T], pivots []int32, pivoting bool) {
	const smallest = 20
	steps := len(pivots)
	if max(a.Rows, a.Cols) <= smallest {
		eliminateSmall(a, pivots, pivoting)
		return
	}
	if eliminate(w, a, pivots, 0, steps, pivoting); a.Cols > steps {
		substitute(w, a.block(0, 0, steps, steps), a.from(0, steps), false, true)
	}
}

// bringPivot swaps the pivot for column j into row j, and returns the row that it was in.
func bringPivot[T Field](a *Matrix[T], j int, pivoting bool) int {
	if !pivoting {
		return j
	}
	best := a.largestBelow(j, j)
	a.swapRows(j, best)
	return best
}

func eliminateSmall[T Field](a *Matrix[T], pivots []int32, pivoting bool) {
	isVectorised := isComplex[T]() && a.Cols > shortVector/2 && !a.suitsLanes()
	for j := range pivots {
		pivots[j] = int32(bringPivot(a, j, pivoting) + 1)
		pivotRow := a.row(j)[j:]
		if pivotRow[0] == 0 && pivoting {
			continue
		}
		for i := j + 1; i < a.Rows; i++ {
			row := a.row(i)[j:][:len(pivotRow)]
			factor := row[0]
			if isComplex[T]() {
				factor = narrow[T](quotient(widen(factor), widen(pivotRow[0])))
			} else {
				factor /= pivotRow[0]
			}
			if row[0] = factor; isVectorised {
				addScaled(row[1:], pivotRow[1:], -factor)
				continue
			}
			for k := 1; k < len(row); k++ {
				row[k] -= T(factor * pivotRow[k]) //nolint:unconvert // It rounds the product, as lanes does.
			}
		}
	}
}

// eliminate factors the columns in [from, to), and swaps whole rows.
func eliminate[T Field](w *Worker, a *Matrix[T], pivots []int32, from, to int, pivoting bool) {
	if to-from > leafSize {
		mid := from + firstHalf(to-from)
		eliminate(w, a, pivots, from, mid, pivoting)
		right := a.block(from, mid, mid-from, to-mid)
		substitute(w, a.block(from, from, mid-from, mid-from), right, false, true)
		multiply(w, a.block(mid, mid, a.Rows-mid, to-mid), subtracting, a.block(mid, from, a.Rows-mid, mid-from), right)
		eliminate(w, a, pivots, mid, to, pivoting)
		return
	}
	// In a copy, the columns lie along memory.
	defer w.release(w.mark())
	strip := a.block(from, from, a.Rows-from, to-from)
	panel := columnsOf(w, strip)
	for j := range panel.Cols {
		x := panel.col(j)
		for k := range j {
			for i, v := range panel.col(k)[k+1 : j] {
				x[k+1+i] -= v * x[k]
			}
		}
		multiplyVector(w, x[j:], subtracting, panel.block(j, 0, panel.Rows-j, j), column(x[:j]))
		best := bringPivot(&panel, j, pivoting)
		if pivots[from+j] = int32(from + best + 1); x[j] != 0 || !pivoting {
			divide(x[j+1:], x[j])
		}
		if panel.Cols < a.Cols {
			a.swapRows(from+j, from+best)
		}
	}
	strip.copyFrom(panel)
}

// SolveLU stores the x of a @ x = b, or if flipped of aᴴ @ x = b, from a's factors and valid pivots.
func SolveLU[T Field](w *Worker, x, factors Matrix[T], pivots []int32, b Matrix[T], flipped bool) {
	if b.suitsStrips() {
		eachStrip(w, x, b, func(w *Worker, x, b Matrix[T], _ int) { solveStripByLU(w, x, factors, pivots, b, flipped) })
	} else {
		solveStripByLU(w, x, factors, pivots, b, flipped)
	}
}

func solveStripByLU[T Field](w *Worker, x, factors Matrix[T], pivots []int32, b Matrix[T], flipped bool) {
	defer w.release(w.mark())
	rows := rowsOf(w, b)
	if flipped {
		substitute(w, factors.adjoint(), rows, false, false)
		substitute(w, factors.adjoint(), rows, true, true)
		for i := len(pivots) - 1; i >= 0; i-- {
			rows.swapRows(i, int(pivots[i])-1)
		}
	} else {
		for i, pivot := range pivots {
			rows.swapRows(i, int(pivot)-1)
		}
		substitute(w, factors, rows, false, true)
		substitute(w, factors, rows, true, false)
	}
	x.copyFrom(rows)
}

// Determinant returns a's determinant, or if asLogarithm its sign and the logarithm of its size.
func Determinant[T Field](w *Worker, a Matrix[T], asLogarithm bool) (value complex128, logarithm float64) {
	defer w.release(w.mark())
	a, pivots := rowsOf(w, a), newVector[int32](w, a.Rows)
	factorRows(w, &a, pivots, true)
	return multiplyDiagonal(a.Data, a.RowStep+1, pivots, asLogarithm)
}

// multiplyDiagonal finishes a determinant, from the factors' diagonal, whose elements lie step apart.
func multiplyDiagonal[T Field](diagonal *T, step int, pivots []int32, asLogarithm bool) (value complex128, logarithm float64) {
	value = 1
	// The sizes are multiplied for as long as that is safe, since a logarithm is slow.
	product := 1.0
	for i, pivot := range pivots {
		factor := widen(*simd.Offset(diagonal, i*step))
		if int(pivot) != i+1 {
			factor = -factor
		}
		if asLogarithm {
			size := math.Abs(real(factor))
			if isComplex[T]() {
				size = length(real(factor), imag(factor))
			}
			if product*size > 0x1p-500 && product*size < 0x1p500 {
				product *= size
			} else {
				product, logarithm = 1, logarithm+math.Log(product)+simd.Log(size)
			}
			switch {
			case size == 0:
				value = 0
			case imag(factor) == 0 && size > 0:
				value *= complex(math.Copysign(1, real(factor)), 0)
			default:
				value *= quotient(factor, complex(size, 0))
			}
		} else if isComplex[T]() {
			value *= factor
		} else {
			value = complex(real(value)*real(factor), 0)
		}
	}
	if asLogarithm {
		logarithm += math.Log(product)
	}
	// Adding zero turns -0 into 0.
	return value + 0, logarithm
}
