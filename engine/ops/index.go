package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

func gatherImpl(s *Scope, self *Tensor, dim int, index *Tensor, sparseGrad bool) *Tensor {
	if sparseGrad {
		panic(errs.New(errs.NotImplemented, "sparse_grad=True is not supported"))
	}
	return placesAlong(s, self, dim, index).read(s)
}

func gatherClassesImpl(s *Scope, self, index *Tensor) *Tensor {
	p := placesAlong(s, self, 1, index)
	p.outOfRange = errs.Index
	return p.read(s)
}

func scatterAlong(s *Scope, self *Tensor, dim int, index, src *Tensor, accumulate bool) {
	if p := placesAlong(s, self, dim, index); index.Numel() > 0 {
		p.write(s, scatteredPart(s, src, index), accumulate)
	}
}

// scatteredPart returns the corner of src that has index's shape. A number stays as it is.
func scatteredPart(s *Scope, src, index *Tensor) *Tensor {
	if src.IsNumber() || slices.Equal(src.Shape(), index.Shape()) {
		return src
	}
	fits := max(src.Rank(), 1) == max(index.Rank(), 1)
	part, shape := atLeastVector(s, src), atLeastVector(s, index).Shape()
	for dim := 0; fits && dim < len(shape); dim++ {
		fits, part = shape[dim] <= part.Size(dim), Slice(s, part, dim, 0, shape[dim], 1)
	}
	if !fits {
		panic(errs.New(errs.Runtime, "an index of shape %s doesn't fit in src's shape %s", shapeOf(index), shapeOf(src)).
			WithIf(src.Rank() == 0, errs.ScalarAsVector))
	}
	return View(s, part, index.Shape())
}

func scatterIntoZeros(s *Scope, values *Tensor, shape []int, dim int, index *Tensor) *Tensor {
	return ScatterAddInPlace(s, s.Zeros(shape, values.Options()), dim, index, values)
}

// padTo returns t with zeros after it in each dimension, to fill shape.
func padTo(s *Scope, t *Tensor, shape []int) *Tensor {
	if t.Numel() == strides.Count(shape) {
		return Reshape(s, t, shape)
	}
	whole := s.Zeros(shape, t.Options())
	if t.Numel() > 0 {
		s.CopyFrom(restrided(s, whole, t.Shape(), whole.Strides()[:t.Rank()]), t, false)
	}
	return whole
}

func indexSelectImpl(s *Scope, self *Tensor, dim int, index *Tensor) *Tensor {
	p := placesOfSlices(s, self, dim, index)
	if strides.Dim(dim, self.Rank()) == 1 {
		// PyTorch's class of error differs for this dimension alone.
		p.outOfRange = errs.Runtime
	}
	result := p.read(s)
	if self.Rank() == 0 {
		return View(s, result, nil)
	}
	return result
}

func writeSlices(s *Scope, self *Tensor, dim int, index, source *Tensor, accumulate bool) {
	p := placesOfSlices(s, self, dim, index)
	p.requireSource(atLeastVector(s, source))
	p.write(s, source, accumulate)
}

// scaledAlike scales t by a factor that is first made t's kind of number.
func scaledAlike(s *Scope, t *Tensor, factor dtype.Scalar) *Tensor {
	requireFits(factor, t.DType())
	return scaled(s, t, factor.As(halfWidened(t.DType())))
}

func addSlicesToZeros(s *Scope, values *Tensor, shape []int, dim int, index *Tensor) *Tensor {
	if addsSlicesByTaps(values, shape, dim, index) {
		dim := strides.Dim(dim, len(shape))
		// The look-up checks the index, which a write to its data can have changed since the forward pass.
		places := Unsqueeze(s, IndexSelect(s, positions(s, shape[dim], values), 0, Reshape(s, index, []int{-1})), 0)
		return mixTapsOp(s, values, dim, places, Ones(s, places.Shape(), values.Options()), shape[dim], true, false)
	}
	return IndexAddInPlace(s, s.Zeros(shape, values.Options()), dim, index, values, one)
}

func indexFillImpl(s *Scope, self *Tensor, dim int, index, value *Tensor) {
	requireRank("value", value, 0)
	if !value.IsNumber() {
		value = s.Convert(value, engine.Conversion{DType: self.DType(), Device: self.Device()})
	}
	p := placesOfSlices(s, self, dim, index)
	p.wrap = true
	p.write(s, value, false)
}

func maskedSelectImpl(s *Scope, self, mask *Tensor) *Tensor {
	requireMask(s, mask)
	both := BroadcastTensors(s, []*Tensor{atLeastVector(s, self), mask})
	if keepsMarked(s, both[0]) && !wrapped(mask) && mask.DType() == dtype.Bool && mask.Device() == self.Device() {
		return keepMarked(s, Reshape(s, both[1], []int{-1}), Reshape(s, both[0], []int{-1}))
	}
	return Index(s, both[0], both[1:])
}

func embeddingImpl(s *Scope, weight, indices *Tensor, _ int) *Tensor {
	requireRank("weight", weight, 2)
	rows := IndexSelect(s, weight, 0, Reshape(s, indices, []int{indices.Numel()}))
	return View(s, rows, inserted(indices.Shape(), indices.Rank(), weight.Size(1)))
}

func embeddingGradient(s *Scope, grad *Tensor, shape []int, indices *Tensor, padding int) *Tensor {
	flat := Reshape(s, indices, []int{indices.Numel()})
	sums := addSlicesToZeros(s, Reshape(s, grad, []int{flat.Numel(), shape[1]}), shape, 0, flat)
	if padding >= 0 {
		ZeroInPlace(s, Select(s, sums, 0, padding))
	}
	return sums
}

func oneHotImpl(s *Scope, labels *Tensor, classes int) *Tensor {
	if labels.DType() != dtype.Int64 {
		panic(errs.New(errs.Runtime, "expected int64 class labels, got %s", labels.DType()))
	}
	if classes == -1 {
		classes = int(s.Item(Max(s, labels)).Int()) + 1
	}
	result := s.Zeros(inserted(labels.Shape(), labels.Rank(), classes), labels.Options())
	return ScatterInPlace(s, result, -1, Unsqueeze(s, labels, -1), number(s, 1))
}
