package cpu

import (
	"math"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

const (
	// From these lengths on, softmax works where the elements lie: down columns, and along rows.
	leastDirect, leastDirectRow = 24, 96
	// softmaxColumns is how many columns are normalised together.
	softmaxColumns = 512
)

// directSoftmax takes operands of type T, and reports whether their rows are long enough for it.
func directSoftmax[T floating](c *device.Context, out, in device.Operand, log bool) bool {
	outer, length, inner := in.Shape[0], in.Shape[1], in.Shape[2]
	j := softmaxRows[T]{routinesOf[T](), at[T](out.Addr), at[T](in.Addr), length, log}
	switch {
	case inner == 1 && length >= leastDirectRow:
		pool.For(c, j, outer, 4*length+64)
	case inner >= leastDirect:
		width := min(inner, softmaxColumns)
		if outer == 1 && width > 4*leastDirect {
			width = min(width, strides.CeilDiv(inner, 2*16)*16)
		}
		pool.For(c, softmaxStrips[T]{j, inner, width}, outer*strides.CeilDiv(inner, width), 5*length*width)
	default:
		return false
	}
	return true
}

// softmaxRows is the job of a softmax along the last dimension. An item is a row.
type softmaxRows[T floating] struct {
	routines[T]
	out, in *T
	length  int
	log     bool
}

func (j softmaxRows[T]) Run(from, to int) {
	for row := from; row < to; row++ {
		out, x := simd.Offset(j.out, row*j.length), simd.Offset(j.in, row*j.length)
		peak := j.Max(j.length, x)
		if total := j.powers(j.length, out, x, peak); j.log {
			j.Rescale(j.length, out, x, peak, 1, T(-math.Log(total)))
		} else {
			j.Scale(j.length, out, out, nil, nil, T(1/total))
		}
	}
}

// powers sets a row to exp(x - peak), and returns its sum. The next row is fetched meanwhile.
func (r *routines[T]) powers(length int, out, x *T, peak T) float64 {
	return sumPieces(length, func(start, n int) T {
		return r.Powers(n, simd.Offset(out, start), simd.Offset(x, start), length, peak)
	})
}

// softmaxStrips is the job of a softmax down columns. An item is a strip of them.
type softmaxStrips[T floating] struct {
	softmaxRows[T]
	inner, width int
}

func (j softmaxStrips[T]) Run(from, to int) {
	d, strips := dtype.Of[T](), strides.CeilDiv(j.inner, j.width)
	memory := newScratch((1 + levels(j.length)) * j.width * d.Size())
	defer memory.free()
	peaks := at[T](memory.addr)
	totals := simd.Offset(peaks, j.width)
	for item := from; item < to; item++ {
		left := item % strips * j.width
		start, width := item/strips*j.length*j.inner+left, min(j.width, j.inner-left)
		out, in := simd.Offset(j.out, start), simd.Offset(j.in, start)
		j.CopyRows(peaks, 0, in, 0, width, 1)
		j.MaxRows(peaks, 0, in, j.inner, width, j.length)
		j.columnPowers(totals, out, in, peaks, extent{width, j.length})
		if j.log {
			j.Log(width, totals, totals, nil, nil, 0)
		} else {
			j.DivInto(width, totals, totals, nil, nil, 1)
		}
		// The last rows are the likeliest to be still in the cache.
		for row := j.length - 1; row >= 0; row-- {
			if out := simd.Offset(out, row*j.inner); j.log {
				j.Add(width, out, simd.Offset(in, row*j.inner), peaks, nil, -1)
				j.Add(width, out, out, totals, nil, -1)
			} else {
				j.Mul(width, out, out, totals, nil, 0)
			}
		}
	}
}

// columnPowers sets out to exp(in - peaks), and the first row of totals to its pairwise sums.
func (j *softmaxStrips[T]) columnPowers(totals, out, in, peaks *T, e extent) {
	if e.height > leafRows {
		half, others := firstHalf(e.height, leafRows), simd.Offset(totals, e.width)
		j.columnPowers(totals, out, in, peaks, extent{e.width, half})
		j.columnPowers(others, simd.Offset(out, half*j.inner), simd.Offset(in, half*j.inner), peaks, extent{e.width, e.height - half})
		j.AddRows(totals, 0, others, 0, e.width, 1)
		return
	}
	for row := range e.height {
		j.ExpGap(e.width, simd.Offset(out, row*j.inner), simd.Offset(in, row*j.inner), peaks, nil, 0)
	}
	j.SumRows(totals, out, j.inner, e.width, e.height)
}
