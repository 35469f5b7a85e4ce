package bind

import "gotensor/typeobj"

func init() { register(oldProgramEntries) }

// oldProgramEntries serve the package gotensor.legacy.
var oldProgramEntries = []entry{
	{
		forms: function, signature: "_enable_old_rules(Object volatile) -> None",
		doc: "Names the class of volatile tensors, and lets a 0-dim integer tensor be a size.",
		run: func(c *call) { typeobj.EnableOldRules(c.args[0].Object) },
	},
	{
		forms: function, signature: "_set_version(Tensor tensor, int version) -> None",
		doc: "Sets the count of writes that autograd checks a saved tensor by.",
		run: func(c *call) { c.tensor(0).Internal().SetVersion(c.int(1)) },
	},
}
