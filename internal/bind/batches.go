package bind

import "gotensor/engine/cuda"

func init() { register(batchEntries) }

// batchEntries trade launches, or precision that the program can spare, for speed on a GPU.
var batchEntries = []entry{
	{
		forms: function, signature: "_in_batches(Object work) -> Any",
		doc: "Calls work, whose like pointwise kernels on many GPU tensors then share launches.",
		run: func(c *call) {
			// One launch for many tensors saves more than fusing each one's kernels would.
			c.scope.Internal().Flush()
			c.scope.Internal().SetDeferring(false)
			cuda.InBatches(c.scope.Internal().Context(), func() { c.Return(c.Callback(c.object(0))) })
		},
	},
	{
		forms: function, signature: "_allow_tf32(bool allowed) -> None",
		doc: "Says whether a GPU's float32 products may cut their factors to TF32.",
		run: func(c *call) { cuda.AllowTF32(c.bool(0)) },
	},
}
