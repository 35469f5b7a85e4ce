// Package decompose factors dense matrices, one at a time. It knows no tensors.
//
// Each algorithm is written once for the four types of element, on views with any strides (matrix.go). It does
// most of its work in matrix products (products.go), and the rest in vector routines (vectors.go). Small
// matrices go many at a time (batch.go). Real problems come from complex ones by way of Householder reflections. gonum's LAPACK does a few small steps,
// and the iterations that find no vectors. No matrix that is passed in may be empty.
package decompose

import (
	"math"
	"unsafe"

	"gotensor/engine/cpu/simd"
)

// Matrix is a view of a matrix. Steps count elements.
type Matrix[T Field] struct {
	Data                         *T
	Rows, Cols, RowStep, ColStep int
	// conjugated is for a view that only products and copies read.
	conjugated bool
}

// Dense shows data as a row-major matrix.
func Dense[T Field](data []T, rows, cols int) Matrix[T] {
	return Matrix[T]{Data: unsafe.SliceData(data[:rows*cols]), Rows: rows, Cols: cols, RowStep: cols, ColStep: 1}
}

func (m *Matrix[T]) cell(i, j int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(m.Data), (i*m.RowStep+j*m.ColStep)*int(unsafe.Sizeof(*m.Data))))
}

func (m *Matrix[T]) at(i, j int) T     { return *m.cell(i, j) }
func (m *Matrix[T]) set(i, j int, v T) { *m.cell(i, j) = v }

// row is for a row-major matrix, and col for a column-major one.
func (m *Matrix[T]) row(i int) []T { return unsafe.Slice(m.cell(i, 0), m.Cols) }
func (m *Matrix[T]) col(j int) []T { return unsafe.Slice(m.cell(0, j), m.Rows) }

func (m *Matrix[T]) block(i, j, rows, cols int) Matrix[T] {
	if rows == 0 || cols == 0 {
		i, j = 0, 0
	}
	return Matrix[T]{m.cell(i, j), rows, cols, m.RowStep, m.ColStep, m.conjugated}
}

// from returns the block that reaches from an element to the last row and column.
func (m *Matrix[T]) from(i, j int) Matrix[T] { return m.block(i, j, m.Rows-i, m.Cols-j) }

func (m Matrix[T]) transposed() Matrix[T] {
	return Matrix[T]{m.Data, m.Cols, m.Rows, m.ColStep, m.RowStep, m.conjugated}
}

func (m Matrix[T]) adjoint() Matrix[T] {
	return Matrix[T]{m.Data, m.Cols, m.Rows, m.ColStep, m.RowStep, isComplex[T]() && !m.conjugated}
}

// isColumnMajor tells a column-major matrix from a row-major one. A single column without gaps counts as one.
func (m *Matrix[T]) isColumnMajor() bool { return m.ColStep != 1 || m.RowStep == 1 && m.Rows > m.Cols }

// asRowMajor returns a row-major or column-major matrix as the former, for work that treats all elements alike.
func (m Matrix[T]) asRowMajor() Matrix[T] {
	if m.isColumnMajor() {
		return m.transposed()
	}
	return m
}

func (m Matrix[T]) clear() {
	m = m.asRowMajor()
	for i := range m.Rows {
		clear(m.row(i))
	}
}

// SetIdentity is for a row-major or column-major matrix.
func (m Matrix[T]) SetIdentity() {
	m.clear()
	for i := range min(m.Rows, m.Cols) {
		m.set(i, i, 1)
	}
}

