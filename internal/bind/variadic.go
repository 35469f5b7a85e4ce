package bind

import "gotensor/engine/ops"

func init() { register(variadicEntries) }

// variadicEntries serve the functions of gotensor.functional, whose arguments Python unpacks.
var variadicEntries = []entry{
	{
		forms: function, signature: "_atleast_1d(Tensor self) -> Tensor",
		doc: "Self, with dimensions of size 1 added if it has fewer than 1.",
		run: func(c *call) { c.returnTensor(ops.Atleast1d(c.scope, c.tensor(0))) },
	},
	{
		forms: function, signature: "_atleast_2d(Tensor self) -> Tensor",
		doc: "Self, with dimensions of size 1 added if it has fewer than 2.",
		run: func(c *call) { c.returnTensor(ops.Atleast2d(c.scope, c.tensor(0))) },
	},
	{
		forms: function, signature: "_atleast_3d(Tensor self) -> Tensor",
		doc: "Self, with dimensions of size 1 added if it has fewer than 3.",
		run: func(c *call) { c.returnTensor(ops.Atleast3d(c.scope, c.tensor(0))) },
	},
	{
		forms: function, signature: "_broadcast_tensors(Tensor[] tensors) -> Tensor[]",
		doc: "The tensors expanded to the shape that they all broadcast to.",
		run: func(c *call) { c.returnTensors(ops.BroadcastTensors(c.scope, c.tensors(0))) },
	},
	{
		forms: function, signature: "_block_diag(Tensor[] tensors) -> Tensor",
		doc: "A matrix with the tensors along its diagonal, and zeros elsewhere.",
		run: func(c *call) { c.returnTensor(ops.BlockDiag(c.scope, c.tensors(0))) },
	},
	{
		forms: function, signature: "_cartesian_prod(Tensor[] tensors) -> Tensor",
		doc: "A row for each way to pick one element from every vector.",
		run: func(c *call) { c.returnTensor(ops.CartesianProd(c.scope, c.tensors(0))) },
	},
	{
		forms: function, signature: "_meshgrid(Tensor[] tensors, str? indexing) -> Tensor[]",
		doc: "Each vector, expanded over the grid that they span together.",
		run: func(c *call) { c.returnTensors(ops.Meshgrid(c.scope, c.tensors(0), c.str(1))) },
	},
	{
		forms: function, signature: "_einsum(str equation, Tensor[] operands) -> Tensor",
		autocast: precisions{onCPU: lowered, onCUDA: lowered},
		doc:      "The sum of products that an equation in Einstein's notation describes.",
		run:      func(c *call) { c.returnTensor(ops.Einsum(c.scope, c.str(0), c.tensors(1))) },
	},
	{
		forms: function, signature: "_tensordot(Tensor self, Tensor other, int[] dims_self, int[] dims_other) -> Tensor",
		autocast: precisions{onCPU: lowered, onCUDA: widest},
		doc:      "The sum of products over the listed pairs of dimensions.",
		run:      func(c *call) { c.returnTensor(ops.Tensordot(c.scope, c.tensor(0), c.tensor(1), c.ints(2), c.ints(3))) },
		runOut: func(c *call) {
			c.returnTensor(ops.TensordotOut(c.scope, c.out(0), c.tensor(0), c.tensor(1), c.ints(2), c.ints(3)))
		},
	},
	{
		forms: function, signature: "_chain_matmul(Tensor[] matrices) -> Tensor",
		autocast: precisions{onCPU: lowered, onCUDA: lowered},
		doc:      "The product of the matrices.",
		run:      func(c *call) { c.returnTensor(ops.ChainMatmul(c.scope, c.tensors(0))) },
		runOut:   func(c *call) { c.returnTensor(ops.ChainMatmulOut(c.scope, c.out(0), c.tensors(0))) },
	},
}
