package cuda

import (
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// wholeRows plans a team for each row along a dimension of a contiguous array.
func wholeRows(shape []int, dim int) teams {
	steps := strides.Contiguous(shape)
	t := planTeams(rowsAlong(dim, shape, steps), shape[dim], steps[dim])
	t.chunk = t.length
	return t
}

// heldShare is OP of kernels/softmax.cu: room in registers for a member's share of a row, or 0 if that is too long.
func heldShare(t teams, d dtype.DType) int {
	if share := strides.CeilDiv(t.length, t.members); share <= mostHeld(d) {
		return max(ceilPowerOfTwo(share), leastShare)
	}
	return 0
}

func mostHeld(d dtype.DType) int { return 128 / d.Compute().Size() }

// Softmax normalises along the middle dimension, giving logarithms if log is set.
func (b *Backend) Softmax(c *device.Context, out, in device.Operand, log bool) {
	t := wholeRows(in.Shape, 1)
	b.prepare(c, softmaxFamily.variant(heldShare(t, in.DType), needsWide(in), in.DType), "softmax").
		addresses(out.Addr, in.Addr).flag(log).divisors(in.Shape[2]).teams(t).run(t.threads())
}

// SoftmaxGradient finds the gradient of a softmax, or its logarithm, along the rows of a matrix.
func (b *Backend) SoftmaxGradient(c *device.Context, out, grad, result device.Operand, log bool) {
	t := wholeRows(out.Shape, 1)
	b.prepare(c, softmaxFamily.variant(0, needsWide(out), out.DType), "softmax_gradient").
		addresses(out.Addr, grad.Addr, result.Addr).flag(log).teams(t).run(t.threads())
}

// LikelihoodGradient finds the gradient of a cross-entropy's scores.
func (b *Backend) LikelihoodGradient(c *device.Context, out, grad, logs, classes device.Operand) {
	count := strides.Count(out.Shape)
	b.prepare(c, softmaxFamily.variant(0, needsWide(out), out.DType), "likelihood_gradient").
		addresses(out.Addr, grad.Addr, logs.Addr, classes.Addr).ints(count).divisors(out.Shape[1]).run(count)
}
