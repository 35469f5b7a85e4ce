package simd

import "unsafe"

// RowTerms holds the numbers that go with one row of a normalisation.
type RowTerms[T Float] struct{ Centre, Gain, Slope, Shift, Sum, Moment T }

// ShortRows holds routines of [Layers] for many rows of n elements without gaps, where a call for each would cost
// more than its work. No count is 0, and out may be the very same elements as an input.
type ShortRows[T Float] struct {
	// Sum sets each Sum to that of x, and Spread each Moment to the sum of (x - Centre)².
	Sum, Spread func(rows, n int, terms *RowTerms[T], x *T)
	// Rescale sets out to (x - Centre)*Gain + Shift. With a row of weights and one of biases, it is
	// (x - Centre)*Gain*weight + bias instead.
	Rescale func(rows, n int, terms *RowTerms[T], out, x, weight, bias *T)
	// Tally adds grad to a row of sums, and grad * (x - Centre) * Gain to one of moments.
	Tally func(rows, n int, terms *RowTerms[T], sums, moments, grad, x *T)
	// Moments sets each Sum to that of g, and each Moment to that of g * (x - Centre). Recentre sets out to
	// g*Gain + (x - Centre)*Slope + Shift. Here g is grad, times a row of weights unless that is nil.
	Moments  func(rows, n int, terms *RowTerms[T], grad, x, weight *T)
	Recentre func(rows, n int, terms *RowTerms[T], out, grad, x, weight *T)
	// ThroughSoftmax and ThroughLogSoftmax turn the gradient of a result into that of its scores.
	ThroughSoftmax, ThroughLogSoftmax func(rows, n int, out, grad, result *T)
}

var shortRows32, shortRows64 = portableShortRows[float32](), portableShortRows[float64]()

// ShortRowsOf returns the fastest ShortRows routines for T.
func ShortRowsOf[T Float]() *ShortRows[T] {
	if routines, ok := any(&shortRows32).(*ShortRows[T]); ok {
		return routines
	}
	return any(&shortRows64).(*ShortRows[T])
}

func eachRow[T Float](rows, n int, terms *RowTerms[T], visit func(start int, t *RowTerms[T])) {
	for r := range rows {
		visit(r*n, Offset(terms, r))
	}
}

// weighed returns a row times the weights, unless those are nil.
func weighed[T Float](n int, grad, weight *T) *T {
	if weight == nil {
		return grad
	}
	products := make([]T, n)
	for i, g := range unsafe.Slice(grad, n) {
		products[i] = g * *Offset(weight, i)
	}
	return &products[0]
}

func portableShortRows[T Float]() ShortRows[T] {
	l := portableLayers[T]()
	return ShortRows[T]{
		Sum: func(rows, n int, terms *RowTerms[T], x *T) {
			eachRow(rows, n, terms, func(at int, t *RowTerms[T]) { t.Sum = sum(n, Offset(x, at)) })
		},
		Spread: func(rows, n int, terms *RowTerms[T], x *T) {
			eachRow(rows, n, terms, func(at int, t *RowTerms[T]) { t.Moment = spread(n, Offset(x, at), t.Centre) })
		},
		Rescale: func(rows, n int, terms *RowTerms[T], out, x, weight, bias *T) {
			eachRow(rows, n, terms, func(at int, t *RowTerms[T]) {
				if weight == nil {
					l.Rescale(n, Offset(out, at), Offset(x, at), t.Centre, t.Gain, t.Shift)
				} else {
					standardize(n, Offset(out, at), Offset(x, at), weight, bias, 0, t.Centre, t.Gain)
				}
			})
		},
		Tally: func(rows, n int, terms *RowTerms[T], sums, moments, grad, x *T) {
			eachRow(rows, n, terms, func(at int, t *RowTerms[T]) {
				tally(n, sums, moments, Offset(grad, at), Offset(x, at), t.Centre, t.Gain)
			})
		},
		Moments: func(rows, n int, terms *RowTerms[T], grad, x, weight *T) {
			eachRow(rows, n, terms, func(at int, t *RowTerms[T]) {
				t.Sum, t.Moment = moments(n, weighed(n, Offset(grad, at), weight), Offset(x, at), t.Centre)
			})
		},
		Recentre: func(rows, n int, terms *RowTerms[T], out, grad, x, weight *T) {
			eachRow(rows, n, terms, func(at int, t *RowTerms[T]) {
				recentre(n, Offset(out, at), weighed(n, Offset(grad, at), weight), Offset(x, at), t.Gain, t.Centre, t.Slope, t.Shift)
			})
		},
		ThroughSoftmax: func(rows, n int, out, grad, result *T) {
			for at := 0; at < rows*n; at += n {
				l.MulShifted(n, Offset(out, at), Offset(result, at), Offset(grad, at), nil, -dot(n, Offset(grad, at), Offset(result, at)))
			}
		},
		ThroughLogSoftmax: func(rows, n int, out, grad, result *T) {
			for at := 0; at < rows*n; at += n {
				l.AddExp(n, Offset(out, at), Offset(grad, at), Offset(result, at), nil, -sum(n, Offset(grad, at)))
			}
		},
	}
}
