package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

func isMask(t *Tensor) bool { return t.DType() == dtype.Bool || t.DType() == dtype.Uint8 }

// plainIndices returns one Int64 tensor on self's device, or nil, for each dimension that the
// indices cover. A mask becomes the positions where it holds.
func plainIndices(s *Scope, self *Tensor, indices []*Tensor) []*Tensor {
	return plainIndicesBy(s, self, indices, Nonzero)
}

func plainIndicesBy(s *Scope, self *Tensor, indices []*Tensor, nonzero func(*Scope, *Tensor) *Tensor) []*Tensor {
	var plain []*Tensor
	for _, index := range indices {
		if index == nil {
			plain = append(plain, nil)
			continue
		}
		if !index.Device().IsCPU() {
			requireSameDevice(self, index)
		}
		switch d, rest := index.DType(), self.Shape()[min(len(plain), self.Rank()):]; {
		case d == dtype.Int64 || d == dtype.Int32:
			plain = append(plain, s.Convert(index, engine.Conversion{DType: dtype.Int64, Device: self.Device()}))
		case !isMask(index):
			panic(errs.New(errs.Index, "an index must be an int64, int32, uint8 or bool tensor, got %s", d).
				WithIf(d.IsFloat(), errs.FloatIndex))
		case index.Rank() == 0 || index.Rank() > len(rest) || !slices.Equal(index.Shape(), rest[:index.Rank()]):
			panic(errs.New(errs.Index, "a mask of shape %s doesn't match shape %s from dimension %d on",
				shapeOf(index), shapeOf(self), len(plain)).WithIf(index.Numel() == self.Numel(), errs.ShapesDiffer))
		default:
			plain = append(plain, Unbind(s, moveTo(s, nonzero(s, index), self.Device()), 1)...)
		}
	}
	requireIndexCount(self, len(plain))
	return plain
}

// indicesToWrite is plainIndices for storing values. A mask on Meta is taken to pick as many places as
// the values need.
func indicesToWrite(s *Scope, self *Tensor, indices []*Tensor, values *Tensor) []*Tensor {
	if !onMeta(self) {
		return plainIndices(s, self, indices)
	}
	picked := 1
	guess := func(s *Scope, mask *Tensor) *Tensor {
		if !onMeta(mask) {
			return Nonzero(s, mask)
		}
		return s.Empty([]int{picked, mask.Rank()}, indexOptions(mask))
	}
	shape := placesOfIndices(s, self, plainIndicesBy(s, self, indices, guess)).shape
	for back := 1; back <= min(len(shape), values.Rank()); back++ {
		if size := values.Size(-back); shape[len(shape)-back] == 1 && size != 1 {
			picked = size
		}
	}
	return plainIndicesBy(s, self, indices, guess)
}

func requireIndexCount(self *Tensor, count int) {
	if count > self.Rank() {
		panic(errs.New(errs.Index, "got %d indices for a tensor of shape %s", count, shapeOf(self)).
			WithIf(self.Rank() == 0, errs.ScalarAsVector))
	}
}

// saveIndices saves plain indices in a node, and returns the function that reads them back. That returns
// the given ones instead if a mask among those has had its data replaced.
func saveIndices(s *Scope, node *engine.Node, plain, given []*Tensor) func(*engine.Backward) []*Tensor {
	count, followed := len(plain), 0
	for slot, index := range plain {
		node.Save(slot, index)
	}
	if slices.ContainsFunc(given, func(t *Tensor) bool { return s.Internal().CanFollow(t) && isMask(t) }) &&
		!slices.ContainsFunc(given, func(t *Tensor) bool { return t != nil && t.IsInference() }) {
		followed = len(given)
	}
	for i, index := range given[:followed] {
		node.Internal().Follow(count+2*i, index)
	}
	return func(b *engine.Backward) []*Tensor {
		isNew := false
		for i := range followed {
			isNew = isNew || node.Internal().HasNewData(count+2*i)
		}
		if !isNew {
			return savedTensors(b, count)
		}
		now := make([]*Tensor, followed)
		for i := range now {
			now[i] = b.Saved(count + 2*i)
		}
		return now
	}
}

