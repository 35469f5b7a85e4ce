package cpu

import (
	"math"
	"math/bits"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// mostCandidates is how many elements Pick selects among at once. It first narrows a longer lane down,
// reading it in segments of this length, so its memory doesn't grow with the lane.
const mostCandidates = 1 << 12

func (backend) Pick(c *device.Context, values, indices, in device.Operand, dim int, place func(numbers int) int) {
	l := newLanes(dim, in, values, indices)
	defer l.release()
	if l.length <= mostCandidates {
		l.groupToFit()
	} else {
		l.groupBy(1)
	}
	items, cost := l.count(), l.groupSize()*l.length*8*pool.ScalarCost
	switch in.DType.Compute() {
	case dtype.Float32:
		pool.For(c, picking[float32]{l, place}, items, cost)
	case dtype.Float64:
		pool.For(c, picking[float64]{l, place}, items, cost)
	default:
		pool.For(c, picking[int64]{l, place}, items, cost)
	}
}

// picking is Pick's job. An item is a group of lanes.
type picking[T number] struct {
	lanes
	place func(numbers int) int
}

func (j picking[T]) Run(from, to int) {
	compute, room := dtype.Of[T](), min(j.length, mostCandidates)
	copied, ranks := newScratch(8*j.groupSize()*room), newScratch(2*16*room)
	defer copied.free()
	defer ranks.free()
	entries, spare := device.Slice[ranked](ranks.addr, room), device.Slice[ranked](ranks.part(1, 2), room)
	for group := from; group < to; group++ {
		grids, count := j.group(group)
		in := grids[0]
		if j.length == room {
			in = in.readable(compute, extent{room, count}, copied.addr)
		}
		for lane := range count {
			var place int64
			if j.length == room {
				rank(entries, rowOf[T](in, lane, room), false)
				place = nthPlaceOfLane(entries, spare, j.place(room-countNaNs[T](entries)))
			} else {
				place = longLane[T]{in.from(0, lane), j.length, copied.addr, spare}.pick(entries, j.place)
			}
			move(grids[1].from(0, lane), grids[0].from(int(place), lane), extent{1, 1})
			*at[int64](grids[2].from(0, lane).addr) = place
		}
	}
}

func countNaNs[T number](entries []ranked) (count int) {
	if dtype.Of[T]() == dtype.Int64 {
		return 0
	}
	for _, entry := range entries {
		if entry.key == math.MaxUint64 {
			count++
		}
	}
	return count
}

func nthPlaceOfLane(entries, spare []ranked, nth int) int64 {
	if len(entries) <= fewEntries/2 {
		return sortByComparingAll(spare, entries)[nth].place
	}
	return nthPlace(entries, nth)
}

// nthPlace returns the place that a stable sort would leave at position nth. It spoils the entries.
func nthPlace(entries []ranked, nth int) int64 {
	quickselect(entries, nth)
	key, ties := entries[nth].key, entries[:0]
	for _, entry := range entries {
		if entry.key == key {
			ties = append(ties, ranked{uint64(entry.place), entry.place})
		}
		if entry.key < key {
			nth--
		}
	}
	quickselect(ties, nth)
	return ties[nth].place
}

// longLane is a lane that is read in segments, with the memory for one.
type longLane[T number] struct {
	elements grid
	length   int
	buffer   uintptr
	segment  []ranked
}

// each calls visit for each segment. The places in one count from its start.
func (l longLane[T]) each(visit func(start int64, entries []ranked)) {
	for start := 0; start < l.length; start += len(l.segment) {
		pool.Heed()
		count := min(len(l.segment), l.length-start)
		part := l.elements.from(start, 0).readable(dtype.Of[T](), extent{count, 1}, l.buffer)
		rank(l.segment, rowOf[T](part, 0, count), false)
		visit(int64(start), l.segment[:count])
	}
}

// keyRange is the keys from low to low + span. Count elements have one, and the nth of those is wanted.
type keyRange struct {
	low, span  uint64
	count, nth int
}

func (l longLane[T]) pick(candidates []ranked, place func(numbers int) int) int64 {
	low, high, numbers := uint64(math.MaxUint64), uint64(0), l.length
	l.each(func(_ int64, entries []ranked) {
		least, greatest := low, high
		for _, entry := range entries {
			least, greatest = min(least, entry.key), max(greatest, entry.key)
		}
		if low, high = least, greatest; high == math.MaxUint64 {
			numbers -= countNaNs[T](entries)
		}
	})
	r := keyRange{low, high - low, l.length, place(numbers)}
	for r.count > len(candidates) && r.span > 0 {
		r = l.narrowed(r)
	}
	skipped := 0
	if r.span == 0 {
		// Equal keys are in order already.
		skipped, r.nth = r.nth, 0
	}
	found := candidates[:0]
	l.each(func(start int64, entries []ranked) {
		for _, entry := range entries {
			if entry.key-r.low > r.span {
				continue
			}
			if skipped--; skipped < 0 && len(found) < len(candidates) {
				found = append(found, ranked{entry.key, start + entry.place})
			}
		}
	})
	if r.nth >= len(found) { // Another thread has written to the lane.
		return 0
	}
	return nthPlace(found, r.nth)
}

// narrowed counts the elements in equal parts of a range, and returns the part with the wanted one.
func (l longLane[T]) narrowed(r keyRange) keyRange {
	const partBits = 12
	var counts [1 << partBits]int
	shift := max(bits.Len64(r.span)-partBits, 0)
	l.each(func(_ int64, entries []ranked) {
		for _, entry := range entries {
			if offset := entry.key - r.low; offset <= r.span {
				counts[offset>>(shift&63)%(1<<partBits)]++
			}
		}
	})
	part := uint64(0)
	for ; part < r.span>>shift && r.nth >= counts[part]; part++ {
		r.nth -= counts[part]
	}
	return keyRange{r.low + part<<shift, min(1<<shift-1, r.span-part<<shift), counts[part], r.nth}
}
