package decompose

import (
	"unsafe"

	"gotensor/engine/cpu/gemm"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
)

// update says what a product does to its target.
type update uint8

const (
	replacing update = iota
	adding
	subtracting
)

// multiply updates c, which is row-major or column-major, with a @ b.
func multiply[T Field](w *Worker, c Matrix[T], how update, a, b Matrix[T]) {
	if c.isColumnMajor() {
		c, a, b = c.transposed(), b.transposed(), a.transposed()
	}
	switch {
	case c.Rows == 0 || c.Cols == 0:
	case a.Cols == 0:
		if how == replacing {
			c.clear()
		}
	case c.Rows == 1:
		multiplyVector(w, c.row(0), how, b.transposed(), a.transposed())
	case isComplex[T]() && 4*c.Rows <= a.Cols:
		multiplyDeep(w, c, how, a, b)
	case isComplex[T]():
		defer w.release(w.mark())
		if a.ColStep != 1 || a.conjugated {
			a = rowsOf(w, a)
		}
		// Each row of b is followed by its product with i, for a's imaginary parts to multiply.
		doubled := newRows[T](w, 2*b.Rows, b.Cols)
		Matrix[T]{Data: doubled.Data, Rows: b.Rows, Cols: b.Cols, RowStep: 2 * doubled.RowStep, ColStep: 1}.copyFrom(b)
		for i := range b.Rows {
			setTurned(doubled.row(2*i+1), doubled.row(2*i))
		}
		multiplyParts(w, c, how, a, doubled)
	default:
		multiplyParts(w, c, how, a, b)
	}
}

// multiplyDeep is the complex product for a c that is much smaller than b. It adds Re(a) @ b and i Im(a) @ b, so it turns
// a matrix of c's size.
func multiplyDeep[T Field](w *Worker, c Matrix[T], how update, a, b Matrix[T]) {
	defer w.release(w.mark())
	if b.ColStep != 1 || b.conjugated {
		b = rowsOf(w, b)
	}
	both, turned := newRows[T](w, 2*c.Rows, c.Cols), newVector[T](w, c.Cols)
	if isSingle[T]() {
		multiplyByParts[float32](w, both, a, b)
	} else {
		multiplyByParts[float64](w, both, a, b)
	}
	sign, imaginarySign := 1.0, 1.0
	if how == subtracting {
		sign = -1
	}
	if how == replacing {
		c.clear()
	}
	if a.conjugated {
		imaginarySign = -1
	}
	for i := range c.Rows {
		setTurned(turned, both.row(2*i+1))
		addParts(both.row(2*i), turned, imaginarySign)
		addParts(c.row(i), both.row(2*i), sign)
	}
}

// multiplyByParts sets the even rows of out to Re(a) @ b, and the odd ones to Im(a) @ b. It ignores a's conjugation.
func multiplyByParts[R simd.Float, T Field](w *Worker, out, a, b Matrix[T]) {
	for part := range 2 {
		(&gemm.Product[R]{
			Out:   gemm.Matrix[R]{Data: cast[R](out.cell(part, 0)), RowStep: 4 * out.RowStep, ColumnStep: 1},
			A:     gemm.Matrix[R]{Data: simd.Offset(cast[R](a.Data), part), RowStep: 2 * a.RowStep, ColumnStep: 2 * a.ColStep},
			B:     gemm.Matrix[R]{Data: cast[R](b.Data), RowStep: 2 * b.RowStep, ColumnStep: 1},
			Batch: 1, M: a.Rows, N: 2 * out.Cols, K: b.Rows,
		}).Compute(&w.context)
	}
}

// multiplyParts multiplies real matrices, or row-major complex ones read as real ones of twice the width.
func multiplyParts[T Field](w *Worker, c Matrix[T], how update, a, b Matrix[T]) {
	if isSingle[T]() {
		multiplyReals[float32](w, c, how, a, b)
	} else {
		multiplyReals[float64](w, c, how, a, b)
	}
}

func multiplyReals[R simd.Float, T Field](w *Worker, c Matrix[T], how update, a, b Matrix[T]) {
	width := int(unsafe.Sizeof(T(0)) / unsafe.Sizeof(R(0)))
	operand := func(m *Matrix[T]) gemm.Matrix[R] {
		return gemm.Matrix[R]{Data: cast[R](m.Data), RowStep: width * m.RowStep, ColumnStep: m.ColStep}
	}
	p := gemm.Product[R]{Out: operand(&c), A: operand(&a), B: operand(&b), Batch: 1, M: c.Rows, N: width * c.Cols, K: b.Rows}
	if how != replacing {
		p.Addend, p.Subtracts = p.Out, how == subtracting
	}
	p.Compute(&w.context)
}

// column shows a vector as a matrix.
func column[T Field](x []T) Matrix[T] {
	return Matrix[T]{Data: unsafe.SliceData(x), Rows: len(x), Cols: 1, RowStep: 1, ColStep: len(x)}
}

