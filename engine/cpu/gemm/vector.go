package gemm

import (
	"unsafe"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

// A row times a matrix uses each element of the matrix once, so it reads them where they lie,
// in several streams that are far apart.

const (
	// Many dots repay adding up their vectors from a length of longDot, and a few from shortDot.
	shortDot, longDot, fewDots = 8, 40, 16
	dotOverhead                = 16
	// dotRun bounds the terms in one running total, and with that the rounding error.
	dotRun = 2048
	// An item of mixes has at most mixWidth elements of the result.
	mixWidth = 4096
	// It adds up mixDepth rows at a time if they are close by, and otherwise mixStreams.
	mixDepth, mixStreams = 128, 8
	// mixArea is about how many elements of a tall matrix go to one partial result.
	mixArea = 1 << 18
)

// suitsDots reports whether each element is best calculated as a dot product of two arrays.
func (p *Product[T]) suitsDots() bool {
	return p.A.ColumnStep == 1 && p.B.RowStep == 1 && (p.K >= longDot || p.K >= shortDot && min(p.M, p.N) == 1 && p.M*p.N <= fewDots)
}

// dots is the job of a row times a matrix whose columns are contiguous. An item is an element.
type dots[T simd.Number] struct{ Product[T] }

func (p dots[T]) Run(from, to int) {
	routines := simd.LinearOf[T]()
	for from < to {
		batch, first := from/p.N, from%p.N
		x, y := p.A.from(batch, 0, 0).Data, p.B.from(batch, 0, first)
		out, addend := p.Out.from(batch, 0, first), p.Addend.from(batch, 0, first)
		// multiply computes count elements, which lie some columns apart.
		multiply := func(column, apart, count int) {
			var totals [simd.Streams]T
			for k := 0; k < p.K; k += dotRun {
				pool.Heed()
				// The routines round differently, so the choice can't depend on how the items were shared.
				if n := min(dotRun, p.K-k); p.N < simd.Streams {
					totals[0] += routines.Dot(n, simd.Offset(x, k), y.at(k, column))
				} else {
					for i, term := range routines.Dots(n, y.at(k, column), apart*y.ColumnStep, simd.Offset(x, k)) {
						totals[i] += term
					}
				}
			}
			for _, total := range totals[:count] {
				if addend.Data != nil {
					total += *addend.at(0, column)
				}
				*out.at(0, column), column = total, column+apart
			}
		}
		count := min(to-from, p.N-first)
		apart := count / simd.Streams
		for column := range apart {
			multiply(column, apart, simd.Streams)
		}
		for column := apart * simd.Streams; column < count; column++ {
			multiply(column, 0, 1)
		}
		from += count
	}
}

// dotPart is how many terms of a lone dot product go to one partial sum.
const dotPart = 8 * dotRun

// partialDots is the job of a lone dot product, of vectors with any steps. An item is a partial sum.
type partialDots[T simd.Number] struct {
	Product[T]
	sums []T
}

func (p *Product[T]) longDot(c *device.Context) {
	parts := strides.CeilDiv(p.K, dotPart)
	bytes := parts * int(unsafe.Sizeof(T(0)))
	addr := memory.AllocateScratch(bytes)
	defer memory.FreeScratch(addr, bytes)
	j := partialDots[T]{*p, device.Slice[T](addr, parts)}
	pool.For(c, j, parts, dotPart)
	start(p.Out.Data, p.Addend, 1)
	*p.Out.Data += simd.LinearOf[T]().Sum(len(j.sums), &j.sums[0])
}

func (p partialDots[T]) Run(from, to int) {
	const stridedRun = 256
	dot, xStep, yStep := simd.LinearOf[T]().Dot, p.A.ColumnStep, p.B.RowStep
	run := dotRun
	if xStep != 1 || yStep != 1 {
		run, dot = stridedRun, func(n int, x, y *T) T { return stridedDot(n, x, xStep, y, yStep) }
	}
	clear(p.sums[from:to])
	for k := from * dotPart; k < min(to*dotPart, p.K); k += run {
		p.sums[k/dotPart] += dot(min(run, p.K-k), p.A.at(0, k), p.B.at(k, 0))
	}
}

func stridedDot[T simd.Number](n int, x *T, xStep int, y *T, yStep int) T {
	var a, b, c, d T
	i, j := 0, 0
	for ; n >= 4; n, i, j = n-4, i+4*xStep, j+4*yStep {
		u, v := simd.Offset(x, i), simd.Offset(y, j)
		a += *u * *v
		b += *simd.Offset(u, xStep) * *simd.Offset(v, yStep)
		c += *simd.Offset(u, 2*xStep) * *simd.Offset(v, 2*yStep)
		d += *simd.Offset(u, 3*xStep) * *simd.Offset(v, 3*yStep)
	}
	for ; n > 0; n, i, j = n-1, i+xStep, j+yStep {
		a += *simd.Offset(x, i) * *simd.Offset(y, j)
	}
	return a + b + (c + d)
}

// mixes is the job of a row times a matrix whose rows are contiguous. An item is some elements
// of one result.
type mixes[T simd.Number] struct {
	Product[T]
	width int
	// lastK is the last product's K.
	lastK int
}

// mix multiplies a row by a matrix whose rows are contiguous. It cuts a tall one into a batch,
// and then adds up the results.
func (p *Product[T]) mix(c *device.Context) {
	across := strides.CeilDiv(p.N, mixWidth)
	j := mixes[T]{*p, share(p.N, across, 4*simd.PanelColumns[T]()), p.K}
	depth := max(mixDepth, mixArea/j.width)
	if p.Batch > 1 || p.K < 2*depth {
		pool.For(c, j, p.Batch*strides.CeilDiv(p.N, j.width), p.K*min(p.N, j.width))
		return
	}
	j.Batch, j.K = strides.CeilDiv(p.K, depth), depth
	j.lastK = p.K - (j.Batch-1)*depth
	bytes := j.Batch * p.N * int(unsafe.Sizeof(T(0)))
	addr := memory.AllocateScratch(bytes)
	defer memory.FreeScratch(addr, bytes)
	j.Out, j.Addend = Matrix[T]{Data: (*T)(device.Pointer(addr)), BatchStep: p.N, ColumnStep: 1}, Matrix[T]{}
	j.A.BatchStep, j.B.BatchStep = depth*p.A.ColumnStep, depth*p.B.RowStep
	pool.For(c, j, j.Batch*strides.CeilDiv(p.N, j.width), depth*min(p.N, j.width))
	start(p.Out.Data, p.Addend, p.N)
	simd.LinearOf[T]().AddRows(p.Out.Data, 0, j.Out.Data, p.N, p.N, j.Batch)
}

// start sets a row of the result to the addend's.
func start[T simd.Number](out *T, addend Matrix[T], width int) {
	if addend.Data == nil {
		clear(unsafe.Slice(out, width))
	} else {
		copy(unsafe.Slice(out, width), unsafe.Slice(addend.Data, width))
	}
}

func (p mixes[T]) Run(from, to int) {
	mix, across := simd.LinearOf[T]().MixRows, strides.CeilDiv(p.N, p.width)
	for item := from; item < to; item++ {
		batch, column, depth := item/across, item%across*p.width, p.K
		if batch == p.Batch-1 {
			depth = p.lastK
		}
		x, y, out := p.A.from(batch, 0, 0), p.B.from(batch, 0, column), p.Out.from(batch, 0, column).Data
		width, apart := min(p.width, p.N-column), 0
		start(out, p.Addend.from(batch, 0, column), width)
		if !fitsCache[T](mixDepth, y.RowStep) {
			apart = depth / mixStreams
		}
		for k := range apart {
			pool.Heed()
			mix(out, y.at(k, 0), apart*y.RowStep, width, mixStreams, x.at(0, k), apart*x.ColumnStep)
		}
		for k := apart * mixStreams; k < depth; k += mixDepth {
			pool.Heed()
			mix(out, y.at(k, 0), y.RowStep, width, min(mixDepth, depth-k), x.at(0, k), x.ColumnStep)
		}
	}
}
