package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// These rearrange a sparse tensor's entries. All give a copy in the COO layout, but for the
// transpose of a CSR or CSC matrix.

func transposeSparse(s *Scope, self *Tensor, a, b int) *Tensor {
	a, b = strides.Dim(a, self.Rank()), strides.Dim(b, self.Rank())
	if isCompressed(self) && a+b == 1 {
		return flipCompressed(s, self)
	}
	order := upTo(self.Rank())
	if a != b {
		order[a], order[b] = b, a
	}
	return permuteSparse(s, self, order)
}

func tSparse(s *Scope, self *Tensor) *Tensor {
	if self.Rank() > 2 {
		panic(errs.New(errs.Runtime, "expected at most 2 dimensions, got shape %s", shapeOf(self)))
	}
	return transposeSparse(s, self, 0, -1)
}

func tReversedSparse(s *Scope, self *Tensor) *Tensor { return tReversedImpl(s, self) }
func mTSparse(s *Scope, self *Tensor) *Tensor        { return mTImpl(s, self) }

// outline returns a dense tensor like t that takes no memory, on which a dense operator can check
// its arguments and work out its result's shape.
func outline(s *Scope, t *Tensor) *Tensor { return s.Expand(s.Empty(nil, t.Options()), t.Shape()) }

func permuteSparse(s *Scope, self *Tensor, dims []int) *Tensor {
	shape := Permute(s, outline(s, self), dims).Shape()
	e, rank := entriesOf(s, s.Detach(self)), sparseRank(self)
	var rows []*Tensor
	denseOrder := []int{0}
	for i, dim := range dims {
		switch dim = strides.Dim(dim, len(dims)); {
		case i < rank != (dim < rank):
			panic(errs.New(errs.Runtime, "a sparse dimension can't be swapped with a dense one"))
		case i < rank:
			rows, e.Coalesced = append(rows, Select(s, e.Indices, 0, dim)), e.Coalesced && dim == i
		default:
			denseOrder = append(denseOrder, dim-rank+1)
		}
	}
	if rank > 0 {
		e.Indices = Stack(s, rows, 0)
	}
	values := packedCopy(s, Permute(s, e.Values, denseOrder))
	result := s.Internal().NewSparse(sparseEntries{Indices: e.Indices, Values: values, Coalesced: e.Coalesced}, shape)
	if s.Tracks(self) {
		// The whole gradient goes back, and not only that of the entries.
		node, dims := s.NewNode("PermuteBackward0", self), slices.Clone(dims)
		node.TakesSparse = true
		node.Backward = func(s *Scope, b *engine.Backward) { b.Set(0, unpermute(s, b.Grad(0), dims)) }
		node.Attach(result)
	}
	return result
}

func unsqueezeSparse(s *Scope, self *Tensor, dim int) *Tensor {
	dim = strides.Dim(dim, self.Rank()+1)
	return linearly(s, "UnsqueezeBackward0", self, func(t *Tensor) *Tensor { return unsqueezeEntries(s, t, dim) },
		nil, func(s *Scope, grad, _ *Tensor) *Tensor { return Select(s, grad, dim, 0) })
}

func unsqueezeEntries(s *Scope, self *Tensor, dim int) *Tensor {
	e, rank := entriesOf(s, self), sparseRank(self)
	if dim <= rank {
		zeros := s.Zeros(e.Indices.Shape()[1:], e.Indices.Options())
		e.Indices = Stack(s, slices.Insert(Unbind(s, e.Indices, 0), dim, zeros), 0)
	} else {
		e.Values = Unsqueeze(s, e.Values, dim-rank+1)
	}
	return assemble(s, sparseEntries{Indices: e.Indices, Values: e.Values, Coalesced: e.Coalesced}, inserted(self.Shape(), dim, 1))
}

func catSparse(s *Scope, tensors []*Tensor, dim int) *Tensor {
	var outlines []*Tensor
	for _, t := range tensors {
		if !t.IsSparse() || t.Rank() != tensors[0].Rank() || sparseRank(t) != sparseRank(tensors[0]) {
			panic(errs.New(errs.Runtime, "a sparse tensor joins only others with as many sparse and dense dimensions"))
		}
		outlines = append(outlines, outline(s, t))
	}
	model, length, _, dim := joinedShape(outlines, dim)
	shape := withSize(model, dim, length)
	if !slices.ContainsFunc(tensors, func(t *Tensor) bool { return takesWholeGradient(s, t) }) {
		return joinEntries(s, tensors, shape, dim)
	}
	starts, detached := []int{0}, make([]*Tensor, len(tensors))
	for i, t := range tensors {
		starts, detached[i] = append(starts, starts[i]+t.Size(dim)), s.Detach(t)
	}
	node, result := s.NewNode("CatBackward0", tensors...), joinEntries(s, detached, shape, dim)
	node.TakesSparse = true
	node.Backward = func(s *Scope, b *engine.Backward) {
		for i, end := range starts[1:] {
			if grad := b.Grad(0); b.Needs(i) {
				b.Set(i, IndexSelect(s, grad, dim, sequence(s, end-starts[i], dtype.Int(starts[i]), one, indexOptions(grad))))
			}
		}
	}
	node.Attach(result)
	return result
}

