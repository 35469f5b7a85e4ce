package device

import (
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// Operand is a kernel's view of a tensor. Strides count elements.
type Operand struct {
	Addr    uintptr
	Shape   []int
	Strides []int
	DType   dtype.DType
}

// Transfer describes a copy of bytes between two ranges that don't overlap.
type Transfer struct {
	To, From             *Storage
	ToOffset, FromOffset int
	Bytes                int
	// Async lets a copy between a GPU and pinned memory return before it is complete.
	Async bool
}

// Kernel names a pointwise kernel. The constants are generated from the operator schema.
type Kernel uint16

// String returns the name of the kernel's operator.
func (k Kernel) String() string { return kernelNames[k] }

// Pointwise says which pointwise kernel to run, and how.
type Pointwise struct {
	ID Kernel
	// Common is the dtype that the inputs are converted to, as in [Map].
	Common dtype.DType
	// Exact keeps a scalar from being rounded to a half type first.
	Exact bool
	// OnHost means that only the CPU has the kernel.
	OnHost bool
}

// KernelCopy converts its one input straight to Out's dtype, and ignores Common.
// Between equal dtypes it keeps every bit.
const KernelCopy Kernel = 0

// The most inputs and parameters that a pointwise kernel has.
const (
	MaxInputs = 4
	MaxParams = 4
)

// Map describes a pointwise launch.
//
// Each element of an input is converted to Common and then to Common's compute type. The kernel's
// result is converted to Common, unless the kernel is a predicate, and then to Out's dtype.
type Map struct {
	Kernel Kernel
	Common dtype.DType
	Out    Operand
	In     []Input
	// Params are converted straight to the compute type.
	// If Common is an integer type, it must be in that type's range.
	Params []dtype.Scalar
	// Dense is the element count if Out and every input in memory cover one gapless range each,
	// in the same order, so that shapes and strides can be ignored. Otherwise it is 0.
	Dense int
}

// Input is an operand of a Map, broadcast to Out's shape: elements in memory, or a constant.
type Input struct {
	Addr    uintptr
	Strides []int
	DType   dtype.DType
	// Constant, if given, stands for every element, and is converted straight to the compute type.
	Constant dtype.Scalar
}

// Fold names a way to combine elements.
type Fold uint8

// The folds. On Bool, Max is "any" and Min is "all".
const (
	Sum Fold = iota
	Product
	Max
	Min
)

// Indexing pairs each position p of Dense with the element of Indexed at the offset
// p·Indexed.Strides + Σ Indices[k][p] * Indices[k].Step.
// All operands have Dense's shape, and Indexed has its dtype.
type Indexing struct {
	Dense   Operand
	Indexed Operand
	Indices []Index
	// Wrap lets a negative index count from the end.
	Wrap bool
	// Ordered makes the last value stay where an assignment repeats a place, on a GPU too.
	Ordered bool
	// OutOfRange is the kind of error that the CPU raises for a bad index. A GPU skips the
	// element, and raises errs.Index at the next synchronisation.
	OutOfRange errs.Kind
}

// Reach returns one more than the greatest offset that valid indices can name in Indexed.
func (x *Indexing) Reach() int {
	reach := strides.Extent(x.Dense.Shape, x.Indexed.Strides)
	for _, index := range x.Indices {
		reach += (index.Size - 1) * index.Step
	}
	return reach
}

// Index is an Int64 operand that selects along one dimension of a tensor.
type Index struct {
	Addr    uintptr
	Strides []int
	// Dim, Size and Step are that dimension's number, size and stride.
	Dim, Size, Step int
}

// Window slides over three spatial dimensions. Fewer are expressed with leading sizes of 1.
type Window struct {
	Size, Stride, Padding, Dilation [3]int
	// Places counts the window's positions along each dimension.
	Places [3]int
	// Adaptive spreads the places evenly over the image, and Size is then only a bound. Just the CPU's MaxPool takes it.
	Adaptive bool
}

// Distribution names what a Draw samples.
type Distribution uint8

// The distributions.
const (
	Uniform     Distribution = iota // floats in [A, B)
	Normal                          // floats with mean A and standard deviation B
	Exponential                     // floats with rate A
	Bernoulli                       // 1 with probability A, otherwise 0, in any dtype
	Integers                        // Low plus a number below Span, in any dtype; Span 0 means 2^64
	Permutation                     // the numbers below the element count, shuffled, as Int64
)

// Draw describes a random fill.
type Draw struct {
	Distribution Distribution
	A, B         float64
	Low          int64
	Span         uint64
	// Sequential makes the CPU draw normals one at a time at any size, as PyTorch does
	// for a tensor that is not contiguous.
	Sequential bool
	// OneWord takes one word for each of the Integers, at any Span below 2^32.
	OneWord bool
	// Run is 2, 4 or 8 if a GPU is to give so many neighbours their bits in turn, as PyTorch's dropout does.
	Run int
}