// multiplyVector updates y with a @ x, for an x of one column.
func multiplyVector[T Field](w *Worker, y []T, how update, a, x Matrix[T]) {
	const leastVectorised = 32
	if how == replacing {
		clear(y)
	}
	if a.Rows*a.Cols < leastVectorised || a.RowStep != 1 && a.ColStep != 1 {
		for i := range y {
			var sum T
			for j := range a.Cols {
				u, v := a.at(i, j), x.at(j, 0)
				if isComplex[T]() && a.conjugated {
					u = conj(u)
				}
				if isComplex[T]() && x.conjugated {
					v = conj(v)
				}
				sum += u * v
			}
			if how == subtracting {
				sum = -sum
			}
			y[i] += sum
		}
		return
	}
	start := w.mark()
	weights := unsafe.Slice(x.Data, x.Rows)
	if x.RowStep != 1 || how == subtracting || x.conjugated != a.conjugated {
		weights = newVector[T](w, x.Rows)
		if x.RowStep == 1 {
			copy(weights, unsafe.Slice(x.Data, x.Rows))
		} else {
			for j := range weights {
				weights[j] = x.at(j, 0)
			}
		}
		for j := 0; how == subtracting && j < len(weights); j++ {
			weights[j] = -weights[j]
		}
		if isComplex[T]() && x.conjugated != a.conjugated {
			conjugate(weights)
		}
	}
	if isSingle[T]() {
		addWeighed[float32](w, y, &a, weights)
	} else {
		addWeighed[float64](w, y, &a, weights)
	}
	w.release(start)
}

// addWeighed adds a's stored elements times x to y. If a is conjugated, so is that product.
func addWeighed[R simd.Float, T Field](w *Worker, y []T, a *Matrix[T], x []T) {
	data, sums, weights, byColumns := cast[R](a.Data), parts[R](y), parts[R](x), a.RowStep == 1 && (a.ColStep != 1 || a.Rows > a.Cols)
	if !isComplex[T]() {
		if byColumns {
			addMix(w, sums, data, a.ColStep, a.Cols, &weights[0], 1)
		} else {
			addDots(w, sums, data, a.RowStep, weights)
		}
		return
	}
	sign := R(1)
	if a.conjugated {
		sign = -1
	}
	if byColumns {
		both := newVector[R](w, 2*len(sums))
		clear(both)
		byReal, byImaginary := both[:len(sums)], both[len(sums):]
		addMix(w, byReal, data, 2*a.ColStep, a.Cols, &weights[0], 2)
		addMix(w, byImaginary, data, 2*a.ColStep, a.Cols, &weights[1], 2)
		for i := 1; i < len(sums); i += 2 {
			sums[i-1] += byReal[i-1] - byImaginary[i]
			sums[i] += sign * (byReal[i] + byImaginary[i-1])
		}
		return
	}
	both, conjugates, swapped := newVector[R](w, len(sums)), newVector[R](w, len(weights)), newVector[R](w, len(weights))
	simd.MathOf[R]().Conjugate(len(weights), &conjugates[0], &weights[0], nil, nil, 0)
	setTurned(unsafe.Slice(cast[T](&swapped[0]), len(x)), unsafe.Slice(cast[T](&conjugates[0]), len(x)))
	clear(both)
	addDots(w, both[:len(y)], data, 2*a.RowStep, conjugates)
	addDots(w, both[len(y):], data, 2*a.RowStep, swapped)
	for i := range y {
		sums[2*i] += both[i]
		sums[2*i+1] += sign * both[len(y)+i]
	}
}

// addMix adds some rows, which start step apart, each times its weight, to y.
func addMix[R simd.Float](w *Worker, y []R, rows *R, step, count int, weights *R, weightStep int) {
	if len(y)*count < pool.SharedCost {
		simd.LinearOf[R]().MixRows(&y[0], rows, step, len(y), count, weights, weightStep)
		return
	}
	addRowTimes(w, y, gemm.Matrix[R]{Data: weights, ColumnStep: weightStep}, gemm.Matrix[R]{Data: rows, RowStep: step, ColumnStep: 1}, count)
}

// addDots adds to each element of y the dot product of x and a row. The rows start step apart.
func addDots[R simd.Float](w *Worker, y []R, rows *R, step int, x []R) {
	if len(y)*len(x) >= pool.SharedCost {
		addRowTimes(w, y, gemm.Matrix[R]{Data: &x[0], ColumnStep: 1}, gemm.Matrix[R]{Data: rows, RowStep: 1, ColumnStep: step}, len(x))
		return
	}
	routines, i := simd.LinearOf[R](), 0
	for ; i+simd.Streams <= len(y); i += simd.Streams {
		for k, dot := range routines.Dots(len(x), simd.Offset(rows, i*step), step, &x[0]) {
			y[i+k] += dot
		}
	}
	for ; i < len(y); i++ {
		y[i] += routines.Dot(len(x), simd.Offset(rows, i*step), &x[0])
	}
}

// addRowTimes is for a product large enough for the threads to share.
func addRowTimes[R simd.Float](w *Worker, y []R, row, matrix gemm.Matrix[R], depth int) {
	out := gemm.Matrix[R]{Data: &y[0], ColumnStep: 1}
	(&gemm.Product[R]{Out: out, Addend: out, A: row, B: matrix, Batch: 1, M: 1, N: len(y), K: depth}).Compute(&w.context)
}
