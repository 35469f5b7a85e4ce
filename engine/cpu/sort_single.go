package cpu

import (
	"math"
	"unsafe"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
)

// A float32 lane of these lengths is sorted as words, each a key above its place. That moves half
// the bytes of ranked entries. From manyWords on, so is a lane of any type.
const leastWords, manyWords, mostWords = 8, 1 << 10, math.MaxUint32

// sortSingles sorts a short row stably. Words and spare each have room for twice its length.
func sortSingles(sorted []float32, places []int64, row []float32, words, spare []uint64, descending bool) {
	const fewWords = 128
	words = words[:len(row)]
	if makeWords(words, row, descending); len(row) <= fewWords {
		sortByCounting(sorted, places, row, words, spare)
		return
	}
	placeWords(sorted, places, row, sortByBytes(words, spare))
}

func makeWords(words []uint64, row []float32, descending bool) {
	var flip uint32
	if descending {
		flip = math.MaxUint32
	}
	for i, v := range row {
		// Adding 0 makes the two zeros one.
		bits := math.Float32bits(v + 0)
		key := bits ^ (uint32(int32(bits)>>31) | 1<<31)
		if isnan(v) {
			key = math.MaxUint32
		}
		words[i] = uint64(key^flip)<<32 | uint64(i)
	}
}

// A pass heeds an interruption between pieces of this length. A call in the loop that does the work
// would cost it its registers, so that loop has a function of its own.
const wordsPerHeed = 1 << 16

//go:noinline
func placeWords[T number](sorted []T, places []int64, row []T, words []uint64) {
	sorted, places = sorted[:len(words)], places[:len(words)]
	for i, word := range words {
		sorted[i], places[i] = row[uint32(word)], int64(uint32(word))
	}
}

// sortByCounting compares all pairs, which for a few words is quicker than guessing at branches.
func sortByCounting(sorted []float32, places []int64, row []float32, words, ranks []uint64) {
	for i := range words {
		words[i] ^= 1 << 63
	}
	simd.CountLess(len(words), (*int64)(unsafe.Pointer(&ranks[0])), (*int64)(unsafe.Pointer(&words[0])))
	for i, v := range row {
		sorted[ranks[i]], places[ranks[i]] = v, int64(i)
	}
}

// sortByBytes and sortByThirds are radix sorts that count all their digits in one pass.
func sortByBytes(words, spare []uint64) []uint64 {
	var counts [4][1 << 8]uint32
	for _, word := range words {
		counts[0][uint8(word>>32)]++
		counts[1][uint8(word>>40)]++
		counts[2][uint8(word>>48)]++
		counts[3][word>>56]++
	}
	for digit := range counts {
		words, spare = sortByDigit(words, spare, counts[digit][:], 32+8*digit)
	}
	return words
}

func sortByThirds(words, spare []uint64) []uint64 {
	const bits = 11
	var counts [3][1 << bits]uint32
	for _, word := range words {
		counts[0][word>>32%(1<<bits)]++
		counts[1][word>>(32+bits)%(1<<bits)]++
		counts[2][word>>(32+2*bits)]++
	}
	for digit := range counts {
		words, spare = sortByDigit(words, spare, counts[digit][:], 32+bits*digit)
	}
	return words
}

// sortByDigit is one pass. It returns the array that then holds the words, and the other.
func sortByDigit(words, spare []uint64, counts []uint32, shift int) (sorted, free []uint64) {
	mask := uint64(len(counts) - 1)
	if int(counts[words[0]>>shift&mask]) == len(words) {
		return words, spare
	}
	start := uint32(0)
	for digit, count := range counts {
		counts[digit], start = start, start+count
	}
	for start := 0; start < len(words); start += wordsPerHeed {
		pool.Heed()
		dealWords(spare, words[start:min(start+wordsPerHeed, len(words))], counts, shift)
	}
	return spare[:len(words)], words
}

// dealWords puts each word in the next place of its digit.
//
//go:noinline
func dealWords(to, words []uint64, places []uint32, shift int) {
	mask := uint64(len(places) - 1)
	for _, word := range words {
		next := &places[word>>(shift&63)&mask]
		to[*next] = word
		*next++
	}
}
