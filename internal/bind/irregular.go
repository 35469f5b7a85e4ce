package bind

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/ops"
)

func init() { register(irregularEntries) }

// irregularEntries are the operators whose results the schema can't describe: unnamed, nested or optional.
var irregularEntries = []entry{
	{
		forms:     function | method,
		signature: "lu(Tensor self, bool pivot=True, bool get_infos=False) -> (Tensor LU, Tensor pivots, Tensor info)",
		doc:       "The results of linalg.lu_factor_ex, the last of them only with get_infos.",
		run: func(c *call) {
			lu, pivots, info := ops.LinalgLuFactorEx(c.scope, c.tensor(0), c.bool(1), false)
			if c.bool(2) {
				c.returnNamed(lu, pivots, info)
			} else {
				c.returnPair(lu, pivots)
			}
		},
	},
	{
		forms: function, signature: "var_mean(Tensor self, bool unbiased) -> Tensor[]",
		doc: "The variance and the mean of all elements.",
		run: func(c *call) { c.returnPair(ops.VarMean(c.scope, c.tensor(0), nil, c.bool(1), false, nil)) },
	},
	{
		forms: function, signature: "var_mean(Tensor self, int[1]? dim=None, bool unbiased=True, bool keepdim=False, *, float? correction=None) -> Tensor[]",
		doc: "The variances and the means over the given dimensions.",
		run: func(c *call) {
			c.returnPair(ops.VarMean(c.scope, c.tensor(0), c.ints(1), c.bool(2), c.bool(3), c.optionalFloat(4)))
		},
	},
	{
		forms: function, signature: "std_mean(Tensor self, bool unbiased) -> Tensor[]",
		doc: "The standard deviation and the mean of all elements.",
		run: func(c *call) { c.returnPair(ops.StdMean(c.scope, c.tensor(0), nil, c.bool(1), false, nil)) },
	},
	{
		forms: function, signature: "std_mean(Tensor self, int[1]? dim=None, bool unbiased=True, bool keepdim=False, *, float? correction=None) -> Tensor[]",
		doc: "The standard deviations and the means over the given dimensions.",
		run: func(c *call) {
			c.returnPair(ops.StdMean(c.scope, c.tensor(0), c.ints(1), c.bool(2), c.bool(3), c.optionalFloat(4)))
		},
	},
	{
		forms: function | method, signature: "unique(Tensor self, bool sorted=True, bool return_inverse=False, bool return_counts=False, int? dim=None) -> Any",
		doc: "The distinct elements, or slices along a dimension, always in order. If asked, also which of them each of the input's is, and how often each occurs.",
		run: func(c *call) { c.returnDistinct(ops.InternalUniqueParts, 2) },
	},
	{
		forms: function | method, signature: "unique_consecutive(Tensor self, bool return_inverse=False, bool return_counts=False, int? dim=None) -> Any",
		doc: "Like unique, but it merges only neighbours, and doesn't sort.",
		run: func(c *call) { c.returnDistinct(ops.InternalUniqueConsecutiveParts, 1) },
	},
	{
		forms: function, signature: "histogramdd(Tensor self, int bins, float[]? range=None, Tensor? weight=None, bool density=False) -> (Tensor hist, Tensor[] bin_edges)",
		doc: "The histogram of points, whose coordinates lie along the last dimension, with as many equal bins for each.",
		run: func(c *call) {
			// The cap is above any rank, so too many coordinates are refused as a mismatch.
			bins := slices.Repeat([]int{c.int(1)}, min(c.tensor(0).Size(-1), 256))
			c.returnHistogram(ops.HistogramddEdges(c.scope, c.tensor(0), bins, c.floats(2)))
		},
	},
	{
		forms: function, signature: "histogramdd(Tensor self, int[] bins, float[]? range=None, Tensor? weight=None, bool density=False) -> (Tensor hist, Tensor[] bin_edges)",
		doc: "The histogram with a number of equal bins for each coordinate.",
		run: func(c *call) { c.returnHistogram(ops.HistogramddEdges(c.scope, c.tensor(0), c.ints(1), c.floats(2))) },
	},
	{
		forms: function, signature: "histogramdd(Tensor self, Tensor[] bins, float[]? range=None, Tensor? weight=None, bool density=False) -> (Tensor hist, Tensor[] bin_edges)",
		doc: "The histogram with the edges of each coordinate's bins, which also set the range.",
		run: func(c *call) { c.returnHistogram(c.tensors(1)) },
	},
}

// returnDistinct reads return_inverse, return_counts and dim from parameter first on.
func (c *call) returnDistinct(find func(*engine.Scope, *engine.Tensor, *int, bool, bool) (_, _, _ *engine.Tensor), first int) {
	values, inverse, counts := find(c.scope, c.tensor(0), c.optionalInt(first+2), c.bool(first), c.bool(first+1))
	results := []*engine.Tensor{values}
	if c.bool(first) {
		results = append(results, inverse)
	}
	if c.bool(first + 1) {
		results = append(results, counts)
	}
	if len(results) == 1 {
		c.returnTensor(values)
	} else {
		c.returnTensors(results)
	}
}

func (c *call) returnHistogram(edges []*engine.Tensor) {
	hist := ops.Histogramdd(c.scope, c.tensor(0), edges, c.tensor(3), c.bool(4))
	class := c.Invoke(resultClassFor.Get(&c.Call.Call), c.Str("histogramdd"), c.Str("hist"), c.Str("bin_edges"))
	c.Return(c.Tuple(class, c.TensorObject(hist), tupleOf(c.Call, nil, edges)))
}
