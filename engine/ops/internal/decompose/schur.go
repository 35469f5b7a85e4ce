package decompose

import "gotensor/engine/cpu/pool"

const epsilon = 0x1p-52

// double lists the elements of the matrices whose general eigenvalues are found.
type double interface{ float64 | complex128 }

// iteration is the QR iteration on a row-major Hessenberg matrix. It turns the column-major basis with it, or if that
// is empty finds only the eigenvalues.
type iteration[T double] struct {
	w        *Worker
	h, basis Matrix[T]
	values   []complex128
	// The rows from first to last are the block that is being worked on.
	first, last int
}

// Matrices from leastLarge on take many shifts at once, from a corner that is smaller than that.
const leastLarge, leastCorner = 76, 16

// schur makes h triangular, but for a 2 × 2 block for each pair of a real matrix's complex eigenvalues.
func schur[T double](w *Worker, h, basis Matrix[T], values []complex128) (converged bool) {
	it := iteration[T]{w: w, h: h, basis: basis, values: values, last: h.Rows - 1}
	for steps := 1; it.last >= 0; steps++ {
		pool.Heed()
		last := it.last
		for it.first = last; it.first > 0 && !it.splitsAt(it.first); {
			it.first--
		}
		switch {
		case it.first == last:
			values[last] = widen(h.at(last, last))
			it.last--
		case it.first == last-1 && !isComplex[T]():
			settlePair(cast[Matrix[float64]](&it.h), cast[Matrix[float64]](&it.basis), it.first, values)
			it.last -= 2
		case steps > 30*max(h.Rows, 10):
			return false
		case h.Rows >= leastLarge && steps%10 != 0:
			if !it.deflateAndSweep() {
				return false
			}
		case isComplex[T]():
			it.step(complexShift(cast[Matrix[complex128]](&it.h), last, steps))
		default:
			it.step(shiftsFor(cast[Matrix[float64]](&it.h), it.first, last, steps))
		}
		if it.last < last {
			steps = 0
		}
	}
	return true
}

func (it *iteration[T]) splitsAt(i int) bool {
	if isComplex[T]() {
		return splitsAt(cast[Matrix[complex128]](&it.h), i)
	}
	return splitsReal(cast[Matrix[float64]](&it.h), i)
}

// reach returns the first row and the end of the columns that have to follow the block.
func (it *iteration[T]) reach() (top, end int) {
	if it.basis.Rows == 0 {
		return it.first, it.last + 1
	}
	return 0, it.h.Cols
}

// deflateAndSweep is a step of Braman, Byers and Mathias's algorithm. It deflates the block's last corner early, and
// takes that corner's other eigenvalues as shifts.
func (it *iteration[T]) deflateAndSweep() (converged bool) {
	defer it.w.release(it.w.mark())
	size := it.last + 1 - it.first
	if size > 2*leastCorner {
		size = min(max(size/8, leastCorner), leastLarge-1)
	}
	start := it.last + 1 - size
	if !it.deflate(start) {
		return false
	}
	// After many deflations, more are likely without a sweep.
	if left := it.last + 1 - start; 8*left < 7*size {
		return true
	}
	shifts := newVector[complex128](it.w, size)[:0]
	for i := it.last; i >= start && it.last-i < size/2; i-- {
		if isComplex[T]() || imag(it.values[i]) >= 0 {
			shifts = append(shifts, it.values[i])
		}
	}
	it.sweep(shifts)
	return true
}

// deflate finds the eigenvalues of the block's corner from a row on. In that corner's Schur form, the one element to
// its left becomes a column, the spike. The block loses the last rows, in which the spike is negligible.
func (it *iteration[T]) deflate(start int) (converged bool) {
	w, h, size := it.w, &it.h, it.last+1-start
	defer w.release(w.mark())
	corner, values := h.block(start, start, size, size), it.values[start:it.last+1]
	t, v := rowsOf(w, corner), newColumns[T](w, size, size)
	if v.SetIdentity(); !schur(w, t, v, values) {
		return false
	}
	left := 0
	if start > it.first {
		link := h.at(start, start-1)
		for left = size; left > 0; {
			width := 1
			if left > 1 && t.at(left-1, left-2) != 0 {
				width = 2
			}
			spike := magnitude(link) * max(magnitude(v.at(0, left-1)), magnitude(v.at(0, left-width)))
			if !(spike <= max(epsilon*magnitude(values[left-1]), 0x1p-960)) {
				break
			}
			left -= width
		}
		if left == size {
			return true
		}
		h.set(start, start-1, restoreHessenberg(w, t, v, link, left))
	}
	corner.copyFrom(t)
	top, end := it.reach()
	multiplyInPlace(w, h.block(top, start, start-top, size), v)
	multiplyInPlace(w, h.block(start, it.last+1, size, end-it.last-1).transposed(), v.adjoint().transposed())
	multiplyInPlace(w, it.basis.block(0, start, it.basis.Rows, size), v)
	it.last = start + left - 1
	return true
}

// restoreHessenberg reflects the first rows and columns of t, and the basis v, so that only the first element of the
// spike is left. It returns that.
func restoreHessenberg[T double](w *Worker, t, v Matrix[T], link T, rows int) T {
	if rows == 0 {
		return 0
	}
	defer w.release(w.mark())
	bordered, basis := newColumns[T](w, rows+1, rows+1), newColumns[T](w, rows+1, rows+1)
	bordered.clear()
	bordered.from(1, 1).copyFrom(t.block(0, 0, rows, rows))
	for i := range rows {
		bordered.set(i+1, 0, link*conj(v.at(0, i)))
	}
	hessenberg(w, bordered, basis)
	t.block(0, 0, rows, rows).copyFrom(bordered.from(1, 1))
	multiplyInPlace(w, t.block(0, rows, rows, t.Cols-rows).transposed(), basis.from(1, 1).adjoint().transposed())
	multiplyInPlace(w, v.block(0, 0, v.Rows, rows), basis.from(1, 1))
	return bordered.at(1, 0)
}

// multiplyInPlace replaces m with m @ by.
func multiplyInPlace[T Field](w *Worker, m, by Matrix[T]) {
	if m.Rows == 0 {
		return
	}
	defer w.release(w.mark())
	if m.isColumnMajor() {
		multiply(w, m, replacing, columnsOf(w, m), by)
	} else {
		multiply(w, m, replacing, rowsOf(w, m), by)
	}
}
