package bind

import "gotensor/engine/ops"

func init() { register(variadicEntries) }

// variadicEntries serve the functions of gotensor.functional, whose arguments Python unpacks.
var variadicEntries = []entry{
	{
		forms: function, signature: "_atleast_1d(Tensor self) -> Tensor",
		doc: "Atleast_1d of one tensor.",
		run: func(c *call) { c.returnTensor(ops.Atleast1d(c.scope, c.tensor(0))) },
	},
	{
		forms: function, signature: "_atleast_2d(Tensor self) -> Tensor",
		doc: "Atleast_2d of one tensor.",
		run: func(c *call) { c.returnTensor(ops.Atleast2d(c.scope, c.tensor(0))) },
	},
	{
		forms: function, signature: "_atleast_3d(Tensor self) -> Tensor",
		doc: "Atleast_3d of one tensor.",
		run: func(c *call) { c.returnTensor(ops.Atleast3d(c.scope, c.tensor(0))) },
	},
	{
		forms: function, signature: "_block_diag(Tensor[] tensors) -> Tensor",
		doc: "Block_diag of a sequence.",
		run: func(c *call) { c.returnTensor(ops.BlockDiag(c.scope, c.tensors(0))) },
	},
	{
		forms: function, signature: "_cartesian_prod(Tensor[] tensors) -> Tensor",
		doc: "Cartesian_prod of a sequence.",
		run: func(c *call) { c.returnTensor(ops.CartesianProd(c.scope, c.tensors(0))) },
	},
	{
		forms: function, signature: "_meshgrid(Tensor[] tensors, str? indexing) -> Tensor[]",
		doc: "Meshgrid of a sequence.",
		run: func(c *call) { c.returnTensors(ops.Meshgrid(c.scope, c.tensors(0), c.str(1))) },
	},
	{
		forms: function, signature: "_einsum(str equation, Tensor[] operands) -> Tensor",
		doc: "Einsum of a sequence.",
		run: func(c *call) { c.returnTensor(ops.Einsum(c.scope, c.str(0), c.tensors(1))) },
	},
	{
		forms: function, signature: "_tensordot(Tensor self, Tensor other, int[] dims_self, int[] dims_other) -> Tensor",
		doc: "Tensordot with the dimensions of both listed.",
		run: func(c *call) { c.returnTensor(ops.Tensordot(c.scope, c.tensor(0), c.tensor(1), c.ints(2), c.ints(3))) },
		runOut: func(c *call) {
			c.returnTensor(ops.TensordotOut(c.scope, c.out(0), c.tensor(0), c.tensor(1), c.ints(2), c.ints(3)))
		},
	},
	{
		forms: function, signature: "_chain_matmul(Tensor[] matrices) -> Tensor",
		doc:    "Chain_matmul of a sequence.",
		run:    func(c *call) { c.returnTensor(ops.ChainMatmul(c.scope, c.tensors(0))) },
		runOut: func(c *call) { c.returnTensor(ops.ChainMatmulOut(c.scope, c.out(0), c.tensors(0))) },
	},
}
