// Package unsigned runs the kernels that order elements on Uint64 ones, over a back end that takes
// those for Int64s. Flipping the top bit turns the one order into the other.
//
// It is not a promised package.
package unsigned

import (
	"math"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// Backend takes kernels whose values are of dtype Uint64.
type Backend struct{ device.Backend }

// Reduce folds in.
func (b Backend) Reduce(c *device.Context, op device.Fold, out, in device.Operand) {
	if op != device.Max && op != device.Min {
		b.Backend.Reduce(c, op, out, in)
		return
	}
	b.asSigned(c, out, in, func(keys device.Operand) { b.Backend.Reduce(c, op, out, keys) })
}

// ArgReduce finds the first Max or Min along dim.
func (b Backend) ArgReduce(c *device.Context, op device.Fold, values, indices, in device.Operand, dim int) {
	b.asSigned(c, values, in, func(keys device.Operand) { b.Backend.ArgReduce(c, op, values, indices, keys, dim) })
}

// Sort orders in along dim.
func (b Backend) Sort(c *device.Context, values, indices, in device.Operand, dim int, descending bool) {
	b.asSigned(c, values, in, func(keys device.Operand) { b.Backend.Sort(c, values, indices, keys, dim, descending) })
}

// MaxPool finds the first greatest element in each place of a window.
func (b Backend) MaxPool(c *device.Context, values, indices, image device.Operand, w *device.Window) {
	signed := values
	signed.DType = dtype.Int64 // For the least value, which a place outside the image gets.
	b.asSigned(c, values, image, func(keys device.Operand) {
		keys.DType = dtype.Int64
		b.Backend.MaxPool(c, signed, indices, keys, w)
	})
}

// asSigned runs a kernel on a flipped copy of in, and flips the values that it writes back.
func (b Backend) asSigned(c *device.Context, values, in device.Operand, kernel func(keys device.Operand)) {
	block := b.Allocate(c, strides.Count(in.Shape)*dtype.Uint64.Size())
	defer b.Free(block)
	keys := device.Operand{Addr: block.Addr, Shape: in.Shape, Strides: strides.Contiguous(in.Shape), DType: dtype.Uint64}
	b.flip(c, keys, in)
	kernel(keys)
	b.flip(c, values, values)
}

func (b Backend) flip(c *device.Context, out, in device.Operand) {
	b.Map(c, &device.Map{
		Kernel: device.KernelBitwiseXor, Common: dtype.Uint64, Out: out,
		In: []device.Input{{Addr: in.Addr, Strides: in.Strides, DType: in.DType}, {Constant: dtype.Int(int64(math.MinInt64))}},
	})
}
