package device

// Quicker ways that a back end may offer. Operators do without them on one that doesn't.

// Selector is a back end that finds extreme elements without sorting or many passes.
// The operands have one rank, of at least 1, and indices is Int64.
type Selector interface {
	// SortFirst gives the values that Sort would start with: as many as the results have along dim.
	// Among equal ones it picks as PyTorch's topk does.
	SortFirst(c *Context, values, indices, in Operand, dim int, descending bool)
}

// ExtremeScanner is a back end that finds running extremes in one pass.
type ExtremeScanner interface {
	// ScanExtremes writes the Max or Min so far along dim, which NaN wins, and where it last occurred.
	// The operands have one shape, of rank 1 or more. The results have equal strides, and indices is Int64.
	ScanExtremes(c *Context, op Fold, values, indices, in Operand, dim int)
}

// ProductAdder is a back end that adds to a matrix product as it stores it.
type ProductAdder interface {
	// MatMulAdd is MatMul that sets out[i] = a[i] × b[i] + addend[i]. The addend has out's shape
	// and dtype, and its last dimension has stride 1, or size 1.
	MatMulAdd(c *Context, out, a, b, addend Operand)
}

// Differencer is a back end that measures distances without storing the differences. The dtype is Float32 or
// Float64, and p is 0, 1, 2 or infinity. An operand with a value for each pair of rows has three dimensions. Or it is
// a contiguous vector, a and b are one matrix, and it has only the pairs above the diagonal, row by row.
type Differencer interface {
	// Distances is MatMul with each sum of products replaced by the p-norm of the differences, or for a p of 2 by its
	// square. The last dimension of b has stride 1, or size 1.
	Distances(c *Context, out, a, b Operand, p float64)
	// DistanceGradient sets out to a's gradient. Here b isn't transposed, out, a and b are contiguous, and p isn't 0.
	DistanceGradient(c *Context, out, a, b, grad, distances Operand, p float64)
}

// Classifier is a back end that differentiates a cross-entropy in one pass over the scores.
type Classifier interface {
	// LikelihoodGradient takes the rows of a log-softmax, each row's Int64 class, and the gradient of that
	// class's element. It sets out to the scores' gradient. All are contiguous, of a dtype that [Layers.Fuses].
	LikelihoodGradient(c *Context, out, grad, logs, classes Operand)
}

// ListReducer is a back end that reduces many tensors in a few launches.
type ListReducer interface {
	// Norms sets each element of a contiguous vector to the norm of one dense tensor. All have one dtype that
	// [Layers.Fuses], and the order is 1, 2 or infinity.
	Norms(c *Context, out Operand, tensors []Operand, order float64)
}

// TapMixer is a back end that resizes a dimension without copying out each new element's terms, its taps.
type TapMixer interface {
	// MixTaps sets out[:, i] to the sum over t of weights[t, i] × in[:, places[t, i]], without the taps whose
	// place is negative. If transposed is set, out[:, places[t, i]] gets weights[t, i] × in[:, i] instead.
	// All operands are contiguous, out and in have three dimensions, and the Int64 places are in range.
	// The others are Float32 or Float64. Or out and in are Uint8, and the weights are Int32 ones that fit
	// 16 bits, of which so many follow the point.
	MixTaps(c *Context, out, in, places, weights Operand, transposed bool, bits int)
}

// PixelPooler is a back end that pools images with their channels last.
type PixelPooler interface {
	// MaxPoolPixels is MaxPool for operands of shape (batch, d, h, w, channels) and floating
	// values. With a half type, d is 1.
	MaxPoolPixels(c *Context, values, indices, image Operand, w *Window)
}
