package device

// ComplexMapper is a back end that runs pointwise kernels on complex numbers.
type ComplexMapper interface {
	// MapComplex is Map for a complex Common, and operands of any dtypes. It ignores Dense. The inputs in memory
	// that are marked stand for their conjugates. A real Out gets the real parts. KernelCopy with two inputs
	// takes them as the real and the imaginary parts.
	MapComplex(c *Context, m *Map, conjugate [MaxInputs]bool)
}
