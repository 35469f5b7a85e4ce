package gemm

import (
	"unsafe"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

// A panel is a strip of B as wide as a cache line. A block's panels, cut to one depth, stay in the
// second-level cache while the rows of A pass over them, a tile's worth at a time.
const (
	maxPanels = 32
	maxDepth  = 512
	// cachedPanelRows is how many rows of panels, of 64 bytes each, fill half a second-level cache.
	cachedPanelRows = 4096
	// thinDepth serves a product of one tile's rows. It reads B once and where it lies, so it
	// follows no more rows of B at a time than the processor can prefetch.
	thinDepth = 8
	// narrowDepth serves a narrow layer's weight gradient, whose factors then both stay in the first-level cache
	// unpacked. Beyond deepestNarrow, so many short sums would add up to a greater error.
	narrowDepth, deepestNarrow = 64, 8192
	maxHeight                  = 256 * simd.TileRows
	// leastOwnRows is how many rows repay a thread's packing all of B.
	leastOwnRows = 20 * simd.TileRows
	// bandHeight is how many rows of A are packed at a time.
	bandHeight = 16 * simd.TileRows
	// firstLevelCache is the size below which an operand is as good as packed.
	firstLevelCache = 32 << 10
	// maxBlockCost keeps a block short enough for an interruption to be noticed.
	maxBlockCost = 1 << 29
)

// blocks is the job of a general product. An item is a block of Out.
type blocks[T simd.Number] struct {
	Product[T]
	kernel               simd.Strip[T]
	height, width, depth int
	down, across         int
}

func cost[T simd.Number](rows, columns, depth int) int {
	products := max(rows, 4) * columns * (depth + 16)
	if _, isScalarLoop := any(T(0)).(int64); isScalarLoop {
		return 2 * products
	}
	// The cost is doubled on purpose: a product moves little memory, so threads pay off sooner than for other loops.
	return products / 4
}

func tileColumns[T simd.Number]() int { return simd.TilePanels() * simd.PanelColumns[T]() }

// share returns the size of parts that cover total about evenly, as a multiple of unit.
func share(total, parts, unit int) int {
	return strides.CeilDiv(strides.CeilDiv(total, parts), unit) * unit
}

// cut chooses blocks that are as large as the caches allow, unless threads would then be idle.
func cut[T simd.Number](p *Product[T], threads int) blocks[T] {
	columns := tileColumns[T]()
	depthUpTo := func(limit int) int { return strides.CeilDiv(p.K, strides.CeilDiv(p.K, limit)) }
	j := blocks[T]{Product: *p, depth: depthUpTo(maxDepth)}
	switch {
	case p.M <= simd.TileRows && p.B.ColumnStep == 1 && !fitsCache[T](j.depth, p.B.RowStep):
		j.depth = thinDepth
	case p.A.ColumnStep > 1 && p.B.ColumnStep == 1 && p.K <= deepestNarrow && fitsCache[T](narrowDepth, p.A.ColumnStep+p.B.RowStep):
		j.depth = depthUpTo(narrowDepth)
	case p.M < bandHeight && p.B.ColumnStep == 1 && !fitsCache[T](j.depth, p.B.RowStep):
		// Fetching B is much of the work, and goes faster by a few long rows than by many short ones.
		j.depth = depthUpTo(maxDepth / 4)
	case p.M < bandHeight, !fitsCache[T](j.depth, p.A.ColumnStep):
		// A few rows use each panel so briefly that it should still be close by from its packing.
		// And where each block packs A again, the blocks should be few and wide.
		j.depth = depthUpTo(maxDepth / 2)
	}
	tiles := min(maxPanels, cachedPanelRows/j.depth) / simd.TilePanels()
	down, across := strides.CeilDiv(p.M, maxHeight), strides.CeilDiv(p.N, tiles*columns)
	// Blocks that lie one above another pack the same panels. That pays where B is the small part: each thread then
	// reads and writes the rows that the kernels before and after give it too.
	if p.Batch == 1 && p.M >= leastOwnRows*threads && p.M*(p.K+p.N) > 2*p.K*p.N && cost[T](p.M, p.N, p.K) >= pool.SharedCost {
		down = share(down, 1, threads)
	}
	for {
		j.height, j.width = share(p.M, down, simd.TileRows), share(p.N, across, columns)
		j.down, j.across = strides.CeilDiv(p.M, j.height), min(across, strides.CeilDiv(p.N, columns))
		each, count := cost[T](j.height, j.width, p.K), p.Batch*j.down*j.across
		uneven := count%threads != 0 && count < 4*threads && each*count >= pool.SharedCost
		switch {
		case !uneven && each <= maxBlockCost:
			return j
		case j.width > columns && (4*j.width >= j.height && !j.packsMostlyA() || j.height == simd.TileRows):
			across++
		case j.height > simd.TileRows:
			down++
		default:
			return j
		}
	}
}

func fitsCache[T simd.Number](count, step int) bool {
	return count*step*int(unsafe.Sizeof(T(0))) <= firstLevelCache
}

// workspace is a thread's memory for packing. Where a part is nil, that operand is read in place.
type workspace[T simd.Number] struct {
	*simd.Linear[T]
	strip        simd.Strip[T]
	band, panels *T
	ahead        lookahead
}

func (j blocks[T]) Run(from, to int) {
	w, band, panels := workspace[T]{Linear: simd.LinearOf[T](), strip: j.kernel}, 0, 0
	if j.packsA() {
		band = share(bandHeight*j.depth, 1, simd.PanelColumns[T]())
	}
	if j.packsB() {
		panels = j.width * j.depth
	}
	if bytes := (band + panels) * int(unsafe.Sizeof(T(0))); bytes > 0 {
		addr := memory.AllocateScratch(bytes)
		defer memory.FreeScratch(addr, bytes)
		if band > 0 {
			w.band = (*T)(device.Pointer(addr))
		}
		if panels > 0 {
			w.panels = simd.Offset((*T)(device.Pointer(addr)), band)
		}
	}
	for item := from; item < to; item++ {
		batch, row, column := item/(j.down*j.across), item/j.across%j.down*j.height, j.leftOf(item%j.across)
		block := Product[T]{
			Out: j.Out.from(batch, row, column), Addend: j.Addend.from(batch, row, column),
			M: min(j.height, j.M-row), N: min(j.leftOf(item%j.across+1), j.N) - column,
		}
		if w.ahead.parts = 0; j.down*j.across == 1 && item+1 < to {
			planAhead(&w.ahead, &j.Product, batch, strides.CeilDiv(j.M, simd.TileRows))
		}
		for k := 0; k < j.K; k += j.depth {
			pool.Heed()
			block.A, block.B, block.K = j.A.from(batch, row, k), j.B.from(batch, k, column), min(j.depth, j.K-k)
			w.multiply(&block)
			block.Addend = block.Out
		}
	}
}

// leftOf returns a block's first column. The blocks' widths differ by a tile at most, so that threads get equal shares.
func (j *blocks[T]) leftOf(block int) int {
	return block * strides.CeilDiv(j.N, tileColumns[T]()) / j.across * tileColumns[T]()
}

// packsA reports whether A's rows are so scattered, and so often read, that a copy pays.
func (j *blocks[T]) packsA() bool {
	return j.width > simd.PanelColumns[T]() && !fitsCache[T](j.depth, j.A.ColumnStep)
}

// packsMostlyA reports whether blocks side by side would repeat more packing than blocks one above another.
func (j *blocks[T]) packsMostlyA() bool { return j.packsA() && 2*j.height >= j.width }

// packsB reports whether B's rows aren't contiguous, or are read often enough to repay a copy.
func (j *blocks[T]) packsB() bool {
	return j.B.ColumnStep != 1 || j.M > simd.TileRows && !fitsCache[T](j.depth, j.B.RowStep)
}

// multiply computes one block to one depth.
func (w *workspace[T]) multiply(p *Product[T]) {
	columns := simd.PanelColumns[T]()
	b, packed := panels[T]{p.B.Data, p.B.RowStep, columns}, panels[T]{w.panels, columns, columns * p.K}
	// Where B's rows are contiguous, the first strip packs the whole tiles' panels as it reads them.
	var packTo *T
	if w.panels != nil && p.B.ColumnStep == 1 {
		packTo = w.panels
		w.packPanels(p, p.N-p.N%tileColumns[T]())
	} else if w.panels != nil {
		w.packPanels(p, 0)
		b = packed
	}
	for top := 0; top < p.M; top += bandHeight {
		height, a := min(bandHeight, p.M-top), p.A.from(0, top, 0)
		if w.band != nil && a.RowStep == 1 {
			w.CopyRows(w.band, bandHeight, a.Data, a.ColumnStep, height, p.K)
			a = Matrix[T]{Data: w.band, RowStep: 1, ColumnStep: bandHeight}
		} else if w.band != nil {
			w.pack(w.band, p.K, a, height, p.K)
			a = Matrix[T]{Data: w.band, RowStep: p.K, ColumnStep: 1}
		}
		for row := 0; row < height; {
			if w.ahead.parts > 0 {
				w.ahead.fetchPart()
			}
			rows := stripHeight(height - row)
			w.strip(rows, p.N, p.K, a.at(row, 0), a.RowStep, a.ColumnStep, b.data, b.rowStep, b.panelStep, packTo,
				p.Out.at(top+row, 0), p.Out.RowStep, p.Addend.from(0, top+row, 0).Data, p.Addend.RowStep)
			if row += rows; packTo != nil {
				b, packTo = packed, nil
			}
		}
	}
}

// stripHeight returns how many of the remaining rows the next strip takes. Two of middling
// height keep the multipliers busier than a full and a tiny one.
func stripHeight(remaining int) int {
	if remaining > simd.TileRows && remaining < simd.TileRows+4 {
		return (remaining + 1) / 2
	}
	return min(remaining, simd.TileRows)
}
