package cpu

import (
	"math"
	"math/bits"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

func (backend) Sort(c *device.Context, values, indices, in device.Operand, dim int, descending bool) {
	l := newLanes(dim, in, values, indices)
	defer l.release()
	l.groupBy(max(1, tileArea/l.length))
	items, cost := l.count(), l.groupSize()*l.length*16*pool.ScalarCost
	threads := 1
	if items == 1 {
		threads = min(pool.Threads(), 1+l.length/wordsPerHeed)
	}
	switch in.DType.Compute() {
	case dtype.Float32:
		pool.For(c, sorting[float32]{l, descending, threads}, items, cost)
	case dtype.Float64:
		pool.For(c, sorting[float64]{l, descending, threads}, items, cost)
	default:
		pool.For(c, sorting[int64]{l, descending, threads}, items, cost)
	}
}

// sorting is Sort's job. An item is a group of lanes.
type sorting[T number] struct {
	lanes
	descending bool
	// threads is how many share each lane.
	threads int
}

// ranked is an element's place in its lane, with a key whose unsigned order is the one wanted.
type ranked struct {
	key   uint64
	place int64
}

func (j sorting[T]) Run(from, to int) {
	compute := dtype.Of[T]()
	// A long lane needs one word for each element, and a short one two entries.
	isLong, entryCount := j.length >= manyWords && j.length <= mostWords, 2*j.length
	if isLong {
		entryCount = j.length/2 + 1
	}
	buffers, ranks := newScratch(3*8*j.groupSize()*j.length), newScratch(16*entryCount)
	defer buffers.free()
	defer ranks.free()
	entries, spare := device.Slice[ranked](ranks.addr, entryCount/2), device.Slice[ranked](ranks.part(1, 2), entryCount/2)
	for group := from; group < to; group++ {
		grids, count := j.group(group)
		e := extent{j.length, count}
		in := grids[0].writable(compute, e, buffers.addr) // With the next line, this is readable on several threads.
		j.move(in, grids[0], e)
		values := grids[1].writable(compute, e, buffers.part(1, 3))
		indices := grids[2].writable(dtype.Int64, e, buffers.part(2, 3))
		if j.length <= tinyLane {
			sortTiny[T](values, indices, in, e, j.descending)
		}
		for lane := 0; lane < count && j.length > tinyLane; lane++ {
			row, sorted, places := rowOf[T](in, lane, e.width), rowOf[T](values, lane, e.width), rowOf[int64](indices, lane, e.width)
			if isLong {
				sortLong(team(j.threads), sorted, places, row, device.Slice[uint64](ranks.addr, j.length), j.descending)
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
		j.move(grids[1], values, e)
		j.move(grids[2], indices, e)
	}
}

// move copies to or from a buffer, if there is one. The threads that share a lane share that too.
func (j *sorting[T]) move(to, from grid, e extent) {
	switch {
	case to == from:
	case j.threads == 1:
		move(to, from, e)
	default:
		team(j.threads).each(e.width, func(_, start, end int) { move(to.from(start, 0), from.from(start, 0), extent{end - start, e.height}) })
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
	if len(entries) <= fewEntries {
		return sortByComparingAll(spare, entries)
	}
	// Counted from the least, small integers of both signs differ in few bytes.
	least, differing := entries[0].key, uint64(0)
	for _, entry := range entries {
		least = min(least, entry.key)
	}
	for _, entry := range entries {
		differing |= entry.key - least
	}
	// The leading bytes tell most keys apart. The others matter only within runs that share those.
	leading := 3 + bits.Len(uint(len(entries)))/12
	lowest := max(bits.Len64(differing)-8*leading, 0)
	for shift := lowest; shift < 64; shift += 8 {
		if uint8(differing>>shift) != 0 {
			sortByByte(spare, entries, least, shift)
			entries, spare = spare, entries
		}
	}
	for start, end := 0, 1; differing&(1<<lowest-1) != 0 && end < len(entries); start, end = end, end+1 {
		for end < len(entries) && (entries[end].key-least)>>lowest == (entries[start].key-least)>>lowest {
			end++
		}
		if end-start > 1 {
			copy(entries[start:], sortRanked(entries[start:end], spare[start:end]))
		}
	}
	return entries
}

const fewEntries = 64

// sortByComparingAll is for up to fewEntries. It has no branch that depends on the keys.
func sortByComparingAll(to, from []ranked) []ranked {
	// Equal keys have as many less than them, and take the places from there on in turn.
	var taken [fewEntries]uint8
	put := func(i int, less uint64) {
		if i < len(from) {
			to[less+uint64(taken[less])] = from[i]
			taken[less]++
		}
	}
	for i, last := 0, len(from)-1; i <= last; i += 4 {
		a, b, c, d := countLessThan(from, from[i].key, from[min(i+1, last)].key, from[min(i+2, last)].key, from[min(i+3, last)].key)
		put(i, a)
		put(i+1, b)
		put(i+2, c)
		put(i+3, d)
	}
	return to[:len(from)]
}

func countLessThan(entries []ranked, w, x, y, z uint64) (a, b, c, d uint64) {
	count := func(total, key, bound uint64) uint64 {
		_, isLess := bits.Sub64(key, bound, 0)
		total, _ = bits.Add64(total, 0, isLess)
		return total
	}
	for i := range entries {
		key := entries[i].key
		a, b, c, d = count(a, key, w), count(b, key, x), count(c, key, y), count(d, key, z)
	}
	return a, b, c, d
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
func sortByByte(to, from []ranked, least uint64, shift int) {
	var next [256]int
	for _, entry := range from {
		next[uint8((entry.key-least)>>shift)]++
	}
	start := 0
	for digit, count := range &next {
		next[digit], start = start, start+count
	}
	for i, entry := range from {
		heedAt(i)
		digit := uint8((entry.key - least) >> shift)
		to[next[digit]] = entry
		next[digit]++
	}
}
