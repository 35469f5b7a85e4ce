package device

// Selector is a back end that finds extreme elements without sorting or many passes.
// In both methods the operands have one rank, of at least 1, and indices is Int64.
type Selector interface {
	// SortFirst gives the start of what Sort would: as many elements as the results have along dim.
	SortFirst(c *Context, values, indices, in Operand, dim int, descending bool)
	// ScanExtremes writes the Max or Min so far along dim, which NaN wins, and where it last occurred.
	ScanExtremes(c *Context, op Fold, values, indices, in Operand, dim int)
}
