package ops

import (
	"math"
	"slices"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

var folds = map[string]device.Fold{"sum": device.Sum, "product": device.Product, "max": device.Max, "min": device.Min}

// reducedDims resolves a list of dimensions, which stands for all of them if it is empty.
func reducedDims(dims []int, rank int) dimSet {
	if len(dims) == 0 {
		return ^dimSet(0)
	}
	return dimsOf(dims, rank)
}

// keptShape returns a shape with size 1 in the reduced dimensions.
func keptShape(shape, dims []int) []int {
	kept, reduced := slices.Clone(shape), reducedDims(dims, len(shape))
	for dim := range kept {
		if reduced.has(dim) {
			kept[dim] = 1
		}
	}
	return kept
}

// reducedCount returns how many elements go into each result.
func reducedCount(shape, dims []int) int {
	count, reduced := 1, reducedDims(dims, len(shape))
	for dim, size := range shape {
		if reduced.has(dim) {
			count *= size
		}
	}
	return count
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
	case asked == dtype.None && self.DType().IsFloat():
		return self, self.DType()
	case asked == dtype.None:
		return self, dtype.Int64
	}
	return s.Cast(self, asked), asked
}

// fold reduces with the named operation, unseen by autograd.
func fold(s *Scope, self *Tensor, name string, dims []int, keepdim bool, asked dtype.DType) *Tensor {
	op := folds[name]
	if self.Numel() == 0 && (op == device.Max || op == device.Min) {
		requireElements(self, dims)
	}
	self, d := accumulator(s, self, asked)
	return foldAs(s, self, op, dims, keepdim, d)
}

func foldAs(s *Scope, self *Tensor, op device.Fold, dims []int, keepdim bool, d dtype.DType) *Tensor {
	kept := s.Empty(keptShape(self.Shape(), dims), engine.Options{DType: d, Device: self.Device()})
	s.Reduce(op, kept, self)
	return finishReduction(s, kept, dims, keepdim)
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
	return foldAs(s, s.Cast(self, dtype.Bool), folds[name], dims, keepdim, d)
}

func meanDimImpl(s *Scope, self *Tensor, dims []int, keepdim bool, asked dtype.DType) *Tensor {
	d := asked.Or(self.DType())
	if !d.IsFloat() {
		panic(errs.New(errs.Runtime, "expected a floating-point tensor or dtype, got %s", d))
	}
	sum := foldAs(s, s.Cast(self, d), device.Sum, dims, keepdim, d.Compute())
	return s.Cast(Div(s, sum, countOver(s, self.Shape(), dims)), d)
}

func prodDimImpl(s *Scope, self *Tensor, dim int, keepdim bool, asked dtype.DType) *Tensor {
	return fold(s, self, "product", []int{dim}, keepdim, asked)
}

// prodGradient multiplies the other elements without dividing, so that zeros are right in every
// order. It pairs the elements up, and asks the same of the pairs' products.
func prodGradient(s *Scope, grad, self *Tensor, dim int) *Tensor {
	grad = unreduce(s, grad, self.Shape(), []int{dim})
	size := self.Size(dim)
	if size <= 1 {
		return s.Expand(grad, self.Shape())
	}
	half := (size + 1) / 2
	left, right := Narrow(s, self, dim, 0, half), Narrow(s, self, dim, half, size-half)
	if size%2 != 0 {
		right = Cat(s, []*Tensor{right, Ones(s, keptShape(self.Shape(), []int{dim}), self.Options())}, dim)
	}
	pairs := prodGradient(s, grad, Mul(s, left, right), dim)
	return Narrow(s, Cat(s, []*Tensor{Mul(s, pairs, right), Mul(s, pairs, left)}, dim), dim, 0, size)
}

func shareAmongTies(s *Scope, grad, self, result *Tensor, dims []int) *Tensor {
	ties := LogicalOr(s, Eq(s, self, unreduce(s, result, self.Shape(), dims)), Isnan(s, self))
	share := Div(s, unreduce(s, grad, self.Shape(), dims), SumDim(s, ties, dims, true, dtype.None))
	return Where(s, ties, share, number(s, 0))
}

func extremes(s *Scope, self *Tensor, greatest bool, dim int, keepdim bool) (values, indices *Tensor) {
	dims, op := []int{dim}, device.Min
	if greatest {
		op = device.Max
	}
	requireElements(self, dims)
	shape := keptShape(self.Shape(), dims)
	values, indices = s.Empty(shape, self.Options()), s.Empty(shape, indexOptions(self))
	if self.Numel() > 0 {
		self.Backend().ArgReduce(s.Context(), op, along(values), along(indices), along(self), strides.Dim(dim, self.Rank()))
	}
	return finishReduction(s, values, dims, keepdim), finishReduction(s, indices, dims, keepdim)
}

