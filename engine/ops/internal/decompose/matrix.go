// Package decompose factors dense matrices in double precision, one at a time. It knows no tensors.
//
// Real QR, singular values and eigenvalues come from gonum's LAPACK, which has no complex routines:
// a complex matrix is reduced here until a real routine can finish. LU, Cholesky, LDL and the
// triangular solve are written once for both fields. No matrix that is passed in may be empty.
package decompose

import (
	"math"
	"math/cmplx"
	"slices"
	"unsafe"

	"gotensor/engine/cpu/memory"
)

// Field lists the types of element.
type Field interface{ float64 | complex128 }

// Matrix is a row-major matrix, or a block of one.
type Matrix[T Field] struct {
	Data               []T
	Rows, Cols, Stride int
}

// Dense shows data as a matrix with no gaps between its rows.
func Dense[T Field](data []T, rows, cols int) Matrix[T] {
	return Matrix[T]{data[:rows*cols], rows, cols, cols}
}

func zeros[T Field](rows, cols int) Matrix[T] { return Dense(allocate[T](rows*cols), rows, cols) }

// allocate is make for what may be as large as a matrix.
func allocate[T Field](count int) []T {
	memory.Require(count, int(unsafe.Sizeof(T(0))))
	return make([]T, count)
}

func identity[T Field](n int) Matrix[T] {
	m := zeros[T](n, n)
	for i := range n {
		m.set(i, i, 1)
	}
	return m
}

func (m Matrix[T]) at(i, j int) T     { return m.Data[i*m.Stride+j] }
func (m Matrix[T]) set(i, j int, v T) { m.Data[i*m.Stride+j] = v }
func (m Matrix[T]) row(i int) []T     { return m.Data[i*m.Stride:][:m.Cols] }

func (m Matrix[T]) block(i, j, rows, cols int) Matrix[T] {
	if rows == 0 || cols == 0 {
		return Matrix[T]{Rows: rows, Cols: cols}
	}
	return Matrix[T]{m.Data[i*m.Stride+j:], rows, cols, m.Stride}
}

// from returns the block that reaches from an element to the last row and column.
func (m Matrix[T]) from(i, j int) Matrix[T] { return m.block(i, j, m.Rows-i, m.Cols-j) }

// column returns a copy of column j, from row i down.
func (m Matrix[T]) column(i, j int) []T {
	values := allocate[T](m.Rows - i)
	for k := range values {
		values[k] = m.at(i+k, j)
	}
	return values
}

func (m Matrix[T]) swapRows(i, j int) {
	if i == j {
		return
	}
	a, b := m.row(i), m.row(j)
	for k := range a {
		a[k], b[k] = b[k], a[k]
	}
}

// adjoint returns a conjugated and transposed copy.
func (m Matrix[T]) adjoint() Matrix[T] {
	result := zeros[T](m.Cols, m.Rows)
	result.setAdjoint(m)
	return result
}

func (m Matrix[T]) setAdjoint(source Matrix[T]) {
	for i := range m.Rows {
		for j := range m.Cols {
			m.set(i, j, conj(source.at(j, i)))
		}
	}
}

// largest returns the greatest magnitude of a real or an imaginary part, which is NaN if any is.
func (m Matrix[T]) largest() float64 {
	largest := 0.0
	for i := range m.Rows {
		for _, v := range parts(m.row(i)) {
			largest = max(largest, math.Abs(v))
		}
	}
	return largest
}

func (m Matrix[T]) isFinite() bool { return m.largest() <= math.MaxFloat64 }

// normalise divides by a power of two that brings the largest element near 1, and returns its exponent.
func (m Matrix[T]) normalise() int {
	_, exponent := math.Frexp(m.largest())
	for i := range m.Rows {
		shift(parts(m.row(i)), -exponent)
	}
	return exponent
}

func shift(values []float64, exponent int) {
	for i, v := range values {
		values[i] = math.Ldexp(v, exponent)
	}
}

// parts shows elements as real numbers, of which a complex one is two.
func parts[T Field](values []T) []float64 {
	var element T
	return unsafe.Slice((*float64)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(element)/8))
}

func widen[T Field](v T) complex128 {
	if z, ok := any(v).(complex128); ok {
		return z
	}
	return complex(any(v).(float64), 0)
}

// narrow drops the imaginary part if T is real.
func narrow[T Field](z complex128) T {
	if v, ok := any(z).(T); ok {
		return v
	}
	return any(real(z)).(T)
}

func conj[T Field](v T) T           { return narrow[T](cmplx.Conj(widen(v))) }
func fromReal[T Field](v float64) T { return narrow[T](complex(v, 0)) }
func realOf[T Field](v T) float64   { return real(widen(v)) }

// magnitude is the cheap measure by which LAPACK picks pivots.
func magnitude[T Field](v T) float64 {
	z := widen(v)
	return math.Abs(real(z)) + math.Abs(imag(z))
}

// largestBelow returns the row, from i down, of the element of column j with the greatest magnitude.
func (m Matrix[T]) largestBelow(i, j int) int {
	best, largest := i, magnitude(m.at(i, j))
	for k := i + 1; k < m.Rows; k++ {
		if size := magnitude(m.at(k, j)); size > largest {
			best, largest = k, size
		}
	}
	return best
}

// addScaled adds factor * x to y.
func addScaled[T Field](y, x []T, factor T) {
	y = y[:len(x)]
	for i, v := range x {
		y[i] += factor * v
	}
}

func conjugated[T Field](values []T) []T {
	result := slices.Clone(values)
	for i, v := range result {
		result[i] = conj(v)
	}
	return result
}
