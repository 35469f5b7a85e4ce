// Package spectral takes discrete Fourier transforms, in O(n log n) for every length. It knows no tensors.
//
// The vector routines work on a tile: a matrix that fits the cache, in which each column is a signal (tile.go).
// A batch is copied to tiles, a few signals at a time (batch.go). A lone or long signal is read as a matrix, whose
// columns and rows are then such batches (long.go). A length with a large prime factor becomes a convolution
// (chirp.go), and a real signal a complex one of half the length (real.go).
package spectral

import (
	"math/bits"
	"math/cmplx"
	"slices"
	"sync/atomic"
	"unsafe"
	"weak"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

// MaxLength bounds a signal, since the tables for some lengths are as long, and lie on Go's heap.
const MaxLength = 1 << 26

// Transform is over the last Rank dimensions of a contiguous array, which isn't empty. For real signals, Shape
// is theirs, and a spectrum holds the first n/2 + 1 coefficients along the last dimension.
type Transform[T simd.Float] struct {
	Context *device.Context
	Shape   []int
	Rank    int
	Inverse bool
	Scale   float64
}

func (t Transform[T]) length() int { return t.Shape[len(t.Shape)-1] }
func (t Transform[T]) rows() int   { return strides.Count(t.Shape) / t.length() }

// inParts calls work for parts of a batch of several dimensions, so that each stays in the cache from one
// dimension to the next. A part starts at a row.
func (t Transform[T]) inParts(work func(part Transform[T], row int)) {
	const partElements = 1 << 14
	signal := t.Shape[len(t.Shape)-t.Rank:]
	size := strides.Count(signal)
	items, together := strides.Count(t.Shape)/size, strides.CeilDiv(partElements, size)
	if t.Rank == 1 || items <= together {
		work(t, 0)
		return
	}
	eachRow[T](t.Context, strides.CeilDiv(items, together), together*size, func(c *device.Context, i int) {
		part := t
		part.Context, part.Shape = c, append([]int{min(together, items-i*together)}, signal...)
		work(part, i*together*size/t.length())
	})
}

// rowsOf cuts t's rows, of a width, out of an array.
func rowsOf[T simd.Float, E any](t Transform[T], array []E, first, width int) []E {
	return array[first*width:][:t.rows()*width]
}

// Complex transforms in into out, which may be in.
func (t Transform[T]) Complex(out, in []simd.Complex[T]) {
	n := t.length()
	t.inParts(func(t Transform[T], row int) {
		out := rowsOf(t, out, row, n)
		transformRows(t.Context, out, rowsOf(t, in, row, n), n, t.Inverse, T(t.Scale))
		t.leading(out, out, n)
	})
}

// Turned is Complex of rank 1 for an input whose last dimension lies outside the last inner signals.
func (t Transform[T]) Turned(out, in []simd.Complex[T], inner int) {
	n := t.length()
	p := tilePlanFor[T](t.Context, n, t.Inverse)
	p.eachTile(t.Context, t.rows()/inner, inner, p.widthFor(inner, columnsWidth), func(tile *tiles[T], group, first int) {
		tile.loadColumns(in[group*n*inner+first:], inner, n)
		p.transform(tile.out, tile.in, tile.width, T(t.Scale))
		tile.storeRows(out[(group*inner+first)*n:], n)
	})
}

// SuitsTurned reports whether Turned is better than a copy in order.
func SuitsTurned(n, inner int) bool {
	return n <= longestShort && inner >= simd.ComplexLanes[float32]()
}

// leading transforms along all but the last dimension, which has the given size.
func (t Transform[T]) leading(out, in []simd.Complex[T], inner int) {
	for _, n := range slices.Backward(t.Shape[len(t.Shape)-t.Rank : len(t.Shape)-1]) {
		if inner == 1 {
			transformRows(t.Context, out, in, n, t.Inverse, 1)
		} else {
			transformColumns(t.Context, tilePlanFor[T](t.Context, n, t.Inverse), out, in, inner, 1)
		}
		in, inner = out, inner*n
	}
}

// FromReal takes the forward transform of real signals.
func (t Transform[T]) FromReal(half []simd.Complex[T], signal []T) {
	n := t.length()
	t.Inverse = false
	t.inParts(func(t Transform[T], row int) {
		half := rowsOf(t, half, row, n/2+1)
		rowsFromReal(t.Context, half, rowsOf(t, signal, row, n), n, T(t.Scale))
		t.leading(half, half, n/2+1)
	})
}

// ToReal is the inverse of FromReal. It ignores the imaginary parts that a real signal can't have.
func (t Transform[T]) ToReal(signal []T, half []simd.Complex[T]) {
	n := t.length()
	t.Inverse = true
	t.inParts(func(t Transform[T], row int) {
		half := rowsOf(t, half, row, n/2+1)
		if t.Rank > 1 {
			partial := borrow[T](len(half))
			defer giveBack(partial)
			t.leading(partial, half, n/2+1)
			half = partial
		}
		rowsToReal(t.Context, rowsOf(t, signal, row, n), half, n, T(t.Scale))
	})
}

// borrow returns memory off Go's heap, for giveBack.
func borrow[T simd.Float](count int) []simd.Complex[T] {
	return device.Slice[simd.Complex[T]](memory.AllocateScratch(count*sizeOf[T]()), count)
}

func giveBack[T simd.Float](z []simd.Complex[T]) {
	memory.FreeScratch(uintptr(unsafe.Pointer(&z[0])), len(z)*sizeOf[T]())
}

func sizeOf[T simd.Float]() int { return int(unsafe.Sizeof(simd.Complex[T]{})) }

func parts[T simd.Float](z []simd.Complex[T]) []T { return unsafe.Slice(&z[0][0], 2*len(z)) }

func pairs[T simd.Float](x []T) []simd.Complex[T] {
	return unsafe.Slice((*simd.Complex[T])(unsafe.Pointer(&x[0])), len(x)/2)
}

// costOf is about what a transform costs, in package pool's units.
func costOf[T simd.Float](n int) int { return n * (bits.Len(uint(n)) + 8) * sizeOf[T]() / 24 }

// rootCost is what root costs.
const rootCost = 100

// root returns the kth power of the nth root of unity that a direction uses.
func root(k, n int, inverse bool) complex128 {
	if inverse {
		return simd.Root(k, n)
	}
	return cmplx.Conj(simd.Root(k, n))
}

func table[T simd.Float](count int, value func(int) complex128) []simd.Complex[T] {
	memory.Require(count, sizeOf[T]())
	values := make([]simd.Complex[T], count)
	for i := range values {
		z := value(i)
		values[i] = simd.Complex[T]{T(real(z)), T(imag(z))}
	}
	return values
}

// plan is a set of tables that never change, so that any thread may use them.
type plan struct {
	n       int
	inverse bool
	tables  any
}

// recent remembers the latest plans until Go's collector wants their memory.
var recent struct {
	plans [32]atomic.Pointer[weak.Pointer[plan]]
	count atomic.Uint32
}

// planned returns the tables of a type for a length and a direction, which build makes if none are remembered.
func planned[Tables any](n int, inverse bool, build func() Tables) Tables {
	for i := range recent.plans {
		if slot := recent.plans[i].Load(); slot != nil {
			if p := slot.Value(); p != nil && p.n == n && p.inverse == inverse {
				if tables, ok := p.tables.(Tables); ok {
					return tables
				}
			}
		}
	}
	tables := build()
	recent.plans[int(recent.count.Add(1))%len(recent.plans)].Store(new(weak.Make(&plan{n, inverse, tables})))
	return tables
}
