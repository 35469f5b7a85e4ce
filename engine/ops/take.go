package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

func requireLongIndex(self, index *Tensor) {
	if requireSameDevice(self, index); index.DType() != dtype.Int64 {
		panic(errs.New(errs.Runtime, "indices must be int64, got %s", index.DType()).
			WithIf(index.DType().IsFloat(), errs.FloatIndex))
	}
}

func takeImpl(s *Scope, self, index *Tensor) *Tensor {
	requireLongIndex(self, index)
	if index = s.Contiguous(index); picksFewUnpacked(self, index) {
		return Index(s, self, coordinatesIn(s, self, index))
	}
	return Index(s, Flatten(s, self, 0, -1), []*Tensor{index})
}

// picksFewUnpacked reports whether coordinates cost less than the copy that flat positions in t would need.
func picksFewUnpacked(t, index *Tensor) bool {
	const elementsPerCoordinate = 16
	return t.Rank() > 1 && !t.Internal().IsRowMajor() && index.Numel() < t.Numel()/(elementsPerCoordinate*t.Rank())
}

// coordinatesIn turns row-major positions in t, which may count from the end, into an index for each dimension.
func coordinatesIn(s *Scope, t, index *Tensor) []*Tensor {
	// Reading a vector of t's length, with no memory of its own, reports a bad position as it was given.
	Index(s, s.Expand(s.Zeros(nil, engine.Options{DType: dtype.Bool, Device: t.Device()}), []int{t.Numel()}), []*Tensor{index})
	coordinates := make([]*Tensor, t.Rank())
	for dim := t.Rank() - 1; dim > 0; dim-- {
		size := number(s, t.Size(dim))
		coordinates[dim], index = Remainder(s, index, size), FloorDivide(s, index, size)
	}
	coordinates[0] = index
	return coordinates
}

func takeAlongDimImpl(s *Scope, self, indices *Tensor, along *int) *Tensor {
	requireLongIndex(self, indices)
	if along == nil {
		return Gather(s, Flatten(s, self, 0, -1), 0, Flatten(s, indices, 0, -1), false)
	}
	if self.Rank() != indices.Rank() {
		panic(errs.New(errs.Runtime, "shapes %s and %s differ in their number of dimensions", shapeOf(self), shapeOf(indices)))
	}
	dim := existingDim(self, *along)
	size, shape := self.Size(dim), strides.Broadcast(withSize(self.Shape(), dim, 1), indices.Shape())
	indices = Add(s, indices, Lt(s, indices, number(s, 0)), dtype.Int(size))
	return Gather(s, s.Expand(self, withSize(shape, dim, size)), dim, s.Expand(indices, shape), false)
}

func putImpl(s *Scope, self, index, source *Tensor, accumulate bool) {
	requireLongIndex(self, index)
	requireAlike(self, source)
	if index.Numel() != source.Numel() {
		panic(errs.New(errs.Index, "got %d indices for %d values", index.Numel(), source.Numel()))
	}
	switch source = Reshape(s, source, index.Shape()); {
	case self.Rank() == 1:
		placesOfIndices(s, self, []*Tensor{index}).write(s, source, accumulate)
	case picksFewUnpacked(self, index):
		placesOfIndices(s, self, coordinatesIn(s, self, index)).write(s, source, accumulate)
	default:
		packed := s.Contiguous(self)
		placesOfIndices(s, View(s, packed, []int{-1}), []*Tensor{index}).write(s, source, accumulate)
		if packed != self {
			s.Internal().Copy(self, packed, false)
		}
	}
}

// survivingPut returns grad without the elements that put overwrote.
func survivingPut(s *Scope, grad, index *Tensor, accumulate bool) *Tensor {
	if accumulate {
		return grad
	}
	return Put(s, grad, index, s.Zeros(index.Shape(), grad.Options()), false)
}

func maskedScatterImpl(s *Scope, self, mask, source *Tensor) *Tensor {
	requireMask(s, mask)
	requireSameDevice(self, mask)
	requireAlike(self, source)
	shape := strides.Broadcast(self.Shape(), mask.Shape())
	var chosen *Tensor
	if onMeta(mask) {
		chosen = s.Empty([]int{min(strides.Count(shape), source.Numel())}, indexOptions(mask))
	} else {
		chosen = WherePositions(s, Ravel(s, s.Expand(mask, shape)))[0]
	}
	if chosen.Numel() > source.Numel() {
		panic(errs.New(errs.Runtime, "the mask picks %d elements, but source has only %d", chosen.Numel(), source.Numel()))
	}
	values := Narrow(s, Flatten(s, source, 0, -1), 0, 0, chosen.Numel())
	return PutInPlace(s, packedCopy(s, s.Expand(self, shape)), chosen, values, false)
}

func nonzeroStaticImpl(s *Scope, self *Tensor, size, fill int) *Tensor {
	result := Full(s, []int{size, self.Rank()}, dtype.Int(fill), indexOptions(self))
	if onMeta(self) {
		return result
	}
	found := Nonzero(s, self)
	kept := min(size, found.Size(0))
	s.Internal().Copy(Narrow(s, result, 0, 0, kept), Narrow(s, found, 0, 0, kept), false)
	return result
}

func unravelIndexImpl(s *Scope, indices *Tensor, shape []int) []*Tensor {
	if !indices.DType().IsInteger() {
		panic(errs.New(errs.Type, "indices must be integers, got %s", indices.DType()))
	}
	if slices.ContainsFunc(shape, func(size int) bool { return size < 0 }) {
		panic(errs.New(errs.Value, "shape %s has a negative size", strides.Format(shape)))
	}
	if slices.Contains(shape, 0) && indices.Numel() > 0 {
		panic(errs.New(errs.Runtime, "shape %s has no positions", strides.Format(shape)))
	}
	coordinates, rest := make([]*Tensor, len(shape)), s.Cast(indices, dtype.Int64)
	for dim, size := range slices.Backward(shape) {
		coordinates[dim], rest = Remainder(s, rest, number(s, size)), FloorDivide(s, rest, number(s, size))
	}
	return coordinates
}
