package spectral

import (
	"unsafe"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

// tiles is a thread's memory for a transform, from in to out. The first count columns hold signals.
type tiles[T simd.Float] struct {
	in, out      []simd.Complex[T]
	width, count int
}

// The least bytes in a tile's row. Signals that lie as columns are read by whole cache lines, two at a time.
const rowsWidth, columnsWidth = simd.VectorBytes, 128

// widthFor returns how many of some signals a tile takes.
func (p *tilePlan[T]) widthFor(signals, leastBytes int) int {
	const tileBytes, mostBytes, cacheBytes = 8 << 10, 512, 256 << 10
	bytes := max(min(tileBytes/p.height(), mostBytes), min(leastBytes, cacheBytes/p.height()), simd.VectorBytes)
	return min(bytes/simd.VectorBytes, strides.CeilDiv(signals, simd.ComplexLanes[T]())) * simd.ComplexLanes[T]()
}

// eachTile shares some groups of as many signals each among tiles, and calls work with the first signal of each.
func (p *tilePlan[T]) eachTile(c *device.Context, groups, signals, width int, work func(t *tiles[T], group, first int)) {
	// A real signal's spectrum has a row more. With an odd number of lines, the tiles use other sets of the cache.
	const line = 64
	across, room := strides.CeilDiv(signals, width), (strides.CeilDiv((p.height()+1)*width*sizeOf[T](), line)|1)*line/sizeOf[T]()
	pool.For(c, pool.Func(func(from, to int) {
		memory := borrow[T](2 * room)
		defer giveBack(memory)
		t := tiles[T]{in: memory[:room], out: memory[room:], width: width}
		for item := from; item < to; item++ {
			first := item % across * width
			// Leftovers in the unused columns could be subnormal, and slow.
			if t.count = min(width, signals-first); t.count < width {
				clear(t.in)
			}
			work(&t, item/across, first)
		}
	}), groups*across, width*costOf[T](p.height()))
}

// transpose sets row i of out to column i of in, which has width rows of height elements.
func transpose[T simd.Float](out []simd.Complex[T], outStep int, in []simd.Complex[T], inStep, width, height int) {
	_, _ = out[(height-1)*outStep+width-1], in[(width-1)*inStep+height-1]
	if sizeOf[T]() == 8 {
		simd.LinearOf[float64]().Transpose((*float64)(unsafe.Pointer(&out[0])), outStep, (*float64)(unsafe.Pointer(&in[0])), inStep, width, height)
	} else {
		simd.TransposePairs((*float64)(unsafe.Pointer(&out[0])), 2*outStep, (*float64)(unsafe.Pointer(&in[0])), 2*inStep, width, height)
	}
}

// loadRows and storeRows copy signals of a length that lie one after another.
func (t *tiles[T]) loadRows(rows []simd.Complex[T], length int) {
	transpose(t.in, t.width, rows, length, t.count, length)
}

func (t *tiles[T]) storeRows(rows []simd.Complex[T], length int) {
	transpose(rows, length, t.out, t.width, length, t.count)
}

// loadColumns and storeColumns copy signals that lie side by side, with their elements step apart.
func (t *tiles[T]) loadColumns(columns []simd.Complex[T], step, length int) {
	simd.LinearOf[T]().CopyRows(&t.in[0][0], 2*t.width, &columns[0][0], 2*step, 2*t.count, length)
}

func (t *tiles[T]) storeColumns(columns []simd.Complex[T], step, length int) {
	simd.LinearOf[T]().CopyRows(&columns[0][0], 2*step, &t.out[0][0], 2*t.width, 2*t.count, length)
}

// transformColumns transforms along the middle of (groups, p.n, inner). Out may be in.
func transformColumns[T simd.Float](c *device.Context, p *tilePlan[T], out, in []simd.Complex[T], inner int, scale T) {
	p.eachTile(c, len(in)/p.n/inner, inner, p.widthFor(inner, columnsWidth), func(t *tiles[T], group, first int) {
		start := group*p.n*inner + first
		t.loadColumns(in[start:], inner, p.n)
		p.transform(t.out, t.in, t.width, scale)
		t.storeColumns(out[start:], inner, p.n)
	})
}

// Between these lengths, the number of signals decides how they are transformed.
const shortestLong, longestShort = 256, 4096

// suitsTiles reports whether rows go faster side by side than each as a long signal.
func suitsTiles[T simd.Float](rows, n int) bool {
	return n < shortestLong || n <= longestShort && rows >= simd.ComplexLanes[T]()
}

// eachRow calls work for each long row. The threads share either the rows or the work on each.
func eachRow[T simd.Float](c *device.Context, rows, n int, work func(c *device.Context, row int)) {
	const longestUnshared = 1 << 17
	if rows < 2*pool.Threads() || n > longestUnshared {
		for row := range rows {
			work(c, row)
		}
		return
	}
	pool.For(c, pool.Func(func(from, to int) {
		own := new(device.Context)
		for row := from; row < to; row++ {
			work(own, row)
		}
	}), rows, costOf[T](n))
}

// transformRows transforms signals that lie one after another. Out may be in.
func transformRows[T simd.Float](c *device.Context, out, in []simd.Complex[T], n int, inverse bool, scale T) {
	rows := len(in) / n
	if !suitsTiles[T](rows, n) {
		p := longPlanFor[T](c, n, inverse)
		eachRow[T](c, rows, n, func(c *device.Context, row int) { p.transform(c, out[row*n:][:n], in[row*n:][:n], scale) })
		return
	}
	p := tilePlanFor[T](c, n, inverse)
	p.eachTile(c, 1, rows, p.widthFor(rows, rowsWidth), func(t *tiles[T], _, first int) {
		t.loadRows(in[first*n:], n)
		p.transform(t.out, t.in, t.width, scale)
		t.storeRows(out[first*n:], n)
	})
}
