package cpu

import (
	"sync"

	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// tileArea is the most elements in a tile. A few buffers of this size fit the first-level cache.
const tileArea = 2048

// smallTile is the area below which locating a tile costs more than its elements do.
const smallTile = 128

// tiling cuts operands of one shape into numbered tiles. Add the operands, plan, and then locate
// tiles from any thread. A tile's rows lie along the loop's innermost axis.
type tiling struct {
	strides.Loop
	origins []grid
	strides [][]int
	// rowAxis leads from row to row. It is 0 if a tile has one row.
	rowAxis int
	tile    extent
	// counts says how many tiles lie along each axis.
	counts []int
	// shape is room for a shape that differs from the operands'.
	shape []int
}

// piece identifies a tile of one operand.
type piece struct {
	addr uintptr
	extent
}

var tilings = sync.Pool{New: func() any { return new(tiling) }}

func newTiling(operands ...device.Operand) *tiling {
	t := tilings.Get().(*tiling)
	t.origins, t.strides = t.origins[:0], t.strides[:0]
	for _, operand := range operands {
		t.add(operand.Addr, operand.DType, operand.Strides)
	}
	return t
}

func (t *tiling) release() { tilings.Put(t) }

func (t *tiling) add(addr uintptr, d dtype.DType, steps []int) {
	t.origins = append(t.origins, grid{addr: addr, dtype: d})
	t.strides = append(t.strides, steps)
}

// planAnyOrder follows the first operand's memory, in tiles that suit the others too.
func (t *tiling) planAnyOrder(shape []int) {
	const squareWidth, leastSquare = 64, 16
	t.Plan(shape, t.strides...)
	if axis := t.crossAxis(); axis > 0 && t.Sizes[0]*t.Sizes[axis] >= leastSquare {
		t.cut(axis, max(squareWidth, tileArea/t.Sizes[axis]))
		return
	}
	axis := min(1, len(t.Sizes)-1)
	for next := 2; next < len(t.Sizes) && t.Sizes[0]*t.Sizes[axis] < smallTile; next++ {
		if t.Sizes[next] > t.Sizes[axis] {
			axis = next
		}
	}
	t.cut(axis, tileArea)
}

// planRowMajor numbers the tiles so that they visit the elements in row-major order.
func (t *tiling) planRowMajor(shape []int) {
	t.PlanRowMajor(shape, t.strides...)
	t.cut(min(1, len(t.Sizes)-1), tileArea)
}

// crossAxis returns the axis along which a transposed operand is contiguous, or 0.
func (t *tiling) crossAxis() int {
	for operand, step := range t.Steps(0) {
		for axis := 1; axis < len(t.Sizes) && step > 1; axis++ {
			if t.Steps(axis)[operand] == 1 {
				return axis
			}
		}
	}
	return 0
}

func (t *tiling) cut(rowAxis, maxWidth int) {
	t.rowAxis = rowAxis
	for operand := range t.origins {
		if t.origins[operand].step = t.Steps(0)[operand]; rowAxis > 0 {
			t.origins[operand].rowStep = t.Steps(rowAxis)[operand]
		}
	}
	t.resize(maxWidth, tileArea)
}

func (t *tiling) resize(maxWidth, maxArea int) {
	t.tile, t.counts = extent{min(t.Sizes[0], maxWidth), 1}, append(t.counts[:0], t.Sizes...)
	if t.counts[0] = strides.CeilDiv(t.Sizes[0], t.tile.width); t.rowAxis > 0 {
		t.tile.height = min(t.Sizes[t.rowAxis], max(maxArea/t.tile.width, 1))
		t.counts[t.rowAxis] = strides.CeilDiv(t.Sizes[t.rowAxis], t.tile.height)
	}
}

// enlarge makes the tiles larger than a buffer could hold.
func (t *tiling) enlarge() {
	const area = 8 * tileArea
	t.resize(area, area)
}

// fillVectors narrows the tiles until the last of a row is at least a vector wide, too.
func (t *tiling) fillVectors() {
	for t.counts[0] > 1 && (t.Sizes[0]-1)%t.tile.width+1 < simd.VectorBytes {
		t.resize(t.tile.width-simd.VectorBytes, t.tile.area())
	}
}

// hasArrays reports whether every tile of an operand is an array.
func (t *tiling) hasArrays(operand int) bool {
	g := t.origins[operand]
	return g.isArrayOf(g.dtype, t.tile) && (t.tile.height == 1 || t.tile.width == t.Sizes[0])
}

func (t *tiling) count() int { return strides.Count(t.counts) }

// locate sets a grid for each operand to a tile, and returns the tile's size.
func (t *tiling) locate(index int, grids []grid) extent {
	grids, e := grids[:min(len(grids), len(t.origins))], t.tile
	for operand := range grids {
		grids[operand] = t.origins[operand]
	}
	for axis := 0; index > 0; axis++ {
		position, count := index, t.counts[axis]
		switch {
		case count == 1:
			continue
		case index < count:
			index = 0
		default:
			position, index = index%count, index/count
		}
		switch axis {
		case 0:
			position *= e.width
			e.width = min(e.width, t.Sizes[0]-position)
		case t.rowAxis:
			position *= e.height
			e.height = min(e.height, t.Sizes[axis]-position)
		}
		for operand, step := range t.Steps(axis) {
			g := &grids[operand]
			g.addr = advance(g.addr, g.dtype, position*step)
		}
	}
	return e
}
