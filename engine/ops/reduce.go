package ops

import (
	"math"
	"slices"

	"gotensor/engine"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
	"gotensor/engine/strides"
)

func foldNamed(name string) device.Fold {
	return device.Fold(slices.Index([]string{device.Sum: "sum", device.Product: "product", device.Max: "max", device.Min: "min"}, name))
}

func countOver(s *Scope, shape, dims []int) *Tensor { return number(s, reducedCount(shape, dims)) }

// finishReduction drops the reduced dimensions, unless they are to be kept.
func finishReduction(s *Scope, kept *Tensor, dims []int, keepdim bool) *Tensor {
	if keepdim {
		return kept
	}
	return squeezeSet(s, kept, reducedDims(dims, kept.Rank()))
}

// unreduce shows a reduction's result with the reduced dimensions in place.
func unreduce(s *Scope, reduced *Tensor, shape, dims []int) *Tensor {
	if reduced.Rank() == len(shape) || reduced.Rank() == 0 {
		return reduced
	}
	return Reshape(s, reduced, keptShape(shape, dims))
}

// accumulator returns the input in a dtype from which a kernel can read values of the result's.
func accumulator(s *Scope, self *Tensor, asked dtype.DType) (*Tensor, dtype.DType) {
	switch {
	case asked == dtype.None && self.DType().IsInexact():
		return self, self.DType()
	case asked == dtype.None:
		return self, dtype.Int64
	}
	return s.Cast(self, asked), asked
}

// fold reduces with the named operation, unseen by autograd.
func fold(s *Scope, self *Tensor, name string, dims []int, keepdim bool, asked dtype.DType) *Tensor {
	op := foldNamed(name)
	if op == device.Max || op == device.Min {
		requireComparable(self)
		requireElements(self, dims)
	}
	self, d := accumulator(s, self, asked)
	return foldAs(s, self, op, dims, keepdim, d)
}

func foldAs(s *Scope, self *Tensor, op device.Fold, dims []int, keepdim bool, d dtype.DType) *Tensor {
	result, kept := emptyResultOf(s, self, dims, keepdim, d), cloned(self.Shape())
	keepOnes(kept, dims)
	s.Internal().ReduceAs(op, result, kept, self)
	return result
}

// emptyTotals returns a reduction's result, and a view of it with the reduced dimensions in place.
func emptyTotals(s *Scope, self *Tensor, dims []int, keepdim bool, d dtype.DType) (result, view *Tensor) {
	result, kept := emptyResultOf(s, self, dims, keepdim, d), cloned(self.Shape())
	keepOnes(kept, dims)
	return result, restrided(s, result, kept, nil)
}

func emptyResultOf(s *Scope, self *Tensor, dims []int, keepdim bool, d dtype.DType) *Tensor {
	shape, reduced := cloned(self.Shape())[:0], reducedDims(dims, self.Rank())
	for dim, size := range self.Shape() {
		if !reduced.has(dim) {
			shape = append(shape, size)
		} else if keepdim {
			shape = append(shape, 1)
		}
	}
	return s.Empty(shape, engine.Options{DType: d, Device: self.Device()})
}

// sumsTerms reports whether sumTerms can take t, and would save more than the fusing of its steps could.
func sumsTerms(t *Tensor) bool {
	const leastElements = 1 << 14
	_, able := operandOf(t).Storage.Backend.(device.TermSummer)
	return able && t.DType().IsFloat() && t.Numel() >= leastElements
}

func sumTerms(s *Scope, self *Tensor, term device.Term, dims []int, keepdim bool, d dtype.DType) *Tensor {
	result, kept := emptyTotals(s, self, dims, keepdim, d)
	s.Internal().Launch("sum_terms", 1, func(l *graph.Launch) {
		l.Backend.(device.TermSummer).SumTerms(l.Context, term, l.Operands[0], l.Operands[1])
	}, operandOf(kept), operandOf(self))
	return result
}

func requireElements(self *Tensor, dims []int) {
	if len(dims) == 0 && self.Numel() == 0 {
		panic(errs.New(errs.Runtime, "a tensor with no elements has no greatest or least one"))
	}
	if reducedCount(self.Shape(), dims) == 0 {
		panic(errs.New(errs.Index, "shape %s has no elements along dimensions %s", shapeOf(self), strides.Format(dims)))
	}
}

