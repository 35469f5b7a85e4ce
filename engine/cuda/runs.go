package cuda

import (
	"math"
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

var runsFamily = family{
	files: []string{"layout", "runs"}, kernels: []string{"sum_chunks", "add_runs", "assign_runs"}, types: oneType,
}

// leastChunk is the fewest entries that are worth a sum of their own, and shortRow the most that
// are not worth the launch that makes such sums.
const (
	leastChunk = 32
	shortRow   = 256
)

// scatterAxes sorts the dimensions of a scatter by their role. Only positions that differ along
// picks alone can reach the same place. The indices vary along rows too, but not along columns.
type scatterAxes struct {
	rows, picks, columns []int
}

func planScatter(x *device.Indexing) (axes scatterAxes) {
	var sizes, steps []int
	for _, index := range x.Indices {
		sizes, steps = append(sizes, index.Size), append(steps, index.Step)
	}
	for dim, step := range x.Indexed.Strides {
		if step != 0 {
			sizes, steps = append(sizes, x.Dense.Shape[dim]), append(steps, step)
		}
	}
	overlaps := strides.MayOverlap(sizes, steps)
	for dim, size := range x.Dense.Shape {
		switch {
		case size == 1:
		case overlaps || x.Indexed.Strides[dim] == 0:
			axes.picks = append(axes.picks, dim)
		case slices.ContainsFunc(x.Indices, func(index device.Index) bool { return index.Strides[dim] != 0 }):
			axes.rows = append(axes.rows, dim)
		default:
			axes.columns = append(axes.columns, dim)
		}
	}
	return axes
}

func selectDims(values, dims []int) []int {
	selected := make([]int, len(dims))
	for i, dim := range dims {
		selected[i] = values[dim]
	}
	return selected
}

// scatterByRuns is Scatter without atomics, as kernels/runs.cu describes.
func (b *Backend) scatterByRuns(c *device.Context, x *device.Indexing, axes scatterAxes, accumulate bool) {
	shape, sorted := x.Dense.Shape, slices.Concat(axes.rows, axes.picks)
	offsetType := dtype.Int32
	if x.Reach() >= narrowLimit {
		offsetType = dtype.Int64
	}
	offsets, block := b.scratch(c, offsetType, selectDims(shape, sorted)...)
	defer b.Free(block)
	b.locateAlong(c, offsets, x, sorted)
	count, picks := strides.Count(offsets.Shape), strides.Count(selectDims(shape, axes.picks))
	wide := needsWide(x.Dense, x.Indexed) || sortNeedsWide(count, picks)
	rows := rowsAlong(1, []int{count / picks, picks}, []int{picks, 1}, noStrides[:2], noStrides[:2])
	entries := b.sortEntries(c, sorting{variant: sortFamily.variant(0, wide, offsets.DType), in: offsets.Addr, steps: [3]int{1}, rows: rows, length: picks})
	defer b.Free(entries)

	var positions, columns strides.Loop
	positions.PlanRowMajor(offsets.Shape, selectDims(x.Dense.Strides, sorted))
	columns.Plan(selectDims(shape, axes.columns), selectDims(x.Dense.Strides, axes.columns), selectDims(x.Indexed.Strides, axes.columns))
	width, chunk := strides.Count(columns.Sizes), max(leastChunk, int(math.Sqrt(float64(picks))))

	element, sums := x.Dense.DType, uintptr(0)
	run := func(name string, count int) {
		b.prepare(c, runsFamily.variant(offsets.DType.Size(), wide, element), name).
			addresses(x.Dense.Addr, x.Indexed.Addr, entries.Addr, sums).ints(count).divisors(width, picks, chunk).
			layout(&positions).layout(&columns).run(count)
	}
	if !accumulate {
		element = bitPatterns[element.Size()]
		run("assign_runs", count*width)
		return
	}
	if picks > shortRow {
		block := b.Allocate(c, count/chunk*width*element.Compute().Size())
		defer b.Free(block)
		sums = block.Addr
		run("sum_chunks", count/chunk*width)
	}
	run("add_runs", count*width)
}

// locateAlong writes the offsets in Indexed of the positions along some dimensions.
func (b *Backend) locateAlong(c *device.Context, offsets device.Operand, x *device.Indexing, dims []int) {
	part := device.Indexing{Dense: offsets, Wrap: x.Wrap}
	part.Indexed = device.Operand{Shape: offsets.Shape, Strides: selectDims(x.Indexed.Strides, dims)}
	for _, index := range x.Indices {
		index.Strides = selectDims(index.Strides, dims)
		part.Indices = append(part.Indices, index)
	}
	b.runIndexing(c, part, "locate", offsets.DType)
}
