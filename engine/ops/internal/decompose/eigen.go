package decompose

import (
	"math"
	"unsafe"

	"gonum.org/v1/gonum/lapack"

	"gotensor/engine/cpu/pool"
)

// Eigen stores a's eigenvalues and, unless vectors is empty, its eigenvectors as columns of length 1. Vectors is
// column-major.
func Eigen[T double](w *Worker, a Matrix[T], values []complex128, vectors Matrix[complex128]) error {
	defer w.release(w.mark())
	if z, ok := any(a).(Matrix[complex128]); ok {
		return eigenComplex(w, columnsOf(w, z), values, vectors)
	}
	return eigenReal(w, rowsOf(w, any(a).(Matrix[float64])), values, vectors)
}

// eigenComplex destroys a column-major matrix.
func eigenComplex(w *Worker, a Matrix[complex128], values []complex128, vectors Matrix[complex128]) error {
	exponent, isFinite := a.normalise()
	if !isFinite {
		return ErrNotFinite
	}
	basis := newColumns[complex128](w, vectors.Rows, vectors.Rows)
	hessenberg(w, a, basis)
	h := rowsOf(w, a)
	if !schur(w, h, basis, values) {
		return ErrNoConvergence
	}
	if shift(values, exponent); vectors.Rows > 0 {
		a.copyFrom(h)
		x := h.transposed()
		eachEigenvector(w, x, func(j int) { triangularEigenvector(&a, x.col(j)[:j+1]) })
		multiply(w, vectors, replacing, basis, x)
		for j := range vectors.Cols {
			standardise(vectors.col(j))
		}
	}
	return nil
}

// eigenReal destroys a row-major matrix.
func eigenReal(w *Worker, a Matrix[float64], values []complex128, vectors Matrix[complex128]) error {
	if !(a.largest() <= math.MaxFloat64) {
		return ErrNotFinite
	}
	n, balance := a.Rows, newVector[float64](w, a.Rows)
	low, high := lapack64.Dgebal(lapack.PermuteScale, n, unsafe.Slice(a.Data, n*a.RowStep), a.RowStep, balance)
	exponent, _ := a.normalise()
	basis, spare := newColumns[float64](w, vectors.Rows, vectors.Rows), columnsOf(w, a)
	hessenberg(w, spare, basis)
	if a.copyFrom(spare); !schur(w, a, basis, values) {
		return ErrNoConvergence
	}
	if vectors.Rows > 0 {
		eachEigenvector(w, spare, func(j int) { quasiTriangularEigenvector(&a, &spare, j, values[j]) })
		multiply(w, a, replacing, basis, spare)
		lapack64.Dgebak(lapack.PermuteScale, lapack.EVRight, n, low, high, balance, n, unsafe.Slice(a.Data, n*a.RowStep), a.RowStep)
		unpackEigenvectors(vectors, &a, values)
	}
	shift(values, exponent)
	return nil
}

// eachEigenvector clears x, and shares its columns among the threads, the longest first.
func eachEigenvector[T Field](w *Worker, x Matrix[T], find func(j int)) {
	x.clear()
	pool.For(&w.context, itemJob(func(i int) { find(x.Cols - 1 - i) }), x.Cols, x.Rows*(x.Rows/4+64))
}

// triangularEigenvector finds the vector for the last eigenvalue of a corner of t, which is column-major.
func triangularEigenvector(t *Matrix[complex128], x []complex128) {
	j := len(x) - 1
	// Where eigenvalues coincide, a tiny gap stands in for none.
	leastGap := max(epsilon*magnitude(t.at(j, j)), 0x1p-500)
	x[j] = 1
	for i := j - 1; i >= 0; i-- {
		addScaled(x, t.col(i + 1)[:i+1], x[i+1])
		gap := t.at(j, j) - t.at(i, i)
		if magnitude(gap) < leastGap {
			gap = complex(leastGap, 0)
		}
		if x[i] /= gap; magnitude(x[i]) > 0x1p100 {
			column(x).normalise()
		}
	}
}

