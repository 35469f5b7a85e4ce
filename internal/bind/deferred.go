package bind

import (
	"gotensor/engine"
	"gotensor/typeobj"
)

func init() { register(deferredEntries) }

// deferredEntries serve compile, and trace unless it is frozen.
var deferredEntries = []entry{
	{
		forms: function, signature: "_run_deferred() -> None",
		doc: "Runs the kernels that any thread has put off.",
		run: func(c *call) { c.scope.Internal().Flush() },
	},
	{
		forms: function, signature: "_begin_listing(int call, Tensor[] arguments) -> None",
		doc: "Begins to list the kernels that deferring threads run, unless that is being done already.",
		run: func(c *call) { c.scope.Internal().BeginListing(c.int(0), c.tensors(1)) },
	},
	{
		forms: function, signature: "_end_listing(int call, Tensor[] results) -> Any",
		doc: "Ends the listing and returns it, or returns None if this call began none.",
		run: func(c *call) {
			if listing := c.scope.Internal().EndListing(c.int(0), c.tensors(1)); listing != nil {
				c.Return(c.OpaqueObject(listing))
			}
		},
	},
	{
		forms: function, signature: "_listing_fits(Object listing, Tensor[] arguments) -> bool",
		doc: "Whether a listed call had arguments of the same shapes.",
		run: func(c *call) { c.returnBool(c.listing().Fits(c.tensors(1))) },
	},
	{
		forms: function, signature: "_listing_text(Object listing) -> str",
		doc: "A listing as text.",
		run: func(c *call) { c.returnStr(c.listing().Text()) },
	},
	{
		forms: function, signature: "_listing_dot(Object listing) -> str",
		doc: "A listing in Graphviz's language.",
		run: func(c *call) { c.returnStr(c.listing().Dot()) },
	},
}

func (c *call) listing() *engine.InternalListing {
	return typeobj.Unwrap[*engine.InternalListing](c.args[0])
}

// afterDeferred makes the entries run the deferred kernels first, as any that looks at a GPU's queue of work must.
func afterDeferred(entries []entry) []entry {
	for i, e := range entries {
		entries[i].run = func(c *call) {
			c.scope.Internal().Flush()
			e.run(c)
		}
	}
	return entries
}