// foldTruth is all and any, for which an empty list of dimensions reduces none, and bytes stay bytes.
func foldTruth(s *Scope, self *Tensor, name string, dims []int, keepdim bool) *Tensor {
	d := dtype.Bool
	if self.DType() == dtype.Uint8 {
		d = dtype.Uint8
	}
	if dims != nil && len(dims) == 0 {
		return s.Cast(Ne(s, self, number(s, 0)), d)
	}
	if d == dtype.Uint8 && self.Numel() > 0 { // No byte is less than zero.
		return ClampMax(s, foldAs(s, self, foldNamed(name), dims, keepdim, d), number(s, 1))
	}
	return foldAs(s, truthsOf(s, self), foldNamed(name), dims, keepdim, d)
}

// truthsOf returns where t is not zero.
func truthsOf(s *Scope, t *Tensor) *Tensor { return s.Cast(t, dtype.Bool) }

func meanDimImpl(s *Scope, self *Tensor, dims []int, keepdim bool, asked dtype.DType) *Tensor {
	d := asked.Or(self.DType())
	requireInexact(d)
	sum := foldAs(s, s.Cast(self, d), device.Sum, dims, keepdim, d.Compute())
	return s.Cast(Div(s, sum, countOver(s, self.Shape(), dims)), d)
}

// prodDimImpl multiplies floats in double precision, so that a partial product's overflow doesn't hang on the order.
func prodDimImpl(s *Scope, self *Tensor, dim int, keepdim bool, asked dtype.DType) *Tensor {
	self, d := accumulator(s, self, asked)
	if d.IsComplex() && !self.Device().OnHost() {
		trip := leaveForHost(s, "prod", &self)
		return moveTo(s, foldAs(s, self, device.Product, []int{dim}, keepdim, d), trip.home)
	}
	if !d.IsFloat() {
		return foldAs(s, self, device.Product, []int{dim}, keepdim, d)
	}
	return s.Cast(foldAs(s, self, device.Product, []int{dim}, keepdim, dtype.Float64), d)
}

func shareAmongTies(s *Scope, grad, self, result *Tensor, dims []int) *Tensor {
	ties, share, _ := tiesOf(s, grad, self, result, dims)
	return Where(s, ties, share, number(s, 0))
}

// shareOrSpoil is shareAmongTies, but gives NaN where nothing ties, as PyTorch's amax does. That happens
// once self has been given other data.
func shareOrSpoil(s *Scope, grad, self, result *Tensor, dims []int) *Tensor {
	ties, share, count := tiesOf(s, grad, self, result, dims)
	zero := number(s, 0)
	return Where(s, ties, share, s.Cast(Where(s, Eq(s, count, zero), number(s, math.NaN()), zero), share.DType()))
}

func tiesOf(s *Scope, grad, self, result *Tensor, dims []int) (ties, share, count *Tensor) {
	result = unreduce(s, result, self.Shape(), dims)
	ties = LogicalOr(s, Eq(s, self, result), LogicalAnd(s, Isnan(s, self), Isnan(s, result)))
	count = SumDim(s, ties, dims, true, dtype.None)
	return ties, Div(s, unreduce(s, grad, self.Shape(), dims), count), count
}

func extremes(s *Scope, self *Tensor, greatest bool, dim int, keepdim bool) (values, indices *Tensor) {
	dims, op := []int{dim}, device.Min
	if greatest {
		op = device.Max
	}
	requireComparable(self)
	requireElements(self, dims)
	shape := keptShape(self.Shape(), dims)
	values, indices = s.Empty(shape, self.Options()), s.Empty(shape, indexOptions(self))
	if self.Numel() > 0 {
		axis := strides.Dim(dim, self.Rank())
		s.Internal().Launch("arg_reduce", 2, func(l *graph.Launch) {
			l.Backend.ArgReduce(l.Context, op, l.Operands[0], l.Operands[1], l.Operands[2], axis)
		}, along(values), along(indices), along(self))
	}
	return finishReduction(s, values, dims, keepdim), finishReduction(s, indices, dims, keepdim)
}

func placeOfExtreme(s *Scope, self *Tensor, greatest bool, dim *int, keepdim bool) *Tensor {
	if self.DType() == dtype.Bool {
		panic(errs.New(errs.Runtime, "bool tensors are not supported: convert to an integer dtype first"))
	}
	if dim != nil {
		_, indices := extremes(s, self, greatest, *dim, keepdim)
		return indices
	}
	_, index := extremes(s, Reshape(s, self, []int{-1}), greatest, 0, false)
	if keepdim {
		return View(s, index, keptShape(self.Shape(), nil))
	}
	return index
}

