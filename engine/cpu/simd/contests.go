package simd

import (
	"math"
	"unsafe"
)

// Contest looks at the rows first+offsets[i] of in, which start step apart. For each column it finds the winning
// element, and the number of its row.
type Contest[T Number] func(width int, values *T, indices *int64, in *T, step, first int, offsets *int, count int)

// Contests holds the routines that find an extreme and its place. Of equal elements the first wins.
type Contests[T Number] struct {
	// MaxPool picks the last NaN if there is one, and the others pick the first.
	MaxPool, Max, Min Contest[T]
}

var contests32, contests64 = portableContests[float32](), portableContests[float64]()

// ContestsOf returns the fastest routines for offsets among so many rows.
func ContestsOf[T Number](rows int) Contests[T] {
	for _, each := range [...]any{&contests32, &contests64} {
		if routines, ok := each.(*Contests[T]); ok && rows <= math.MaxInt32 {
			return *routines
		}
	}
	return portableContests[T]()
}

func portableContests[T Number]() Contests[T] {
	return Contests[T]{
		MaxPool: contest(func(x, best T) bool { return x > best || isNaN(x) }),
		Max:     contest(func(x, best T) bool { return x > best || isNaN(x) && !isNaN(best) }),
		Min:     contest(func(x, best T) bool { return x < best || isNaN(x) && !isNaN(best) }),
	}
}

func isNaN[T Number](x T) bool { return math.IsNaN(float64(x)) }

func contest[T Number](wins func(x, best T) bool) Contest[T] {
	return func(width int, values *T, indices *int64, in *T, step, first int, offsets *int, count int) {
		best, places := unsafe.Slice(values, width), unsafe.Slice(indices, width)
		for tap, offset := range unsafe.Slice(offsets, count) {
			for i, v := range row(in, (first+offset)*step, width) {
				if tap == 0 || wins(v, best[i]) {
					best[i], places[i] = v, int64(first+offset)
				}
			}
		}
	}
}
