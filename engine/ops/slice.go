package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/cpu/memory"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

func selectImpl(s *Scope, self *Tensor, dim, index int) *Tensor {
	dim = existingDim(self, dim)
	index = positionIn(self.Size(dim), dim, index)
	return s.Internal().View(self, engine.Geometry{
		Shape: without(self.Shape(), dim), Strides: without(self.Strides(), dim),
		Offset: self.Offset() + index*self.Strides()[dim],
	})
}

func positionIn(size, dim, index int) int {
	if index < -size || index >= size {
		panic(errs.New(errs.Index, "index %d is out of range for dimension %d, of size %d", index, dim, size))
	}
	if index < 0 {
		return index + size
	}
	return index
}

// rangeIn returns where start:end:step begins in a dimension, how many positions it has, and how far apart they are.
func rangeIn(size, start, end, step int) (first, count, gap int) {
	if step <= 0 {
		panic(errs.New(errs.Value, "a slice's step must be positive, got %d: use flip() to reverse", step))
	}
	bound := func(at int) int {
		if at < 0 {
			return max(at+size, 0)
		}
		return min(at, size)
	}
	first, gap = bound(start), min(step, max(size, 1))
	if count = max(bound(end)-first, 0); gap > 1 {
		count = strides.CeilDiv(count, gap)
	}
	return first, count, gap
}

func sliceImpl(s *Scope, self *Tensor, dim, start, end, step int) *Tensor {
	dim = existingDim(self, dim)
	first, count, gap := rangeIn(self.Size(dim), start, end, step)
	steps := self.Strides()
	offset := self.Offset() + first*steps[dim]
	if gap != 1 {
		steps = withSize(steps, dim, steps[dim]*gap)
	}
	return s.Internal().View(self, engine.Geometry{Shape: withSize(self.Shape(), dim, count), Strides: steps, Offset: offset})
}

func unselect(s *Scope, part *Tensor, shape []int, dim, index int) *Tensor {
	whole := s.Zeros(shape, part.Options())
	s.CopyFrom(Select(s, whole, dim, index), part, false)
	return whole
}

func unslice(s *Scope, part *Tensor, shape []int, dim, start, end, step int) *Tensor {
	if slices.Equal(part.Shape(), shape) {
		return part
	}
	whole := s.Zeros(shape, part.Options())
	s.CopyFrom(Slice(s, whole, dim, start, end, step), part, false)
	return whole
}

func narrowImpl(s *Scope, self *Tensor, dim, start, length int) *Tensor {
	requireDimensions(self)
	size := self.Size(dim)
	if start < -size || start > size {
		panic(errs.New(errs.Index, "start %d is out of range for a dimension of size %d", start, size))
	}
	if start < 0 {
		start += size
	}
	if length < 0 || length > size-start {
		panic(errs.New(errs.Runtime, "length %d from position %d doesn't fit a dimension of size %d", length, start, size))
	}
	return Slice(s, self, dim, start, start+length, 1)
}

// maxPieces bounds how many views one call returns, since each takes memory even if it is empty.
const maxPieces = 1 << 26

// A view takes about so many bytes, with its Python object, and so much work. It launches no kernel,
// so a loop that makes many has to spend that itself, to be interrupted.
const pieceBytes, pieceCost = 512, 1 << 10

// equalPieces returns count copies of size.
func equalPieces(size, count int) []int {
	if count > maxPieces {
		panic(errs.New(errs.Runtime, "can't split a tensor into %d pieces: the limit is %d", count, maxPieces))
	}
	memory.Require(count, pieceBytes)
	return slices.Repeat([]int{size}, count)
}

func splitImpl(s *Scope, self *Tensor, each, dim int) []*Tensor {
	requireDimensions(self)
	size := self.Size(dim)
	if each < 0 || each == 0 && size > 0 {
		panic(errs.New(errs.Runtime, "can't split a dimension of size %d into pieces of size %d", size, each))
	}
	each = max(min(each, size), 1)
	sizes := equalPieces(each, size/each)
	if size%each != 0 || size == 0 {
		sizes = append(sizes, size%each)
	}
	return pieces(s, "SplitBackward0", self, sizes, dim)
}

func splitSizesImpl(s *Scope, self *Tensor, sizes []int, dim int) []*Tensor {
	requireDimensions(self)
	left := self.Size(dim)
	for _, size := range sizes {
		if left -= size; size < 0 || left < 0 {
			left = -1
			break
		}
	}
	if left != 0 {
		panic(errs.New(errs.Runtime, "the sizes %s don't add up to the dimension's size, %d", strides.Format(sizes), self.Size(dim)))
	}
	return pieces(s, "SplitWithSizesBackward0", self, sizes, dim)
}

func chunkImpl(s *Scope, self *Tensor, chunks, dim int) []*Tensor {
	requireDimensions(self)
	if chunks <= 0 {
		panic(errs.New(errs.Runtime, "the number of chunks must be positive, got %d", chunks))
	}
	if size := self.Size(dim); size > 0 {
		return Split(s, self, (size-1)/chunks+1, dim)
	}
	return pieces(s, "SplitBackward0", self, equalPieces(0, chunks), dim)
}

func pieces(s *Scope, node string, self *Tensor, sizes []int, dim int) []*Tensor {
	views, start := make([]*Tensor, len(sizes)), 0
	for i, size := range sizes {
		s.Internal().Context().Spend(pieceCost)
		views[i] = sliceImpl(s, self, dim, start, start+size, 1)
		start += size
	}
	return joinedBy(s, node, self, views, func(s *Scope, grads []*Tensor) *Tensor { return Cat(s, grads, dim) })
}

func unbindImpl(s *Scope, self *Tensor, dim int) []*Tensor {
	views := make([]*Tensor, len(equalPieces(1, self.Size(existingDim(self, dim)))))
	for i := range views {
		s.Internal().Context().Spend(pieceCost)
		views[i] = selectImpl(s, self, dim, i)
	}
	return joinedBy(s, "UnbindBackward0", self, views, func(s *Scope, grads []*Tensor) *Tensor { return Stack(s, grads, dim) })
}

// joinedBy gives views that partition self one node, so that their gradients are joined in one step.
func joinedBy(s *Scope, name string, self *Tensor, views []*Tensor, join func(*Scope, []*Tensor) *Tensor) []*Tensor {
	var node *engine.Node
	if count := len(views); s.Tracks(self) {
		node = s.NewNode(name, self)
		node.Backward = func(s *Scope, b *engine.Backward) {
			grads := make([]*Tensor, count)
			for i := range grads {
				grads[i] = b.Grad(i)
			}
			b.Set(0, join(s, grads))
		}
	}
	node.Internal().AttachViews(views)
	return views
}
