package bind

func init() { register(growthEntries) }

// growthEntries change a tensor's rows, or its memory, and keep the object.
var growthEntries = []entry{
	{
		forms: property, signature: "capacity(Tensor self) -> int",
		doc: "How many rows the memory has room for.",
		run: func(c *call) { c.returnInt(c.tensor(0).Capacity()) },
	},
	{
		forms: method, signature: "reserve_(Tensor self, int rows) -> Tensor",
		doc: "Makes room for that many rows, and keeps the shape and the contents.",
		run: func(c *call) {
			c.scope.Reserve(c.tensor(0), c.int(1))
			c.returnSelf()
		},
	},
	{
		forms: method, signature: "extend_(Tensor self, int n, float growth_pct=40) -> Tensor",
		doc: "Adds n rows that are not initialised. If self is full, it grows by at least growth_pct percent.",
		run: func(c *call) {
			c.scope.Extend(c.tensor(0), c.int(1), c.float(2))
			c.returnSelf()
		},
	},
	{
		forms: method, signature: "extend_to_(Tensor self, int rows, float growth_pct=40) -> Tensor",
		doc: "Like extend_, up to a number of rows.",
		run: func(c *call) {
			c.scope.ExtendTo(c.tensor(0), c.int(1), c.float(2))
			c.returnSelf()
		},
	},
	{
		forms: method, signature: "append_(Tensor self, Tensor rows) -> Tensor",
		doc: "Copies rows, or one row, to the end of self, which grows as in extend_.",
		run: func(c *call) {
			c.scope.Append(c.tensor(0), c.tensor(1))
			c.returnSelf()
		},
	},
	{
		forms: method, signature: "shrink_to_(Tensor self, int rows) -> Tensor",
		doc: "Keeps the first rows. Nothing is copied, and the capacity stays.",
		run: func(c *call) {
			c.scope.ShrinkTo(c.tensor(0), c.int(1))
			c.returnSelf()
		},
	},
	{
		forms: method, signature: "free_memory_(Tensor self) -> Tensor",
		doc: "Leaves self with its shape and no memory, until all of it is written.",
		run: func(c *call) {
			c.scope.FreeMemory(c.tensor(0))
			c.returnSelf()
		},
	},
	{
		forms: method, signature: "reset_(Tensor self, Tensor other) -> Tensor",
		doc: "Makes self an alias of other, whatever its shape, dtype or device. The name stays.",
		run: func(c *call) {
			c.scope.Reset(c.tensor(0), c.tensor(1))
			c.returnSelf()
		},
	},
	{
		forms: method, signature: "_is_lazy(Tensor self) -> bool",
		doc: "Whether self has neither memory nor a way to compute its value.",
		run: func(c *call) { c.returnBool(c.tensor(0).IsLazy()) },
	},
	{
		forms: method, signature: "_used_bytes(Tensor self) -> int",
		doc: "The size of the storage, less spare capacity that nothing else refers to.",
		run: func(c *call) { c.returnInt(c.tensor(0).Internal().UsedBytes()) },
	},
}
