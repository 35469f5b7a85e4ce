package gemm

import (
	"unsafe"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// Thin is a [Product] with so few rows that packing B, or widening its elements, would be much of the work.
// So B is read where it lies, in its own dtype. Out and Addend may have any strides.
type Thin[T simd.Summand] struct {
	*simd.Thin[T]
	// The elements in a row of A are adjacent.
	Out, A, Addend Matrix[T]
	// B's steps count bytes, and pass [SuitsThin].
	B              Matrix[byte]
	Batch, M, N, K int
}

const (
	// ThinRows is how many rows of A pass over B together.
	ThinRows = 48
	// thinRun is the bytes of a row of A that Dots takes at a time, so that its columns stay in the nearest cache.
	thinRun = 4096
	// thinStreams is how many rows of B Mixes follows at a time, and thinTotals the bytes of its totals.
	thinStreams, thinTotals = 16, 96 << 10
)

// SuitsThin reports whether a k × n factor, with these steps in elements, has long runs of adjacent elements.
func SuitsThin[T simd.Summand](k, n, rowStep, columnStep int) bool {
	return rowStep == 1 && k >= simd.ThinColumns[T]() || columnStep == 1 && n >= simd.ThinColumns[T]()
}

// Compute writes the products to Out.
func (p *Thin[T]) Compute(c *device.Context) {
	down, rows := strides.CeilDiv(p.M, ThinRows), min(p.M, ThinRows)
	columnCost := (rows + 4) * (p.K + 32) / 8
	if p.B.RowStep == p.Size && p.K >= simd.ThinColumns[T]() {
		pool.For(c, thinDots[T]{*p}, p.Batch*down*strides.CeilDiv(p.N, simd.ThinWidth), simd.ThinWidth*columnCost)
		return
	}
	// Long runs of each row are fetched fastest, so an item is as wide as the threads and the cache allow.
	tiles, tileBytes := strides.CeilDiv(p.N, simd.ThinColumns[T]()), rows*simd.ThinWidth*simd.VectorBytes
	across := share(strides.CeilDiv(tiles, thinTotals/tileBytes), 1, strides.CeilDiv(pool.Threads(), p.Batch*down))
	job := thinMixes[T]{*p, strides.CeilDiv(tiles, across)}
	pool.For(c, job, p.Batch*down*strides.CeilDiv(tiles, job.tiles), job.tiles*simd.ThinColumns[T]()*columnCost)
}

// band returns one product's block of at most ThinRows rows. The blocks are numbered through the batch.
func (p *Thin[T]) band(number int) Thin[T] {
	down := strides.CeilDiv(p.M, ThinRows)
	batch, top := number/down, number%down*ThinRows
	return Thin[T]{p.Thin, p.Out.from(batch, top, 0), p.A.from(batch, top, 0), p.Addend.from(batch, top, 0), p.B.from(batch, 0, 0),
		1, min(ThinRows, p.M-top), p.N, p.K}
}

// store writes totals, whose rows start step apart, to count columns of Out that lie some columns apart.
func (p *Thin[T]) store(totals []T, step, column, apart, count int) {
	outStep, addendStep := apart*p.Out.ColumnStep, apart*p.Addend.ColumnStep
	for row := range p.M {
		sums, out := totals[row*step:][:count], p.Out.at(row, column)
		if p.Addend.Data != nil {
			addend := p.Addend.at(row, column)
			for i, sum := range sums {
				*simd.Offset(out, i*outStep) = sum + *simd.Offset(addend, i*addendStep)
			}
			continue
		}
		for i, sum := range sums {
			*simd.Offset(out, i*outStep) = sum
		}
	}
}

// thinDots is the job for a B whose columns are contiguous. An item is simd.ThinWidth columns of a band.
type thinDots[T simd.Summand] struct{ Thin[T] }

func (j thinDots[T]) Run(from, to int) {
	const leastAhead = 512
	size, across := int(unsafe.Sizeof(T(0))), strides.CeilDiv(j.N, simd.ThinWidth)
	bytes, runs := ThinRows*simd.ThinWidth*size, strides.CeilDiv(j.K*size, thinRun)
	addr := memory.AllocateScratch(bytes)
	defer memory.FreeScratch(addr, bytes)
	for from < to {
		p, items := j.band(from/across), min(to-from, across-from%across)
		totals, groups := device.Slice[T](addr, p.M*simd.ThinWidth), strides.CeilDiv(p.M, p.GroupRows)
		// Later groups of rows find a run in the cache, so all of them share the fetching of the next.
		ahead, pace, run := leastAhead, strides.CeilDiv(2*simd.VectorBytes/size*p.Size, groups), p.K/runs
		if groups > 1 {
			ahead = max(ahead, run*p.Size)
		}
		multiply := func(column, apart, count int) {
			clear(totals)
			for i := range runs {
				pool.Heed()
				k, end := i*p.K/runs, (i+1)*p.K/runs
				p.Dots(p.M, end-k, &totals[0], p.A.at(0, k), p.A.RowStep, p.B.at(k, column), apart*p.B.ColumnStep, ahead, pace)
			}
			p.store(totals, simd.ThinWidth, column, apart, count)
		}
		first := from % across * simd.ThinWidth
		count := min(items*simd.ThinWidth, p.N-first)
		apart := count / simd.ThinWidth
		for column := range apart {
			multiply(first+column, apart, simd.ThinWidth)
		}
		for column := apart * simd.ThinWidth; column < count; column++ {
			multiply(first+column, 0, 1)
		}
		from += items
	}
}

// thinMixes is the job for a B whose rows are contiguous. An item is some tiles of a band.
type thinMixes[T simd.Summand] struct {
	Thin[T]
	tiles int
}

func (j thinMixes[T]) Run(from, to int) {
	width := simd.ThinColumns[T]()
	across, room := strides.CeilDiv(j.N, j.tiles*width), j.tiles*min(j.M, ThinRows)*width
	bytes := room * int(unsafe.Sizeof(T(0)))
	addr := memory.AllocateScratch(bytes)
	defer memory.FreeScratch(addr, bytes)
	for item := from; item < to; item++ {
		p, left, totals := j.band(item/across), item%across*j.tiles*width, device.Slice[T](addr, room)
		columns := min(j.tiles*width, p.N-left)
		whole, rest, area := columns/width, columns%width, p.M*width
		clear(totals)
		for k := 0; k < p.K; k += thinStreams {
			pool.Heed()
			depth := min(thinStreams, p.K-k)
			if whole > 0 {
				p.Mixes(p.M, depth, whole, &totals[0], p.A.at(0, k), p.A.RowStep, p.B.at(k, left), p.B.RowStep)
			}
			if rest > 0 { // The last tile overlaps the one before it.
				p.Mixes(p.M, depth, 1, &totals[whole*area], p.A.at(0, k), p.A.RowStep, p.B.at(k, p.N-width), p.B.RowStep)
			}
		}
		for tile := range whole {
			p.store(totals[tile*area:], width, left+tile*width, 1, width)
		}
		if rest > 0 {
			p.store(totals[whole*area+width-rest:], width, p.N-rest, 1, rest)
		}
	}
}

// hasFewRows reports whether the product goes faster as a Thin.
func (p *Product[T]) hasFewRows() bool {
	// Mixes add up short runs, whose rounding errors would tell in a deeper product.
	const mostMixed, deepestMix = 16, 4096
	if p.M == 1 || p.M > ThinRows || p.A.ColumnStep != 1 || dtype.Of[T]() == dtype.Int64 {
		return false
	}
	return p.suitsThinDots() ||
		p.B.ColumnStep == 1 && p.M <= mostMixed && p.K <= deepestMix && p.N >= 4*simd.ThinColumns[T]() && !fitsCache[T](p.K, p.N/16)
}

func (p *Product[T]) suitsThinDots() bool {
	// Each dot product ends by adding up its lanes, which takes as long as packing this many elements.
	const dotEnding = 8
	return p.B.RowStep == 1 && p.B.ColumnStep != 1 && p.K >= max(dotEnding*p.M, simd.ThinColumns[T]())
}

func (p *Product[T]) thin(c *device.Context, routines *simd.Thin[T]) {
	size := routines.Size
	b := Matrix[byte]{(*byte)(unsafe.Pointer(p.B.Data)), p.B.BatchStep * size, p.B.RowStep * size, p.B.ColumnStep * size}
	(&Thin[T]{routines, p.Out, p.A, p.Addend, b, p.Batch, p.M, p.N, p.K}).Compute(c)
}
