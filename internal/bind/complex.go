package bind

import (
	"gotensor/engine"
	"gotensor/engine/ops"
)

func init() { register(complexEntries) }

// complexEntries are the parts of a complex tensor, which can be assigned to.
var complexEntries = []entry{
	{
		forms: property, signature: "real(Tensor self) -> Tensor",
		doc: "A view of the real parts.",
		run: func(c *call) { c.returnTensor(ops.Real(c.scope, c.tensor(0))) },
		set: func(c *call) { c.assignPart(ops.Real(c.scope, c.tensor(0))) },
	},
	{
		forms: property, signature: "imag(Tensor self) -> Tensor",
		doc: "A view of the imaginary parts of a complex tensor.",
		run: func(c *call) { c.returnTensor(ops.Imag(c.scope, c.tensor(0))) },
		set: func(c *call) { c.assignPart(ops.Imag(c.scope, c.tensor(0))) },
	},
	{
		forms: method, signature: "_neg_view(Tensor self) -> Tensor",
		doc: "A view of the negatives.",
		run: func(c *call) { c.returnTensor(c.scope.Internal().NegView(c.tensor(0))) },
	},
}

// assignPart overwrites a part with the assigned value, which no signature has checked.
func (c *call) assignPart(part *engine.Tensor) {
	if !c.IsArray(c.args[1]) {
		c.requireAssignable(c.args[1])
	}
	ops.Set(c.scope, part, c.tensor(1))
}
