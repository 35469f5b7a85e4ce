package decompose

import (
	"math"

	"gotensor/engine/cpu/pool"
)

// growthBound is Bunch and Kaufman's threshold, (1 + √17) / 8, for taking a pivot of one element.
const growthBound = 0.6403882032022076

// mirror returns the function that gives an element's counterpart across the diagonal.
func mirror[T Field](hermitian bool) func(T) T {
	if hermitian {
		return conj[T]
	}
	return func(v T) T { return v }
}

// fillUpper completes a symmetric or Hermitian matrix from its lower triangle.
func fillUpper[T Field](a Matrix[T], hermitian bool) {
	const side = 16
	for first := 0; first < a.Rows; first += side {
		end := min(first+side, a.Rows)
		across := a.block(first, 0, end-first, first).transposed()
		across.conjugated = hermitian && isComplex[T]()
		a.block(0, first, first, end-first).copyFrom(across)
		for i := first; i < end; i++ {
			for j := first; j < i; j++ {
				if a.set(j, i, a.at(i, j)); hermitian {
					a.set(j, i, conj(a.at(i, j)))
				}
			}
			if hermitian {
				a.set(i, i, fromReal[T](realOf(a.at(i, i))))
			}
		}
	}
}

// LDL overwrites a row-major symmetric or Hermitian matrix, of which it reads the lower triangle, with its
// Bunch-Kaufman factors, packed as LAPACK's sytrf packs them: a block of two rows has a negative
// pivot, twice. It returns the place of the first zero pivot, from 1, or 0.
func LDL[T Field](a Matrix[T], pivots []int32, hermitian bool) (singular int) {
	fillUpper(a, hermitian)
	for k := 0; k < a.Rows; {
		pool.Heed()
		rest := a.from(k, k)
		size, swapped := choosePivot(rest)
		rest.swapRows(size-1, swapped)
		for i := range rest.Rows {
			row := rest.row(i)
			row[size-1], row[swapped] = row[swapped], row[size-1]
		}
		pivots[k] = int32(k + swapped + 1)
		if size == 2 {
			pivots[k], pivots[k+1] = -pivots[k], -pivots[k]
		}
		if size == 2 || magnitude(rest.at(0, 0)) > 0 {
			eliminateBlock(rest, size, hermitian)
		} else if singular == 0 {
			singular = k + 1
		}
		k += size
	}
	for i := range a.Rows {
		clear(a.row(i)[i+1:])
	}
	return singular
}

// choosePivot returns the size of the next pivot, and the row to bring to its last place.
func choosePivot[T Field](a Matrix[T]) (size, swapped int) {
	if a.Rows == 1 {
		return 1, 0
	}
	best := a.largestBelow(1, 0)
	corner, inColumn, inRow := magnitude(a.at(0, 0)), magnitude(a.at(best, 0)), 0.0
	if !(corner < growthBound*inColumn) {
		return 1, 0
	}
	for j, v := range a.row(best) {
		if j != best {
			inRow = math.Max(inRow, magnitude(v))
		}
	}
	switch {
	case corner >= growthBound*inColumn*(inColumn/inRow):
		return 1, 0
	case magnitude(a.at(best, best)) >= growthBound*inRow:
		return 1, best
	}
	return 2, best
}

// eliminateBlock turns the first columns into multipliers, and updates the rest of the matrix.
func eliminateBlock[T Field](a Matrix[T], size int, hermitian bool) {
	for i := size; i < a.Rows; i++ {
		row := a.row(i)
		if size == 1 {
			row[0] /= a.at(0, 0)
		} else {
			row[0], row[1] = solvePair(a.at(0, 0), a.at(1, 0), a.at(0, 1), a.at(1, 1), row[0], row[1])
		}
		for j := range size {
			addScaled(row[size:i+1], a.row(j)[size:i+1], -row[j])
		}
	}
	fillUpper(a.from(size, size), hermitian)
}

// solvePair solves [a b; c d] @ [x; y] = [p; q], where b and c are the large elements.
func solvePair[T Field](a, b, c, d, p, q T) (x, y T) {
	a, p, d, q = a/b, p/b, d/c, q/c
	return (d*p - q) / (a*d - 1), (a*q - p) / (a*d - 1)
}

// ValidLDLPivots reports whether pivots has the form that LDL gives it.
func ValidLDLPivots(pivots []int32) bool {
	for k := 0; k < len(pivots); k++ {
		row := int(pivots[k])
		if row < 0 {
			if k++; k == len(pivots) || pivots[k] != pivots[k-1] {
				return false
			}
		}
		if row == 0 || max(row, -row) > len(pivots) {
			return false
		}
	}
	return true
}

// SolveLDL overwrites b with the x of a @ x = b, from the factors and pivots that LDL made of a.
func SolveLDL[T Field](factors Matrix[T], pivots []int32, b Matrix[T], hermitian bool) {
	n, across := factors.Rows, mirror[T](hermitian)
	blockAt := func(k int) (size, swapped int) {
		if pivots[k] < 0 {
			return 2, int(-pivots[k]) - 1
		}
		return 1, int(pivots[k]) - 1
	}
	for k := 0; k < n; {
		size, swapped := blockAt(k)
		pool.Heed()
		b.swapRows(k+size-1, swapped)
		for i := k + size; i < n; i++ {
			for j := k; j < k+size; j++ {
				addScaled(b.row(i), b.row(j), -factors.at(i, j))
			}
		}
		divideByBlock(factors.block(k, k, size, size), b.from(k, 0), hermitian)
		k += size
	}
	for k := n - 1; k >= 0; {
		size, swapped := blockAt(k)
		pool.Heed()
		for i := k + 1; i < n; i++ {
			for j := k - size + 1; j <= k; j++ {
				addScaled(b.row(j), b.row(i), -across(factors.at(i, j)))
			}
		}
		b.swapRows(k, swapped)
		k -= size
	}
}

func divideByBlock[T Field](d, b Matrix[T], hermitian bool) {
	diagonal := func(i int) T {
		if hermitian {
			return fromReal[T](realOf(d.at(i, i)))
		}
		return d.at(i, i)
	}
	for j, v := range b.row(0) {
		if d.Rows == 1 {
			b.set(0, j, v/diagonal(0))
			continue
		}
		x, y := solvePair(diagonal(0), mirror[T](hermitian)(d.at(1, 0)), d.at(1, 0), diagonal(1), v, b.at(1, j))
		b.set(0, j, x)
		b.set(1, j, y)
	}
}
