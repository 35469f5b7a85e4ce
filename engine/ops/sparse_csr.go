package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// A CSR or CSC matrix keeps its entries' coordinates too, so the operators treat it as a COO one.
// A CSC matrix is stored as its transpose would be in CSR.

func isCompressed(t *Tensor) bool { return t.IsSparse() && t.Layout() != engine.SparseCOO }

func sparseCsrTensorImpl(s *Scope, starts, columns, values *Tensor, size []int) *Tensor {
	if starts.Rank() != 1 || columns.Rank() != 1 || values.Rank() == 0 {
		panic(errs.New(errs.NotImplemented, "a CSR or CSC tensor must be one matrix, whose indices are vectors"))
	}
	requireAlike(starts, columns)
	wide, count := asIndex(s, starts, values), values.Size(0)
	height := wide.Numel() - 1
	if height < 0 || s.Item(Select(s, wide, 0, 0)).Int() != 0 || s.Item(Select(s, wide, 0, -1)).Int() != int64(count) ||
		!holds(s, Le(s, Narrow(s, wide, 0, 0, height), Narrow(s, wide, 0, 1, height))) {
		panic(errs.New(errs.Runtime, "the compressed indices must rise from 0 to the number of values, %d", count))
	}
	if columns.Numel() != count || size != nil && (len(size) < 2 || size[0] != height) {
		panic(errs.New(errs.Runtime, "expected an index for each of %d values, and a size of %d in the compressed dimension", count, height))
	}
	indices := Stack(s, []*Tensor{expandStarts(s, wide, count), asIndex(s, columns, values)}, 0)
	if size == nil {
		size = withSize(SparseCooTensor(s, indices, values, nil, false).Shape(), 0, height)
	}
	SparseCooTensor(s, indices, s.Detach(values), size, false)
	e := sparseEntries{Indices: indices, Values: values, RowStarts: starts, Columns: columns, Coalesced: areSorted(s, indices, size)}
	return assemble(s, e, size)
}

func sparseCscTensorImpl(s *Scope, starts, rows, values *Tensor, size []int) *Tensor {
	if size = slices.Clone(size); len(size) >= 2 {
		size[0], size[1] = size[1], size[0]
	}
	return flipCompressed(s, SparseCsrTensor(s, starts, rows, values, size))
}

// expandStarts returns each entry's row: the number of rows that end at or before it.
func expandStarts(s *Scope, starts *Tensor, count int) *Tensor {
	ends := occurrences(s, Narrow(s, starts, 0, 1, starts.Numel()-1), count+1)
	return Narrow(s, Cumsum(s, ends, 0, dtype.None), 0, 0, count)
}

// areSorted reports whether entries are in row-major order, with no two at one position.
func areSorted(s *Scope, indices *Tensor, shape []int) bool {
	flat, count := flatPositions(s, indices, shape), indices.Size(1)
	return count < 2 || holds(s, Lt(s, Narrow(s, flat, 0, 0, count-1), Narrow(s, flat, 0, 1, count-1)))
}

// flipCompressed transposes a CSR matrix into a CSC one or the reverse, and shares its values.
func flipCompressed(s *Scope, self *Tensor) *Tensor {
	e, shape := entriesOf(s, s.Detach(self)), slices.Clone(self.Shape())
	shape[0], shape[1] = shape[1], shape[0]
	e.Indices, e.ByColumns = Flip(s, e.Indices, []int{0}), !e.ByColumns
	e.Coalesced = !e.ByColumns && areSorted(s, e.Indices, shape)
	result := s.Internal().NewSparse(e, shape)
	if s.Tracks(self) {
		node := s.NewNode("TransposeBackward0", self)
		node.TakesSparse = true
		node.Backward = func(s *Scope, b *engine.Backward) { b.Set(0, Transpose(s, b.Grad(0), 0, 1)) }
		node.Attach(result)
	}
	return result
}

func toSparseCsrImpl(s *Scope, self *Tensor) *Tensor {
	if self.Layout() == engine.SparseCSR {
		return self
	}
	requireOneMatrix(self)
	return linearly(s, "ToSparseCsrBackward0", self, func(t *Tensor) *Tensor { return compressRows(s, t) }, nil, unchanged)
}

func toSparseCscImpl(s *Scope, self *Tensor) *Tensor {
	if self.Layout() == engine.SparseCSC {
		return self
	}
	requireOneMatrix(self)
	return flipCompressed(s, ToSparseCsr(s, Transpose(s, self, 0, 1)))
}

func requireOneMatrix(t *Tensor) {
	rank := t.Rank()
	if t.IsSparse() {
		rank = sparseRank(t)
	}
	if rank != 2 {
		panic(errs.New(errs.NotImplemented, "a CSR or CSC tensor must be one matrix, got shape %s", shapeOf(t)))
	}
}

func compressRows(s *Scope, self *Tensor) *Tensor {
	e := entriesOf(s, coalesced(s, ToSparse(s, self, new(2))))
	counts := occurrences(s, plus(s, Select(s, e.Indices, 0, 0), number(s, 1)), self.Size(0)+1)
	e.RowStarts, e.Columns = Cumsum(s, counts, 0, dtype.None), Select(s, e.Indices, 0, 1)
	return assemble(s, e, self.Shape())
}

// inLayoutOf returns a sparse tensor in another one's layout.
func inLayoutOf(s *Scope, model, t *Tensor) *Tensor {
	switch model.Layout() {
	case engine.SparseCSR:
		return ToSparseCsr(s, t)
	case engine.SparseCSC:
		return ToSparseCsc(s, t)
	}
	return t
}

// valuesInStoredOrder keeps a compressed matrix's values in step with its indices, which
// entriesOf would sort in order to give them a history.
func valuesInStoredOrder(s *Scope, self *Tensor) *Tensor {
	if isCompressed(self) && s.Tracks(self) && !storedEntries(self).Coalesced {
		return valuesAt(s, self, s.Detach(storedEntries(self).Indices))
	}
	return valuesImpl(s, self)
}

func compressedIn(t *Tensor, layout engine.Layout) *sparseEntries {
	requireLayout(t, layout)
	return storedEntries(t)
}

func crowIndicesImpl(s *Scope, self *Tensor) *Tensor {
	return s.Detach(compressedIn(self, engine.SparseCSR).RowStarts)
}

func colIndicesImpl(s *Scope, self *Tensor) *Tensor {
	return s.Detach(compressedIn(self, engine.SparseCSR).Columns)
}

func ccolIndicesImpl(s *Scope, self *Tensor) *Tensor {
	return s.Detach(compressedIn(self, engine.SparseCSC).RowStarts)
}

func rowIndicesImpl(s *Scope, self *Tensor) *Tensor {
	return s.Detach(compressedIn(self, engine.SparseCSC).Columns)
}

func convertIndicesFromCooToCsrImpl(s *Scope, rows *Tensor, size int, narrow bool) *Tensor {
	return Searchsorted(s, s.Cast(atLeastVector(s, rows), dtype.Int64), positions(s, size+1, rows), narrow, false, "", nil)
}

func convertIndicesFromCsrToCooImpl(s *Scope, starts, columns *Tensor, narrow, transposed bool) *Tensor {
	requireRank("crow_indices", starts, 1)
	requireRank("col_indices", columns, 1)
	pair := []*Tensor{expandStarts(s, asIndex(s, starts, columns), columns.Numel()), asIndex(s, columns, columns)}
	if transposed {
		slices.Reverse(pair)
	}
	if narrow {
		return s.Cast(Stack(s, pair, 0), dtype.Int32)
	}
	return Stack(s, pair, 0)
}