// along returns t as the operand of a kernel that works along a dimension, which a scalar lacks.
func along(t *Tensor) device.Operand {
	if t.Rank() == 0 {
		return reshaped(t, []int{1})
	}
	return t.Operand()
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

func variance(s *Scope, self *Tensor, dims []int, unbiased, keepdim bool, correction *float64) *Tensor {
	return s.Cast(wideVariance(s, self, dims, unbiased, keepdim, correction), self.DType())
}

func wideVariance(s *Scope, self *Tensor, dims []int, unbiased, keepdim bool, correction *float64) *Tensor {
	if !self.DType().IsFloat() {
		panic(errs.New(errs.Runtime, "expected a floating-point tensor, got %s", self.DType()))
	}
	freedom := float64(reducedCount(self.Shape(), dims))
	if correction != nil {
		freedom -= *correction
	} else if unbiased {
		freedom--
	}
	wide := s.Cast(self, self.DType().Compute())
	// A second centring takes out the first mean's rounding error, which matters far from zero.
	centred := minus(s, wide, s.Detach(MeanDim(s, wide, dims, true, dtype.None)))
	centred = minus(s, centred, MeanDim(s, centred, dims, true, dtype.None))
	return Div(s, SumDim(s, Mul(s, centred, centred), dims, keepdim, dtype.None), number(s, max(freedom, 0)))
}

func stdImpl(s *Scope, self *Tensor, dims []int, unbiased, keepdim bool, correction *float64) *Tensor {
	return s.Cast(rootOp(s, wideVariance(s, self, dims, unbiased, keepdim, correction), 2), self.DType())
}

func normImpl(s *Scope, self *Tensor, order *float64, dims []int, keepdim bool, asked dtype.DType) *Tensor {
	p, d := 2.0, asked.Or(self.DType())
	if order != nil {
		p = *order
	}
	if !self.DType().IsFloat() || !d.IsFloat() {
		panic(errs.New(errs.Runtime, "expected a floating-point tensor and dtype, got %s and %s", self.DType(), d))
	}
	x := s.Cast(self, d.Compute())
	sum := func(t *Tensor) *Tensor { return SumDim(s, t, dims, keepdim, d.Compute()) }
	switch p {
	case 0:
		x = sum(Abs(s, Sign(s, x)))
	case 1:
		x = sum(Abs(s, x))
	case 2:
		x = rootOp(s, sum(Mul(s, x, x)), 2)
	case math.Inf(1):
		x = Amax(s, Abs(s, x), dims, keepdim)
	case math.Inf(-1):
		x = Amin(s, Abs(s, x), dims, keepdim)
	default:
		x = rootOp(s, sum(rootOp(s, Abs(s, x), 1/p)), p)
	}
	return s.Cast(x, d)
}

func normNamedImpl(s *Scope, self *Tensor, p string, dims []int, keepdim bool, asked dtype.DType) *Tensor {
	switch p {
	case "fro":
		return Norm(s, self, nil, dims, keepdim, asked)
	case "nuc":
		panic(errs.New(errs.NotImplemented, "the nuclear norm is not supported"))
	}
	panic(errs.New(errs.Runtime, `p must be a number or "fro", got %q`, p))
}

func logsumexpImpl(s *Scope, self *Tensor, dims []int, keepdim bool) *Tensor {
	d := ruleFloating.common(s, self.DType(), nil)
	x := s.Cast(self, d.Compute())
	shift := number(s, 0)
	if x.Numel() > 0 {
		shift = Amax(s, x, dims, true)
		shift = Where(s, Isinf(s, shift), number(s, 0), shift)
	}
	logs := plus(s, Log(s, SumDim(s, Exp(s, minus(s, x, shift)), dims, true, dtype.None)), shift)
	return finishReduction(s, s.Cast(logs, d), dims, keepdim)
}

func scan(s *Scope, self *Tensor, name string, dim int, asked dtype.DType) *Tensor {
	dim = strides.Dim(dim, self.Rank())
	self, d := accumulator(s, self, asked)
	result := s.Empty(self.Shape(), engine.Options{DType: d, Device: self.Device()})
	if self.Numel() > 0 {
		self.Backend().Scan(s.Context(), folds[name], along(result), along(s.Cast(self, d)), dim)
	}
	return result
}

func sortImpl(s *Scope, self *Tensor, dim int, descending, _ bool) (values, indices *Tensor) {
	dim = strides.Dim(dim, self.Rank())
	values, indices = s.Empty(self.Shape(), self.Options()), s.Empty(self.Shape(), indexOptions(self))
	if self.Numel() > 0 {
		self.Backend().Sort(s.Context(), along(values), along(indices), along(self), dim, descending)
	}
	return values, indices
}

func topkImpl(s *Scope, self *Tensor, k, dim int, largest, _ bool) (values, indices *Tensor) {
	if k < 0 || k > self.Size(dim) {
		panic(errs.New(errs.Runtime, "k must be from 0 to the dimension's size, %d, got %d", self.Size(dim), k))
	}
	if k == 1 {
		return extremes(s, self, largest, dim, true)
	}
	values, indices = sortImpl(s, self, dim, largest, true)
	if self.Rank() == 0 {
		return values, indices
	}
	first := func(t *Tensor) *Tensor { return s.Clone(Narrow(s, t, dim, 0, k), engine.ContiguousFormat) }
	return first(values), first(indices)
}
