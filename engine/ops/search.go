package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
	"gotensor/engine/strides"
)

// insertionPoints bisects the last dimension of sorted for all values at once. Both have one rank.
func insertionPoints(s *Scope, sorted, values *Tensor, right bool) *Tensor {
	if points := insertionPointsOnHost(s, sorted, values, right); points != nil {
		return points
	}
	if offers[device.Bisector](sorted) && offers[device.Bisector](values) && sorted.Device() == values.Device() {
		points := s.Empty(values.Shape(), indexOptions(values))
		rows := func(t *Tensor) engine.InternalOperand {
			return operandOf(Reshape(s, s.Detach(t), []int{-1, t.Size(-1)}))
		}
		s.Internal().Launch("searchsorted", 1, func(l *graph.Launch) {
			l.Backend.(device.Bisector).Bisect(l.Context, l.Operands[0], l.Operands[1], l.Operands[2], right)
		}, rows(points), rows(sorted), rows(values))
		return points
	}
	points, size := s.Zeros(values.Shape(), indexOptions(values)), sorted.Size(-1)
	for candidates := size + 1; candidates > 1; candidates -= candidates / 2 {
		step, half := s.Enter(""), candidates/2
		probes := Gather(s, Narrow(s, sorted, -1, half-1, size-half+1), -1, points, false)
		AddInPlace(s, points, sortsBeforeOp(s, probes, values, right), dtype.Int(half))
		step.Leave()
	}
	return points
}

func searchsortedImpl(s *Scope, sorted, values *Tensor, asInt32, right bool, side string, sorter *Tensor) *Tensor {
	if side != "" && side != "right" && (side != "left" || right) {
		panic(errs.New(errs.Runtime, `side must be "left" or "right", and agree with right=%t, got %q`, right, side))
	}
	last, shape := sorted.Rank()-1, values.Shape()
	if last < 0 || last > 0 && (values.Rank() != sorted.Rank() || !slices.Equal(sorted.Shape()[:last], shape[:last])) {
		panic(errs.New(errs.Runtime, "the sequence must be a vector, or match the values in all but the last dimension, "+
			"got shapes %s and %s", shapeOf(sorted), shapeOf(values)))
	}
	if sorter != nil {
		if sorter.DType() != dtype.Int64 || !slices.Equal(sorter.Shape(), sorted.Shape()) {
			panic(errs.New(errs.Runtime, "sorter must be int64 of shape %s, got %s of shape %s",
				shapeOf(sorted), sorter.DType(), shapeOf(sorter)))
		}
		sorted = Gather(s, sorted, -1, sorter, false)
	}
	sorted, values = promotedPair(s, sorted, values)
	requireComparable(values)
	if last == 0 {
		values = Reshape(s, values, []int{-1})
	}
	points := View(s, insertionPoints(s, sorted, values, right || side == "right"), shape)
	if asInt32 {
		return s.Cast(points, dtype.Int32)
	}
	return points
}

func bucketizeImpl(s *Scope, self, boundaries *Tensor, asInt32, right bool) *Tensor {
	requireRank("boundaries", boundaries, 1)
	return searchsortedImpl(s, boundaries, self, asInt32, right, "", nil)
}

func isinImpl(s *Scope, elements, tests *Tensor, _, invert bool) *Tensor {
	shape := elements.Shape()
	elements, tests = promotedPair(s, elements, tests)
	found := s.Zeros(shape, engine.Options{DType: dtype.Bool, Device: elements.Device()})
	if tests.Numel() > 0 {
		sorted, values := Msort(s, Reshape(s, tests, []int{-1})), Reshape(s, elements, []int{-1})
		allButLast, _ := neighbours(s, sorted, 0)
		nearest := Gather(s, sorted, 0, insertionPoints(s, allButLast, values, false), false)
		found = View(s, Eq(s, nearest, values), shape)
	}
	if invert {
		return LogicalNot(s, found)
	}
	return found
}

// distinct merges equal neighbours among the elements, or the slices along dim, after sorting if asked.
// The inverse and the counts are empty unless they are asked for.
func distinct(s *Scope, self *Tensor, dim *int, sort, withInverse, withCounts bool) (values, inverse, counts *Tensor) {
	if requireData(self); dim == nil {
		if values, inverse, counts = distinctByCounting(s, self, sort, withInverse, withCounts); values != nil {
			return values, inverse, counts
		}
		flat := Reshape(s, self, []int{-1})
		if !sort && !withCounts && keepsMarked(s, flat) {
			g := keyGroups{keys: flat, starts: runStarts(s, flat, 0)}
			return keepMarked(s, g.starts, flat), g.inverse(s, self.Shape(), withInverse), s.Empty([]int{0}, indexOptions(self))
		}
		g := groupEqual(s, flat, sort)
		return IndexSelect(s, g.keys, 0, g.firsts), g.inverse(s, self.Shape(), withInverse), g.counts(s, withCounts)
	}
	size := self.Size(*dim)
	if self.Rank() == 0 {
		panic(errs.New(errs.Index, "a 0-dim tensor has no slices along dimension %d", *dim))
	}
	if self.Numel() == 0 && size > 0 {
		panic(errs.New(errs.Runtime, "the slices of shape %s along dimension %d are empty", shapeOf(self), *dim))
	}
	keys := s.Zeros([]int{0}, indexOptions(self))
	if size > 0 {
		keys = columnKeys(s, Reshape(s, Movedim(s, self, []int{*dim}, []int{-1}), []int{-1, size}))
	}
	g := groupEqual(s, keys, sort)
	firsts, axis := g.firsts, strides.Dim(*dim, self.Rank())
	if sort {
		firsts = IndexSelect(s, g.order, 0, firsts)
	}
	values = inOrder(s, IndexSelect(s, self, axis, firsts), self.DType(), inserted(without(upTo(self.Rank()), axis), 0, axis))
	return values, g.inverse(s, keys.Shape(), withInverse), g.counts(s, withCounts)
}

