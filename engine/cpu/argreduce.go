package cpu

import (
	"slices"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

func (backend) ArgReduce(c *device.Context, op device.Fold, values, indices, in device.Operand, dim int) {
	l := newLanes(dim, in, values, indices)
	defer l.release()
	l.groupToFit()
	items, cost := l.count(), l.groupSize()*(l.length+16)*2
	switch in.DType.Compute() {
	case dtype.Float32:
		pool.For(c, search[float32]{l, op}, items, cost)
	case dtype.Float64:
		pool.For(c, search[float64]{l, op}, items, cost)
	default:
		pool.For(c, search[int64]{l, op}, items, cost)
	}
}

// search is ArgReduce's job. An item is a group of lanes.
type search[T number] struct {
	lanes
	op device.Fold
}

func (j search[T]) Run(from, to int) {
	if j.betterSideBySide() && j.segment() == j.length && j.groupSize() >= simd.VectorBytes/4 && j.origins[0].dtype.IsFloat() {
		j.runSideBySide(from, to)
		return
	}
	compute, segment, extreme := dtype.Of[T](), j.segment(), simd.LinearOf[T]().Max
	if j.op == device.Min {
		extreme = simd.LinearOf[T]().Min
	}
	memory := newScratch(3 * 8 * j.groupSize() * segment)
	defer memory.free()
	values, indices := packed(memory.part(1, 3), compute, 0), packed(memory.part(2, 3), dtype.Int64, 0)
	for group := from; group < to; group++ {
		grids, count := j.group(group)
		best, places := rowOf[T](values, 0, count), rowOf[int64](indices, 0, count)
		for start := 0; start < j.length; start += segment {
			pool.Heed()
			e := extent{min(segment, j.length-start), count}
			in := grids[0].from(start, 0).readable(compute, e, memory.addr)
			for lane := range count {
				row := rowOf[T](in, lane, e.width)
				if v := extreme(len(row), &row[0]); start == 0 || j.beats(v, best[lane]) {
					place := indexOf(row, v)
					best[lane], places[lane] = row[place], int64(start+place)
				}
			}
		}
		move(grids[1].transposed(), values, extent{count, 1})
		move(grids[2].transposed(), indices, extent{count, 1})
	}
}

// runSideBySide is Run for groups that fit a tile, with a vector holding an element of several lanes.
func (j search[T]) runSideBySide(from, to int) {
	compute, contest := dtype.Of[T](), simd.ContestsOf[T](j.length).Max
	if j.op == device.Min {
		contest = simd.ContestsOf[T](j.length).Min
	}
	memory := newScratch(4 * 8 * j.groupSize() * j.length)
	defer memory.free()
	offsets := device.Slice[int](memory.part(3, 4), j.length)
	for i := range offsets {
		offsets[i] = i
	}
	for group := from; group < to; group++ {
		grids, count := j.group(group)
		in, row := grids[0].transposed().readable(compute, extent{count, j.length}, memory.addr), extent{count, 1}
		values := grids[1].transposed().writable(compute, row, memory.part(1, 4))
		indices := grids[2].transposed().writable(dtype.Int64, row, memory.part(2, 4))
		contest(count, at[T](values.addr), at[int64](indices.addr), at[T](in.addr), in.rowStep, 0, &offsets[0], j.length)
		grids[1].transposed().commit(values, row)
		grids[2].transposed().commit(indices, row)
	}
}

// beats reports whether v displaces an earlier best.
func (j search[T]) beats(v, best T) bool {
	if isnan(v) || isnan(best) {
		return !isnan(best)
	}
	return j.op == device.Max && v > best || j.op == device.Min && v < best
}

// indexOf finds v, even if it is NaN. It gives 0 if another thread has just overwritten it.
func indexOf[T number](row []T, v T) int {
	if isnan(v) {
		return max(0, slices.IndexFunc(row, isnan))
	}
	if place := simd.LinearOf[T]().FindEqual(len(row), &row[0], v); place < len(row) {
		return place
	}
	return 0
}
