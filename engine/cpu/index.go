package cpu

import (
	"math"
	"unsafe"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

func (backend) Gather(c *device.Context, x *device.Indexing) {
	j := newIndexJob(x, gather)
	defer j.release()
	pool.For(c, j, j.count(), j.tileCost())
}

func (b backend) Scatter(c *device.Context, x *device.Indexing, accumulate bool) {
	checkIndices(c, x)
	switch d := x.Dense.DType; {
	case !accumulate:
		runScatter(c, x, scatter)
	case d.IsFloat() && d != d.Compute():
		b.addWidened(c, x)
	default:
		runScatter(c, x, scatterAdd)
	}
}

func (backend) ScatterFold(c *device.Context, x *device.Indexing, op device.Fold) {
	checkIndices(c, x)
	runScatter(c, x, [...]indexAction{device.Product: scatterProduct, device.Max: scatterMax, device.Min: scatterMin}[op])
}

// checkIndices comes before a scatter, so that a bad index leaves everything as it was.
func checkIndices(c *device.Context, x *device.Indexing) {
	for k := range x.Indices {
		checkIndex(c, x, k)
	}
}

func runScatter(c *device.Context, x *device.Indexing, action indexAction) {
	j := newIndexJob(x, action)
	defer j.release()
	if outermost := len(j.Sizes) - 1; j.count() >= pool.SharedCost/j.tileCost() && j.separates(outermost) {
		j.tilesPerItem = j.count() / j.pieces(outermost)
		pool.For(c, j, j.pieces(outermost), j.tilesPerItem*j.tileCost())
		return
	}
	pool.InOrder(c, j, j.count(), j.tileCost())
}

// lookup turns the values of an index into offsets. It is small enough to stay in registers.
type lookup struct {
	size, step int
	// wrap is added to a negative value.
	wrap int
}

func newLookup(x *device.Indexing, k int) lookup {
	l := lookup{size: x.Indices[k].Size, step: x.Indices[k].Step}
	if x.Wrap {
		l.wrap = l.size
	}
	return l
}

func (l lookup) offset(value int) (offset int, inRange bool) {
	if uint(value) < uint(l.size) {
		return value * l.step, true
	}
	return (value + l.wrap) * l.step, uint(value+l.wrap) < uint(l.wrap)
}

// firstBad looks for a value that is out of range.
func (l lookup) firstBad(values *int, step, count int) (value int, found bool) {
	i, span := 0, uint(l.size+l.wrap)
	if step == 1 {
		for rest := unsafe.Slice(values, count); len(rest) >= 4; rest, i = rest[4:], i+4 {
			if uint(rest[0]+l.wrap) >= span || uint(rest[1]+l.wrap) >= span || uint(rest[2]+l.wrap) >= span || uint(rest[3]+l.wrap) >= span {
				break
			}
		}
	}
	for ; i < count; i++ {
		if value := *simd.Offset(values, i*step); uint(value+l.wrap) >= span {
			return value, true
		}
	}
	return 0, false
}

func outOfRange(x *device.Indexing, k, value int) *errs.Error {
	index := x.Indices[k]
	return errs.New(x.OutOfRange, "index %d is out of range for dimension %d of size %d", value, index.Dim, index.Size)
}

func checkIndex(c *device.Context, x *device.Indexing, k int) {
	t := newTiling()
	defer t.release()
	t.add(x.Indices[k].Addr, dtype.Int64, x.Indices[k].Strides)
	t.shape = appendDistinct(t.shape[:0], x.Dense.Shape, x.Indices[k].Strides)
	t.planRowMajor(t.shape)
	pool.For(c, indexCheck{t, x, k}, t.count(), 2*t.tile.area())
}

// indexCheck is the job of checking one index. An item is a tile.
type indexCheck struct {
	*tiling
	x *device.Indexing
	k int
}

func (j indexCheck) Run(from, to int) {
	var grids [1]grid
	l := newLookup(j.x, j.k)
	for tile := from; tile < to; tile++ {
		e := j.locate(tile, grids[:])
		for row := range e.height {
			if value, found := l.firstBad(at[int](grids[0].from(0, row).addr), grids[0].step, e.width); found {
				panic(outOfRange(j.x, j.k, value))
			}
		}
	}
}

// indexJob walks over Dense, Indexed and the indices. An item is a run of tiles.
type indexJob struct {
	*tiling
	x            *device.Indexing
	action       indexAction
	tilesPerItem int
	// wholeRows means that no index changes along a row, so that a row has one offset.
	wholeRows bool
}

// firstIndex is where the indices start among the tiling's operands.
const firstIndex = 2

func newIndexJob(x *device.Indexing, action indexAction) indexJob {
	j := indexJob{tiling: newTiling(x.Dense, x.Indexed), x: x, action: action, tilesPerItem: 1, wholeRows: true}
	for _, index := range x.Indices {
		j.add(index.Addr, dtype.Int64, index.Strides)
	}
	j.planRowMajor(x.Dense.Shape)
	for _, step := range j.Steps(0)[firstIndex:] {
		j.wholeRows = j.wholeRows && step == 0
	}
	return j
}

func (j indexJob) tileCost() int {
	if j.wholeRows {
		return j.tile.area() + 16*pool.ScalarCost*j.tile.height
	}
	return j.tile.area() * pool.ScalarCost * len(j.x.Indices)
}

// separates reports whether different positions along an axis always reach different places.
func (j indexJob) separates(axis int) bool {
	var sizes, steps []int
	for other, size := range j.Sizes {
		if step := j.Steps(other)[1]; step != 0 || other == axis {
			sizes, steps = append(sizes, size), append(steps, step)
		}
	}
	for _, index := range j.x.Indices {
		sizes, steps = append(sizes, index.Size), append(steps, index.Step)
	}
	return !strides.MayOverlap(sizes, steps)
}

func (j indexJob) Run(from, to int) {
	memory := newScratch(8 * j.tile.area())
	defer memory.free()
	var few [firstIndex + 4]grid
	grids := few[:]
	if len(j.origins) > len(few) {
		grids = make([]grid, len(j.origins))
	}
	for tile := from * j.tilesPerItem; tile < to*j.tilesPerItem; tile++ {
		pool.Heed()
		e := j.locate(tile, grids)
		t := indexTile{x: j.x, extent: e, dense: grids[0], indexed: grids[1]}
		if len(j.x.Indices) == 1 {
			t.values, t.lookup = grids[firstIndex], newLookup(j.x, 0)
		} else {
			t.values, t.lookup = j.sumOffsets(memory.addr, grids[firstIndex:], e), lookup{size: math.MaxInt, step: 1}
		}
		t.run(j.action)
	}
}

// sumOffsets makes one index, of step 1, out of any number.
func (j indexJob) sumOffsets(buffer uintptr, indices []grid, e extent) grid {
	sums := packed(buffer, dtype.Int64, e.width)
	if j.wholeRows {
		sums.step, sums.rowStep, e.width = 0, 1, 1
	}
	clear(device.Slice[int](buffer, e.area()))
	for k := range j.x.Indices {
		l, index := newLookup(j.x, k), indices[k]
		for row := range e.height {
			values, offsets := at[int](index.from(0, row).addr), rowOf[int](sums, row, e.width)
			for i := range offsets {
				value := *simd.Offset(values, i*index.step)
				offset, inRange := l.offset(value)
				if !inRange {
					panic(outOfRange(j.x, k, value))
				}
				offsets[i] += offset
			}
		}
	}
	return sums
}