// distinctByCounting is distinct for many integers that lie close together. For other tensors it returns nil.
func distinctByCounting(s *Scope, self *Tensor, sort, withInverse, withCounts bool) (values, inverse, counts *Tensor) {
	const leastElements = 1 << 10
	d := self.DType()
	if !sort || d.IsInexact() || d == dtype.Uint64 || self.Numel() < leastElements || !self.Device().OnHost() {
		return nil, nil, nil
	}
	least, greatest := integerBounds(s, self)
	if uint64(greatest-least) >= uint64(self.Numel()) {
		return nil, nil, nil
	}
	bins, first := s.Cast(Reshape(s, self, []int{-1}), dtype.Int64), s.Number(dtype.Int(least))
	if least != 0 {
		bins = minus(s, bins, first)
	}
	tallies := occurrences(s, bins, int(greatest-least)+1)
	occurs := s.Cast(tallies, dtype.Bool)
	used := truePlaces(s, occurs)
	inverse, counts = s.Empty([]int{0}, indexOptions(self)), s.Empty([]int{0}, indexOptions(self))
	if withInverse {
		inverse = View(s, IndexSelect(s, runNumbers(s, occurs), 0, bins), self.Shape())
	}
	if withCounts {
		counts = IndexSelect(s, tallies, 0, used)
	}
	return s.Cast(plus(s, used, first), d), inverse, counts
}

// keyGroups is the runs of equal elements in a vector of keys.
type keyGroups struct {
	// order, if the keys were sorted first, says where each came from.
	keys, order *Tensor
	// starts marks the first key of each run, and firsts lists their places.
	starts, firsts *Tensor
}

func groupEqual(s *Scope, keys *Tensor, sort bool) keyGroups {
	g := keyGroups{keys: keys}
	if sort {
		g.keys, g.order = sortImpl(s, keys, 0, false, true)
	}
	if g.starts, g.firsts = runStarts(s, g.keys, 0), s.Empty([]int{0}, indexOptions(keys)); keys.Numel() > 0 {
		g.firsts = truePlaces(s, g.starts)
	}
	return g
}

// inverse returns the group of each key, in the order that they had.
func (g keyGroups) inverse(s *Scope, shape []int, wanted bool) *Tensor {
	if !wanted {
		return s.Empty([]int{0}, indexOptions(g.keys))
	}
	numbers := runNumbers(s, g.starts)
	if g.order != nil {
		numbers = ScatterInPlace(s, s.Empty(numbers.Shape(), numbers.Options()), 0, g.order, numbers)
	}
	return View(s, numbers, shape)
}

func (g keyGroups) counts(s *Scope, wanted bool) *Tensor {
	count := g.firsts.Numel()
	if !wanted || count == 0 {
		return s.Empty([]int{0}, indexOptions(g.keys))
	}
	ends := Full(s, []int{count}, dtype.Int(g.keys.Numel()), indexOptions(g.keys))
	s.Internal().Copy(Narrow(s, ends, 0, 0, count-1), Narrow(s, g.firsts, 0, 1, count-1), false)
	return SubInPlace(s, ends, g.firsts, one)
}

// columnKeys returns numbers that compare as a matrix's columns do, in dictionary order. It
// replaces each element by its rank in its row, and packs the ranks of two rows into one.
func columnKeys(s *Scope, matrix *Tensor) *Tensor {
	for matrix.Size(0) > 1 {
		sorted, order := sortImpl(s, matrix, 1, false, true)
		ranks := routeBack(s, runNumbers(s, runStarts(s, sorted, 1)), matrix.Shape(), 1, order)
		rows := ranks.Size(0)
		matrix = Mul(s, Slice(s, ranks, 0, 0, rows, 2), number(s, ranks.Size(1)))
		AddInPlace(s, Narrow(s, matrix, 0, 0, rows/2), Slice(s, ranks, 0, 1, rows, 2), one)
	}
	return Select(s, matrix, 0, 0)
}
