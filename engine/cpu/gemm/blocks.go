package gemm

import (
	"unsafe"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
)

// A panel is a strip of B as wide as a tile. A block's panels, cut to one depth, stay in the
// second-level cache while the rows of A pass over them, a tile's worth at a time.
const (
	maxPanels = 32
	maxDepth  = 1024
	// cachedPanelRows is how many rows of panels, of 64 bytes each, a second-level cache holds.
	cachedPanelRows = 8192
	// thinDepth serves a product of one tile's rows. It reads B once and where it lies, so it
	// follows no more rows of B at a time than the processor can prefetch.
	thinDepth = 8
	maxHeight = 256 * simd.TileRows
	// bandHeight is how many rows of A are packed at a time.
	bandHeight = 16 * simd.TileRows
	// firstLevelCache is the size below which an operand is as good as packed.
	firstLevelCache = 32 << 10
	// maxBlockCost keeps a block short enough for an interruption to be noticed.
	maxBlockCost = 1 << 28
)

// blocks is the job of a general product. An item is a block of Out.
type blocks[T simd.Number] struct {
	Product[T]
	height, width, depth int
	down, across         int
}

func cost(rows, columns, depth int) int { return max(rows, 4) * columns * (depth + 16) / 8 }

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// share returns the size of parts that cover total about evenly, as a multiple of unit.
func share(total, parts, unit int) int { return ceilDiv(ceilDiv(total, parts), unit) * unit }

// cut chooses blocks that are as large as the caches allow, unless threads would then be idle.
func cut[T simd.Number](p Product[T], threads int) blocks[T] {
	columns := simd.TileColumns[T]()
	depthUpTo := func(limit int) int { return ceilDiv(p.K, ceilDiv(p.K, limit)) }
	j := blocks[T]{Product: p, depth: depthUpTo(maxDepth)}
	if p.M < bandHeight {
		// A few rows use each panel so briefly that it should still be close by from its packing.
		j.depth = depthUpTo(maxDepth / 4)
	}
	panels := min(maxPanels, cachedPanelRows/j.depth)
	switch {
	case p.M <= simd.TileRows && p.B.ColumnStep == 1 && !fitsCache[T](j.depth, p.B.RowStep):
		j.depth, panels = thinDepth, maxPanels
	case !fitsCache[T](j.depth, p.A.ColumnStep):
		// Each block packs A again, so fewer and wider ones are worth some misses of the cache.
		j.depth, panels = min(j.depth, depthUpTo(maxDepth/2)), maxPanels
	}
	down, across := ceilDiv(p.M, maxHeight), ceilDiv(p.N, panels*columns)
	for {
		j.height, j.width = share(p.M, down, simd.TileRows), share(p.N, across, columns)
		j.down, j.across = ceilDiv(p.M, j.height), ceilDiv(p.N, j.width)
		each, count := cost(j.height, j.width, p.K), p.Batch*j.down*j.across
		uneven := count%threads != 0 && count < 4*threads && each*count >= pool.SharedCost
		switch {
		case !uneven && each <= maxBlockCost:
			return j
		case j.width > columns && (4*j.width >= j.height || j.height == simd.TileRows):
			// Cutting across is cheaper, since blocks that lie one above another pack the same panels.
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

// workspace is a thread's memory for packing.
type workspace[T simd.Number] struct {
	*simd.Linear[T]
	edge, band, panels *T
}

func (j blocks[T]) Run(from, to int) {
	edge, band := simd.TileRows*simd.TileColumns[T](), 0
	if j.packsA() {
		band = share(bandHeight*j.depth, 1, simd.TileColumns[T]())
	}
	bytes := (edge + band + j.width*j.depth) * int(unsafe.Sizeof(T(0)))
	addr := memory.Allocate(bytes)
	defer memory.Free(addr, bytes)
	start := (*T)(device.Pointer(addr))
	w := workspace[T]{simd.LinearOf[T](), start, simd.Offset(start, edge), simd.Offset(start, edge+band)}
	for item := from; item < to; item++ {
		batch, row, column := item/(j.down*j.across), item/j.across%j.down*j.height, item%j.across*j.width
		for k := 0; k < j.K; k += j.depth {
			w.multiply(&Product[T]{
				Out: j.Out.from(batch, row, column), A: j.A.from(batch, row, k), B: j.B.from(batch, k, column),
				M: min(j.height, j.M-row), N: min(j.width, j.N-column), K: min(j.depth, j.K-k),
				Accumulate: j.Accumulate || k > 0,
			}, band > 0)
		}
	}
}

// packsA reports whether A's rows are so scattered, and so often read, that a copy pays.
func (j *blocks[T]) packsA() bool {
	return j.width > simd.TileColumns[T]() && !fitsCache[T](j.depth, j.A.ColumnStep)
}

// multiply computes one block to one depth.
func (w *workspace[T]) multiply(p *Product[T], packA bool) {
	// The columns before inPlace are read from B itself.
	inPlace := 0
	if p.B.ColumnStep == 1 && (p.M <= simd.TileRows || fitsCache[T](p.K, p.B.RowStep)) {
		inPlace = p.N - p.N%simd.TileColumns[T]()
	}
	w.packPanels(p, inPlace)
	for top := 0; top < p.M; top += bandHeight {
		height, a := min(bandHeight, p.M-top), p.A.from(0, top, 0)
		if packA {
			w.pack(w.band, p.K, a, height, p.K)
			a = Matrix[T]{Data: w.band, RowStep: p.K, ColumnStep: 1}
		}
		for row := 0; row < height; {
			rows := min(simd.TileRows, height-row)
			if rest := height - row; rest > simd.TileRows && rest < simd.TileRows+3 {
				// Two tiles of middling height keep the multipliers busier than a full and a tiny one.
				rows = rest / 2
			}
			w.strip(p, p.Out.from(0, top+row, 0), a.from(0, row, 0), rows, inPlace)
			row += rows
		}
	}
}

// strip computes one row of tiles.
func (w *workspace[T]) strip(p *Product[T], out, a Matrix[T], rows, inPlace int) {
	columns := simd.TileColumns[T]()
	for left := 0; left < p.N; left += columns {
		b, bStep := simd.Offset(w.panels, left*p.K), columns
		if left < inPlace {
			b, bStep = p.B.at(0, left), p.B.RowStep
		}
		if left+columns <= p.N && out.ColumnStep == 1 {
			w.Tile(rows, p.K, a.Data, a.RowStep, a.ColumnStep, b, bStep, out.at(0, left), out.RowStep, p.Accumulate)
			continue
		}
		w.Tile(rows, p.K, a.Data, a.RowStep, a.ColumnStep, b, bStep, w.edge, columns, false)
		w.storeEdge(out.from(0, 0, left), rows, min(columns, p.N-left), p.Accumulate)
	}
}
