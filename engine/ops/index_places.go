package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// places is an array of elements of a tensor, picked by indices. Every indexing operator is one
// way of laying it out, followed by a read or a write.
type places struct {
	of    *Tensor
	shape []int
	// steps are the tensor's strides along shape, with 0 in the dimensions that indices choose.
	steps   []int
	indices []engine.InternalIndexOperand
	// In advanced indexing, the indices choose the dimensions of shape from first up to end.
	first, end int
	// wrap lets a negative index count from the end.
	wrap       bool
	outOfRange errs.Kind
}

// pick adds indices, with the given strides along shape, that choose along a dimension.
func (p *places) pick(dim int, index *Tensor, steps []int) {
	size, step := 1, 0
	if p.of.Rank() > 0 {
		size, step = p.of.Size(dim), p.of.Strides()[dim]
	}
	if size == 0 && strides.Count(p.shape) > 0 {
		panic(errs.New(p.outOfRange, "can't index dimension %d, which has size 0", dim))
	}
	p.indices = append(p.indices, engine.InternalIndexOperand{Operand: operandOf(index).As(p.shape, steps), Dim: dim, Size: size, Step: step})
}

func (p *places) launch(dense *Tensor, steps []int) engine.InternalIndexing {
	return engine.InternalIndexing{
		Dense: operandOf(dense).As(p.shape, steps), Indexed: operandOf(p.of).As(p.shape, p.steps),
		Indices: p.indices, Wrap: p.wrap, OutOfRange: p.outOfRange,
	}
}

func (p *places) read(s *Scope) *Tensor { return p.readInto(s, s.Empty(p.shape, p.of.Options())) }

// resultStrides keeps the order that the dimensions have in the tensor, and then in the indices.
func (p *places) resultStrides() []int {
	if len(p.shape) < 2 {
		return strides.Contiguous(p.shape)
	}
	operands := [][]int{p.steps}
	for _, index := range p.indices {
		// An index is viewed with size 1 in the other dimensions, which have strides where the result's size is 1 too.
		picked, shape := p.shape[p.first:p.end], withLeadingOnes(nil, len(p.shape))
		copy(shape[p.first:], picked)
		steps, _ := strides.View(picked, index.Operand.Strides[p.first:p.end], shape)
		operands = append(operands, strides.Expand(shape, steps, p.shape))
	}
	return strides.InOrder(p.shape, strides.Order(p.shape, operands...))
}

func (p *places) readInto(s *Scope, result *Tensor) *Tensor {
	if result.Numel() > 0 {
		s.Internal().Gather(p.launch(result, result.Strides()))
	}
	return result
}

func (p *places) requireSource(source *Tensor) {
	if !slices.Equal(source.Shape(), p.shape) {
		panic(errs.New(errs.Runtime, "expected a source of shape %s, got %s", strides.Format(p.shape), shapeOf(source)))
	}
}

// write stores or adds values, which broadcast to the places.
func (p *places) write(s *Scope, values *Tensor, accumulate bool) {
	if values.IsNumber() {
		requireFits(s.Item(values), p.of.DType())
		values = s.Convert(values, engine.Conversion{DType: p.of.DType(), Device: p.of.Device()})
	}
	requireAlike(p.of, values)
	if !strides.ExpandsTo(values.Shape(), p.shape) {
		panic(errs.New(errs.Runtime, "values of shape %s don't broadcast to the indexed shape %s",
			shapeOf(values), strides.Format(p.shape)))
	}
	if strides.Count(p.shape) > 0 {
		values = apartFrom(s, values, p.of)
		steps := strides.Expand(values.Shape(), values.Strides(), p.shape)
		s.Internal().Scatter(p.launch(values, steps), accumulate)
	}
}

// asIndex returns a tensor of indices into self as kernels take it.
func asIndex(s *Scope, index, self *Tensor) *Tensor {
	if d := index.DType(); d != dtype.Int64 && d != dtype.Int32 && index.Numel() > 0 {
		panic(errs.New(errs.Runtime, "indices must be int64 or int32, got %s", d).WithIf(d.IsFloat(), errs.FloatIndex))
	}
	requireSameDevice(self, index)
	return apartFrom(s, s.Cast(index, dtype.Int64), self)
}

// placesAlong lays out gather and scatter: index's own positions, but for its value along dim.
func placesAlong(s *Scope, self *Tensor, dim int, index *Tensor) *places {
	dim, index = strides.Dim(dim, self.Rank()), asIndex(s, index, self)
	p := &places{of: self, shape: index.Shape(), steps: make([]int, index.Rank())}
	if index.Numel() == 0 {
		return p
	}
	fits := max(index.Rank(), 1) == max(self.Rank(), 1)
	for other := 0; fits && other < index.Rank(); other++ {
		if other != dim {
			fits, p.steps[other] = index.Size(other) <= self.Size(other), self.Strides()[other]
		}
	}
	if !fits {
		panic(errs.New(errs.Runtime, "an index of shape %s doesn't fit in shape %s outside dimension %d",
			shapeOf(index), shapeOf(self), dim))
	}
	p.pick(dim, index, index.Strides())
	return p
}

// placesOfSlices lays out index_select and its kin: whole slices, picked by a vector.
func placesOfSlices(s *Scope, self *Tensor, dim int, index *Tensor) *places {
	if index.Rank() > 1 {
		panic(errs.New(errs.Index, "expected a vector of indices, got shape %s", shapeOf(index)))
	}
	dim, index = strides.Dim(dim, self.Rank()), atLeastVector(s, asIndex(s, index, self))
	self = atLeastVector(s, self)
	p := &places{
		of: self, shape: withSize(self.Shape(), dim, index.Numel()), steps: withSize(self.Strides(), dim, 0),
		outOfRange: errs.Index,
	}
	p.pick(dim, index, withSize(make([]int, self.Rank()), dim, index.Strides()[0]))
	return p
}

// placesOfIndices lays out advanced indexing. The shape that the indices broadcast to stands where
// the indexed dimensions stood if those are adjacent, and otherwise in front.
func placesOfIndices(s *Scope, self *Tensor, indices []*Tensor) *places {
	p := &places{of: self, wrap: true, outOfRange: errs.Index}
	var picked, dims []int
	for dim, size := range self.Shape() {
		if dim >= len(indices) || indices[dim] == nil {
			p.shape, p.steps = append(p.shape, size), append(p.steps, self.Strides()[dim])
		} else {
			picked, dims = broadcastIndices(s, picked, indices[dim].Shape()), append(dims, dim)
		}
	}
	at := 0
	if len(dims) > 0 && dims[len(dims)-1]-dims[0] == len(dims)-1 {
		at = dims[0]
	}
	whole := len(p.shape)
	p.first, p.end = at, at+len(picked)
	p.shape, p.steps = slices.Insert(p.shape, at, picked...), slices.Insert(p.steps, at, make([]int, len(picked))...)
	strides.Validate(p.shape)
	for _, dim := range dims {
		index := apartFrom(s, indices[dim], self)
		p.pick(dim, index, slices.Insert(make([]int, whole), at, strides.Expand(index.Shape(), index.Strides(), picked)...))
	}
	return p
}

func broadcastIndices(s *Scope, a, b []int) (shape []int) {
	if err := s.Try(func() { shape = strides.Broadcast(a, b) }); err != nil {
		panic(errs.New(errs.Index, "indices of shapes %s and %s don't broadcast", strides.Format(a), strides.Format(b)))
	}
	return shape
}