func joinEntries(s *Scope, tensors []*Tensor, shape []int, dim int) *Tensor {
	var indices, values []*Tensor
	rank, start := sparseRank(tensors[0]), 0
	for _, t := range tensors {
		e := entriesOf(s, t)
		if dim < rank {
			e.Indices = packedCopy(s, e.Indices)
			AddInPlace(s, Select(s, e.Indices, 0, dim), number(s, start), one)
		} else {
			padded := s.Zeros(inserted(shape[rank:], 0, e.Values.Size(0)), t.Options())
			s.CopyFrom(Narrow(s, padded, dim-rank+1, start, t.Size(dim)), e.Values, false)
			e.Values = padded
		}
		indices, values, start = append(indices, e.Indices), append(values, e.Values), start+t.Size(dim)
	}
	return assemble(s, sparseEntries{Indices: Cat(s, indices, 1), Values: Cat(s, values, 0)}, shape)
}

func stackSparse(s *Scope, tensors []*Tensor, dim int) *Tensor {
	raised := make([]*Tensor, len(tensors))
	for i, t := range tensors {
		raised[i] = Unsqueeze(s, t, dim)
	}
	return Cat(s, raised, dim)
}

// equalPairs lists every pair of places at which two vectors of indices hold the same one.
func equalPairs(s *Scope, a, b *Tensor) (inA, inB *Tensor) {
	if a.Numel() == 0 || b.Numel() == 0 {
		none := s.Empty([]int{0}, a.Options())
		return none, none
	}
	sorted, order := Sort(s, b, 0, false, true)
	first, end := Searchsorted(s, sorted, a, false, false, "", nil), Searchsorted(s, sorted, a, false, true, "", nil)
	counts := minus(s, end, first)
	inA = RepeatInterleavePositions(s, counts, nil)
	shifts := minus(s, end, Cumsum(s, counts, 0, dtype.None))
	pairs := Arange(s, dtype.Int(0), dtype.Int(inA.Numel()), one, a.Options())
	return inA, IndexSelect(s, order, 0, plus(s, pairs, IndexSelect(s, shifts, 0, inA)))
}

func indexSelectSparse(s *Scope, self *Tensor, dim int, index *Tensor) *Tensor {
	engine.Require(index)
	dim, index = existingDim(self, dim), atLeastVector(s, asIndex(s, index, self))
	requireRank("the index", index, 1)
	size := number(s, self.Size(dim))
	if index = Where(s, Lt(s, index, number(s, 0)), plus(s, index, size), index); !holds(s, Ge(s, index, number(s, 0))) || !holds(s, Lt(s, index, size)) {
		panic(errs.New(errs.Index, "an index is out of range for dimension %d, of size %d", dim, self.Size(dim)))
	}
	shape := self.Shape()
	return linearly(s, "IndexSelectBackward0", self, func(t *Tensor) *Tensor { return selectEntries(s, t, dim, index) },
		index, func(s *Scope, grad, index *Tensor) *Tensor { return returnSlices(s, grad, shape, dim, index) })
}

// returnSlices is the transpose of index_select, in any layout.
func returnSlices(s *Scope, parts *Tensor, shape []int, dim int, index *Tensor) *Tensor {
	if !parts.IsSparse() {
		return addSlicesToZeros(s, parts, shape, dim, index)
	}
	e, rank := entriesOf(s, parts), sparseRank(parts)
	if dim < rank {
		rows := Unbind(s, e.Indices, 0)
		rows[dim] = IndexSelect(s, index, 0, rows[dim])
		e.Indices = Stack(s, rows, 0)
	} else {
		e.Values = addSlicesToZeros(s, e.Values, inserted(shape[rank:], 0, e.Values.Size(0)), dim-rank+1, index)
	}
	return assemble(s, sparseEntries{Indices: e.Indices, Values: e.Values}, shape)
}

func selectEntries(s *Scope, self *Tensor, dim int, index *Tensor) *Tensor {
	e, rank := entriesOf(s, self), sparseRank(self)
	if dim < rank {
		kept, places := equalPairs(s, Select(s, e.Indices, 0, dim), index)
		e.Indices, e.Values = IndexSelect(s, e.Indices, 1, kept), IndexSelect(s, e.Values, 0, kept)
		s.Internal().Copy(Select(s, e.Indices, 0, dim), places, false)
	} else {
		e.Values = IndexSelect(s, e.Values, dim-rank+1, index)
	}
	return assemble(s, sparseEntries{Indices: e.Indices, Values: e.Values}, withSize(self.Shape(), dim, index.Numel()))
}

// selectSparse gives a dense result once no sparse dimension is left.
func selectSparse(s *Scope, self *Tensor, dim, index int) *Tensor {
	picked := IndexSelect(s, self, dim, Full(s, nil, dtype.Int(index), indexOptions(self)))
	return linearly(s, "SelectBackward0", picked, func(t *Tensor) *Tensor { return SumDim(s, t, []int{dim}, false, t.DType()) },
		nil, func(s *Scope, grad, _ *Tensor) *Tensor { return Unsqueeze(s, grad, dim) })
}

func getSparse(s *Scope, self *Tensor, subscripts []Subscript) *Tensor {
	requireIndexCount(self, len(subscripts))
	dim := 0
	for _, sub := range subscripts {
		switch {
		case sub.kind == atIndex:
			self = Select(s, self, dim, sub.start)
		case sub == Range(0, End, 1):
			dim++
		default:
			panic(errs.New(errs.NotImplemented, "a sparse tensor's subscripts must be integers or ':': use index_select()"))
		}
	}
	return self
}
