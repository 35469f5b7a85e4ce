package bind

import "gotensor/engine/ops"

func init() { register(complexEntries) }

// complexEntries are the parts of a complex tensor, which can be assigned to.
var complexEntries = []entry{
	{
		forms: property, signature: "real(Tensor self) -> Tensor",
		doc: "A view of the real parts.",
		run: func(c *call) { c.returnTensor(ops.Real(c.scope, c.tensor(0))) },
		set: func(c *call) { ops.Set(c.scope, ops.Real(c.scope, c.tensor(0)), c.tensor(1)) },
	},
	{
		forms: property, signature: "imag(Tensor self) -> Tensor",
		doc: "A view of the imaginary parts of a complex tensor.",
		run: func(c *call) { c.returnTensor(ops.Imag(c.scope, c.tensor(0))) },
		set: func(c *call) { ops.Set(c.scope, ops.Imag(c.scope, c.tensor(0)), c.tensor(1)) },
	},
}