// quasiTriangularEigenvector finds column j of x, for the real matrix that schur left. The two columns of a
// conjugate pair hold the first vector's real and imaginary parts.
func quasiTriangularEigenvector(t, x *Matrix[float64], j int, value complex128) {
	width := 2
	switch {
	case imag(value) < 0:
		return
	case imag(value) == 0:
		width = 1
		x.set(j, j, 1)
	case math.Abs(t.at(j, j+1)) >= math.Abs(t.at(j+1, j)):
		x.set(j, j, 1)
		x.set(j+1, j+1, imag(value)/t.at(j, j+1))
	default:
		x.set(j, j, -imag(value)/t.at(j+1, j))
		x.set(j+1, j+1, 1)
	}
	vector := x.block(0, j, j+width, width)
	for end := j; end > 0; {
		end = solveBlockAbove(t, &vector, end, value)
	}
}

// solveBlockAbove finds an eigenvector's elements for the block that ends before a row, and returns its start.
func solveBlockAbove(t, vector *Matrix[float64], end int, value complex128) (start int) {
	rest := func(i int) complex128 {
		row := t.row(i)[end:vector.Rows]
		if vector.Cols == 1 {
			return complex(-dotReals(row, vector.col(0)[end:]), 0)
		}
		return complex(-dotReals(row, vector.col(0)[end:]), -dotReals(row, vector.col(1)[end:]))
	}
	// Where eigenvalues coincide, a tiny pivot stands in for none.
	pivot := func(z complex128) complex128 {
		if least := max(epsilon*magnitude(value), 0x1p-400); magnitude(z) < least {
			return complex(least, 0)
		}
		return z
	}
	element := func(i, j int) complex128 { return complex(t.at(i, j), 0) }
	var found [2]complex128
	if start = end - 1; start == 0 || t.at(start, start-1) == 0 {
		found[0] = rest(start) / pivot(element(start, start)-value)
	} else {
		start--
		upper := [3]complex128{element(start, start) - value, element(start, start+1), rest(start)}
		lower := [3]complex128{element(start+1, start), element(start+1, start+1) - value, rest(start + 1)}
		if magnitude(lower[0]) > magnitude(upper[0]) {
			upper, lower = lower, upper
		}
		factor := lower[0] / pivot(upper[0])
		found[1] = (lower[2] - factor*upper[2]) / pivot(lower[1]-factor*upper[1])
		found[0] = (upper[2] - upper[1]*found[1]) / pivot(upper[0])
	}
	for i, z := range found[:end-start] {
		if vector.set(start+i, 0, real(z)); vector.Cols == 2 {
			vector.set(start+i, 1, imag(z))
		}
	}
	if magnitude(found[0])+magnitude(found[1]) > 0x1p100 {
		vector.normalise()
	}
	return start
}

func unpackEigenvectors(vectors Matrix[complex128], packed *Matrix[float64], values []complex128) {
	for j, value := range values {
		x := vectors.col(j)
		switch {
		case imag(value) < 0:
			column(x).copyFrom(column(vectors.col(j - 1)).adjoint().transposed())
		case imag(value) > 0:
			for i := range x {
				x[i] = complex(packed.at(i, j), packed.at(i, j+1))
			}
			standardise(x)
		default:
			for i := range x {
				x[i] = complex(packed.at(i, j), 0)
			}
			column(x).normalise()
			divide(x, complex(math.Sqrt(dotParts(x, x)), 0))
		}
	}
}

// standardise gives a vector a length of 1, and makes its largest element real.
func standardise(x []complex128) {
	column(x).normalise()
	largest, size := 0, 0.0
	for i, v := range x {
		if s := length(real(v), imag(v)); s > size {
			largest, size = i, s
		}
	}
	setScaled(x, x, conj(x[largest])/complex(size*size, 0))
	x[largest] = 1
	divide(x, complex(math.Sqrt(dotParts(x, x)), 0))
}
