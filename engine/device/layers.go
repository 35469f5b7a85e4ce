package device

import "gotensor/engine/dtype"

// Layers is implemented by a back end that runs whole layers of a network as single kernels.
// On another, operators make them of the kernels in [Backend], whose rules hold here too.
//
// Unless a comment says otherwise, operands are contiguous, and of one dtype that the back end fuses.
// An optional one that is missing has no DType.
type Layers interface {
	// Fuses reports whether the kernels take a dtype. Softmax's gradient and normalisation take the half types too, if they take float32.
	Fuses(d dtype.DType) bool

	// SoftmaxGradient finds the gradient of a softmax, or its logarithm, along the rows of a matrix.
	// The CPU also takes three dimensions, and goes along the second.
	SoftmaxGradient(c *Context, out, grad, result Operand, log bool)

	// Normalize sets out, and the Mean and the Variance.
	Normalize(c *Context, out Operand, n Normalization)
	// NormalizeGradient sets out, which is optional, to the gradient of In. The rows of weights and
	// of biases add up to the parameters' gradients, in the compute type.
	NormalizeGradient(c *Context, out, weights, biases, grad Operand, n Normalization)
	// GradientStride returns how many neighbouring sets add to one of those rows.
	GradientStride(n Normalization) int

	// Recur takes r's states through all steps, and sets a row of outputs for each row of Gates.
	// The bias, which is optional, is added to the product with Weight.
	Recur(c *Context, outputs, bias Operand, r Recurrence)
	// RecurGradient goes back through the steps, with the states' gradients in place of the states,
	// and with the outputs' gradient, which is optional. It finds the gradients of the gates' two
	// terms. They differ only in a GRU, so only that has ofHidden.
	RecurGradient(c *Context, ofInput, ofHidden, grad Operand, r Recurrence)

	// Attends reports whether Attend takes these sizes, and is the better way. Heads counts the whole batch's.
	Attends(d dtype.DType, heads, queries, keys, features int) bool
	// Attend finds each query's mix of the values. Out is laid out as the operands of a are.
	Attend(c *Context, out Operand, a Attention)
	// AttendGradient finds the gradients of Attend's inputs from that of its result.
	AttendGradient(c *Context, ofQuery, ofKey, ofValue, grad Operand, a Attention)

	// Adam updates a parameter and its two running means. All four are dense, in one order.
	Adam(c *Context, parameter, mean, square, grad Operand, rule AdamRule)
}

// Normalization standardises each set of In, which is (samples, sets, channels, length).
// It has one sample or one channel.
type Normalization struct {
	In Operand
	// Mean and Variance have an element of the compute type for each set. Unless ByRows, Variance may be
	// float64 in place of float32, and nothing then overflows on the way.
	Mean, Variance Operand
	// Weight and Bias are optional, and (Groups, channels). The sets take their rows in turn.
	// Both may be of the compute type.
	Weight, Bias Operand
	Groups       int
	Eps          float64
	// Uncentred takes the mean to be 0.
	Uncentred bool
	// ChannelsLast means that In lies in memory as (sets / Groups, length, Groups, channels). Only the CPU takes that.
	ChannelsLast bool
}

// ByRows reports whether each set is a row, with a weight for each column.
func (n Normalization) ByRows() bool {
	return n.In.Shape[0] == 1 && n.In.Shape[3] == 1 && n.Groups == 1
}

// ByColumns reports whether each set is a column, as a channel is in channels-last images.
func (n Normalization) ByColumns() bool { return n.In.Shape[2]*n.In.Shape[3] == 1 }

// HasChannelsInside reports whether neighbouring elements are of different channels of an image.
func (n Normalization) HasChannelsInside() bool { return n.ByColumns() || n.ChannelsLast }

// Cell names a kind of recurrent layer.
type Cell uint8

// The kinds of recurrent layer.
const (
	ElmanTanh Cell = iota
	ElmanRelu
	GRU
	LSTM
)

// Gates returns how many times as wide as its state the cell's gates are.
func (c Cell) Gates() int { return [...]int{ElmanTanh: 1, ElmanRelu: 1, GRU: 3, LSTM: 4}[c] }

// Recurrence describes a layer over packed sequences: step i has Sizes[i] rows, for the first sequences.
type Recurrence struct {
	Kind    Cell
	Sizes   []int
	Reverse bool
	// Hidden and, in an LSTM, Cell have a row for each sequence, and are updated in place.
	Hidden, Cell Operand
	// Gates start as the input's term, and Recur leaves their activations there.
	Gates Operand
	// Recur records these for the gradient, if they are given. Before is the hidden state that each
	// row started from. Kept is an LSTM's cell state then, or the hidden term of a GRU's candidate.
	Before, Kept Operand
	// Weight, which is (gates, hidden), gives the gates their second term.
	Weight Operand
}

// Attention describes softmax(Query × Keyᵀ * Factor + Bias) × Value. The operands are
// (batch, heads, rows, columns), with any strides but the last, which is 1.
type Attention struct {
	Query, Key, Value Operand
	// Result and Statistics are for a GPU's gradient, and optional otherwise. Attend sets the statistics:
	// two contiguous numbers of the compute type for each query.
	Result, Statistics Operand
	// Bias, of the compute type, and Kept are optional. Kept is dropout's Bool mask, and KeptFactor its scale.
	Bias, Kept         Operand
	Factor, KeptFactor float64
	// Dropout takes the place of Kept on a [Dropper].
	Dropout Dropout
	// Causal hides from each query the keys after its own position.
	Causal bool
}

// Dropout stands for a mask of attention's weights, each of which is kept with the probability Keep.
// The mask is a function of Seed, which is one Int64 on the device, or missing if nothing is dropped.
type Dropout struct {
	Seed Operand
	Keep float64
}

// Dropper is a back end whose attention draws its own mask.
type Dropper interface {
	// DropoutMask sets out, which is Bool and (batch, heads, rows, keys), to the mask's rows from first on.
	// The whole mask has a row for each of the queries.
	DropoutMask(c *Context, out Operand, d Dropout, first, queries int)
}

// AdamRule holds the numbers of one step of Adam.
type AdamRule struct {
	Beta1, Beta2, Eps float64
	// The parameter is first multiplied by Shrink, and then joins the gradient times Decay.
	Shrink, Decay float64
	// The step is Rate * mean / (sqrt(square)/Correction + Eps).
	Rate, Correction float64
}
