package cpu

import (
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

func (backend) SortFirst(c *device.Context, values, indices, in device.Operand, dim int, descending bool) {
	l, keep := newLanes(dim, in, values, indices), values.Shape[dim]
	defer l.release()
	l.groupToFit()
	items, cost := l.count(), l.groupSize()*(l.length+128*keep*pool.ScalarCost)
	switch in.DType.Compute() {
	case dtype.Float32:
		pool.For(c, selecting[float32]{l, keep, descending}, items, cost)
	case dtype.Float64:
		pool.For(c, selecting[float64]{l, keep, descending}, items, cost)
	default:
		pool.For(c, selecting[int64]{l, keep, descending}, items, cost)
	}
}

// selecting is SortFirst's job. An item is a group of lanes.
type selecting[T number] struct {
	lanes
	keep       int
	descending bool
}

func (j selecting[T]) Run(from, to int) {
	compute, room := dtype.Of[T](), min(2*j.keep, j.length)
	copied, results, ranks := newScratch(8*j.groupSize()*j.length), newScratch(2*8*j.groupSize()*j.keep), newScratch(2*16*room)
	defer copied.free()
	defer results.free()
	defer ranks.free()
	entries, spare := device.Slice[ranked](ranks.addr, room), device.Slice[ranked](ranks.part(1, 2), room)
	values, indices := packed(results.addr, compute, j.keep), packed(results.part(1, 2), dtype.Int64, j.keep)
	for group := from; group < to; group++ {
		grids, count := j.group(group)
		in := grids[0].readable(compute, extent{j.length, count}, copied.addr)
		for lane := range count {
			row, first, places := rowOf[T](in, lane, j.length), rowOf[T](values, lane, j.keep), rowOf[int64](indices, lane, j.keep)
			j.shortlist(entries, spare, row)
			for i := range first {
				first[i], places[i] = row[entries[i].place], entries[i].place
			}
		}
		move(grids[1], values, extent{j.keep, count})
		move(grids[2], indices, extent{j.keep, count})
	}
}

// shortlist leaves the first of a row's sorted elements at the start of entries. It collects those
// that beat the last one kept so far, and sorts again whenever there is no more room.
func (j *selecting[T]) shortlist(entries, spare []ranked, row []T) {
	find := simd.LinearOf[T]().FindBelow
	if j.descending {
		find = simd.LinearOf[T]().FindAbove
	}
	rank(entries, row[:len(entries)], j.descending)
	for next := len(entries); ; {
		copy(entries, sortRanked(entries, spare[:len(entries)])[:j.keep])
		if next >= len(row) {
			return
		}
		bound := row[entries[j.keep-1].place]
		for entries = entries[:j.keep]; len(entries) < cap(entries) && next < len(row); next++ {
			if next += find(len(row)-next, &row[next], bound); next < len(row) {
				entries = entries[:len(entries)+1]
				rank(entries[len(entries)-1:], row[next:next+1], j.descending)
				entries[len(entries)-1].place = int64(next)
			}
		}
	}
}

func (backend) ScanExtremes(c *device.Context, op device.Fold, values, indices, in device.Operand, dim int) {
	l := newLanes(dim, in, values, indices)
	defer l.release()
	l.groupToFit()
	items, cost := l.count(), l.groupSize()*l.length*pool.ScalarCost
	switch in.DType.Compute() {
	case dtype.Float32:
		pool.For(c, tracking[float32]{l, op}, items, cost)
	case dtype.Float64:
		pool.For(c, tracking[float64]{l, op}, items, cost)
	default:
		pool.For(c, tracking[int64]{l, op}, items, cost)
	}
}

// tracking is ScanExtremes' job. An item is a group of lanes.
type tracking[T number] struct {
	lanes
	op device.Fold
}

// record is the extreme so far, and its place.
type record[T number] struct {
	value T
	place int64
}

func (j tracking[T]) Run(from, to int) {
	compute, segment := dtype.Of[T](), j.segment()
	buffers, state := newScratch(2*8*j.groupSize()*segment), newScratch(16*j.groupSize())
	defer buffers.free()
	defer state.free()
	for group := from; group < to; group++ {
		grids, count := j.group(group)
		records := device.Slice[record[T]](state.addr, count)
		for start := 0; start < j.length; start += segment {
			e, toValues, toIndices := extent{min(segment, j.length-start), count}, grids[1].from(start, 0), grids[2].from(start, 0)
			in := grids[0].from(start, 0).readable(compute, e, buffers.addr)
			values, indices := toValues.writable(compute, e, buffers.addr), toIndices.writable(dtype.Int64, e, buffers.part(1, 2))
			for lane, best := range records {
				row := rowOf[T](in, lane, e.width)
				if start == 0 {
					best = record[T]{row[0], 0}
				}
				records[lane] = best.track(j.op == device.Max, rowOf[T](values, lane, e.width), rowOf[int64](indices, lane, e.width), row, start)
			}
			toValues.commit(values, e)
			toIndices.commit(indices, e)
		}
	}
}

func (best record[T]) track(greatest bool, values []T, places []int64, row []T, start int) record[T] {
	values, places = values[:len(row)], places[:len(row)]
	for i, v := range row {
		if behind := greatest && v < best.value || !greatest && v > best.value; !behind && (!isnan(best.value) || isnan(v)) {
			best = record[T]{v, int64(start + i)}
		}
		values[i], places[i] = best.value, best.place
	}
	return best
}
