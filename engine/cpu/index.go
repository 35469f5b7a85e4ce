package cpu

import (
	"math"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

func (backend) Gather(c *device.Context, x *device.Indexing) {
	j := newIndexJob(x, simd.Gather)
	defer j.release()
	pool.For(c, j, j.count(), j.tileCost())
}

func (b backend) Scatter(c *device.Context, x *device.Indexing, accumulate bool) {
	if accumulate {
		b.ScatterFold(c, x, device.Sum)
		return
	}
	checkIndices(c, x)
	runScatter(c, x, simd.Scatter)
}

func (b backend) ScatterFold(c *device.Context, x *device.Indexing, op device.Fold) {
	checkIndices(c, x)
	if d, action := x.Dense.DType, simd.ScatterSum+simd.IndexAction(op); d.IsFloat() && d != d.Compute() {
		b.foldWidened(c, x, action)
	} else {
		runScatter(c, x, action)
	}
}

// checkIndices comes before a scatter, so that a bad index leaves everything as it was.
func checkIndices(c *device.Context, x *device.Indexing) {
	for k := range x.Indices {
		checkIndex(c, x, k)
	}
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
func (l lookup) firstBad(values uintptr, step, count int) (value int, found bool) {
	i, span := 0, uint(l.size+l.wrap)
	if step == 1 {
		i = simd.FindOutside(count, at[int64](values), int64(-l.wrap), int64(l.size-1))
	}
	for ; i < count; i++ {
		if value := *simd.Offset(at[int](values), i*step); uint(value+l.wrap) >= span {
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
	t.enlarge()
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
			if value, found := l.firstBad(grids[0].from(0, row).addr, grids[0].step, e.width); found {
				panic(outOfRange(j.x, j.k, value))
			}
		}
	}
}

// indexJob walks over Dense, Indexed and the indices. An item is a run of tiles.
type indexJob struct {
	*tiling
	x            *device.Indexing
	action       simd.IndexAction
	tilesPerItem int
	// wholeRows means that no index changes along a row, so that a row has one offset.
	wholeRows bool
	// owned, unless it is empty, leaves the rows at other offsets to other threads.
	owned offsetRange
}

// firstIndex is where the indices start among the tiling's operands.
const firstIndex = 2

func newIndexJob(x *device.Indexing, action simd.IndexAction) indexJob {
	j := indexJob{tiling: newTiling(x.Dense, x.Indexed), x: x, action: action, tilesPerItem: 1, wholeRows: true}
	for _, index := range x.Indices {
		j.add(index.Addr, dtype.Int64, index.Strides)
	}
	j.planRowMajor(x.Dense.Shape)
	for _, step := range j.Steps(0)[firstIndex:] {
		j.wholeRows = j.wholeRows && step == 0
	}
	if !j.needsBuffers() && !j.isSparse() {
		j.enlarge()
	}
	return j
}

// takesArrays reports whether it pairs whole rows without gaps.
func (j indexJob) takesArrays() bool { return j.wholeRows && j.Steps(0)[0] == 1 && j.Steps(0)[1] == 1 }

func (j indexJob) needsBuffers() bool {
	return len(j.x.Indices) != 1 || j.x.Dense.DType != j.x.Indexed.DType
}

func (j indexJob) tileCost() int {
	if j.wholeRows {
		return j.tile.area() + 16*pool.ScalarCost*j.tile.height
	}
	if j.isSparse() {
		return j.tile.area() * 3 * pool.ScalarCost
	}
	return j.tile.area() * pool.ScalarCost * len(j.x.Indices)
}

// isSparse reports whether a row's elements have so many places to choose from that each will have its own cache line.
func (j indexJob) isSparse() bool {
	return !j.wholeRows && len(j.x.Indices) == 1 && j.x.Indices[0].Size/16 >= j.Sizes[0]
}

func (j indexJob) Run(from, to int) {
	var memory scratch
	if j.needsBuffers() {
		memory = newScratch(2 * 8 * j.tile.area())
		defer memory.free()
	}
	var few [firstIndex + 4]grid
	grids := few[:]
	if len(j.origins) > len(few) {
		grids = make([]grid, len(j.origins))
	}
	for tile := from * j.tilesPerItem; tile < to*j.tilesPerItem; tile++ {
		pool.Heed()
		e := j.locate(tile, grids)
		t := indexTile{x: j.x, extent: e, dense: grids[0], indexed: grids[1], owned: j.owned}
		if j.action >= simd.ScatterSum && j.action != locate && t.dense.dtype != t.indexed.dtype {
			t.dense = t.dense.readable(t.indexed.dtype, e, memory.part(1, 2))
		}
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
			if value, found := l.addOffsets(offsets, values, index.step); found {
				panic(outOfRange(j.x, k, value))
			}
		}
	}
	return sums
}

// addOffsets stops at the first value that is out of range. It is a function of its own, so that the loop
// has the registers to itself.
func (l lookup) addOffsets(sums []int, values *int, step int) (bad int, found bool) {
	for i := range sums {
		value := *simd.Offset(values, i*step)
		offset, inRange := l.offset(value)
		if !inRange {
			return value, true
		}
		sums[i] += offset
	}
	return 0, false
}
