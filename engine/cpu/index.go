package cpu

import (
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

func (backend) Gather(c *device.Context, x *device.Indexing) {
	j := newIndexJob(x)
	defer j.release()
	j.action = gatherTile
	pool.For(c, j, j.count(), j.tileCost())
}

func (backend) Scatter(c *device.Context, x *device.Indexing, accumulate bool) {
	j := newIndexJob(x)
	defer j.release()
	// A first pass only checks the indices, so that a bad one leaves everything as it was.
	pool.For(c, j, j.count(), j.tileCost())
	if j.action = scatterTile; accumulate {
		j.action = addTile
	}
	if outermost := len(j.Sizes) - 1; j.tile.area()*j.count() >= pool.SharedCost/pool.ScalarCost && j.separates(outermost) {
		j.tilesPerItem = j.count() / j.pieces(outermost)
		pool.For(c, j, j.pieces(outermost), j.tilesPerItem*j.tileCost())
		return
	}
	pool.InOrder(c, j, j.count(), j.tileCost())
}

// indexJob walks over Dense, Indexed and the indices. An item is a run of tiles.
type indexJob struct {
	*tiling
	x            *device.Indexing
	tilesPerItem int
	// wholeRows means that no index changes along a row, so that a row has one offset.
	wholeRows bool
	// action handles a tile, given the offset in indexed of each element, or of each whole row.
	action func(dense, indexed grid, e extent, offsets []int)
}

// firstIndex is where the indices start among the tiling's operands.
const firstIndex = 2

func newIndexJob(x *device.Indexing) indexJob {
	const shortestWholeRow = 8
	j := indexJob{tiling: newTiling(x.Dense, x.Indexed), x: x, tilesPerItem: 1}
	for _, index := range x.Indices {
		j.add(index.Addr, dtype.Int64, index.Strides)
	}
	j.planRowMajor(x.Dense.Shape)
	j.wholeRows = j.Sizes[0] >= shortestWholeRow
	for _, step := range j.Steps(0)[firstIndex:] {
		j.wholeRows = j.wholeRows && step == 0
	}
	return j
}

func (j indexJob) tileCost() int {
	switch {
	case !j.wholeRows:
		return j.tile.area() * pool.ScalarCost * max(1, len(j.x.Indices))
	case j.action == nil:
		return (j.tile.height + 16) * pool.ScalarCost
	}
	return j.tile.area() + 64*j.tile.height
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
		e := j.locate(tile, grids)
		lookups := e
		if j.wholeRows {
			lookups.width = 1
		}
		offsets := device.Slice[int](memory.addr, lookups.area())
		j.findOffsets(offsets, grids, lookups)
		if j.action != nil {
			j.action(grids[0], grids[1], e, offsets)
		}
	}
}

func (j indexJob) findOffsets(offsets []int, grids []grid, e extent) {
	indexed := grids[1]
	for row := range e.height {
		line, offset := offsets[row*e.width:][:e.width], row*indexed.rowStep
		for i := range line {
			line[i] = offset
			offset += indexed.step
		}
	}
	for k := range j.x.Indices {
		index, g := &j.x.Indices[k], grids[firstIndex+k]
		if g.rowStep == g.step*e.width {
			j.addOffsets(offsets, index, at[int64](g.addr), g.step)
		} else if e.width == 1 {
			j.addOffsets(offsets, index, at[int64](g.addr), g.rowStep)
		} else {
			for row := range e.height {
				j.addOffsets(offsets[row*e.width:][:e.width], index, at[int64](g.from(0, row).addr), g.step)
			}
		}
	}
}

func (j indexJob) addOffsets(offsets []int, index *device.Index, values *int64, valueStep int) {
	size, step := index.Size, index.Step
	for i := range offsets {
		place := int(*simd.Offset(values, i*valueStep))
		if uint(place) >= uint(size) {
			if !j.x.Wrap || place >= 0 || place < -size {
				panic(errs.New(j.x.OutOfRange, "index %d is out of range for dimension %d of size %d", place, index.Dim, size))
			}
			place += size
		}
		offsets[i] += place * step
	}
}
