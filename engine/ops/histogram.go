package ops

import (
	"math"
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// tally adds up the weights, or if they are nil counts, by a vector of bins below size.
func tally(s *Scope, bins, weights *Tensor, size int) *Tensor {
	if weights == nil {
		weights = s.Expand(Ones(s, nil, indexOptions(bins)), bins.Shape())
	}
	return scatterIntoZeros(s, weights, []int{size}, 0, bins)
}

// tallyWhere is tally for the entries where a mask holds. The others go to a spare bin.
func tallyWhere(s *Scope, inside, bins, weights *Tensor, size int) *Tensor {
	return Narrow(s, tally(s, Where(s, inside, bins, number(s, size)), weights, size+1), 0, 0, size)
}

// countInPieces adds up what count gives for the pieces of a vector, which are longer than the bins are many.
func countInPieces(s *Scope, x *Tensor, bins int, count func(*Tensor) *Tensor) *Tensor {
	pieces := cut(s, x, 0, min(piecesFor(x, 1), x.Numel()/bins))
	total := count(pieces[0])
	for _, piece := range pieces[1:] {
		call := s.Enter("")
		AddInPlace(s, total, count(piece), one)
		call.Leave()
	}
	return total
}

func bincountImpl(s *Scope, self, weights *Tensor, minlength int) *Tensor {
	if !self.DType().IsInteger() {
		panic(errs.New(errs.NotImplemented, "expected an integer tensor, got %s", self.DType()))
	}
	requireRank("the input", self, 1)
	requireSameDevice(self, weights)
	if minlength < 0 {
		panic(errs.New(errs.Runtime, "minlength can't be negative, got %d", minlength))
	}
	if self.Numel() == 0 {
		return s.Zeros([]int{minlength}, indexOptions(self))
	}
	requireData(self)
	least, greatest := integerBounds(s, self)
	if least < 0 || greatest == math.MaxInt64 {
		panic(errs.New(errs.Runtime, "expected numbers of bins, from 0 up, got values from %d to %d", least, greatest))
	}
	if weights != nil {
		if !slices.Equal(weights.Shape(), self.Shape()) || weights.DType().IsComplex() {
			panic(errs.New(errs.Runtime, "expected real weights of shape %s, got %s of shape %s",
				shapeOf(self), weights.DType(), shapeOf(weights)))
		}
		if weights.DType() != dtype.Float32 {
			weights = s.Cast(weights, dtype.Float64)
		}
	}
	size := max(minlength, int(greatest)+1)
	if weights != nil {
		return tally(s, asInt64(s, self), weights, size)
	}
	return countInPieces(s, self, size, func(x *Tensor) *Tensor { return tally(s, asInt64(s, x), nil, size) })
}

func requireBins(count int) {
	if count < 1 || count == math.MaxInt {
		panic(errs.New(errs.Runtime, "expected at least one bin, and few enough to count, got %d", count))
	}
}

// usableRange checks a histogram's range, and widens one that is a point by the margin on both sides.
func usableRange(low, high, margin float64) (_, _ float64) {
	if !(low <= high) || math.IsInf(low, 0) || math.IsInf(high, 0) {
		panic(errs.New(errs.Runtime, "the range must be finite and in order, got [%g, %g]", low, high))
	}
	if low == high {
		// The margin must not vanish in rounding to float32.
		margin = max(margin, math.Abs(low)*0x1p-23)
		return low - margin, high + margin
	}
	return low, high
}

func valueRange(s *Scope, t *Tensor) (least, greatest float64) {
	if onMeta(t) {
		return 0, 1
	}
	return s.Item(Min(s, t)).Float(), s.Item(Max(s, t)).Float()
}

func histcImpl(s *Scope, self *Tensor, bins int, low, high float64) *Tensor {
	requireComparable(self)
	requireBins(bins)
	if low == high && self.Numel() > 0 {
		low, high = valueRange(s, self)
	}
	low, high = usableRange(low, high, 1)
	d := dtype.Float64
	if self.DType().IsFloat() {
		d = self.DType()
	}
	low, high = dtype.Float(low).As(d).Float(), dtype.Float(high).As(d).Float()
	counts := countInPieces(s, Reshape(s, self, []int{-1}), bins, func(x *Tensor) *Tensor {
		x = s.Cast(x, d.Compute())
		places := Div(s, Mul(s, minus(s, x, number(s, low)), number(s, bins)), number(s, high-low))
		return tallyWhere(s, between(s, x, low, high), Clamp(s, asInt64(s, places), number(s, 0), number(s, bins-1)), nil, bins)
	})
	return s.Convert(counts, engine.Conversion{DType: self.DType(), Copy: true})
}

func histogramImpl(s *Scope, self *Tensor, bins int, limits []float64, weight *Tensor, density bool) (_, _ *Tensor) {
	edges := HistogramddEdges(s, Reshape(s, self, []int{self.Numel(), 1}), []int{bins}, limits)
	return histogramEdgesImpl(s, self, edges[0], weight, density)
}

func histogramEdgesImpl(s *Scope, self, edges, weight *Tensor, density bool) (_, _ *Tensor) {
	if weight != nil {
		weight = Reshape(s, weight, []int{-1})
	}
	points := Reshape(s, self, []int{self.Numel(), 1})
	return Histogramdd(s, points, []*Tensor{edges}, weight, density), packedCopy(s, edges)
}

// coordinatesOf returns one vector for each coordinate of the points, of which there must be count.
func coordinatesOf(s *Scope, points *Tensor, count int) []*Tensor {
	requireFloat(points.DType())
	if points.Rank() < 2 || points.Size(-1) != count {
		panic(errs.New(errs.Runtime, "bins for %d coordinates need points of shape (n, ..., %d), got %s",
			count, count, shapeOf(points)))
	}
	return Unbind(s, Flatten(s, points, 0, -2), 1)
}

func histogramddEdgesImpl(s *Scope, self *Tensor, bins []int, limits []float64) []*Tensor {
	edges := coordinatesOf(s, self, len(bins))
	if limits != nil && len(limits) != 2*len(bins) {
		panic(errs.New(errs.Runtime, "range must have %d numbers, two for each coordinate, got %d", 2*len(bins), len(limits)))
	}
	for i, x := range edges {
		requireBins(bins[i])
		low, high := 0.0, 1.0
		if limits != nil {
			low, high = limits[2*i], limits[2*i+1]
		} else if x.Numel() > 0 {
			low, high = valueRange(s, x)
		}
		low, high = usableRange(low, high, 0.5)
		edges[i] = Linspace(s, dtype.Float(low), dtype.Float(high), bins[i]+1, self.Options())
	}
	return edges
}

func histogramddImpl(s *Scope, self *Tensor, edges []*Tensor, weight *Tensor, density bool) *Tensor {
	coordinates := coordinatesOf(s, self, len(edges))
	engine.Require(edges...)
	requireAlike(self, edges...)
	requireAlike(self, weight)
	points := self.Shape()[:self.Rank()-1]
	if weight != nil {
		if !slices.Equal(weight.Shape(), points) {
			panic(errs.New(errs.Runtime, "expected a weight of shape %s, got %s", strides.Format(points), shapeOf(weight)))
		}
		weight = s.Cast(Reshape(s, weight, []int{-1}), dtype.Float64)
	}
	bins := s.Zeros([]int{strides.Count(points)}, indexOptions(self))
	inside, shape := LogicalNot(s, bins), make([]int, len(edges))
	for i, x := range coordinates {
		requireRank("the edges of the bins", edges[i], 1)
		shape[i] = edges[i].Numel() - 1
		requireBins(shape[i])
		first, last := Select(s, edges[i], 0, 0), Select(s, edges[i], 0, -1)
		inside = LogicalAnd(s, inside, LogicalAnd(s, Ge(s, x, first), Le(s, x, last)))
		bins = Add(s, insertionPoints(s, Narrow(s, edges[i], 0, 1, shape[i]-1), x, true), bins, dtype.Int(shape[i]))
	}
	result := s.Empty(shape, self.Options())
	totals := View(s, s.Cast(tallyWhere(s, inside, bins, weight, result.Numel()), dtype.Float64), shape)
	if density {
		totals = Div(s, totals, Sum(s, totals, dtype.None))
		for i, e := range edges {
			widths := Diff(s, s.Cast(e, dtype.Float64), 1, 0, nil, nil)
			totals = Div(s, totals, View(s, widths, lineShape(len(shape), i, shape[i])))
		}
	}
	s.Internal().Copy(result, totals, false)
	return result
}
