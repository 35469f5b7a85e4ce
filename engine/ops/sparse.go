package ops

import (
	"math"
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// Three steps carry gradients across the sparse layouts: assemble, entriesOf and coalescing.
// Every other sparse operator is dense operators between the first two.

const assembledNode = "SparseCooTensorWithDimsAndTensorsBackward0"

// assemble makes a sparse tensor from entries whose values may have a history.
func assemble(s *Scope, e sparseEntries, shape []int) *Tensor {
	result := s.Internal().NewSparse(e, shape)
	if s.Tracks(e.Values) {
		node := s.NewNode(assembledNode, e.Values)
		node.TakesSparse = true
		node.Internal().SaveData(0, e.Indices)
		node.Backward = func(s *Scope, b *engine.Backward) { b.Set(0, valuesAt(s, b.Grad(0), b.Saved(0))) }
		node.Attach(result)
	}
	return result
}

// entriesOf returns a sparse tensor's entries, with its history on their values. Entries that share
// a position would each get that position's whole gradient, so with a history they are coalesced.
func entriesOf(s *Scope, t *Tensor) sparseEntries {
	if s.Tracks(t) {
		t = coalesced(s, t)
	}
	e := *storedEntries(t)
	e.Indices, e.Values = s.Detach(e.Indices), s.Detach(e.Values)
	s.Own(e.RowStarts)
	s.Own(e.Columns)
	if s.Tracks(t) {
		node, shape := s.NewNode("ValuesBackward0", t), t.Shape()
		node.Save(0, e.Indices)
		node.Backward = func(s *Scope, b *engine.Backward) {
			b.Set(0, assemble(s, sparseEntries{Indices: b.Saved(0), Values: b.Grad(0), Coalesced: true}, shape))
		}
		node.Attach(e.Values)
	}
	return e
}

func sparseRank(t *Tensor) int { return storedEntries(t).Indices.Size(0) }

// flatPositions returns each entry's position as one row-major offset.
func flatPositions(s *Scope, indices *Tensor, shape []int) *Tensor {
	flat := s.Zeros(indices.Shape()[1:], indices.Options())
	for dim, step := range strides.Contiguous(shape[:indices.Size(0)]) {
		AddInPlace(s, flat, Select(s, indices, 0, dim), dtype.Int(step))
	}
	return flat
}

// groupPositions numbers the distinct flat positions in increasing order. It returns the number of
// each position, and for each number the place of one position that has it.
func groupPositions(s *Scope, flat *Tensor) (groups, members *Tensor) {
	if flat.Numel() == 0 {
		return flat, flat
	}
	sorted, order := Sort(s, flat, 0, false, true)
	starts := runStarts(s, sorted, 0)
	return ScatterInPlace(s, sorted, 0, order, runNumbers(s, starts)), MaskedSelect(s, order, starts)
}

func coalesced(s *Scope, t *Tensor) *Tensor {
	e := *storedEntries(t)
	if e.Coalesced {
		return t
	}
	call := s.Enter("")
	groups, members := groupPositions(s, flatPositions(s, e.Indices, t.Shape()))
	sums := addSlicesToZeros(s, e.Values, withSize(e.Values.Shape(), 0, members.Numel()), 0, groups)
	result := s.Internal().NewSparse(sparseEntries{Indices: IndexSelect(s, e.Indices, 1, members), Values: sums, Coalesced: true}, t.Shape())
	s.Internal().PassGradient("CoalesceBackward0", result, t)
	call.Leave(result)
	return result
}

// valuesAt returns the values of t, in any layout, at the position in each column of indices.
func valuesAt(s *Scope, t, indices *Tensor) *Tensor {
	if !t.IsSparse() || sparseRank(t) != indices.Size(0) {
		if t = s.Dense(t); indices.Size(0) == 0 {
			return s.Expand(t, inserted(t.Shape(), 0, indices.Size(1)))
		}
		return s.Contiguous(Index(s, t, Unbind(s, indices, 0)))
	}
	e := entriesOf(s, t)
	held := e.Indices.Size(1)
	groups, members := groupPositions(s, flatPositions(s, Cat(s, []*Tensor{e.Indices, indices}, 1), t.Shape()))
	sums := addSlicesToZeros(s, e.Values, withSize(e.Values.Shape(), 0, members.Numel()), 0, Narrow(s, groups, 0, 0, held))
	return IndexSelect(s, sums, 0, Narrow(s, groups, 0, held, indices.Size(1)))
}

func sparseCooTensorImpl(s *Scope, indices, values *Tensor, size []int, isCoalesced bool) *Tensor {
	requireRank("indices", indices, 2)
	requireSameDevice(indices, values)
	if values = atLeastVector(s, values); indices.DType() != dtype.Int64 || indices.Size(1) != values.Size(0) {
		panic(errs.New(errs.Runtime, "expected int64 indices with a column for each of %d values, got %s %s",
			values.Size(0), indices.DType(), shapeOf(indices)))
	}
	rank := indices.Size(0)
	strides.Validate(make([]int, min(rank, strides.MaxRank+1)))
	needed := make([]int, rank)
	if indices.Numel() > 0 {
		if least := s.Item(Min(s, indices)).Int(); least < 0 {
			panic(errs.New(errs.Runtime, "the index %d is negative", least))
		}
		for dim, greatest := range engine.ToSlice[int64](s, Amax(s, indices, []int{1}, false)) {
			if greatest == math.MaxInt64 {
				panic(errs.New(errs.Runtime, "index %d is out of range for any dimension", greatest))
			}
			needed[dim] = int(greatest) + 1
		}
	}
	if size == nil {
		size = slices.Concat(needed, values.Shape()[1:])
	}
	if len(size) < rank || !slices.Equal(size[rank:], values.Shape()[1:]) {
		panic(errs.New(errs.Runtime, "size %s doesn't fit %d sparse dimensions and values of shape %s", strides.Format(size), rank, shapeOf(values)))
	}
	for dim := range rank {
		if needed[dim] > size[dim] {
			panic(errs.New(errs.Runtime, "index %d is out of range for dimension %d, of size %d", needed[dim]-1, dim, size[dim]))
		}
	}
	return assemble(s, sparseEntries{Indices: indices, Values: values, Coalesced: isCoalesced || values.Size(0) < 2}, size)
}

// SparseZeros returns a COO tensor with no entries, sparse in every dimension.
func SparseZeros(s *Scope, shape []int, options engine.Options) *Tensor {
	values := s.Empty([]int{0}, engine.Options{DType: options.DType, Device: options.Device})
	result := s.Internal().NewSparse(sparseEntries{Indices: s.Empty([]int{len(shape), 0}, indexOptions(values)), Values: values, Coalesced: true}, shape)
	finishFactory(result, options)
	return result
}

func toSparseImpl(s *Scope, self *Tensor, dims *int) *Tensor {
	if self.IsSparse() {
		if dims != nil && *dims != sparseRank(self) {
			panic(errs.New(errs.Runtime, "can't change the number of sparse dimensions from %d to %d", sparseRank(self), *dims))
		}
		if self.Layout() == engine.SparseCOO {
			return self
		}
		return linearly(s, "ToSparseBackward1", self, func(t *Tensor) *Tensor {
			e := entriesOf(s, t)
			return assemble(s, sparseEntries{Indices: e.Indices, Values: e.Values, Coalesced: e.Coalesced}, t.Shape())
		}, nil, unchanged)
	}
	rank := valueOr(dims, self.Rank())
	if rank < min(self.Rank(), 1) || rank > self.Rank() {
		panic(errs.New(errs.Runtime, "sparse_dim must be from 1 to %d, got %d", self.Rank(), rank))
	}
	held := Any(s, self, upTo(self.Rank())[rank:], false)
	indices := s.Contiguous(T(s, Nonzero(s, held)))
	values := s.Contiguous(valuesAt(s, s.Detach(self), indices))
	result := s.Internal().NewSparse(sparseEntries{Indices: indices, Values: values, Coalesced: true}, self.Shape())
	if s.Tracks(self) {
		node := s.NewNode("ToSparseBackward1", self)
		node.Backward = func(_ *Scope, b *engine.Backward) { b.Set(0, b.Grad(0)) }
		node.Attach(result)
	}
	return result
}

func toDenseImpl(s *Scope, self *Tensor) *Tensor {
	if !self.IsSparse() || !s.Tracks(self) {
		return s.Dense(self)
	}
	return s.Dense(sparseMaskedImpl(s, self))
}

func sparseMaskedImpl(s *Scope, self *Tensor) *Tensor {
	if !self.IsSparse() || !s.Tracks(self) {
		return self
	}
	return assemble(s, entriesOf(s, self), self.Shape())
}

func requireLayout(t *Tensor, layout engine.Layout) {
	if t.Layout() != layout {
		panic(errs.New(errs.Runtime, "expected a tensor in the %s layout, got %s", layout, t.Layout()))
	}
}

func coalesceImpl(s *Scope, self *Tensor) *Tensor {
	requireLayout(self, engine.SparseCOO)
	return coalesced(s, self)
}

func requireCoalesced(t *Tensor) {
	if t.Layout() == engine.SparseCOO && !storedEntries(t).Coalesced {
		panic(errs.New(errs.Runtime, "the tensor's entries may repeat: call coalesce() first"))
	}
}

func indicesImpl(s *Scope, self *Tensor) *Tensor {
	requireLayout(self, engine.SparseCOO)
	requireCoalesced(self)
	return s.Detach(storedEntries(self).Indices)
}

func valuesImpl(s *Scope, self *Tensor) *Tensor {
	requireCoalesced(self)
	return entriesOf(s, self).Values
}

func sparseMaskImpl(s *Scope, self, mask *Tensor) *Tensor {
	if !slices.Equal(self.Shape(), mask.Shape()) {
		panic(errs.New(errs.Runtime, "the mask's shape %s differs from %s", shapeOf(mask), shapeOf(self)))
	}
	requireSameDevice(self, mask)
	if self.IsSparse() {
		mask = coalesced(s, mask)
	}
	e := *storedEntries(mask)
	e.Values = valuesAt(s, self, e.Indices)
	return inLayoutOf(s, mask, assemble(s, e, self.Shape()))
}

func sparseEmbeddingGradient(s *Scope, grad *Tensor, shape []int, indices *Tensor, padding int) *Tensor {
	rows := s.Cast(Reshape(s, indices, []int{indices.Numel()}), dtype.Int64)
	values := Reshape(s, grad, []int{rows.Numel(), shape[1]})
	if padding >= 0 {
		kept := []*Tensor{Ne(s, rows, number(s, padding))}
		rows, values = Index(s, rows, kept), Index(s, values, kept)
	}
	return assemble(s, sparseEntries{Indices: Unsqueeze(s, rows, 0), Values: values, Coalesced: rows.Numel() < 2}, shape)
}
