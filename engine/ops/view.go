package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// restrided returns a view of t that starts where t does. Nil steps are row-major.
func restrided(s *Scope, t *Tensor, shape, steps []int) *Tensor {
	return s.Internal().View(t, engine.Geometry{Shape: shape, Strides: steps, Offset: t.Offset()})
}

func viewImpl(s *Scope, self *Tensor, size []int) *Tensor {
	shape := cloned(size)
	if strides.Complete(shape, self.Numel()); self.Internal().IsRowMajor() && self.Numel() > 0 {
		return restrided(s, self, shape, nil)
	}
	steps, ok := strides.View(self.Shape(), self.Strides(), shape)
	if !ok {
		panic(errs.New(errs.Runtime, "shape %s with strides %s can't be viewed as %s without a copy: use reshape()",
			shapeOf(self), strides.Format(self.Strides()), strides.Format(shape)).With(errs.NeedsCopy))
	}
	return restrided(s, self, shape, steps)
}

func viewDtypeImpl(s *Scope, self *Tensor, d dtype.DType) *Tensor {
	if d == dtype.None {
		panic(errs.New(errs.Type, "expected a dtype, got none"))
	}
	from, to := self.DType().Size(), d.Size()
	if from == to {
		return s.Internal().Reinterpret(self, d, self.Geometry())
	}
	convert := func(count int) int {
		if count*from%to != 0 {
			panic(errs.New(errs.Runtime, "shape %s of %s doesn't divide into elements of %s", shapeOf(self), self.DType(), d))
		}
		return count * from / to
	}
	last := self.Rank() - 1
	if last < 0 || self.Strides()[last] != 1 {
		panic(errs.New(errs.Runtime, "to change the element size, the last dimension must exist and have stride 1"))
	}
	steps := withSize(self.Strides(), last, 1)
	for dim := range last {
		steps[dim] = convert(steps[dim])
	}
	shape := withSize(self.Shape(), last, convert(self.Size(last)))
	return s.Internal().Reinterpret(self, d, engine.Geometry{Shape: shape, Strides: steps, Offset: convert(self.Offset())})
}

func reshapeImpl(s *Scope, self *Tensor, shape []int) *Tensor {
	if !self.IsContiguous() {
		if _, ok := strides.View(self.Shape(), self.Strides(), strides.Infer(shape, self.Numel())); !ok {
			self = s.Contiguous(self)
		}
	}
	return View(s, self, shape)
}

func flattenImpl(s *Scope, self *Tensor, start, end int) *Tensor {
	start, end = strides.Dim(start, self.Rank()), strides.Dim(end, self.Rank())
	switch shape := self.Shape(); {
	case start > end:
		panic(errs.New(errs.Runtime, "start_dim %d comes after end_dim %d", start, end))
	case len(shape) == 0:
		return View(s, self, []int{1})
	case start == end:
		return self
	default:
		return Reshape(s, self, slices.Concat(shape[:start], []int{strides.Count(shape[start : end+1])}, shape[end+1:]))
	}
}

func unflattenImpl(s *Scope, self *Tensor, dim int, sizes []int) *Tensor {
	dim = existingDim(self, dim)
	if len(sizes) == 0 {
		panic(errs.New(errs.Runtime, "sizes can't be empty"))
	}
	return View(s, self, slices.Concat(self.Shape()[:dim], strides.Infer(sizes, self.Size(dim)), self.Shape()[dim+1:]))
}

func squeezeImpl(s *Scope, self *Tensor) *Tensor { return squeezeSet(s, self, ^dimSet(0)) }

func squeezeDimsImpl(s *Scope, self *Tensor, dims []int) *Tensor {
	return squeezeSet(s, self, dimsOf(dims, self.Rank()))
}

func squeezeSet(s *Scope, self *Tensor, dims dimSet) *Tensor {
	shape, steps := make([]int, 0, self.Rank()), make([]int, 0, self.Rank())
	for dim, size := range self.Shape() {
		if size != 1 || !dims.has(dim) {
			shape, steps = append(shape, size), append(steps, self.Strides()[dim])
		}
	}
	return restrided(s, self, shape, steps)
}

func unsqueezeImpl(s *Scope, self *Tensor, dim int) *Tensor {
	dim = strides.Dim(dim, self.Rank()+1)
	step := 1
	if dim < self.Rank() {
		step = self.Size(dim) * self.Strides()[dim]
	}
	shape := inserted(self.Shape(), dim, 1)
	strides.Validate(shape)
	return restrided(s, self, shape, inserted(self.Strides(), dim, step))
}

func permuteImpl(s *Scope, self *Tensor, dims []int) *Tensor {
	rank := self.Rank()
	if len(dims) != rank {
		panic(errs.New(errs.Runtime, "the order %s doesn't list each dimension of shape %s", strides.Format(dims), shapeOf(self)))
	}
	dimsOf(dims, rank)
	shape, steps := make([]int, rank), make([]int, rank)
	for i, dim := range dims {
		dim = strides.Dim(dim, rank)
		shape[i], steps[i] = self.Shape()[dim], self.Strides()[dim]
	}
	return restrided(s, self, shape, steps)
}