// copyFrom copies a matrix of the same size.
func (m Matrix[T]) copyFrom(source Matrix[T]) {
	const leastVectorised = 32
	// Lines run along m's memory.
	lines, size, step, along, sourceStep, sourceAlong := m.Rows, m.Cols, m.RowStep, m.ColStep, source.RowStep, source.ColStep
	if m.isColumnMajor() {
		lines, size, step, along, sourceStep, sourceAlong = size, lines, along, step, sourceAlong, sourceStep
	}
	to, from := m.Data, source.Data
	isPlain := along == 1 && size > 1 && lines*size >= leastVectorised
	switch {
	case isPlain && sourceAlong == 1:
		simd.LinearOf[float32]().CopyRows(cast[float32](to), words[T](step), cast[float32](from), words[T](sourceStep), words[T](size), lines)
	case isPlain && sourceStep == 1 && words[T](1) == 1:
		simd.LinearOf[float32]().Transpose(cast[float32](to), step, cast[float32](from), sourceAlong, size, lines)
	case isPlain && sourceStep == 1 && words[T](1) == 2:
		simd.LinearOf[float64]().Transpose(cast[float64](to), step, cast[float64](from), sourceAlong, size, lines)
	case isPlain && sourceStep == 1:
		simd.TransposePairs(cast[float64](to), 2*step, cast[float64](from), 2*sourceAlong, size, lines)
	default:
		for i := range lines {
			line, sourceLine := simd.Offset(to, i*step), simd.Offset(from, i*sourceStep)
			for j := range size {
				v := *simd.Offset(sourceLine, j*sourceAlong)
				if isComplex[T]() && source.conjugated {
					v = conj(v)
				}
				*simd.Offset(line, j*along) = v
			}
		}
		return
	}
	for i := 0; source.conjugated && i < lines; i++ {
		conjugate(unsafe.Slice(simd.Offset(to, i*step), size))
	}
}

// words returns the size of some elements in units of four bytes.
func words[T Field](count int) int { return count * int(unsafe.Sizeof(T(0))) / 4 }

func (m *Matrix[T]) swapRows(i, j int) {
	const leastCopied, run = 32, 128
	switch {
	case i == j:
	case m.ColStep != 1 || m.Cols < leastCopied:
		first, second, step := m.cell(i, 0), m.cell(j, 0), m.ColStep
		for k := range m.Cols {
			a, b := simd.Offset(first, k*step), simd.Offset(second, k*step)
			*a, *b = *b, *a
		}
	default:
		var held [run]T
		for a, b := m.row(i), m.row(j); len(a) > 0; {
			n := copy(held[:], a)
			copy(a[:n], b)
			copy(b, held[:n])
			a, b = a[n:], b[n:]
		}
	}
}

// largestBelow returns the row, from i down, of the first element of column j with the greatest magnitude.
func (m *Matrix[T]) largestBelow(i, j int) int {
	const leastVectorised = 24
	if !isComplex[T]() && m.RowStep == 1 && m.Rows-i >= leastVectorised {
		if k := findLargest(m.col(j)[i:]); k >= 0 {
			return i + k
		}
	}
	return i + firstLargest(m.cell(i, j), m.RowStep, m.Rows-i)
}

// firstLargest returns the place of the first of some elements with the greatest magnitude. A later NaN is passed over.
func firstLargest[T Field](x *T, step, count int) (best int) {
	// The bits of a magnitude have its order, and integers are chosen without a branch.
	const infinity = 0x7ff << 52
	largest := uint64(0)
	for k := range count {
		v := *simd.Offset(x, k*step)
		size := math.Float64bits(realOf(v)) &^ (1 << 63)
		if isComplex[T]() {
			size = math.Float64bits(magnitude(v))
		}
		if k > 0 && size > infinity {
			size = 0
		}
		if size > largest {
			best = k
		}
		largest = max(largest, size)
	}
	return best
}

// largest returns the greatest magnitude of a real or an imaginary part, which is NaN if any is.
func (m Matrix[T]) largest() float64 {
	m = m.asRowMajor()
	largest := 0.0
	for i := range m.Rows {
		largest = max(largest, largestPart(m.row(i)))
	}
	return largest
}

// normalise divides by a power of two, if the largest element is far from 1, and returns its exponent.
func (m Matrix[T]) normalise() (exponent int, isFinite bool) {
	const near = 8
	largest := m.largest()
	if _, exponent = math.Frexp(largest); max(exponent, -exponent) <= near {
		return 0, largest <= math.MaxFloat64
	}
	m = m.asRowMajor()
	for i := range m.Rows {
		shift(m.row(i), -exponent)
	}
	return exponent, true
}