// routeBack sends each gradient to the element that the indices picked along dim.
func routeBack(s *Scope, grad *Tensor, shape []int, dim int, indices *Tensor) *Tensor {
	if grad.Rank() < len(shape) {
		grad, indices = Unsqueeze(s, grad, dim), Unsqueeze(s, indices, dim)
	}
	return ScatterInPlace(s, s.Zeros(shape, grad.Options()), dim, indices, grad)
}

func logsumexpImpl(s *Scope, self *Tensor, dims []int, keepdim bool) *Tensor {
	d := inexactType(s, self.DType())
	x := s.Cast(self, d.Compute())
	shift := number(s, 0)
	if x.Numel() > 0 {
		shift = Amax(s, Real(s, x), dims, true)
		shift = Where(s, Isinf(s, shift), number(s, 0), shift)
	}
	logs := plus(s, Log(s, SumDim(s, Exp(s, minus(s, x, shift)), dims, true, dtype.None)), shift)
	return finishReduction(s, s.Cast(logs, d), dims, keepdim)
}

func aminmaxImpl(s *Scope, self *Tensor, dim *int, keepdim bool) (least, greatest *Tensor) {
	var dims []int
	if dim != nil {
		dims = []int{*dim}
	}
	if dim == nil && !keepdim && !mayRecord(s, self) && boundsInOnePass(self) {
		return boundsOf(s, self)
	}
	return Amin(s, self, dims, keepdim), Amax(s, self, dims, keepdim)
}

const boundedPiece = 1 << 15

func boundsInOnePass(t *Tensor) bool {
	return t.Device().OnHost() && t.IsContiguous() && t.Numel() >= 4*boundedPiece && simd.BoundsFor(t.DType()).Find != nil
}

// boundsOf first finds both extremes of each piece. The last piece takes what is left over too.
func boundsOf(s *Scope, self *Tensor) (least, greatest *Tensor) {
	routine := simd.BoundsFor(self.DType())
	pairs := s.Empty([]int{self.Numel() / boundedPiece, 2}, engine.Options{DType: routine.Total, Device: self.Device()})
	s.Internal().WithValues("bounds", 1, func(s *Scope, t []*Tensor) {
		out, in, pieces, size, total := t[0].Internal().Address(), t[1].Internal().Address(), t[0].Size(0), t[1].DType().Size(), t[1].Numel()
		pool.For(s.Internal().Context(), pool.Func(func(from, to int) {
			for i := from; i < to; i++ {
				count := boundedPiece
				if i == pieces-1 {
					count = total - i*boundedPiece
				}
				routine.Find(out+uintptr(2*i*routine.Total.Size()), in+uintptr(i*boundedPiece*size), count)
			}
		}), pieces, boundedPiece)
	}, pairs, self)
	return foldAs(s, pairs, device.Min, nil, false, self.DType()), foldAs(s, pairs, device.Max, nil, false, self.DType())
}

func nansumImpl(s *Scope, self *Tensor, dims []int, keepdim bool, asked dtype.DType) *Tensor {
	switch d := asked.Or(self.DType()); {
	case sumsTerms(self) && (d == self.DType() || d == self.DType().Compute()):
		return sumTerms(s, self, device.Numbers, dims, keepdim, d)
	case self.DType().IsInexact():
		self = Where(s, Isnan(s, self), number(s, 0), self)
	}
	return fold(s, self, "sum", dims, keepdim, asked)
}

func nanmeanImpl(s *Scope, self *Tensor, dims []int, keepdim bool, asked dtype.DType) *Tensor {
	d := asked.Or(self.DType())
	requireInexact(self.DType())
	requireInexact(d)
	sums := Nansum(s, s.Cast(self, d), dims, keepdim, d.Compute())
	return s.Cast(Div(s, sums, SumDim(s, Eq(s, self, self), dims, keepdim, dtype.None)), d)
}

func traceImpl(s *Scope, self *Tensor) *Tensor {
	requireRank("the input", self, 2)
	return Sum(s, Diagonal(s, self, 0, 0, 1), dtype.None)
}

// integerBounds returns the least and the greatest element.
func integerBounds(s *Scope, t *Tensor) (least, greatest int64) {
	low, high := Aminmax(s, t, nil, false)
	return s.Item(low).Int(), s.Item(high).Int()
}
