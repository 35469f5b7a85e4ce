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
	// One more than is kept shows a tie for the last place.
	compute, listed := dtype.Of[T](), min(j.keep+1, j.length)
	room := min(2*listed, j.length)
	copied, results, ranks := newScratch(8*j.groupSize()*j.length), newScratch(2*8*j.groupSize()*j.keep), newScratch(2*16*room)
	defer copied.free()
	defer results.free()
	defer ranks.free()
	entries, spare := device.Slice[ranked](ranks.addr, room), device.Slice[ranked](ranks.part(1, 2), room)
	values, indices := packed(results.addr, compute, j.keep), packed(results.part(1, 2), dtype.Int64, j.keep)
	for group := from; group < to; group++ {
		grids, count := j.group(group)
		in := grids[0].readable(compute, extent{j.length, count}, copied.addr)
		// After a long lane with ties, the next is assumed to have some too. breakTies is right even if it has none.
		tied := false
		for lane := range count {
			row, first, places := rowOf[T](in, lane, j.length), rowOf[T](values, lane, j.keep), rowOf[int64](indices, lane, j.keep)
			if j.keep*heapRatio <= len(row) {
				j.selectByHeap(entries[:j.keep], row)
			} else if tied = tied && len(row) > fewEntries/2 || j.shortlistHasTies(entries, spare, row, listed); tied {
				j.breakTies(entries, row)
			}
			for i := range first {
				first[i], places[i] = row[entries[i].place], entries[i].place
			}
		}
		move(grids[1], values, extent{j.keep, count})
		move(grids[2], indices, extent{j.keep, count})
	}
}

// finder returns the search for the next element that may beat a bound.
func (j *selecting[T]) finder() func(n int, x *T, bound T) int {
	if j.descending {
		return simd.LinearOf[T]().FindAbove
	}
	return simd.LinearOf[T]().FindBelow
}

// selectByHeap takes the steps of [heapSelect], but skips by vectors what can't enter the heap.
func (j *selecting[T]) selectByHeap(heap []ranked, row []T) {
	rank(heap, row[:len(heap)], j.descending)
	heapSelect(heap, len(heap))
	var entering [1]ranked
	for next, find := len(heap), j.finder(); next < len(row); next++ {
		heedAt(next)
		if next += find(len(row)-next, &row[next], row[heap[0].place]); next < len(row) {
			if rank(entering[:], row[next:next+1], j.descending); entering[0].key < heap[0].key {
				sink(heap, 0, ranked{entering[0].key, int64(next)})
			}
		}
	}
	sortHeap(heap)
}

func (j *selecting[T]) shortlistHasTies(entries, spare []ranked, row []T, listed int) bool {
	j.shortlist(entries, spare, row, listed)
	return hasTies(entries[:listed])
}

// shortlist leaves the first of a row's sorted elements at the start of entries. It collects those
// that beat the last one kept so far, and sorts again whenever there is no more room.
func (j *selecting[T]) shortlist(entries, spare []ranked, row []T, listed int) {
	find := j.finder()
	rank(entries, row[:len(entries)], j.descending)
	for next := len(entries); ; {
		copy(entries, sortRanked(entries, spare[:len(entries)])[:listed])
		if next >= len(row) {
			return
		}
		bound := row[entries[listed-1].place]
		for entries = entries[:listed]; len(entries) < cap(entries) && next < len(row); next++ {
			if next += find(len(row)-next, &row[next], bound); next < len(row) {
				entries = entries[:len(entries)+1]
				rank(entries[len(entries)-1:], row[next:next+1], j.descending)
				entries[len(entries)-1].place = int64(next)
			}
		}
	}
}

func hasTies(sorted []ranked) bool {
	for i := 1; i < len(sorted); i++ {
		if sorted[i].key == sorted[i-1].key {
			return true
		}
	}
	return false
}

func (j *selecting[T]) breakTies(entries []ranked, row []T) {
	memory := newScratch(16 * len(row))
	defer memory.free()
	all := device.Slice[ranked](memory.addr, len(row))
	rank(all, row, j.descending)
	selectAsPyTorch(all, j.keep)
	copy(entries, all[:j.keep])
}
