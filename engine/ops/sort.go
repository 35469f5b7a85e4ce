package ops

import (
	"math"
	"slices"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
	"gotensor/engine/strides"
)

func sortImpl(s *Scope, self *Tensor, dim int, descending, _ bool) (values, indices *Tensor) {
	requireComparable(self)
	dim = strides.Dim(dim, self.Rank())
	values, indices = s.EmptyLike(self, self.Options(), engine.PreserveFormat), s.EmptyLike(self, indexOptions(self), engine.PreserveFormat)
	if self.Numel() > 0 {
		s.Internal().Launch("sort", 2, func(l *graph.Launch) {
			l.Backend.Sort(l.Context, l.Operands[0], l.Operands[1], l.Operands[2], dim, descending)
		}, along(values), along(indices), along(self))
	}
	return values, indices
}

// selects reports whether a [device.Selector] can take t.
func selects(t *Tensor) bool {
	_, able := operandOf(t).Storage.Backend.(device.Selector)
	return able && t.DType() != dtype.Uint64 && t.Rank() > 0 && t.Numel() > 0
}

func topkImpl(s *Scope, self *Tensor, k, dim int, largest, _ bool) (values, indices *Tensor) {
	if k < 0 || k > self.Size(dim) {
		panic(errs.New(errs.Runtime, "k must be from 0 to the dimension's size, %d, got %d", self.Size(dim), k))
	}
	// NaN sorts last, but would win the search for the least element. In a short lane PyTorch's choice
	// among equal elements isn't the first.
	const longLane = 64
	if k == 1 && (largest || !self.DType().IsFloat()) && (!selects(self) || self.Size(dim) >= longLane) {
		return extremes(s, self, largest, dim, true)
	}
	if selects(self) && k > 0 {
		requireComparable(self)
		dim = strides.Dim(dim, self.Rank())
		shape := withSize(self.Shape(), dim, k)
		values, indices = s.Empty(shape, self.Options()), s.Empty(shape, indexOptions(self))
		s.Internal().Launch("sort_first", 2, func(l *graph.Launch) {
			l.Backend.(device.Selector).SortFirst(l.Context, l.Operands[0], l.Operands[1], l.Operands[2], dim, largest)
		}, operandOf(values), operandOf(indices), operandOf(self))
		return values, indices
	}
	values, indices = sortImpl(s, self, dim, largest, true)
	if self.Rank() == 0 {
		return values, indices
	}
	first := func(t *Tensor) *Tensor { return packedCopy(s, Narrow(s, t, dim, 0, k)) }
	return first(values), first(indices)
}

// pickSorted sorts along dim, and takes from each lane the place that choose gives for it.
func pickSorted(s *Scope, self *Tensor, dim int, keepdim bool, choose func(sorted *Tensor) *Tensor) (values, indices *Tensor) {
	dims := []int{dim}
	requireElements(self, dims)
	sorted, order := sortImpl(s, self, dim, false, true)
	places := s.Expand(choose(sorted), keptShape(self.Shape(), dims))
	pick := func(t *Tensor) *Tensor { return finishReduction(s, Gather(s, t, dim, places, false), dims, keepdim) }
	return pick(sorted), pick(order)
}

// picks reports whether a [device.Picker] can take t.
func picks(t *Tensor) bool {
	_, able := operandOf(t).Storage.Backend.(device.Picker)
	return able && selects(t)
}

// pickUnsorted is pickSorted by a [device.Picker].
func pickUnsorted(s *Scope, self *Tensor, dim int, keepdim bool, place func(numbers int) int) (values, indices *Tensor) {
	requireComparable(self)
	dim = strides.Dim(dim, self.Rank())
	dims, shape := []int{dim}, withSize(self.Shape(), dim, 1)
	values, indices = s.Empty(shape, self.Options()), s.Empty(shape, indexOptions(self))
	s.Internal().Launch("pick", 2, func(l *graph.Launch) {
		l.Backend.(device.Picker).Pick(l.Context, l.Operands[0], l.Operands[1], l.Operands[2], dim, place)
	}, operandOf(values), operandOf(indices), operandOf(self))
	return finishReduction(s, values, dims, keepdim), finishReduction(s, indices, dims, keepdim)
}

func kthvalueImpl(s *Scope, self *Tensor, k, dim int, keepdim bool) (values, indices *Tensor) {
	if requireElements(self, []int{dim}); k < 1 || k > self.Size(dim) {
		panic(errs.New(errs.Runtime, "k must be from 1 to the dimension's size, %d, got %d", self.Size(dim), k))
	}
	if picks(self) {
		return pickUnsorted(s, self, dim, keepdim, func(int) int { return k - 1 })
	}
	return pickSorted(s, self, dim, keepdim, func(*Tensor) *Tensor { return Full(s, nil, dtype.Int(k-1), indexOptions(self)) })
}

