package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

func packedCopies(s *Scope, views []*Tensor) []*Tensor {
	for i, view := range views {
		views[i] = packedCopy(s, view)
	}
	return views
}

// sliceBetween is Slice with bounds that may be left out.
func sliceBetween(s *Scope, self *Tensor, dim int, start, end *int, step int) *Tensor {
	if step <= 0 {
		panic(errs.New(errs.Runtime, "step must be positive, got %d", step))
	}
	return Slice(s, self, dim, valueOr(start, 0), valueOr(end, End), step)
}

// replaceView writes src, which must have its very shape, to a view.
func replaceView(s *Scope, view, src *Tensor) {
	if !slices.Equal(view.Shape(), src.Shape()) {
		panic(errs.New(errs.Runtime, "expected a src of shape %s, got %s", shapeOf(view), shapeOf(src)))
	}
	s.CopyFrom(view, src, false)
}

func selectScatterImpl(s *Scope, self, src *Tensor, dim, index int) *Tensor {
	result := s.Clone(self, engine.PreserveFormat)
	replaceView(s, Select(s, result, dim, index), src)
	return result
}

func sliceScatterImpl(s *Scope, self, src *Tensor, dim int, start, end *int, step int) *Tensor {
	result := s.Clone(self, engine.PreserveFormat)
	replaceView(s, sliceBetween(s, result, dim, start, end, step), src)
	return result
}

func diagonalScatterImpl(s *Scope, self, src *Tensor, offset, a, b int) *Tensor {
	result := s.Clone(self, engine.PreserveFormat)
	replaceView(s, Diagonal(s, result, offset, a, b), src)
	return result
}

func asStridedScatterImpl(s *Scope, self, src *Tensor, size, stride []int, offset *int) *Tensor {
	if strides.Repeats(self.Shape(), self.Strides()) {
		self = packedCopy(s, self)
	}
	if offset == nil {
		offset = new(self.Offset())
	}
	// The view may lie anywhere in the storage, so all of that is copied.
	if s.Internal().UnseenOffset(self) != 0 {
		s.Internal().RefuseTracing("copy the storage of an argument that is a slice")
	}
	held := self.Internal().Storage().Bytes / self.DType().Size()
	storage := packedCopy(s, AsStrided(s, self, []int{held}, []int{1}, new(0)))
	replaceView(s, AsStrided(s, storage, size, stride, offset), src)
	return s.AsStrided(storage, self.Geometry())
}
