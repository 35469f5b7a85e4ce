package ops

import (
	"slices"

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
		return meeting{dim, indexOfSlices(s, index, dim), true}.combine(s, self, src, reduce, includeSelf)
	}
	m := meeting{dim: dim, index: atLeastVector(s, index)}
	return View(s, m.combine(s, atLeastVector(s, self), atLeastVector(s, src), reduce, includeSelf), self.Shape())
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
	m := meeting{strides.Dim(dim, self.Rank()), atLeastVector(s, index), true}
	return View(s, m.combine(s, atLeastVector(s, self), atLeastVector(s, source), reduce, includeSelf), self.Shape())
}
