package device

import "gotensor/engine/dtype"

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
	// ChannelsLast means that the image and the output have their channels innermost.
	ChannelsLast bool
}

// Convolver is a back end that convolves without unfolding the image.
type Convolver interface {
	// Convolves reports whether Convolve takes v, and is the better way to it.
	Convolves(v *Convolution) bool
	// Convolve sets the operand that v.Pass names. Unless bias is 0, it is the address of an element
	// to add to each channel of an output or an image.
	Convolve(c *Context, v *Convolution, image, weight, output, bias uintptr)
}