// countNumbers counts the elements along dim that are not NaN, and keeps the dimension.
func countNumbers(s *Scope, t *Tensor, dim int) *Tensor {
	return SumDim(s, Eq(s, t, t), []int{dim}, true, dtype.None)
}

func medians(s *Scope, self *Tensor, skipNaN bool, dim int, keepdim bool) (values, indices *Tensor) {
	if picks(self) {
		size := self.Size(dim)
		return pickUnsorted(s, self, dim, keepdim, func(numbers int) int {
			if numbers < size && !skipNaN {
				return numbers
			}
			return (numbers - 1) / 2
		})
	}
	return pickSorted(s, self, dim, keepdim, func(sorted *Tensor) *Tensor {
		count := countNumbers(s, sorted, dim)
		middle := truncDivideOp(s, minus(s, count, number(s, 1)), number(s, 2))
		if skipNaN {
			return middle
		}
		return Where(s, Lt(s, count, number(s, self.Size(dim))), count, middle)
	})
}

func medianOfAll(s *Scope, self *Tensor, skipNaN bool) *Tensor {
	if self.Numel() == 0 && self.DType().IsFloat() {
		return Full(s, nil, dtype.Float(math.NaN()), self.Options())
	}
	return valuesOf(medians(s, Reshape(s, self, []int{-1}), skipNaN, 0, false))
}

func modeImpl(s *Scope, self *Tensor, dim int, keepdim bool) (values, indices *Tensor) {
	return pickSorted(s, self, dim, keepdim, func(sorted *Tensor) *Tensor {
		equalBefore := minus(s, positionsAlong(s, sorted, dim), lastMarked(s, runStarts(s, sorted, dim), dim))
		return Argmax(s, equalBefore, &dim, true)
	})
}

func quantiles(s *Scope, self, q *Tensor, dim *int, keepdim bool, interpolation string, skipNaN bool) *Tensor {
	requireQuantileArguments(s, self, q)
	lanes, dims := Reshape(s, self, []int{-1}), []int(nil)
	if dim != nil {
		dims = []int{*dim}
		lanes = Movedim(s, atLeastVector(s, self), dims, []int{-1})
	}
	sorted, size := valuesOf(Sort(s, lanes, -1, false, true)), lanes.Size(-1)
	rankType := self.DType()
	if size > 1<<24 {
		// Float32 can't count that far.
		rankType = dtype.Float64
	}
	count := countNumbers(s, sorted, -1)
	fractions := Reshape(s, s.Convert(q, engine.Conversion{DType: rankType, Device: self.Device()}), []int{q.Numel()})
	ranks := Mul(s, fractions, ClampMin(s, minus(s, count, number(s, 1)), number(s, 0)))
	if !skipNaN {
		ranks = Where(s, Lt(s, count, number(s, size)), number(s, size-1), ranks)
	}
	shape := slices.Clone(q.Shape())
	if keepdim {
		shape = append(shape, keptShape(self.Shape(), dims)...)
	} else {
		shape = append(shape, lanes.Shape()[:lanes.Rank()-1]...)
	}
	return Reshape(s, Movedim(s, s.Contiguous(atRanks(s, sorted, ranks, interpolation)), []int{-1}, []int{0}), shape)
}

func requireQuantileArguments(s *Scope, self, q *Tensor) {
	if d := self.DType(); d != dtype.Float32 && d != dtype.Float64 || self.Numel() == 0 {
		panic(errs.New(errs.Runtime, "expected a float32 or float64 tensor with elements, got %s of shape %s", d, shapeOf(self)))
	}
	if !q.IsNumber() {
		requireAlike(self, q)
	}
	if q.Rank() > 1 {
		panic(errs.New(errs.Runtime, "q must be a number or a vector, got shape %s", shapeOf(q)))
	}
	requireAll(s, between(s, q, 0, 1), "q must be from 0 to 1")
}

// atRanks reads the last dimension at fractional places.
func atRanks(s *Scope, sorted, ranks *Tensor, interpolation string) *Tensor {
	at := func(round func(*Scope, *Tensor) *Tensor) *Tensor {
		return Gather(s, sorted, -1, s.Cast(round(s, ranks), dtype.Int64), false)
	}
	switch interpolation {
	case "linear":
		return Lerp(s, at(Floor), at(Ceil), s.Cast(Frac(s, ranks), sorted.DType()))
	case "midpoint":
		return Lerp(s, at(Floor), at(Ceil), number(s, 0.5))
	case "lower":
		return at(Floor)
	case "higher":
		return at(Ceil)
	case "nearest":
		return at(Round)
	}
	panic(errs.New(errs.Runtime,
		`interpolation must be "linear", "lower", "higher", "nearest" or "midpoint", got %q`, interpolation))
}
