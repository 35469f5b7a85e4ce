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
	// order. NaN wins. The dtype is floating, Uint8 or a signed integer one. A GPU takes only Max and Min, and among
	// zeros goes by the sign and not by the order.
	ScatterFold(c *Context, x *Indexing, op Fold)
}

// Term is what an element adds to a sum.
type Term uint8

// The terms: the element itself, the same with 0 for NaN, and its square.
const (
	Elements Term = iota
	Numbers
	Squares
)

// TermSummer is a back end that adds up terms without storing them.
type TermSummer interface {
	// SumTerms is Reduce by Sum, for floating dtypes. It works each term out in out's compute type.
	SumTerms(c *Context, term Term, out, in Operand)
}

// BackwardScanner is a back end that scans from the end of a dimension.
type BackwardScanner interface {
	// SumsToEnd is Scan by Sum, from the last element to the first.
	SumsToEnd(c *Context, out, in Operand, dim int)
}

// Bags is groups of a table's rows. Bag i has the indices from Starts[i] up to the next start, or else to the end.
type Bags struct {
	// Indices and Starts are contiguous Int64 vectors. Factors, unless its address is 0, is a contiguous vector
	// of the table's compute type, with a weight for each index.
	Table, Indices, Starts, Factors Operand
	// Padding, unless it is negative, is an index that is left out.
	Padding int
	Mean    bool
}

// BagSummer is a back end that adds up rows of a table without copying them out.
type BagSummer interface {
	// SumBags sets each row of sums to a bag's sum or mean, and the Int64 sizes to how many rows it has.
	// The table is floating, and sums has its dtype. Starts that don't rise from 0 are an error.
	SumBags(c *Context, sums, sizes Operand, bags *Bags)
}
