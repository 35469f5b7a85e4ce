package ops

import (
	"slices"
	"unsafe"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// The CPU's products of a sparse and a dense real matrix, which read the dense rows where they lie.

func placeOutside(place, size int) error {
	return errs.New(errs.Runtime, "a sparse matrix's index, %d, is out of range for size %d", place, size)
}

// matrixEntries lists a sparse matrix's elements.
type matrixEntries[T simd.Float] struct {
	rows, columns []int
	values        []T
}

// inOrderOfRows returns the entries, by a counting sort if they need it, and checks their rows.
func (e matrixEntries[T]) inOrderOfRows(s *Scope, like *Tensor, height int) matrixEntries[T] {
	last := 0
	for _, row := range e.rows {
		if row < last {
			last = height
			break
		}
		last = row
	}
	if last < height {
		return e
	}
	integers := func(count int) []int { return elementsOf[int](hostZeros(s, like, dtype.Int64, []int{count})) }
	next, count := integers(height+1), len(e.rows)
	for _, row := range e.rows {
		if uint(row) >= uint(height) {
			panic(placeOutside(row, height))
		}
		next[row+1]++
	}
	for row := range height {
		next[row+1] += next[row]
	}
	sorted := matrixEntries[T]{integers(count), integers(count), elementsOf[T](s.Empty([]int{count}, like.Options()))}
	for i, row := range e.rows {
		at := next[row]
		sorted.rows[at], sorted.columns[at], sorted.values[at], next[row] = row, e.columns[i], e.values[i], at+1
	}
	return sorted
}

// within returns the entries of some rows, if they are in that order.
func (e matrixEntries[T]) within(from, to int) matrixEntries[T] {
	first, _ := slices.BinarySearch(e.rows, from)
	end, _ := slices.BinarySearch(e.rows, to)
	return matrixEntries[T]{e.rows[first:end], e.columns[first:end], e.values[first:end]}
}

func mixRowsOnHost(s *Scope, values, dense, rows, columns *Tensor, height int) *Tensor {
	d, on := dense.DType(), s.Internal().OnHost
	sums, work := s.Empty([]int{height, dense.Size(1)}, dense.Options()), mixSparseRows[float64]
	if d == dtype.Float32 {
		work = mixSparseRows[float32]
	}
	s.Internal().WithValues("sparse_product", 1, func(s *Scope, t []*Tensor) { work(s, t[0], t[1], t[2], elementsOf[int](t[3]), elementsOf[int](t[4])) },
		sums, on(values, d), on(dense, d), on(rows, dtype.Int64), on(columns, dtype.Int64))
	return sums
}

func mixSparseRows[T simd.Float](s *Scope, sums, values, dense *Tensor, rows, columns []int) {
	out, in := matricesOf[T](sums), matricesOf[T](dense)
	e := matrixEntries[T]{rows, columns, elementsOf[T](values)}.inOrderOfRows(s, sums, out.rows)
	pool.For(s.Internal().Context(), pool.Func(func(from, to int) {
		if out.cols == 1 {
			clear(out.data[from:to])
			e.within(from, to).timesVector(out.data, in.data)
		} else {
			e.within(from, to).timesMatrix(out, in, from, to)
		}
	}), out.rows, (out.cols+8)*(1+len(rows)/out.rows))
}

func (e matrixEntries[T]) timesVector(out, in []T) {
	rows, columns, values := e.rows, e.columns[:len(e.rows)], e.values[:len(e.rows)]
	for i := 0; i < len(rows); {
		var sum T
		row := rows[i]
		for ; i < len(rows) && rows[i] == row; i++ {
			if uint(columns[i]) >= uint(len(in)) {
				panic(placeOutside(columns[i], len(in)))
			}
			sum += values[i] * in[columns[i]]
		}
		out[row] = sum
	}
}

// timesMatrix sets the rows of out from one up to another, a few at a time.
func (e matrixEntries[T]) timesMatrix(out, in hostBatch[T], from, to int) {
	const together = 64
	mix, starts, taps := simd.TapMixerOf[T](), make([]int, together+1), []simd.Tap[T](nil)
	for ; from < to; from += together {
		pool.Heed()
		count := min(together, to-from)
		part := e.within(from, from+count)
		if len(part.rows) > cap(taps) {
			memory.Require(len(part.rows), int(unsafe.Sizeof(taps[0])))
		}
		taps = slices.Grow(taps[:0], len(part.rows))[:len(part.rows)]
		clear(starts)
		for i, column := range part.columns {
			if uint(column) >= uint(in.rows) {
				panic(placeOutside(column, in.rows))
			}
			taps[i], starts[part.rows[i]-from+1] = simd.Tap[T]{Row: column, Weight: part.values[i]}, i+1
		}
		for row := range count {
			starts[row+1] = max(starts[row], starts[row+1])
		}
		mix(&out.data[from*out.cols], out.cols, &in.data[0], in.cols, in.cols, count, &starts[0], unsafe.SliceData(taps), 0)
	}
}

func sampleOnHost(s *Scope, samples, left, right, rows, columns *Tensor) *Tensor {
	d, on, work := left.DType(), s.Internal().OnHost, sampleDots[float64]
	if d == dtype.Float32 {
		work = sampleDots[float32]
	}
	s.Internal().WithValues("sampled_product", 1, func(s *Scope, t []*Tensor) { work(s, t[0], t[1], t[2], elementsOf[int](t[3]), elementsOf[int](t[4])) },
		samples, on(left, d), on(right, d), on(rows, dtype.Int64), on(columns, dtype.Int64))
	return samples
}

func sampleDots[T simd.Float](s *Scope, samples, left, right *Tensor, rows, columns []int) {
	out, x, y := elementsOf[T](samples), matricesOf[T](left), matricesOf[T](right)
	pool.For(s.Internal().Context(), pool.Func(func(from, to int) {
		dot := simd.LinearOf[T]().Dot
		for i := from; i < to; i++ {
			if uint(rows[i]) >= uint(x.rows) {
				panic(placeOutside(rows[i], x.rows))
			} else if uint(columns[i]) >= uint(y.rows) {
				panic(placeOutside(columns[i], y.rows))
			}
			out[i] = pairwiseDot(dot, x.cols, &x.data[rows[i]*x.cols], &y.data[columns[i]*x.cols])
		}
	}), len(out), x.cols+32)
}
