package cpu

import (
	"math"
	"unsafe"

	"gotensor/engine/cpu/pool"
)

// sortLong sorts a row stably. Its words go back and forth between the given array and places. A key of
// 64 bits takes two rounds, the lower half first.
func sortLong[T number](sorted []T, places []int64, row []T, words []uint64, descending bool) {
	spare := unsafe.Slice((*uint64)(unsafe.Pointer(&places[0])), len(places))
	if singles, are := any(row).([]float32); are {
		makeWords(words, singles, descending)
		words = sortByThirds(words, spare)
	} else {
		words = sortByHalves(words, spare, row, descending)
	}
	for start := 0; start < len(words); start += wordsPerHeed {
		pool.Heed()
		placeWords(sorted[start:], places[start:], row, words[start:min(start+wordsPerHeed, len(words))])
	}
}

func sortByHalves[T number](words, spare []uint64, row []T, descending bool) []uint64 {
	const batch = 256
	var entries [batch]ranked
	var first, differing uint64
	for start := 0; start < len(row); start += batch {
		part := row[start:min(start+batch, len(row))]
		if rank(entries[:], part, descending); start == 0 {
			first = entries[0].key
		}
		for i, entry := range entries[:len(part)] {
			words[start+i], differing = entry.key<<32|uint64(start+i), differing|(entry.key^first)
		}
	}
	if sorted := sortByThirds(words, spare); &sorted[0] != &words[0] {
		words, spare = spare, words
	}
	if differing>>32 == 0 {
		return words
	}
	var values [batch]T
	for start := 0; start < len(row); start += batch {
		part := words[start:min(start+batch, len(row))]
		for i, word := range part {
			values[i] = row[uint32(word)]
		}
		rank(entries[:], values[:len(part)], descending)
		for i, word := range part {
			part[i] = entries[i].key&^math.MaxUint32 | word&math.MaxUint32
		}
	}
	return sortByThirds(words, spare)
}
