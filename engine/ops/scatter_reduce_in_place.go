package ops

import (
	"math"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// Without gradients, a combining scatter touches only the places that it names. A kernel does that where
// there is one. Otherwise a few places are copied out, combined as a small tensor, and written back.

var scatterFolds = map[string]device.Fold{"prod": device.Product, "amax": device.Max, "amin": device.Min}

// foldsScatters reports whether t's back end is a [device.ScatterFolder] for a dtype and a fold.
func foldsScatters(t *Tensor, d dtype.DType, how string) bool {
	_, able := operandOf(t).Storage.Backend.(device.ScatterFolder)
	return able && (how != "prod" || t.Device().OnHost()) && (d.IsFloat() && !d.IsFloat8() || d == dtype.Uint8 || d.IsInteger() && d.IsSigned())
}

func hasCombiningKernel(t *Tensor, how string) bool {
	return how == "sum" || how != "mean" && foldsScatters(t, t.DType(), how)
}

// combinesInPlace reports whether that is the cheaper way to combine so many elements into t.
func combinesInPlace(t *Tensor, count int, how string) bool {
	const leastTable, leastRatio = 1 << 12, 16
	return hasCombiningKernel(t, how) || count > 0 && t.Numel() >= leastTable && count <= t.Numel()/leastRatio
}

// combine runs the kernel that hasCombiningKernel asks about.
func (p *places) combine(s *Scope, values *Tensor, how string, includeSelf bool) {
	if strides.Count(p.shape) == 0 {
		return
	}
	values = apartFrom(s, values, p.of)
	switch {
	case includeSelf:
	case how == "sum":
		p.write(s, number(s, 0), false)
	case how == "prod":
		p.write(s, number(s, 1), false)
	case p.of.DType().IsFloat():
		p.write(s, number(s, math.Inf(map[string]int{"amax": -1, "amin": 1}[how])), false)
	default:
		// Any of the values that meet in a place will do as a start.
		p.write(s, values, false)
	}
	if how == "sum" {
		p.write(s, values, true)
		return
	}
	s.Internal().ScatterFold(p.launch(values, strides.Expand(values.Shape(), values.Strides(), p.shape)), scatterFolds[how])
}

// combineRowsApart combines each row of source with the same row of current, which was read from the place
// that its key names. It returns for each row the result of all with that key.
func combineRowsApart(s *Scope, current, keys, source *Tensor, how string, includeSelf bool) *Tensor {
	slots := denseRanks(s, keys)
	table := IndexCopyInPlace(s, s.Zeros(current.Shape(), current.Options()), 0, slots, current)
	return IndexSelect(s, meeting{0, slots, true}.combine(s, table, source, how, includeSelf), 0, slots)
}

func combineFewSlices(s *Scope, self *Tensor, dim int, index, source *Tensor, how string, includeSelf bool) {
	p, keys := placesOfSlices(s, self, dim, index), atLeastVector(s, index)
	rows := combineRowsApart(s, Transpose(s, p.read(s), 0, dim), keys, Transpose(s, source, 0, dim), how, includeSelf)
	p.write(s, Transpose(s, rows, 0, dim), false)
}

func combineFewElements(s *Scope, self *Tensor, dim int, index, src *Tensor, how string, includeSelf bool) {
	p, flat := placesAlong(s, self, dim, index), []int{-1}
	current := p.read(s)
	keys := s.Zeros(index.Shape(), engine.Options{DType: dtype.Int64, Device: self.Device()})
	for other, step := range strides.Contiguous(self.Shape()) {
		coordinates := index
		if other != dim {
			coordinates = positionsAlong(s, index, other)
		}
		AddInPlace(s, keys, coordinates, dtype.Int(step))
	}
	combined := combineRowsApart(s, View(s, current, flat), View(s, keys, flat), Reshape(s, src, flat), how, includeSelf)
	p.write(s, View(s, combined, index.Shape()), false)
}

func scatterReduceDirectly(s *Scope, self *Tensor, dim int, index, src *Tensor, reduce string, includeSelf bool) {
	reduce, dim = scatterCombination(self, src, reduce), strides.Dim(dim, self.Rank())
	switch {
	case !combinesInPlace(self, index.Numel(), reduce):
		s.Internal().Copy(self, scatterReduceImpl(s, self, dim, index, src, reduce, includeSelf), false)
	case hasCombiningKernel(self, reduce):
		if p := placesAlong(s, self, dim, index); index.Numel() > 0 {
			p.combine(s, scatteredPart(s, src, index), reduce, includeSelf)
		}
	case picksWholeSlices(self, dim, index):
		combineFewSlices(s, self, dim, indexOfSlices(s, index, dim), scatteredPart(s, src, index), reduce, includeSelf)
	default:
		combineFewElements(s, self, dim, index, scatteredPart(s, src, index), reduce, includeSelf)
	}
}

func scatterCombiningDirectly(s *Scope, self *Tensor, dim int, index, src *Tensor, reduce string) {
	src, reduce = combiningArguments(s, self, index, src, reduce)
	scatterReduceDirectly(s, self, dim, index, src, reduce, true)
}

func scatterCombiningValueDirectly(s *Scope, self *Tensor, dim int, index *Tensor, value dtype.Scalar, reduce string) {
	scatterCombiningDirectly(s, self, dim, index, s.Number(value), reduce)
}

func indexReduceDirectly(s *Scope, self *Tensor, dim int, index, source *Tensor, reduce string, includeSelf bool) {
	requireIndexReduction(s, self, dim, index, source, reduce)
	switch {
	case !combinesInPlace(self, source.Numel(), reduce):
		s.Internal().Copy(self, indexReduceImpl(s, self, dim, index, source, reduce, includeSelf), false)
	case hasCombiningKernel(self, reduce):
		placesOfSlices(s, self, dim, index).combine(s, source, reduce, includeSelf)
	default:
		combineFewSlices(s, self, dim, index, atLeastVector(s, source), reduce, includeSelf)
	}
}
