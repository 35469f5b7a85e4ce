package gemm

import (
	"unsafe"

	"gotensor/engine/cpu/simd"
)

// A row times a matrix uses each element of the matrix once, so it reads them where they lie.

const (
	leastDot    = 8
	dotOverhead = 32
	// dotRun bounds the terms in one running total, and with that the rounding error.
	dotRun = 4096
	// An item of mixes has mixWidth elements of the result, and adds up to mixDepth rows at a time.
	mixWidth, mixDepth = 512, 128
)

// dots is the job of a row times a matrix whose columns are contiguous. An item is an element.
type dots[T simd.Number] struct{ Product[T] }

func (p dots[T]) Run(from, to int) {
	dot := simd.LinearOf[T]().Dot
	for item := from; item < to; item++ {
		batch, column := item/p.N, item%p.N
		x, y, out := p.A.from(batch, 0, 0), p.B.from(batch, 0, column), p.Out.from(batch, 0, column).Data
		var total T
		for k := 0; k < p.K; k += dotRun {
			total += dot(min(dotRun, p.K-k), x.at(0, k), y.at(k, 0))
		}
		if p.Accumulate {
			total += *out
		}
		*out = total
	}
}

// mixes is the job of a row times a matrix whose rows are contiguous.
type mixes[T simd.Number] struct{ Product[T] }

func (p mixes[T]) Run(from, to int) {
	mix, across := simd.LinearOf[T]().MixRows, ceilDiv(p.N, mixWidth)
	depth := thinDepth
	if fitsCache[T](mixDepth, p.B.RowStep) {
		depth = mixDepth
	}
	for item := from; item < to; item++ {
		batch, column := item/across, item%across*mixWidth
		x, y, out := p.A.from(batch, 0, 0), p.B.from(batch, 0, column), p.Out.from(batch, 0, column).Data
		width := min(mixWidth, p.N-column)
		if !p.Accumulate {
			clear(unsafe.Slice(out, width))
		}
		for k := 0; k < p.K; k += depth {
			mix(out, y.at(k, 0), y.RowStep, width, min(depth, p.K-k), x.at(0, k), x.ColumnStep)
		}
	}
}
