package detect

import (
	"math"
	"sort"

	"gotensor/engine/cpu/pool"
)

// A region is pooled into a grid of bins. A bin's average weighs each pixel by the product of a weight
// for its row and one for its column, so bins are described one axis at a time.

// tap is a pixel that a bin reads, as an offset into the plane, with its weight.
type tap[T Float] struct {
	offset int
	weight T
}

// axis is the bins of a region along the rows or the columns.
type axis[T Float] struct {
	// size is the number of pixels, and stride the distance between them.
	size, stride int
	taps         []tap[T]
	bins         []bin[T]
}

// bin is a range of taps, whose weighted sum is divided by count.
type bin[T Float] struct {
	from, to int
	count    T
}

func (a *axis[T]) reset() { a.taps, a.bins = a.taps[:0], a.bins[:0] }

func (a *axis[T]) tapsOf(b bin[T]) []tap[T] { return a.taps[b.from:b.to] }

// weigh adds to a pixel's weight in the bin whose taps begin at first. Samples come in order, so a
// pixel that has a tap already has one of the last few.
func (a *axis[T]) weigh(first, pixel int, weight T) {
	const reach = 3
	offset := pixel * a.stride
	for i := len(a.taps) - 1; i >= max(first, len(a.taps)-reach); i-- {
		if a.taps[i].offset == offset {
			a.taps[i].weight += weight
			return
		}
	}
	a.taps = append(a.taps, tap[T]{offset, weight})
}

// sample makes bins that each interpolate linearly at evenly spaced points: as many as samples says,
// or about one for each pixel if that isn't positive. A point over a pixel outside the image counts as 0.
func (a *axis[T]) sample(start, length T, bins, samples int) {
	a.reset()
	step := length / T(bins)
	if samples <= 0 {
		samples = toInt(math.Ceil(float64(step)))
	}
	for b := range bins {
		point := func(i int) T { return start + product(T(b), step) + (T(i)+0.5)*step/T(samples) }
		first, i := len(a.taps), 0
		if step > 0 && point(0) < -1 { // A region can be vastly larger than the image.
			i = sort.Search(samples, func(i int) bool { return point(i) >= -1 })
		}
		for ; i < samples && a.size > 0; i++ {
			pool.Heed()
			if x := point(i); x >= -1 && x <= T(a.size) {
				x = min(max(x, 0), T(a.size-1))
				low := min(int(x), a.size-1)
				a.weigh(first, low, 1-(x-T(low)))
				a.weigh(first, min(low+1, a.size-1), x-T(low))
			} else if step >= 0 || math.IsNaN(float64(x)) {
				break
			}
		}
		a.bins = append(a.bins, bin[T]{first, len(a.taps), T(samples)})
	}
}

// cover makes bins that each weigh their whole pixels alike, among those before limit.
func (a *axis[T]) cover(start, length, bins, limit int) {
	a.reset()
	for b := range bins {
		first := len(a.taps)
		from, to := pixelsOfBin[T](b, start, length, bins, limit)
		for pixel := from; pixel < to; pixel++ {
			a.taps = append(a.taps, tap[T]{pixel * a.stride, 1})
		}
		a.bins = append(a.bins, bin[T]{first, len(a.taps), T(max(to-from, 1))})
	}
}

// pixelsOfBin returns the range of the pixels before limit that bin b of a stretch touches.
func pixelsOfBin[T Float](b, start, length, bins, limit int) (from, to int) {
	step := T(max(length, 1)) / T(bins)
	from = start + int(math.Floor(float64(T(b)*step)))
	to = start + int(math.Ceil(float64(T(b+1)*step)))
	return max(min(from, limit), 0), max(min(to, limit), 0)
}

// toInt converts a whole number, limited so that sums of a few can't overflow. NaN gives 0.
func toInt(x float64) int {
	if math.IsNaN(x) {
		return 0
	}
	return int(min(max(x, math.MinInt32), math.MaxInt32))
}
