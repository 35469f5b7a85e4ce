package ops

import (
	"math"
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// combiningArguments translates the arguments of scatter into those of scatter_reduce.
func combiningArguments(s *Scope, self, index, src *Tensor, reduce string) (*Tensor, string) {
	how, known := map[string]string{"add": "sum", "multiply": "prod"}[reduce]
	if !known {
		panic(errs.New(errs.Runtime, `reduce must be "add" or "multiply", got %q`, reduce))
	}
	if src.IsNumber() {
		src = s.Expand(Full(s, nil, s.Item(src), self.Options()), index.Shape())
	}
	return src, how
}

func scatterCombiningImpl(s *Scope, self *Tensor, dim int, index, src *Tensor, reduce string) *Tensor {
	src, reduce = combiningArguments(s, self, index, src, reduce)
	return ScatterReduce(s, self, dim, index, src, reduce, true)
}

// scatterCombination checks scatter_reduce's arguments, and returns the reduction's own name.
func scatterCombination(self, src *Tensor, reduce string) string {
	if reduce == "max" || reduce == "min" {
		reduce = "a" + reduce
	}
	requireCombination(reduce, "sum", "prod", "mean", "amax", "amin")
	requireAlike(self, src)
	return reduce
}

func scatterReduceImpl(s *Scope, self *Tensor, dim int, index, src *Tensor, reduce string, includeSelf bool) *Tensor {
	reduce = scatterCombination(self, src, reduce)
	if !mayRecord(s, self, index, src) && combinesInPlace(self, index.Numel(), reduce) {
		result := packedCopy(s, self)
		scatterReduceDirectly(s, result, dim, index, src, reduce, includeSelf)
		return result
	}
	if reduce == "sum" || index.Numel() == 0 {
		if !includeSelf {
			self = Scatter(s, self, dim, index, number(s, 0))
		}
		wide := halfWidened(self.DType())
		return s.Cast(ScatterAdd(s, s.Cast(self, wide), dim, index, s.Cast(src, wide)), self.DType())
	}
	src = scatteredPart(s, src, index)
	if dim = strides.Dim(dim, self.Rank()); picksWholeSlices(self, dim, index) {
		return combineSlices(s, self, dim, indexOfSlices(s, index, dim), src, reduce, includeSelf)
	}
	keys := Gather(s, View(s, positions(s, self.Numel(), self), self.Shape()), dim, index, false)
	flat := []int{-1}
	combined := combineRows(s, Reshape(s, self, flat), View(s, keys, flat), Reshape(s, src, flat), reduce, includeSelf)
	return View(s, combined, self.Shape())
}

func requireCombination(reduce string, known ...string) {
	if !slices.Contains(known, reduce) {
		panic(errs.New(errs.Runtime, "reduce must be one of %q, got %q", known, reduce))
	}
}

// picksWholeSlices reports whether index is a vector along dim, expanded to self's other sizes.
func picksWholeSlices(self *Tensor, dim int, index *Tensor) bool {
	if index.Rank() != self.Rank() || index.Rank() < 2 {
		return false
	}
	for other, size := range self.Shape() {
		if other != dim && (index.Size(other) != size || index.Strides()[other] != 0) {
			return false
		}
	}
	return true
}

// indexOfSlices returns the vector behind an index that picks whole slices.
func indexOfSlices(s *Scope, index *Tensor, dim int) *Tensor {
	return restrided(s, index, []int{index.Size(dim)}, []int{index.Strides()[dim]})
}

func requireIndexReduction(s *Scope, self *Tensor, dim int, index, source *Tensor, reduce string) {
	requireCombination(reduce, "prod", "mean", "amax", "amin")
	requireAlike(self, source)
	placesOfSlices(s, self, dim, index).requireSource(atLeastVector(s, source))
}

func indexReduceImpl(s *Scope, self *Tensor, dim int, index, source *Tensor, reduce string, includeSelf bool) *Tensor {
	requireIndexReduction(s, self, dim, index, source, reduce)
	if !mayRecord(s, self, index, source) && combinesInPlace(self, source.Numel(), reduce) {
		result := packedCopy(s, self)
		indexReduceDirectly(s, result, dim, index, source, reduce, includeSelf)
		return result
	}
	combined := combineSlices(s, atLeastVector(s, self), dim, atLeastVector(s, index), atLeastVector(s, source), reduce, includeSelf)
	return View(s, combined, self.Shape())
}

func combineSlices(s *Scope, self *Tensor, dim int, index, source *Tensor, how string, includeSelf bool) *Tensor {
	rows := combineRows(s, Transpose(s, self, 0, dim), index, Transpose(s, source, 0, dim), how, includeSelf)
	return s.Contiguous(Transpose(s, rows, 0, dim))
}

// combineRows combines each row of source into the row of self that index names.
func combineRows(s *Scope, self, index, source *Tensor, how string, includeSelf bool) *Tensor {
	d, wide := self.DType(), halfWidened(self.DType())
	index = asIndex(s, index, self)
	switch how {
	case "prod":
		if !mayRecord(s, self, index, source) && foldsScatters(self, d.Compute()) {
			return foldRowsInOrder(s, self, index, source, how, includeSelf)
		}
		return s.Cast(foldRows(s, s.Cast(self, wide), index, s.Cast(source, wide), Mul, includeSelf), d)
	case "mean":
		if d == dtype.Bool {
			panic(errs.New(errs.NotImplemented, "bools have no mean"))
		}
		sums := IndexAdd(s, keptRows(s, s.Cast(self, wide), index, includeSelf), 0, index, s.Cast(source, wide), one)
		counts := occurrences(s, index, self.Size(0))
		if includeSelf {
			counts = plus(s, counts, number(s, 1))
		}
		counts = trailedBy(s, ClampMin(s, counts, number(s, 1)), self.Rank()-1)
		if d.IsInteger() {
			return s.Cast(FloorDivide(s, sums, counts), d)
		}
		return s.Cast(Div(s, sums, counts), d)
	}
	if d.IsComplex() {
		panic(errs.New(errs.NotImplemented, "complex numbers have no %s", how))
	}
	return extremeRowsOp(s, self, index, source, how == "amax", includeSelf)
}

// keptRows returns t, with zeros in the indexed rows unless they are to be included.
func keptRows(s *Scope, t, index *Tensor, included bool) *Tensor {
	if included {
		return t
	}
	return IndexFill(s, t, 0, index, number(s, 0))
}

// foldRows sorts the rows by index, and then combines neighbours until each index has one row left.
// Each round halves every run, and needs no atomic operation, so a GPU's result is repeatable.
func foldRows(s *Scope, self, index, source *Tensor, combine func(s *Scope, a, b *Tensor) *Tensor, includeSelf bool) *Tensor {
	keys, rows := index, source
	place := s.Empty([]int{0}, engine.Options{DType: dtype.Int64, Device: engine.CPU()}) // On Meta, no index repeats.
	if !onMeta(self) {
		keys, place = runsOf(s, occurrences(s, index, self.Size(0)))
		rows = IndexSelect(s, source, 0, Argsort(s, index, 0, false, true))
	}
	for !holds(s, LogicalNot(s, place)) {
		call := s.Enter("")
		odd := BitwiseAnd(s, place, number(s, 1))
		leaders, followers := WherePositions(s, LogicalNot(s, odd))[0], WherePositions(s, odd)[0]
		// A follower's leader comes just before it, and moves up by the number of earlier followers.
		slots := minus(s, followers, sequence(s, followers.Numel(), one, one, indexOptions(followers)))
		pairs := combine(s, IndexSelect(s, rows, 0, minus(s, followers, number(s, 1))), IndexSelect(s, rows, 0, followers))
		rows = IndexCopyInPlace(s, IndexSelect(s, rows, 0, leaders), 0, slots, pairs)
		keys, place = IndexSelect(s, keys, 0, leaders), FloorDivide(s, IndexSelect(s, place, 0, leaders), number(s, 2))
		call.Leave(rows, keys, place)
	}
	if includeSelf {
		rows = combine(s, IndexSelect(s, self, 0, keys), rows)
	}
	return IndexCopyInPlace(s, packedCopy(s, self), 0, keys, rows)
}

func extremeRowsImpl(s *Scope, self, index, source *Tensor, greatest, includeSelf bool) *Tensor {
	how, combine := "amin", Minimum
	if greatest {
		how, combine = "amax", Maximum
	}
	switch {
	case self.DType() == dtype.Uint64 && foldsScatters(self, dtype.Int64):
		// With the top bit flipped, int64 has the same order.
		flip := func(t *Tensor, d dtype.DType) *Tensor {
			return s.Cast(BitwiseXor(s, s.Cast(t, dtype.Int64), s.Number(dtype.Int(math.MinInt64))), d)
		}
		return flip(extremeRowsImpl(s, flip(self, dtype.Int64), index, flip(source, dtype.Int64), greatest, includeSelf), dtype.Uint64)
	case foldsScatters(self, self.DType().Compute()):
		return foldRowsInOrder(s, self, index, source, how, includeSelf)
	}
	return foldRows(s, self, index, source, combine, includeSelf)
}

// foldRowsInOrder is the CPU's way, which needs no sort since it takes one row at a time.
func foldRowsInOrder(s *Scope, self, index, source *Tensor, how string, includeSelf bool) *Tensor {
	wide := self.DType().Compute()
	result := s.Convert(self, engine.Conversion{DType: wide, Format: engine.ContiguousFormat, Copy: true})
	placesOfSlices(s, result, 0, index).combine(s, s.Cast(source, wide), how, includeSelf)
	return s.Cast(result, self.DType())
}

// tieShare divides grad by the number of elements that equal the result.
// As in PyTorch, self's element counts even where it is not included.
func tieShare(s *Scope, grad, self, index, source, result *Tensor) *Tensor {
	ties := s.Cast(Eq(s, source, IndexSelect(s, result, 0, index)), dtype.Int64)
	return Div(s, grad, IndexAddInPlace(s, s.Cast(Eq(s, self, result), dtype.Int64), 0, index, ties, one))
}