func indexImpl(s *Scope, self *Tensor, given []*Tensor) *Tensor {
	indices := plainIndices(s, self, given)
	p := placesOfIndices(s, self, indices)
	result := p.readInto(s, s.EmptyStrided(p.shape, p.resultStrides(), self.Options()))
	if s.Tracks(self) {
		indexNode(s, self, indices, given).Attach(result)
	}
	return result
}

func indexNode(s *Scope, self *Tensor, plain, given []*Tensor) *engine.Node {
	node, shape := s.NewNode("IndexBackward0", self), self.Shape()
	saved := saveIndices(s, node, plain, given)
	node.Backward = func(s *Scope, b *engine.Backward) {
		b.Set(0, IndexPutInPlace(s, s.Zeros(shape, b.Grad(0).Options()), saved(b), b.Grad(0), true))
	}
	return node
}

func recordIndex(s *Scope, self *Tensor, indices []*Tensor) *engine.Node {
	return indexNode(s, self, indices, nil)
}

func indexPutNode(s *Scope, self, values *Tensor, plain, given []*Tensor, accumulate bool) *engine.Node {
	node := s.NewNode("IndexPutBackward0", self, values)
	saved := saveIndices(s, node, plain, given)
	node.Backward = func(s *Scope, b *engine.Backward) {
		if b.Needs(0) && accumulate {
			b.Set(0, b.Grad(0))
		} else if b.Needs(0) {
			b.Set(0, IndexPut(s, b.Grad(0), saved(b), number(s, 0), false))
		}
		if b.Needs(1) {
			b.Set(1, Index(s, b.Grad(0), saved(b)))
		}
	}
	return node
}

func recordIndexPut(s *Scope, self *Tensor, indices []*Tensor, values *Tensor, accumulate bool) *engine.Node {
	return indexPutNode(s, self, withoutSpareDims(s, values, 0), indices, nil, accumulate)
}

func indexPutImpl(s *Scope, self *Tensor, indices []*Tensor, values *Tensor, accumulate bool) *Tensor {
	return IndexPutInPlace(s, s.Clone(self, engine.PreserveFormat), indices, values, accumulate)
}

// IndexPutInPlace is [IndexPut] with the result stored in self.
func IndexPutInPlace(s *Scope, self *Tensor, indices []*Tensor, values *Tensor, accumulate bool) *Tensor {
	call := s.Enter("index_put_")
	engine.Require(self, values)
	if wrapped(self, values) || wrapped(indices...) {
		overwrite(s, self, IndexPut(s, self, indices, values, accumulate))
		call.Leave()
		return self
	}
	given := indices
	indices = indicesToWrite(s, self, given, values)
	p := placesOfIndices(s, self, indices)
	values = withoutSpareDims(s, values, len(p.shape))
	if values.Rank() == 0 && !values.IsNumber() {
		values = s.Convert(values, engine.Conversion{DType: self.DType(), Device: self.Device()})
	}
	var node *engine.Node
	if s.Tracks(self, values) {
		node = indexPutNode(s, self, values, indices, given, accumulate)
	}
	if accumulate {
		s.BeginWrite(self, node)
	} else {
		s.BeginFill(self, node)
	}
	p.write(s, values, accumulate)
	s.EndWrite(self, node)
	call.Leave()
	return self
}

// MaskedFillInPlace is [MaskedFill] with the result stored in self.
func MaskedFillInPlace(s *Scope, self, mask, value *Tensor) *Tensor {
	call := s.Enter("masked_fill_")
	engine.Require(self, mask, value)
	if strides.Repeats(self.Shape(), self.Strides()) {
		// Writing the unmasked elements back would undo the fill of those that share their address.
		requireMask(s, mask)
		requireRank("value", value, 0)
		IndexPutInPlace(s, self, []*Tensor{s.Expand(mask, self.Shape())}, value, false)
	} else {
		assign(s, self, MaskedFill(s, stable(s, self, mask, value), mask, value))
	}
	call.Leave()
	return self
}

// withoutSpareDims drops leading dimensions of size 1 until values has no more than rank.
func withoutSpareDims(s *Scope, values *Tensor, rank int) *Tensor {
	for values.Rank() > rank && values.Size(0) == 1 {
		values = Select(s, values, 0, 0)
	}
	return values
}
