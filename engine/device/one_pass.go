package device

// Kernels that a GPU offers for work that would otherwise take many launches. The operands are never
// complex or Uint64, and have any strides unless a method says otherwise.

// Bisector is a back end that searches sorted sequences.
type Bisector interface {
	// Bisect writes where each value would go in its row of sorted: before its equals, or if right is set, after
	// them. NaN goes last. The operands are matrices, and points is Int64 and contiguous.
	Bisect(c *Context, points, sorted, values Operand, right bool)
}

// TriangleCutter is a back end that knows the triangles of matrices.
type TriangleCutter interface {
	// Triangle copies in to out, with zeros above a diagonal if lower is set, and otherwise below it.
	// The diagonal is from minus the number of rows to the number of columns.
	Triangle(c *Context, out, in Operand, diagonal int, lower bool)
	// ListTrapezoid writes the rows, and under them the columns, of a trapezoid's elements. Out is Int64 and contiguous.
	ListTrapezoid(c *Context, out Operand, t Trapezoid)
}

// Trapezoid is part of a block of a matrix. If Lower is set, the block's first row has Shortest elements at its left, and
// each later one has one more until they fill it. Otherwise it is that shape, turned upside down.
type Trapezoid struct {
	Top, Left, Height, Width, Shortest int
	Lower                              bool
}

// GridSampler is a back end that reads images between their pixels.
type GridSampler interface {
	// SampleGrid sets out (batch, channels, points), which is contiguous, to the values of image (batch, channels, [d,] h, w)
	// at the points of grid (batch, points, coordinates). Those span it from -1 to 1, and start with x. All have one floating dtype.
	SampleGrid(c *Context, out, image, grid Operand, g GridSampling)
}

// GridSampling says how a GridSampler reads.
type GridSampling struct {
	// Filter is Nearest or Linear, or with two coordinates, Cubic.
	Filter Filter
	// Clamps brings a point that is outside to the border, and Reflects first mirrors it there. Otherwise it reads zeros.
	Clamps, Reflects bool
	// Aligned puts -1 and 1 at the centres of the outermost pixels, and not at their edges.
	Aligned bool
}

// MomentSummer is a back end that finds variances in one pass.
type MomentSummer interface {
	// Moments writes the means of in over the dimensions in which the results have size 1, and the sums of the squared
	// deviations divided by freedom. The results are Float64 with equal strides, and in is of a narrower floating dtype.
	Moments(c *Context, variances, means, in Operand, freedom float64)
}

// Labels has the class of each sample, as contiguous Int64 of shape (batch, places).
type Labels struct {
	Classes Operand
	// Weights is a vector with one for each of Count classes. If its address is 0, all are 1.
	Weights Operand
	Count   int
	// Ignored is a label whose samples have no loss and no weight.
	Ignored int
}

// LossPicker is a back end that finds negative log-likelihoods. The floating operands have one dtype, except that total has its compute type.
type LossPicker interface {
	// PickLosses takes scores of shape (batch, classes, places). If total's address is 0, it writes each sample's loss to
	// out, which is contiguous. Otherwise total gets the sum of the weights, and out that of the losses, divided by total for a mean.
	PickLosses(c *Context, out, total, scores Operand, labels *Labels, mean bool)
	// LossSlopes writes each sample's class, or 0 if it is ignored, and the gradient of that class's score. Grad is a vector
	// with each loss's gradient, which is divided by total unless that has the address 0. The results are contiguous.
	LossSlopes(c *Context, slopes, classes, grad, total Operand, labels *Labels)
}

// BagComparer is a back end that finds the greatest elements among rows of a table without copying them out.
type BagComparer interface {
	// GreatestInBags is SumBags that writes, for each bag and column, the first index whose row is greatest there, or NaN.
	// An empty bag gets 0. Winners is Int64.
	GreatestInBags(c *Context, winners, sizes Operand, bags *Bags)
}

// RangeChecker is a back end that checks values without making the host wait.
type RangeChecker interface {
	// CheckRange has the next synchronisation raise an error unless all elements of in, which is floating, are from
	// low to high. The back end keeps each message for good, so pass a constant.
	CheckRange(c *Context, in Operand, low, high float64, message string)
}
