package cpu

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
)

// team is how many threads share the passes over a row.
type team int

// each calls work for pieces of n elements. The pieces of one part come in order, on one thread.
func (t team) each(n int, work func(part, from, to int)) {
	parts := func(first, end int) {
		for part := first; part < end; part++ {
			for from, to := n*part/int(t), n*(part+1)/int(t); from < to; from += wordsPerHeed {
				pool.Heed()
				work(part, from, min(from+wordsPerHeed, to))
			}
		}
	}
	if t == 1 {
		parts(0, 1)
		return
	}
	pool.For(new(device.Context), pool.Func(parts), int(t), n*pool.ScalarCost)
}

// mostBits is the width of a digit.
const mostBits = 11

// sortByBits sorts words stably by count bits, from the lowest on. It returns the array that then holds them.
func (t team) sortByBits(words, spare []uint64, lowest, count int) []uint64 {
	if t == 1 && lowest == 32 && count == 32 {
		return sortByThirds(words, spare)
	}
	memory := newScratch(4 * int(t) << mostBits)
	defer memory.free()
	for passes := (count + mostBits - 1) / mostBits; passes > 0; passes-- {
		width := count / passes
		counts := device.Slice[uint32](memory.addr, int(t)<<width)
		clear(counts)
		from, to, shift := words, spare, lowest
		t.each(len(words), func(part, start, end int) { countDigits(from[start:end], counts[part<<width:][:1<<width], shift) })
		countsToPlaces(counts, 1<<width)
		t.each(len(words), func(part, start, end int) { dealWords(to, from[start:end], counts[part<<width:][:1<<width], shift) })
		words, spare, lowest, count = spare, words, lowest+width, count-width
	}
	return words
}

// countsToPlaces turns each part's counts of some digits into where its first word of each goes.
func countsToPlaces(counts []uint32, digits int) {
	next := uint32(0)
	for digit := range digits {
		for i := digit; i < len(counts); i += digits {
			counts[i], next = next, next+counts[i]
		}
	}
}

//go:noinline
func countDigits(words []uint64, counts []uint32, shift int) {
	mask := uint64(len(counts) - 1)
	for _, word := range words {
		counts[word>>(shift&63)&mask]++
	}
}

// sortLong sorts a row stably. Its words go back and forth between the given array and places. A key of
// 64 bits takes two rounds, the lower half first.
func sortLong[T number](t team, sorted []T, places []int64, row []T, words []uint64, descending bool) {
	spare := unsafe.Slice((*uint64)(unsafe.Pointer(&places[0])), len(places))
	if integers, are := any(row).([]int64); are && sortCloseIntegers(t, any(sorted).([]int64), places, integers, words, spare, descending) {
		return
	}
	if singles, are := any(row).([]float32); are {
		makeWords(words, singles, descending)
		words = t.sortByBits(words, spare, 32, 32)
	} else {
		words = sortByHalves(t, words, spare, row, descending)
	}
	t.each(len(words), func(_, from, to int) { placeWords(sorted[from:], places[from:], row, words[from:to]) })
}

// sortCloseIntegers sorts a row if each element's distance from the first in order fits a word beside its place.
func sortCloseIntegers(t team, sorted, places, row []int64, words, spare []uint64, descending bool) bool {
	routines, bounds := simd.LinearOf[int64](), slices.Repeat(row[:1], 2*int(t))
	t.each(len(row), func(part, from, to int) {
		bounds[2*part], bounds[2*part+1] = min(bounds[2*part], routines.Min(to-from, &row[from])), max(bounds[2*part+1], routines.Max(to-from, &row[from]))
	})
	first, last, sign := slices.Min(bounds), slices.Max(bounds), int64(1)
	keyBits, placeBits := bits.Len64(uint64(last-first)), bits.Len(uint(len(row)-1))
	if keyBits+placeBits > 64 {
		return false
	}
	if descending {
		first, sign = last, -1
	}
	if keyBits <= mostBits {
		sortByOneDigit(t, sorted, places, row, device.Slice[uint16](uintptr(unsafe.Pointer(&words[0])), len(row)), first, sign, 1<<keyBits)
		return true
	}
	t.each(len(row), func(_, from, to int) {
		part, first, sign, shift := words[from:to], first, sign, placeBits&63
		for i, v := range row[from:to] {
			part[i] = uint64((v-first)*sign)<<shift | uint64(from+i)
		}
	})
	ordered := t.sortByBits(words, spare, placeBits, keyBits)
	t.each(len(row), func(_, from, to int) {
		sorted, places, first, sign, shift := sorted[from:to], places[from:to], first, sign, placeBits&63
		for i, word := range ordered[from:to] {
			sorted[i], places[i] = first+int64(word>>shift)*sign, int64(word&(1<<shift-1))
		}
	})
	return true
}

// sortByOneDigit moves only places: the values follow from the counts.
func sortByOneDigit(t team, sorted, places, row []int64, keys []uint16, first, sign int64, digits int) {
	memory := newScratch(4 * int(t) * digits)
	defer memory.free()
	all := device.Slice[uint32](memory.addr, int(t)*digits)
	clear(all)
	t.each(len(row), func(part, from, to int) {
		counts, keys, first, sign := all[part*digits:][:digits], keys[from:to], first, sign
		for i, v := range row[from:to] {
			key := int((v-first)*sign) & (len(counts) - 1)
			keys[i] = uint16(key)
			counts[key]++
		}
	})
	countsToPlaces(all, digits)
	t.each(len(row), func(part, from, to int) {
		next, places := all[part*digits:][:digits], places
		for i, key := range keys[from:to] {
			places[next[key]] = int64(from + i)
			next[key]++
		}
	})
	ends := all[len(all)-digits:]
	t.each(len(row), func(_, from, to int) {
		for key, _ := slices.BinarySearch(ends, uint32(from+1)); from < to; key++ {
			end := min(int(ends[key]), to)
			fill(sorted[from:end], first+int64(key)*sign)
			from = end
		}
	})
}

func sortByHalves[T number](t team, words, spare []uint64, row []T, descending bool) []uint64 {
	const batch = 256
	t.each(len(row), func(_, from, to int) {
		var entries [batch]ranked
		for start := from; start < to; start += batch {
			part := row[start:min(start+batch, to)]
			rank(entries[:], part, descending)
			for i, entry := range entries[:len(part)] {
				words[start+i] = entry.key<<32 | uint64(start+i)
			}
		}
	})
	lower := t.sortByBits(words, spare, 32, 32)
	t.each(len(row), func(_, from, to int) {
		var entries [batch]ranked
		var values [batch]T
		for start := from; start < to; start += batch {
			part := lower[start:min(start+batch, to)]
			for i, word := range part {
				values[i] = row[uint32(word)]
			}
			rank(entries[:], values[:len(part)], descending)
			for i, word := range part {
				words[start+i] = entries[i].key&^math.MaxUint32 | word&math.MaxUint32
			}
		}
	})
	return t.sortByBits(words, spare, 32, 32)
}
