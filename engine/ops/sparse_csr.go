package ops

import (
	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// A CSR matrix keeps its entries' coordinates too, so the operators treat it as a COO one.

func sparseCsrTensorImpl(s *Scope, starts, columns, values *Tensor, size []int) *Tensor {
	if starts.Rank() != 1 || columns.Rank() != 1 || values.Rank() != 1 {
		panic(errs.New(errs.NotImplemented, "a CSR tensor must be one matrix, made from three vectors"))
	}
	requireAlike(starts, columns)
	wide, count := asIndex(s, starts, values), values.Numel()
	height := wide.Numel() - 1
	if height < 0 || s.Item(Select(s, wide, 0, 0)).Int() != 0 || s.Item(Select(s, wide, 0, -1)).Int() != int64(count) ||
		!holds(s, Le(s, Narrow(s, wide, 0, 0, height), Narrow(s, wide, 0, 1, height))) {
		panic(errs.New(errs.Runtime, "crow_indices must rise from 0 to the number of values, %d", count))
	}
	if columns.Numel() != count || size != nil && (len(size) != 2 || size[0] != height) {
		panic(errs.New(errs.Runtime, "expected a column for each of %d values, and the size of a matrix of %d rows", count, height))
	}
	// An entry's row is the number of rows that end at or before it.
	ends := occurrences(s, Narrow(s, wide, 0, 1, height), count+1)
	rows := Narrow(s, Cumsum(s, ends, 0, dtype.None), 0, 0, count)
	indices := Stack(s, []*Tensor{rows, asIndex(s, columns, values)}, 0)
	if size == nil {
		size = []int{height, SparseCooTensor(s, indices, values, nil, false).Size(1)}
	}
	SparseCooTensor(s, indices, s.Detach(values), size, false)
	flat := flatPositions(s, indices, size)
	ordered := count < 2 || holds(s, Lt(s, Narrow(s, flat, 0, 0, count-1), Narrow(s, flat, 0, 1, count-1)))
	return assemble(s, sparseEntries{Indices: indices, Values: values, RowStarts: starts, Columns: columns, Coalesced: ordered}, size)
}

func toSparseCsrImpl(s *Scope, self *Tensor) *Tensor {
	if self.Layout() == engine.SparseCSR {
		return self
	}
	if self.Rank() != 2 {
		panic(errs.New(errs.NotImplemented, "a CSR tensor must be one matrix, got shape %s", shapeOf(self)))
	}
	return linearly(s, "ToSparseCsrBackward0", self, func(t *Tensor) *Tensor { return compressRows(s, t) }, nil, unchanged)
}

func compressRows(s *Scope, self *Tensor) *Tensor {
	e := entriesOf(s, coalesced(s, ToSparse(s, self, new(2))))
	counts := occurrences(s, plus(s, Select(s, e.Indices, 0, 0), number(s, 1)), self.Size(0)+1)
	e.RowStarts, e.Columns = Cumsum(s, counts, 0, dtype.None), Select(s, e.Indices, 0, 1)
	return assemble(s, e, self.Shape())
}

// inLayoutOf returns a sparse tensor in another one's layout.
func inLayoutOf(s *Scope, model, t *Tensor) *Tensor {
	if model.Layout() == engine.SparseCSR {
		return ToSparseCsr(s, t)
	}
	return t
}

func crowIndicesImpl(s *Scope, self *Tensor) *Tensor {
	requireLayout(self, engine.SparseCSR)
	return s.Detach(storedEntries(self).RowStarts)
}

func colIndicesImpl(s *Scope, self *Tensor) *Tensor {
	requireLayout(self, engine.SparseCSR)
	return s.Detach(storedEntries(self).Columns)
}
