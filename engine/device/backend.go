package device

import (
	"gotensor/engine/dtype"
	"gotensor/engine/random"
)

// Backend runs the kernel families on one device.
//
// The engine has checked every shape, dtype and extent, so a back end checks only index values.
// No operand of a call is empty, strides are never negative, and a result overlaps an input only
// where a method says that it may. Arguments may be reused once the call returns. Methods are safe
// for concurrent use, fail by panicking with an *errs.Error, and give the same result on every run,
// the order of a GPU's atomic additions aside.
//
// Kernels calculate in dtype.Compute of their element type, and convert as dtype.Scalar.Store does.
type Backend interface {
	Allocator

	// Transfer copies bytes. The CPU copies within the host; a GPU to, from and between GPUs.
	Transfer(c *Context, t Transfer)
	// Synchronize waits for all work on the device, and raises what its kernels reported.
	Synchronize(c *Context)

	// Map runs a pointwise kernel. Out may be the very same elements as an input.
	Map(c *Context, m *Map)
	// Iota sets element i of a vector to start + i*step, calculated in int64 if both are
	// integers and otherwise in float64, with one rounding. The stride may be negative.
	Iota(c *Context, out Operand, start, step dtype.Scalar)
	// Random fills out, which is contiguous, and advances a generator of this kind of device.
	Random(c *Context, out Operand, draw Draw, g *random.Generator)

	// Reduce folds in, of any dtype, over the dimensions in which out, of the same rank, has
	// size 1. It calculates in out's compute type. Sums are pairwise; NaN wins Max and Min.
	Reduce(c *Context, op Fold, out, in Operand)
	// ArgReduce finds the first Max or Min along dim, or the first NaN. The results have in's
	// rank with size 1 in dim; indices is Int64.
	ArgReduce(c *Context, op Fold, values, indices, in Operand, dim int)
	// Scan writes the running Sum or Product along dim. The operands have one shape and dtype,
	// except that on the CPU an Int64 out takes narrower integers.
	Scan(c *Context, op Fold, out, in Operand, dim int)
	// Sort orders in along dim, stably, with NaN as the greatest value. The operands have one
	// shape; indices is Int64.
	Sort(c *Context, values, indices, in Operand, dim int, descending bool)
	// Softmax normalises along the middle dimension, giving logarithms if log is set.
	// The operands are contiguous, three-dimensional, and of one shape and floating dtype.
	Softmax(c *Context, out, in Operand, log bool)

	// Gather reads Dense from the indexed places of Indexed.
	Gather(c *Context, x *Indexing)
	// Scatter writes Dense to the indexed places of Indexed, or adds it if accumulate is set.
	// Where places repeat, the CPU goes in row-major order. A sum is kept in the compute type, and
	// is the same in every run.
	Scatter(c *Context, x *Indexing, accumulate bool)

	// MatMul sets out[i] = a[i] × b[i], or adds that if accumulate is set. The operands have
	// shapes (batch, m, n), (batch, m, k) and (batch, k, n), and one dtype other than Bool.
	// Inputs have any strides; out's last dimension has stride 1, or size 1.
	MatMul(c *Context, out, a, b Operand, accumulate bool)

	// Unfold copies each place of a window over image (n, channels, d, h, w) to a column of
	// columns (n, channels*kd*kh*kw, places), with zeros for padding. The image is contiguous;
	// the columns have any strides but the last, which is 1. Both have one dtype.
	Unfold(c *Context, columns, image Operand, w *Window)
	// Fold is Unfold's transpose: it sets image to the sum of the column entries over each element.
	Fold(c *Context, image, columns Operand, w *Window)
	// MaxPool finds the first greatest element, or the last NaN, in each place of a window over
	// image (planes, d, h, w), and its Int64 offset in the plane. All operands are contiguous.
	// A place may reach past the padding; one wholly outside gives the dtype's least value and 0.
	MaxPool(c *Context, values, indices, image Operand, w *Window)
}
