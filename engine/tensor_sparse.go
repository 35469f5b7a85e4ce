package engine

import (
	"slices"
	"sync/atomic"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// Layout is how a tensor stores its elements.
type Layout uint8

// The layouts.
const (
	Strided   Layout = iota // every element, at steps through a storage
	SparseCOO               // some elements, each with its coordinates
	SparseCSR               // some elements of a matrix, row by row
	SparseCSC               // some elements of a matrix, column by column
)

func (l Layout) String() string {
	return [...]string{"strided", "sparse_coo", "sparse_csr", "sparse_csc"}[l]
}

// InternalEntries holds the elements of a sparse tensor, as dense tensors with no history.
type InternalEntries struct {
	// Indices is Int64, with a row for each sparse dimension and a column for each entry.
	// Values has a row for each entry, and then the tensor's dense dimensions.
	Indices, Values *Tensor
	// RowStarts and Columns repeat the indices in the CSR layout, and are nil in COO.
	RowStarts, Columns *Tensor
	// ByColumns means the CSC layout, in which RowStarts and Columns are those of the transpose.
	ByColumns bool
	// Coalesced means that the entries are sorted, and that no two have one position.
	Coalesced bool
}

func (e *InternalEntries) each(visit func(t **Tensor)) {
	for _, t := range []**Tensor{&e.Indices, &e.Values, &e.RowStarts, &e.Columns} {
		if *t != nil {
			visit(t)
		}
	}
}

// Free releases the entries. A sparse tensor's storage has no bytes, and has the entries as its Owner.
// So aliases and saved tensors share the entries by sharing the storage, as strided ones share memory.
func (e *InternalEntries) Free(device.Block) { e.each(func(t **Tensor) { (*t).Release() }) }

// Layout returns how t stores its elements.
func (t *Tensor) Layout() Layout {
	switch {
	case !t.live().Sparse:
		return Strided
	case t.Internal().Entries().RowStarts == nil:
		return SparseCOO
	case t.Internal().Entries().ByColumns:
		return SparseCSC
	}
	return SparseCSR
}

// IsSparse reports whether t's layout is a sparse one.
func (t *Tensor) IsSparse() bool { return t.live().Sparse }

// Entries returns a sparse tensor's elements, which last until t next changes.
func (t InternalTensor) Entries() *InternalEntries {
	entries, ok := t.live().Owner.(*InternalEntries)
	if !ok {
		panic(errs.New(errs.Runtime, "expected a sparse tensor, got a strided one"))
	}
	return entries
}

// anySparse panics if a tensor is nil or has been released, and reports whether any is sparse. Many
// callers want only the check: it is [Require] that lets sparse tensors through.
func anySparse(tensors ...*Tensor) (found bool) {
	for _, t := range tensors {
		if t == nil || t.storage == nil {
			Require(t)
		}
		found = found || t.storage.Sparse
	}
	return found
}

// AnySparse panics if a tensor is nil or released, and reports whether any is sparse.
func (InternalScope) AnySparse(tensors ...*Tensor) bool { return anySparse(tensors...) }

func sparseRefused() *Error {
	return errs.New(errs.NotImplemented, "sparse tensors are not supported here: use to_dense()")
}

// NewSparse returns a sparse tensor with no history, which shares the entries' memory.
func (s InternalScope) NewSparse(e InternalEntries, shape []int) *Tensor {
	strides.Validate(shape)
	e.each(func(t **Tensor) { *t = s.Detach(*t).Retain() })
	st := &device.Storage{Sparse: true}
	st.Init(device.Block{Owner: &e}, e.Values.storage.Backend, e.Values.Device())
	defer st.Release()
	return s.stamp(s.over(st, new(atomic.Uint32), e.Values.dtype, Geometry{Shape: slices.Clone(shape), Strides: strides.Contiguous(shape)}))
}

// Separate is PyTorch's detach for a COO tensor. The result shares the memory of t's indices and
// values, but keeps them when t is given other entries. It has no history. A tensor of another layout
// is returned as it is.
func (s InternalScope) Separate(t *Tensor) *Tensor {
	if t.Layout() != SparseCOO {
		return t
	}
	alias := s.NewSparse(*t.Internal().Entries(), t.shape)
	alias.version = t.version
	return alias
}

func (s *Scope) requireAssignable(t, value *Tensor) {
	if t.Layout() != value.Layout() || t.Options() != value.Options() || !slices.Equal(t.shape, value.shape) {
		panic(errs.New(errs.Runtime, "the result differs in layout, dtype, device or shape from the sparse tensor to store it in"))
	}
	if s.IsTracing() && s.tracing.uses(t.storage) {
		s.Internal().RefuseTracing("modify a captured sparse tensor")
	}
	s.requireWritable(t, s.Tracks(t, value))
}

// AssignSparse gives a sparse tensor another's entries and history.
func (s InternalScope) AssignSparse(t, value *Tensor) {
	s.requireAssignable(t, value)
	old := *t.Internal().Entries()
	*t.Internal().Entries() = *value.Internal().Entries()
	t.Internal().Entries().each(func(part **Tensor) { (*part).Retain() })
	device.WhenIdle(func() { old.Free(device.Block{}) })
	s.EndWriteFrom(t, value)
}

// AssignValues is AssignSparse, with one exception. If value shares t's indices and no gradient is
// recorded, it overwrites t's values in place, so that whatever shares them sees the change.
func (s InternalScope) AssignValues(t, value *Tensor) {
	to, from := t.Internal().Entries(), value.Internal().Entries()
	if s.Tracks(t, value) || to.Indices.storage != from.Indices.storage {
		s.AssignSparse(t, value)
		return
	}
	s.requireAssignable(t, value)
	s.CopyFrom(to.Values, from.Values, false)
	s.EndWrite(t, nil)
}

// copySparse returns a copy of a sparse tensor, with no history.
func (s *Scope) copySparse(t *Tensor, options Options) *Tensor {
	e := *t.Internal().Entries()
	e.each(func(part **Tensor) {
		wanted := options
		if part != &e.Values {
			wanted.DType = dtype.None
		}
		copied := s.EmptyLike(*part, wanted, ContiguousFormat)
		s.Internal().Copy(copied, *part, false)
		*part = copied
	})
	return s.Internal().NewSparse(e, t.shape)
}

// addEntries adds a sparse tensor into a dense one of its shape and dtype, unseen by autograd.
func (s *Scope) addEntries(dense, sparse *Tensor) {
	e := sparse.Internal().Entries()
	if e.Values.Numel() == 0 {
		return
	}
	rank, indices := e.Indices.shape[0], e.Indices.Internal().Operand()
	x := InternalIndexing{Dense: e.Values.Internal().Operand(), Indexed: dense.Internal().Operand(), OutOfRange: errs.Index}
	x.Indexed.Shape, x.Indexed.Strides = e.Values.shape, slices.Concat([]int{0}, dense.strides[rank:])
	steps := make([]int, e.Values.Rank())
	steps[0] = indices.Strides[1]
	for dim := range rank {
		row := indices.As(e.Values.shape, steps)
		row.Offset += dim * indices.Strides[0] * indices.DType.Size()
		x.Indices = append(x.Indices, InternalIndexOperand{Operand: row, Dim: dim, Size: dense.shape[dim], Step: dense.strides[dim]})
	}
	s.Internal().Scatter(x, true)
}

// Dense returns t in the strided layout, which may be t itself. A sparse t gets the whole dense
// gradient, and not only the part at its entries.
func (s *Scope) Dense(t *Tensor) *Tensor {
	if !t.IsSparse() {
		return t
	}
	dense := s.Zeros(t.shape, t.Options())
	s.addEntries(dense, t)
	return s.Internal().PassGradient("ToDenseBackward0", dense, t)
}
