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
		forms: function, signature: "_track_variables(Object variable) -> None",
		doc: "Names the class of what is computed from an old program's Variables.",
		run: func(c *call) { typeobj.TrackVariables(c.args[0].Object) },
	},
	{
		forms: function, signature: "_allow_writing(Tensor view) -> None",
		doc: "Lets a piece from split, chunk or unbind be written in place.",
		run: func(c *call) { c.tensor(0).Internal().AllowWriting() },
	},
	{
		forms: function, signature: "_set_version(Tensor tensor, int version) -> None",
		doc: "Sets the count of writes that autograd checks a saved tensor by.",
		run: func(c *call) { c.tensor(0).Internal().SetVersion(c.int(1)) },
	},
}
