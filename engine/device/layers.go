package device

// Layers is implemented by a back end that runs whole layers of a network as single kernels.
// On another, operators make them of the kernels in [Backend], whose rules hold here too.
//
// Unless a comment says otherwise, operands are contiguous, and all float32 or all float64.
// An optional one that is missing has no DType.
type Layers interface {
	// SoftmaxGradient finds the gradient of a softmax, or its logarithm, along the rows of a matrix.
	SoftmaxGradient(c *Context, out, grad, result Operand, log bool)

	// Normalize sets out, and the Mean and the Variance.
	Normalize(c *Context, out Operand, n Normalization)
	// NormalizeGradient sets out, which is optional, to the gradient of In. The rows of weights and
	// of biases add up to the parameters' gradients: there is a row for each n.Stride() sets.
	NormalizeGradient(c *Context, out, weights, biases, grad Operand, n Normalization)
}

// Normalization standardises each set of In, which is (samples, sets, channels, length).
type Normalization struct {
	In Operand
	// Mean and Variance have an element for each set.
	Mean, Variance Operand
	// Weight and Bias are optional, and (Groups, channels). The sets take their rows in turn.
	Weight, Bias Operand
	Groups       int
	Eps          float64
	// Uncentred takes the mean to be 0.
	Uncentred bool
}

// ByRows reports whether each set is a row, with a weight for each column.
func (n Normalization) ByRows() bool {
	return n.In.Shape[0] == 1 && n.In.Shape[3] == 1 && n.Groups == 1
}

// Stride returns how many neighbouring sets add to one row of the parameters' gradients.
func (n Normalization) Stride() int {
	if n.ByRows() {
		return min((n.In.Shape[1]+3)/4, 64)
	}
	return n.Groups
}
