package decompose

import "gotensor/engine/cpu/pool"

// growthBound is Bunch and Kaufman's threshold, (1 + √17) / 8, for taking a pivot of one element.
const growthBound = 0.6403882032022076

// mirror returns an element's counterpart across the diagonal.
func mirror[T Field](v T, hermitian bool) T {
	if isComplex[T]() && hermitian {
		return conj(v)
	}
	return v
}

// mirrored is mirror for a matrix.
func (m Matrix[T]) mirrored(hermitian bool) Matrix[T] {
	if hermitian {
		return m.adjoint()
	}
	return m.transposed()
}

// LDL stores the Bunch-Kaufman factors, which are column-major, of a symmetric or Hermitian matrix of which it reads
// the lower triangle. They are packed as LAPACK's sytrf packs them: a block of two rows has a negative pivot, twice,
// and no swap moves the columns before it. It returns the place of the first zero pivot, from 1, or 0.
func LDL[T Field](w *Worker, factors, a Matrix[T], pivots []int32, hermitian bool) (singular int) {
	const mostPending = 32
	defer w.release(w.mark())
	n, room := a.Rows, min(a.Rows, mostPending)+2
	factors.copyFrom(a)
	e := elimination[T]{w: w, a: factors, left: newColumns[T](w, n, room), right: newColumns[T](w, n, room), hermitian: hermitian}
	for k := 0; k < n; {
		if e.count >= mostPending {
			pool.Heed()
			left, right := e.left.block(k, 0, n-k, e.count), e.right.block(k, 0, n-k, e.count)
			subtractUpper(w, factors.from(k, k).transposed(), right.mirrored(hermitian).transposed(), left.transposed())
			e.count = 0
		}
		size, swapped := e.choosePivot(k)
		e.swap(k+size-1, swapped, size)
		if pivots[k] = int32(swapped + 1); size == 2 {
			pivots[k], pivots[k+1] = -pivots[k], -pivots[k]
		}
		if !e.eliminate(k, size) && singular == 0 {
			singular = k + 1
		}
		k += size
	}
	for j := range n {
		clear(factors.col(j)[:j])
	}
	return singular
}

// elimination is LDL's state. The first count columns of left are multipliers, and those of right the columns that
// they came from. Their product is yet to be taken from a's lower triangle.
type elimination[T Field] struct {
	w              *Worker
	a, left, right Matrix[T]
	count          int
	hermitian      bool
}

// fetch brings column j, from row k down, up to date in a spare column of right, and returns that.
func (e *elimination[T]) fetch(spare, k, j int) []T {
	x := e.right.col(e.count + spare)
	for i := k; i < j; i++ {
		x[i] = mirror(e.a.at(j, i), e.hermitian)
	}
	if copy(x[j:], e.a.col(j)[j:]); e.count > 0 {
		multiplyVector(e.w, x[k:], subtracting, e.left.block(k, 0, len(x)-k, e.count), e.right.block(j, 0, 1, e.count).mirrored(e.hermitian))
	}
	if e.hermitian {
		x[j] = fromReal[T](realOf(x[j]))
	}
	return x
}

// choosePivot returns the size of the pivot at k, and the row to bring to its last place. It fetches its columns.
func (e *elimination[T]) choosePivot(k int) (size, swapped int) {
	x := e.fetch(0, k, k)
	if k == len(x)-1 {
		return 1, k
	}
	best := e.right.largestBelow(k+1, e.count)
	corner, inColumn := magnitude(x[k]), magnitude(x[best])
	if !(corner < growthBound*inColumn) {
		return 1, k
	}
	y := e.fetch(1, k, best)
	diagonal := y[best]
	y[best] = 0
	inRow := magnitude(y[e.right.largestBelow(k, e.count+1)])
	switch y[best] = diagonal; {
	case corner >= growthBound*inColumn*(inColumn/inRow):
		return 1, k
	case magnitude(diagonal) >= growthBound*inRow:
		copy(x[k:], y[k:])
		return 1, best
	}
	return 2, best
}

// swap exchanges row and column i, which is the last of those fetched, with a later one.
func (e *elimination[T]) swap(i, later, fetched int) {
	if i == later {
		return
	}
	x := e.a.col(i)
	e.a.set(later, later, x[i])
	for j := i + 1; j < later; j++ {
		e.a.set(later, j, mirror(x[j], e.hermitian))
	}
	copy(e.a.col(later)[later+1:], x[later+1:])
	left, right := e.left.block(0, 0, len(x), e.count), e.right.block(0, 0, len(x), e.count+fetched)
	left.swapRows(i, later)
	right.swapRows(i, later)
}

// eliminate stores the fetched columns as a pivot and its multipliers, and reports whether it could divide by the pivot.
func (e *elimination[T]) eliminate(k, size int) (isRegular bool) {
	for j := range size {
		copy(e.a.col(k + j)[k+j:], e.right.col(e.count + j)[k+j:])
	}
	if size == 1 && !(magnitude(e.a.at(k, k)) > 0) {
		return false
	}
	if x := e.a.col(k); size == 1 {
		divide(x[k+1:], x[k])
	} else {
		y := e.a.col(k + 1)
		solvePairs(x[k], x[k+1], mirror(x[k+1], e.hermitian), y[k+1], x[k+2:], y[k+2:])
	}
	for j := range size {
		copy(e.left.col(e.count)[k+size:], e.a.col(k + j)[k+size:])
		e.count++
	}
	return true
}

// solvePairs multiplies each (x[i], y[i]) by the inverse of [a b; c d], where b and c are the large elements.
func solvePairs[T Field](a, b, c, d T, x, y []T) {
	a, d = a/b, d/c
	divide(x, b)
	divide(y, c)
	y, scale := y[:len(x)], 1/(a*d-1)
	for i, p := range x {
		x[i], y[i] = (d*p-y[i])*scale, (a*y[i]-p)*scale
	}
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

// SolveLDL stores the x of a @ x = b, from the factors and valid pivots that LDL made of a.
func SolveLDL[T Field](w *Worker, x, factors Matrix[T], pivots []int32, b Matrix[T], hermitian bool) {
	defer w.release(w.mark())
	n, lower, rows := factors.Rows, rowsOf(w, factors), rowsOf(w, b)
	blockAt := func(k int) (size, swapped int) {
		if pivots[k] < 0 {
			return 2, int(-pivots[k]) - 1
		}
		return 1, int(pivots[k]) - 1
	}
	diagonal := func(k int) T {
		if hermitian {
			return fromReal[T](realOf(factors.at(k, k)))
		}
		return factors.at(k, k)
	}
	// Once each swap has moved the columns before it too, the multipliers are one triangular matrix.
	for k := 0; k < n; {
		size, swapped := blockAt(k)
		before := lower.block(0, 0, n, k)
		before.swapRows(k+size-1, swapped)
		if rows.swapRows(k+size-1, swapped); size == 2 {
			lower.set(k+1, k, 0)
		}
		k += size
	}
	substitute(w, lower, rows, false, true)
	for k := 0; k < n; k++ {
		if pivots[k] > 0 {
			divide(rows.row(k), diagonal(k))
			continue
		}
		below := factors.at(k+1, k)
		solvePairs(diagonal(k), mirror(below, hermitian), below, diagonal(k+1), rows.row(k), rows.row(k+1))
		k++
	}
	substitute(w, lower.mirrored(hermitian), rows, true, true)
	for k := n - 1; k >= 0; {
		size, swapped := blockAt(k)
		rows.swapRows(k, swapped)
		k -= size
	}
	x.copyFrom(rows)
}
