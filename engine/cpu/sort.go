package cpu

import (
	"math"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

func (backend) Sort(c *device.Context, values, indices, in device.Operand, dim int, descending bool) {
	l := newLanes(dim, in, values, indices)
	defer l.release()
	l.groupBy(max(1, tileArea/l.length))
	items, cost := l.count(), l.groupSize()*l.length*16*pool.ScalarCost
	switch in.DType.Compute() {
	case dtype.Float32:
		pool.For(c, sorting[float32]{l, descending}, items, cost)
	case dtype.Float64:
		pool.For(c, sorting[float64]{l, descending}, items, cost)
	default:
		pool.For(c, sorting[int64]{l, descending}, items, cost)
	}
}

// sorting is Sort's job. An item is a group of lanes.
type sorting[T number] struct {
	lanes
	descending bool
}

// ranked is an element's place in its lane, with a key whose unsigned order is the one wanted.
type ranked struct {
	key   uint64
	place int64
}

func (j sorting[T]) Run(from, to int) {
	compute := dtype.Of[T]()
	buffers, ranks := newScratch(3*8*j.groupSize()*j.length), newScratch(2*16*j.length)
	defer buffers.free()
	defer ranks.free()
	entries, spare := device.Slice[ranked](ranks.addr, j.length), device.Slice[ranked](ranks.part(1, 2), j.length)
	for group := from; group < to; group++ {
		grids, count := j.group(group)
		e := extent{j.length, count}
		in := grids[0].readable(compute, e, buffers.addr)
		values := grids[1].writable(compute, e, buffers.part(1, 3))
		indices := grids[2].writable(dtype.Int64, e, buffers.part(2, 3))
		for lane := range count {
			row, sorted, places := rowOf[T](in, lane, e.width), rowOf[T](values, lane, e.width), rowOf[int64](indices, lane, e.width)
			if j.length >= manyWords && j.length <= mostWords {
				sortLong(sorted, places, row, device.Slice[uint64](ranks.addr, j.length), j.descending)
				continue
			}
			if singles, are := any(row).([]float32); are && j.length >= leastWords && j.length < manyWords {
				words := device.Slice[uint64](ranks.addr, 4*j.length)
				sortSingles(rowOf[float32](values, lane, e.width), places, singles, words[:2*j.length], words[2*j.length:], j.descending)
				continue
			}
			rank(entries, row, j.descending)
			for i, entry := range sortRanked(entries, spare) {
				heedAt(i)
				sorted[i], places[i] = row[entry.place], entry.place
			}
		}
		grids[1].commit(values, e)
		grids[2].commit(indices, e)
	}
}

// heedAt lets a pass over a long lane be interrupted.
func heedAt(i int) {
	if uint16(i) == 0 {
		pool.Heed()
	}
}

func rank[T number](entries []ranked, row []T, descending bool) {
	var flip uint64
	if descending {
		flip = math.MaxUint64
	}
	compute := dtype.Of[T]()
	for i, v := range row {
		heedAt(i)
		var key uint64
		// Adding 0 makes the two zeros one.
		switch {
		case compute == dtype.Int64:
			key = uint64(int64(v)) ^ 1<<63
		case isnan(v):
			key = math.MaxUint64
		case compute == dtype.Float32:
			key = floatKey(uint64(math.Float32bits(float32(v+0)))<<32) &^ math.MaxUint32
		default:
			key = floatKey(math.Float64bits(float64(v + 0)))
		}
		entries[i] = ranked{key ^ flip, int64(i)}
	}
}

// floatKey turns a sign and a magnitude into an unsigned number of the same order.
func floatKey(bits uint64) uint64 { return bits ^ (uint64(int64(bits)>>63) | 1<<63) }

// sortRanked sorts stably by key, and returns whichever of its arguments then holds the result.
func sortRanked(entries, spare []ranked) []ranked {
	const fewEntries = 64
	if len(entries) <= fewEntries {
		insertionSort(entries)
		return entries
	}
	var differing uint64
	for _, entry := range entries {
		differing |= entry.key ^ entries[0].key
	}
	for shift := 0; shift < 64; shift += 8 {
		if uint8(differing>>shift) != 0 {
			sortByByte(spare, entries, shift)
			entries, spare = spare, entries
		}
	}
	return entries
}

func insertionSort(entries []ranked) {
	for i, entry := range entries {
		for ; i > 0 && entries[i-1].key > entry.key; i-- {
			entries[i] = entries[i-1]
		}
		entries[i] = entry
	}
}

// sortByByte is one pass of a radix sort.
func sortByByte(to, from []ranked, shift int) {
	var next [256]int
	for _, entry := range from {
		next[uint8(entry.key>>shift)]++
	}
	start := 0
	for digit, count := range &next {
		next[digit], start = start, start+count
	}
	for i, entry := range from {
		heedAt(i)
		digit := uint8(entry.key >> shift)
		to[next[digit]] = entry
		next[digit]++
	}
}
