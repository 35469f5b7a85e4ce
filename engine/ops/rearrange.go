package ops

import (
	"slices"

	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

func tileImpl(s *Scope, self *Tensor, dims []int) *Tensor {
	return Repeat(s, self, withLeadingOnes(dims, self.Rank()))
}

// alongOrFlat returns self and dim resolved, or with no dim, self as a vector and 0.
func alongOrFlat(s *Scope, self *Tensor, dim *int) (*Tensor, int) {
	if dim == nil {
		return Flatten(s, self, 0, -1), 0
	}
	return self, existingDim(self, *dim)
}

func requireOutputSize(promised *int, size int) {
	if promised != nil && *promised != size {
		panic(errs.New(errs.Runtime, "output_size is %d, but the repeats add up to %d", *promised, size))
	}
}

func repeatInterleaveImpl(s *Scope, self *Tensor, repeats int, along, outputSize *int) *Tensor {
	if repeats < 0 {
		panic(errs.New(errs.Runtime, "repeats can't be negative, got %d", repeats))
	}
	self, dim := alongOrFlat(s, self, along)
	repeated := s.Expand(Unsqueeze(s, self, dim+1), inserted(self.Shape(), dim+1, repeats))
	requireOutputSize(outputSize, self.Size(dim)*repeats)
	return Flatten(s, packedCopy(s, repeated), dim, dim+1)
}

func repeatInterleaveEachImpl(s *Scope, self, repeats *Tensor, along, outputSize *int) *Tensor {
	self, dim := alongOrFlat(s, self, along)
	size := self.Shape()[dim : dim+1]
	if !strides.ExpandsTo(repeats.Shape(), size) {
		panic(errs.New(errs.Runtime, "expected 1 or %d repeats, got shape %s", size[0], shapeOf(repeats)))
	}
	if repeats.Internal().IsHostScalar() {
		repeats = moveTo(s, repeats, self.Device())
	}
	return IndexSelect(s, self, dim, repeatInterleavePositionsImpl(s, s.Expand(repeats, size), outputSize))
}

func repeatInterleavePositionsImpl(s *Scope, repeats *Tensor, outputSize *int) *Tensor {
	requireRank("repeats", repeats, 1)
	if d := repeats.DType(); d != dtype.Int64 && d != dtype.Int32 && repeats.Numel() > 0 {
		panic(errs.New(errs.NotImplemented, "repeats must be int64 or int32, got %s", d))
	}
	if onMeta(repeats) && outputSize != nil {
		return s.Empty([]int{*outputSize}, repeats.Options())
	}
	if !holds(s, Ge(s, repeats, number(s, 0))) {
		panic(errs.New(errs.Runtime, "repeats can't be negative"))
	}
	run, _ := runOfEach(s, s.Cast(repeats, dtype.Int64))
	requireOutputSize(outputSize, run.Numel())
	return s.Cast(run, repeats.DType())
}

func rollImpl(s *Scope, self *Tensor, shifts, dims []int) *Tensor {
	if len(dims) == 0 && len(shifts) == 1 {
		return View(s, rollImpl(s, Flatten(s, self, 0, -1), shifts, []int{0}), self.Shape())
	}
	if len(shifts) == 0 || len(shifts) != len(dims) {
		panic(errs.New(errs.Runtime, "expected a shift for each dimension, got shifts %s and dims %s",
			strides.Format(shifts), strides.Format(dims)))
	}
	if self.Numel() == 0 {
		return packedCopy(s, self)
	}
	for i, dim := range dims {
		size := self.Size(existingDim(self, dim))
		cut := (size - shifts[i]%size) % size
		halves := SplitSizes(s, self, []int{cut, size - cut}, dim)
		self = Cat(s, []*Tensor{halves[1], halves[0]}, dim)
	}
	return self
}

func rot90Impl(s *Scope, self *Tensor, turns int, dims []int) *Tensor {
	if dims == nil {
		dims = []int{0, 1}
	}
	rank := self.Rank()
	if len(dims) != 2 || rank < 2 || slices.Min(dims) < -rank || slices.Max(dims) >= rank {
		panic(errs.New(errs.Runtime, "%s are not two dimensions of shape %s", strides.Format(dims), shapeOf(self)))
	}
	dimsOf(dims, rank)
	switch turns & 3 {
	case 0:
		return packedCopy(s, self)
	case 1:
		return Transpose(s, Flip(s, self, dims[1:]), dims[0], dims[1])
	case 2:
		return Flip(s, self, dims)
	}
	return Transpose(s, Flip(s, self, dims[:1]), dims[0], dims[1])
}

func flipExisting(s *Scope, self *Tensor, dim int) *Tensor {
	requireRankOfAtLeast(self, dim+1)
	return Flip(s, self, []int{dim})
}

func unfoldImpl(s *Scope, self *Tensor, dim, size, step int) *Tensor {
	dim = strides.Dim(dim, self.Rank())
	length, stride := 1, 1
	if self.Rank() > 0 {
		length, stride = self.Size(dim), self.Strides()[dim]
	}
	if size < 0 || size > length || step <= 0 {
		panic(errs.New(errs.Runtime, "windows of size %d, %d apart, don't fit a dimension of size %d", size, step, length))
	}
	shape, steps := inserted(self.Shape(), self.Rank(), size), inserted(self.Strides(), self.Rank(), stride)
	if self.Rank() > 0 {
		shape[dim], steps[dim] = (length-size)/step+1, min(step, max(length, 1))*stride
	}
	strides.Validate(shape)
	return restrided(s, self, shape, steps)
}

// sumWindows is the transpose of unfold: it adds each window back to where it was taken from.
func sumWindows(s *Scope, windows *Tensor, shape []int, dim, size, step int) *Tensor {
	if len(shape) == 0 {
		return Sum(s, windows, dtype.None)
	}
	dim = strides.Dim(dim, len(shape))
	origins := Ravel(s, Unfold(s, positions(s, shape[dim], windows), 0, size, step))
	values := Flatten(s, Movedim(s, windows, []int{-1}, []int{dim + 1}), dim, dim+1)
	return addSlicesToZeros(s, values, shape, dim, origins)
}

func sumToSizeImpl(s *Scope, self *Tensor, size []int) *Tensor {
	if !strides.ExpandsTo(size, self.Shape()) {
		panic(errs.New(errs.Runtime, "shape %s doesn't broadcast to %s", strides.Format(size), shapeOf(self)))
	}
	if len(size) > 0 && slices.Equal(size, self.Shape()) {
		return self
	}
	return s.SumTo(integersWidened(s, self), slices.Clone(size))
}

func diagEmbedImpl(s *Scope, self *Tensor, offset, a, b int) *Tensor {
	last := existingDim(self, -1)
	a, b = strides.Dim(a, last+2), strides.Dim(b, last+2)
	if a == b {
		panic(errs.New(errs.Runtime, "dim1 and dim2 must differ, got %d twice", a))
	}
	side := self.Size(last) + max(offset, -offset)
	matrices := s.Zeros(inserted(inserted(self.Shape()[:last], min(a, b), side), max(a, b), side), self.Options())
	s.CopyFrom(Diagonal(s, matrices, offset, a, b), self, false)
	return matrices
}

func fillDiagonalImpl(s *Scope, self *Tensor, value dtype.Scalar, wrap bool) {
	requireRankOfAtLeast(self, 2)
	shape, step := self.Shape(), 0
	if len(shape) > 2 && slices.Min(shape) != slices.Max(shape) {
		panic(errs.New(errs.Runtime, "with more than two dimensions all sizes must be equal, got shape %s", shapeOf(self)))
	}
	for _, stride := range self.Strides() {
		step += stride
	}
	if period := shape[1] + 1; wrap && shape[0] > period {
		rounds := shape[0] / period
		filled(s, restrided(s, self, []int{rounds, shape[1]}, []int{period * self.Strides()[0], step}), value)
		self = sliceImpl(s, self, 0, rounds*period, End, 1)
	}
	filled(s, restrided(s, self, []int{slices.Min(self.Shape())}, []int{step}), value)
}

func withoutDiagonal(s *Scope, t *Tensor, wrap bool) *Tensor {
	return FillDiagonalInPlace(s, packedCopy(s, t), dtype.Int(0), wrap)
}

func meshgridImpl(s *Scope, tensors []*Tensor, indexing string) []*Tensor {
	vectors, dims := eachOf(s, tensors, atLeastVector), upTo(len(tensors))
	requireAlike(vectors[0], vectors...)
	switch {
	case indexing != "" && indexing != "ij" && indexing != "xy":
		panic(errs.New(errs.Runtime, `indexing must be "ij" or "xy", got %q`, indexing))
	case indexing == "xy" && len(dims) > 1:
		dims[0], dims[1] = 1, 0
	}
	shape := make([]int, len(vectors))
	for i, vector := range vectors {
		requireRank("each tensor", vector, 1)
		shape[dims[i]] = vector.Numel()
	}
	for i, vector := range vectors {
		vectors[i] = s.Expand(View(s, vector, lineShape(len(shape), dims[i], vector.Numel())), shape)
	}
	return vectors
}

func cartesianProdImpl(s *Scope, vectors []*Tensor) *Tensor {
	requireSomeTensors(vectors)
	for _, vector := range vectors {
		requireRank("each tensor", vector, 1)
	}
	if len(vectors) == 1 {
		return vectors[0]
	}
	return Flatten(s, Stack(s, meshgridImpl(s, vectors, ""), -1), 0, -2)
}

func combinationsImpl(s *Scope, self *Tensor, r int, withReplacement bool) *Tensor {
	requireRank("the input", self, 1)
	// A choice is a row of r numbers below limit that never fall. Without replacement,
	// adding 0, 1, 2 and so on to such a row makes it rise strictly.
	limit := self.Numel()
	if !withReplacement {
		limit -= r - 1
	}
	switch {
	case r < 0:
		panic(errs.New(errs.Runtime, "r can't be negative, got %d", r))
	case r == 0:
		return s.Empty([]int{0}, self.Options())
	case limit <= 0:
		return Index(s, self, []*Tensor{s.Empty([]int{0, r}, indexOptions(self))})
	}
	chosen := s.Empty([]int{risingRows(limit, r), r}, indexOptions(self))
	count := limit
	s.Internal().Copy(Get(s, chosen, Range(0, count, 1), At(0)), positions(s, count, self), false)
	for column := 1; column < r && !onMeta(self); column++ {
		// Each row so far is repeated for every number that can follow it.
		call := s.Enter("")
		begun := Get(s, chosen, Range(0, count, 1), Range(0, column, 1))
		origin, rise := runsOf(s, minus(s, number(s, limit), Select(s, begun, 1, -1)))
		begun, count = IndexSelect(s, begun, 0, origin), origin.Numel()
		Set(s, chosen, begun, Range(0, count, 1), Range(0, column, 1))
		Set(s, chosen, plus(s, Select(s, begun, 1, -1), rise), Range(0, count, 1), At(column))
		call.Leave()
	}
	if !withReplacement {
		AddInPlace(s, chosen, positions(s, r, self), one)
	}
	return Index(s, self, []*Tensor{chosen})
}

// risingRows counts the rows of length numbers below limit that never fall.
func risingRows(limit, length int) int {
	count, few, many := 1, min(limit-1, length), max(limit-1, length)
	for i := 1; i <= few; i++ {
		strides.Validate([]int{count, many + i})
		count = count * (many + i) / i
	}
	return count
}