func unpermute(s *Scope, t *Tensor, dims []int) *Tensor {
	inverse := make([]int, len(dims))
	for i, dim := range dims {
		inverse[strides.Dim(dim, len(dims))] = i
	}
	return Permute(s, t, inverse)
}

func transposeImpl(s *Scope, self *Tensor, a, b int) *Tensor {
	a, b = strides.Dim(a, self.Rank()), strides.Dim(b, self.Rank())
	if a == b {
		return aliasImpl(s, self)
	}
	shape, steps := cloned(self.Shape()), cloned(self.Strides())
	shape[a], shape[b], steps[a], steps[b] = shape[b], shape[a], steps[b], steps[a]
	return restrided(s, self, shape, steps)
}

func tImpl(s *Scope, self *Tensor) *Tensor {
	if self.Rank() > 2 {
		panic(errs.New(errs.Runtime, "expected at most 2 dimensions, got shape %s", shapeOf(self)))
	}
	return transposeImpl(s, self, 0, -1)
}

func tReversedImpl(s *Scope, self *Tensor) *Tensor {
	order := upTo(self.Rank())
	slices.Reverse(order)
	return Permute(s, self, order)
}

func mTImpl(s *Scope, self *Tensor) *Tensor {
	if self.Rank() == 0 {
		return Alias(s, self)
	}
	requireMatrixRank("the input", self)
	return Transpose(s, self, -2, -1)
}

func movedimImpl(s *Scope, self *Tensor, source, destination []int) *Tensor {
	rank := self.Rank()
	if len(source) != len(destination) {
		panic(errs.New(errs.Runtime, "source %s and destination %s differ in length",
			strides.Format(source), strides.Format(destination)))
	}
	moved, filled := dimsOf(source, rank), dimsOf(destination, rank)
	if rank == 0 {
		return Alias(s, self)
	}
	rest, order := slices.DeleteFunc(upTo(rank), moved.has), make([]int, rank)
	for i, dim := range destination {
		order[strides.Dim(dim, rank)] = source[i]
	}
	for dim := range order {
		if !filled.has(dim) {
			order[dim], rest = rest[0], rest[1:]
		}
	}
	return Permute(s, self, order)
}

func expandImpl(s *Scope, self *Tensor, size []int) *Tensor {
	shape, lead := slices.Clone(size), len(size)-self.Rank()
	for dim := max(lead, 0); dim < len(shape); dim++ {
		if shape[dim] == -1 {
			shape[dim] = self.Shape()[dim-lead]
		}
	}
	return s.Expand(self, shape)
}

func broadcastTensorsImpl(s *Scope, tensors []*Tensor) []*Tensor {
	engine.Require(tensors...)
	var shape []int
	for _, t := range tensors {
		shape = strides.Broadcast(shape, t.Shape())
	}
	expanded := make([]*Tensor, len(tensors))
	for i, t := range tensors {
		if expanded[i] = t; !slices.Equal(t.Shape(), shape) {
			expanded[i] = s.Expand(t, shape)
		}
	}
	return expanded
}

func aliasImpl(s *Scope, self *Tensor) *Tensor  { return s.Internal().View(self, self.Geometry()) }
func detachImpl(s *Scope, self *Tensor) *Tensor { return s.Detach(self) }

func asStridedImpl(s *Scope, self *Tensor, size, stride []int, offset *int) *Tensor {
	g := engine.Geometry{Shape: size, Strides: stride, Offset: self.Offset()}
	if offset != nil {
		if g.Offset = *offset - s.Internal().UnseenOffset(self); g.Offset < 0 && *offset >= 0 {
			s.Internal().RefuseTracing("reach before an argument's first element")
		}
	}
	return s.AsStrided(self, g)
}

func diagonalImpl(s *Scope, self *Tensor, offset, a, b int) *Tensor {
	a, b = strides.Dim(a, self.Rank()), strides.Dim(b, self.Rank())
	if a == b {
		panic(errs.New(errs.Runtime, "dim1 and dim2 must differ, got %d twice", a))
	}
	matrices := Movedim(s, self, []int{a, b}, []int{-2, -1})
	if offset >= 0 {
		matrices = Slice(s, matrices, -1, offset, matrices.Size(-1), 1)
	} else {
		matrices = Slice(s, matrices, -2, -max(offset, -matrices.Size(-2)), matrices.Size(-2), 1)
	}
	return mainDiagonalOp(s, matrices)
}

func mainDiagonalImpl(s *Scope, self *Tensor) *Tensor {
	rows, steps := self.Rank()-2, self.Strides()
	shape := withSize(self.Shape()[:rows+1], rows, min(self.Size(-2), self.Size(-1)))
	return restrided(s, self, shape, withSize(steps[:rows+1], rows, steps[rows]+steps[rows+1]))
}

func undiagonal(s *Scope, values *Tensor, shape []int) *Tensor {
	whole := s.Zeros(shape, values.Options())
	s.CopyFrom(mainDiagonalOp(s, whole), values, false)
	return whole
}
