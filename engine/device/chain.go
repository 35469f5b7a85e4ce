package device

import "gotensor/engine/dtype"

// The most values that a Chain has of each kind.
const (
	MaxChainOperands = 16
	MaxChainLinks    = 32
)

// Chain describes pointwise kernels that run as one, with no memory for the values between them.
//
// The values are numbered: first the inputs, then the result of each link. Each element comes out
// as if every link were a Map into memory of its Result dtype. All inputs are read before any
// output is written at that position, so an output may be the very same elements as an input.
type Chain struct {
	Shape []int
	In    []ChainOperand
	Links []Link
	Out   []ChainOperand
}

// ChainOperand is the layout of elements in memory, broadcast to the chain's shape.
type ChainOperand struct {
	Strides []int
	DType   dtype.DType
	// Value is the link's result that an output stores, which has its dtype.
	Value int
}

// Link is one kernel of a chain. Its fields mean what a Map's do. No dtype is complex.
type Link struct {
	Kernel         Kernel
	Common, Result dtype.DType
	In             []LinkInput
	Params         []dtype.Scalar
}

// LinkInput is an earlier value, unless Constant is given.
type LinkInput struct {
	Value    int
	Constant dtype.Scalar
}

// AppendNumbers appends the link's constants, and then its parameters.
func (l *Link) AppendNumbers(numbers []dtype.Scalar) []dtype.Scalar {
	for _, in := range l.In {
		if in.Constant.Given() {
			numbers = append(numbers, in.Constant)
		}
	}
	return append(numbers, l.Params...)
}

// PlainExponent returns the exponent of a power, if it is a constant that needs no more than a product, a
// root and a division. Otherwise it returns 0.
func (l *Link) PlainExponent() float64 {
	if l.Kernel != KernelPow || !l.In[1].Constant.Given() || l.In[0].Constant.Given() {
		return 0
	}
	switch exponent := l.In[1].Constant.Float(); exponent {
	case 1, 2, 3, -1, 0.5, -0.5:
		return exponent
	}
	return 0
}

// Numbers returns the numbers of all links, in order.
func (c *Chain) Numbers() (numbers []dtype.Scalar) {
	for i := range c.Links {
		numbers = c.Links[i].AppendNumbers(numbers)
	}
	return numbers
}

// Fused is a chain or a nest that is ready to run. It is safe for concurrent use.
type Fused interface {
	// Run takes the address of each input and then of each output, and the values to use in place of
	// [Chain.Numbers].
	Run(c *Context, addresses []uintptr, numbers []dtype.Scalar)
}

// Fuser is a back end that runs chains. It may keep the chain. Of the numbers' values, it relies only on
// each [Link.PlainExponent].
type Fuser interface {
	Fuse(c *Context, chain *Chain) Fused
}

// Capturer is a back end that can queue many kernels with one call.
type Capturer interface {
	// Capture returns the kernels that work launches on this device through c, and runs none.
	// Work has run before, so its kernels are compiled. It makes no Transfer, Random or Synchronize.
	Capture(c *Context, work func()) Captured
}

// Captured is a fixed series of kernels on fixed addresses. One goroutine uses it at a time.
type Captured interface {
	// Launch queues the kernels on the current stream.
	Launch(c *Context)
	// Free may be called while they still run.
	Free()
}
