package simd

import "unsafe"

// Distance holds the routines for one norm of the differences between rows. No count is 0.
type Distance[T Float] struct {
	// Add is Linear.MixRows for a norm that has yet to take its root: the terms are the differences between each
	// element and its row's value.
	Add func(out, in *T, inStep, width, height int, values *T, valueStep int)
	// AddSlopes adds to the one row of out the norm's slope at x less each row of in, times that row's weight. Lengths
	// has each row's norm, unless the slopes are mere signs.
	AddSlopes func(out, x, in *T, inStep, width, height int, weights, lengths *T)
}

// The orders of the norms that have routines, as places in what DistancesOf returns. The first has no slopes.
const (
	CountingNorm = iota
	TaxicabNorm
	EuclideanNorm
	GreatestNorm
	// GreatestKnownNorm passes over NaN, and has no slopes either.
	GreatestKnownNorm
)

var distances32, distances64 = portableDistances[float32](), portableDistances[float64]()

// DistancesOf returns the fastest routines for each norm.
func DistancesOf[T Float]() *[5]Distance[T] {
	if routines, ok := any(&distances32).(*[5]Distance[T]); ok {
		return routines
	}
	return any(&distances64).(*[5]Distance[T])
}

func portableDistances[T Float]() [5]Distance[T] {
	indicator := func(condition bool) T {
		if condition {
			return 1
		}
		return 0
	}
	// Unlike a comparison, these keep a NaN.
	isNonZero := func(x T) T { return min(max(x, -x)+indicator(x != 0), 1) }
	sign := func(x T) T { return isNonZero(x) - 2*indicator(x < 0) }
	return [5]Distance[T]{
		{foldDifferences(func(total, x T) T { return total + isNonZero(x) }), nil},
		{foldDifferences(func(total, x T) T { return total + max(x, -x) }), addSlopes(func(x, _ T) T { return sign(x) })},
		{foldDifferences(func(total, x T) T { return total + x*x }), addSlopes(func(x, length T) T { return x * (indicator(length != 0) / (length + indicator(length == 0))) })},
		{foldDifferences(func(total, x T) T { return max(total, x, -x) }), addSlopes(func(x, length T) T { return sign(x) * (1 - isNonZero(max(x, -x)-length)) })},
		{foldDifferences(func(total, x T) T {
			if size := max(x, -x); size > total {
				return size
			}
			return total
		}), nil},
	}
}

func foldDifferences[T Float](fold func(total, difference T) T) func(out, in *T, inStep, width, height int, values *T, valueStep int) {
	return func(out, in *T, inStep, width, height int, values *T, valueStep int) {
		totals := unsafe.Slice(out, width)
		for r := range height {
			value := *Offset(values, r*valueStep)
			for i, v := range row(in, r*inStep, width) {
				totals[i] = fold(totals[i], v-value)
			}
		}
	}
}

func addSlopes[T Float](slope func(difference, length T) T) func(out, x, in *T, inStep, width, height int, weights, lengths *T) {
	return func(out, x, in *T, inStep, width, height int, weights, lengths *T) {
		totals := unsafe.Slice(out, width)
		for r, weight := range unsafe.Slice(weights, height) {
			for i, v := range row(in, r*inStep, width) {
				totals[i] += weight * slope(*Offset(x, i)-v, *Offset(lengths, r))
			}
		}
	}
}
