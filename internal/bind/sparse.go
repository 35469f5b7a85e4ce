package bind

import (
	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/ops"
	"gotensor/internal/cpy"
	"gotensor/typeobj"
)

func init() { register(sparseEntries) }

// sparseEntries make sparse tensors from Python's data, and show their entries as they are stored.
var sparseEntries = []entry{
	{
		forms: function, signature: "sparse_coo_tensor(Object indices, Object values, int[]? size=None, *, " +
			"DType? dtype=None, Device? device=None, bool requires_grad=False, bool? check_invariants=None, " +
			"bool? is_coalesced=None) -> Tensor",
		doc: "The sparse tensor with a value at the position in each column of indices, which are always checked.",
		run: func(c *call) {
			values := c.sparseValues(1, 3)
			indices := c.FromData(c.args[0], dtype.Int64, values.Device(), false)
			c.returnSparse(ops.SparseCooTensor(c.scope, indices, values, c.ints(2), c.bool(7)), 5)
		},
	},
	{
		forms: function, signature: "sparse_coo_tensor(int[] size, *, DType? dtype=None, Device? device=None, " +
			"bool requires_grad=False, bool? check_invariants=None) -> Tensor",
		doc: "A sparse tensor with no entries.",
		run: func(c *call) {
			c.returnSparse(ops.SparseZeros(c.scope, c.ints(0), engine.Options{DType: c.dtype(1), Device: c.device(2)}), 3)
		},
	},
	{
		forms: function, signature: "sparse_csr_tensor(Object crow_indices, Object col_indices, Object values, " +
			"int[]? size=None, *, DType? dtype=None, Device? device=None, bool requires_grad=False, " +
			"bool? check_invariants=None) -> Tensor",
		doc: "The sparse matrix whose row i has the entries from crow_indices[i] up to crow_indices[i + 1].",
		run: func(c *call) {
			values := c.sparseValues(2, 4)
			c.returnSparse(ops.SparseCsrTensor(c.scope, c.indexVector(0, values), c.indexVector(1, values), values, c.ints(3)), 6)
		},
	},
	{
		forms: function, signature: "sparse_csc_tensor(Object ccol_indices, Object row_indices, Object values, " +
			"int[]? size=None, *, DType? dtype=None, Device? device=None, bool requires_grad=False, " +
			"bool? check_invariants=None) -> Tensor",
		doc: "The sparse matrix whose column i has the entries from ccol_indices[i] up to ccol_indices[i + 1].",
		run: func(c *call) {
			values := c.sparseValues(2, 4)
			c.returnSparse(ops.SparseCscTensor(c.scope, c.indexVector(0, values), c.indexVector(1, values), values, c.ints(3)), 6)
		},
	},
	{
		forms: method, signature: "to_sparse(Tensor self, *, Layout layout) -> Tensor",
		doc: "Self in the COO, CSR or CSC layout.",
		run: func(c *call) {
			switch c.object(1) {
			case typeobj.LayoutObject(engine.SparseCOO):
				c.returnTensor(ops.ToSparse(c.scope, c.tensor(0), nil))
			case typeobj.LayoutObject(engine.SparseCSR):
				c.returnTensor(ops.ToSparseCsr(c.scope, c.tensor(0)))
			case typeobj.LayoutObject(engine.SparseCSC):
				c.returnTensor(ops.ToSparseCsc(c.scope, c.tensor(0)))
			default:
				panic(errs.New(errs.NotImplemented, "the layout must be sparse_coo, sparse_csr or sparse_csc"))
			}
		},
	},
	{
		forms: method, signature: "_indices(Tensor self) -> Tensor",
		doc: "The positions of the entries, which may repeat.",
		run: func(c *call) { c.returnTensor(c.scope.Detach(c.tensor(0).Internal().Entries().Indices)) },
	},
	{
		forms: method, signature: "_values(Tensor self) -> Tensor",
		doc: "The values of the entries, with no history.",
		run: func(c *call) { c.returnTensor(c.scope.Detach(c.tensor(0).Internal().Entries().Values)) },
	},
	{
		forms: method, signature: "_nnz(Tensor self) -> int",
		doc: "The number of entries.",
		run: func(c *call) { c.returnInt(c.tensor(0).Internal().Entries().Values.Size(0)) },
	},
	{
		forms: method, signature: "is_coalesced(Tensor self) -> bool",
		doc: "Whether the entries are known to be sorted, with no two at one position.",
		run: func(c *call) { c.returnBool(c.tensor(0).Internal().Entries().Coalesced) },
	},
	{
		forms: method, signature: "_coalesced_(Tensor self, bool coalesced) -> Tensor",
		doc: "Declares whether the entries are coalesced.",
		run: func(c *call) {
			c.tensor(0).Internal().Entries().Coalesced = c.bool(1)
			c.returnSelf()
		},
	},
	{
		forms: method, signature: "sparse_dim(Tensor self) -> int",
		aliases: "_dimI",
		doc:     "How many of the leading dimensions are sparse.",
		run:     func(c *call) { c.returnInt(sparseDims(c.tensor(0))) },
	},
	{
		forms: method, signature: "dense_dim(Tensor self) -> int",
		aliases: "_dimV",
		doc:     "How many of the trailing dimensions are dense.",
		run:     func(c *call) { c.returnInt(c.tensor(0).Rank() - sparseDims(c.tensor(0))) },
	},
	{
		forms: property, signature: "is_sparse(Tensor self) -> bool",
		doc: "Whether the layout is sparse COO.",
		run: func(c *call) { c.returnBool(c.tensor(0).Layout() == engine.SparseCOO) },
	},
	{
		forms: property, signature: "is_sparse_csr(Tensor self) -> bool",
		doc: "Whether the layout is sparse CSR.",
		run: func(c *call) { c.returnBool(c.tensor(0).Layout() == engine.SparseCSR) },
	},
}

func sparseDims(t *engine.Tensor) int {
	if !t.IsSparse() {
		return 0
	}
	return t.Internal().Entries().Indices.Size(0)
}

// sparseValues reads parameter i as data, in the dtype and on the device that follow from parameter options.
func (c *call) sparseValues(i, options int) *engine.Tensor {
	return c.FromData(c.args[i], c.dtype(options), c.device(options+1), false)
}

// indexVector reads parameter i as indices beside the values. A tensor keeps its dtype.
func (c *call) indexVector(i int, values *engine.Tensor) *engine.Tensor {
	d := dtype.Int64
	if c.args[i].Tag == cpy.Tensor {
		d = dtype.None
	}
	return c.FromData(c.args[i], d, values.Device(), false)
}

// returnSparse returns t, which requires grad if parameter i says so.
func (c *call) returnSparse(t *engine.Tensor, i int) {
	if c.bool(i) {
		t.SetRequiresGrad(true)
	}
	c.returnRelated(t)
}
