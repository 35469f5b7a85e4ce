package device

// Picker is a back end that finds an element of a given rank without sorting.
type Picker interface {
	// Pick gives what Sort would put at one place along dim, where the results have size 1. The
	// function says which place, from how many of the lane's elements are not NaN.
	Pick(c *Context, values, indices, in Operand, dim int, place func(numbers int) int)
}

// ScatterFolder is a back end that scatters with other folds than Sum.
type ScatterFolder interface {
	// ScatterFold combines Dense into the indexed places of Indexed by Product, Max or Min, in row-major
	// order. NaN wins. The dtype is Float32, Float64 or an integer one of 32 or 64 bits with a sign.
	ScatterFold(c *Context, x *Indexing, op Fold)
}
