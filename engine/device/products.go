package device

import "gotensor/engine/dtype"

// ProductAdder is a back end that adds to a matrix product as it stores it.
type ProductAdder interface {
	// MatMulAdd is MatMul that sets out[i] = a[i] × b[i] + addend[i]. The addend has out's shape
	// and dtype, and its last dimension has stride 1, or size 1.
	MatMulAdd(c *Context, out, a, b, addend Operand)
}

// Differencer is a back end that measures distances without storing the differences.
type Differencer interface {
	// SumDifferences is MatMul with each product replaced by the magnitude of the difference, or by
	// its square. The dtype is Float32 or Float64, and b's last dimension has stride 1, or size 1.
	SumDifferences(c *Context, out, a, b Operand, squared bool)
}

// Pass names which of a convolution's three operands is calculated from the other two.
type Pass uint8

// The passes.
const (
	ToOutput Pass = iota // the convolution itself
	ToImage              // the gradient of its input, or a transposed convolution
	ToWeight             // the gradient of its weight
)

// Convolution describes a cross-correlation over three spatial dimensions. Its operands are
// contiguous: the image (Batch, Groups*Channels, Image...), the weight (Groups*Filters, Channels,
// Size...) and the output (Batch, Groups*Filters, Places...). No size is 0.
type Convolution struct {
	Window
	Pass                             Pass
	DType                            dtype.DType
	Batch, Groups, Channels, Filters int
	Image                            [3]int
}

// Convolver is a back end that convolves without unfolding the image.
type Convolver interface {
	// Convolves reports whether Convolve takes v, and is the better way to it.
	Convolves(v *Convolution) bool
	// Convolve sets the operand that v.Pass names. Unless bias is 0, it is the address of an element
	// to add to each channel of an output or an image.
	Convolve(c *Context, v *Convolution, image, weight, output, bias uintptr)
}
