package cuda

import (
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// attentionRows is OWN of kernels/attention.cu.
const attentionRows = 128

// manyScores is the count from which the slow kernels are better than storing the scores.
const manyScores = 1 << 27

// Attends reports whether a warp's registers hold the rows, and 32 bits count them.
func (b *Backend) Attends(d dtype.DType, heads, queries, keys, features int) bool {
	const longRow, longestRow = 256, 512
	bytes, onTensorCores := features*d.Compute().Size(), d.Size() == 2 && b.gpu.Properties.Major >= 8
	// Without the tensor cores, the gradients of long rows take several passes.
	isWorthwhile := bytes <= longRow || onTensorCores || float64(heads*queries)*float64(keys) >= manyScores
	return isWorthwhile && bytes <= longestRow && heads*max(queries, keys) < 1<<30
}

// heads adds a Heads for each operand. A missing one has no address.
func (l *launch) heads(operands ...device.Operand) *launch {
	for _, o := range operands {
		if o.DType == dtype.None {
			l.ints(0, 0, 0, 0, 0, 0)
		} else {
			l.addresses(o.Addr).ints(o.Strides[:3]...).ints(o.Shape[2:]...)
		}
	}
	return l
}

// beginAttention starts a launch whose parameters begin with an Attention.
func (b *Backend) beginAttention(c *device.Context, name string, a device.Attention) *launch {
	const leastFeatures = 16
	d, features := a.Query.DType, ceilPowerOfTwo(max(a.Query.Shape[3], a.Value.Shape[3], leastFeatures))
	return b.prepare(c, attentionFamily.variant(features, false, d), name).
		heads(a.Query, a.Key, a.Value, a.Result, a.Bias, a.Kept).addresses(a.Statistics.Addr).
		scalar(dtype.Float(a.Factor), d.Compute()).scalar(dtype.Float(a.KeptFactor), d.Compute()).
		flag(a.Causal).ints(a.Query.Shape[1])
}

// blocksFor returns the blocks among which an operand's rows are shared.
func blocksFor(o device.Operand) int {
	return o.Shape[0] * o.Shape[1] * strides.CeilDiv(o.Shape[2], attentionRows)
}

// Attend finds each query's mix of the values.
func (b *Backend) Attend(c *device.Context, out device.Operand, a device.Attention) {
	a.Result = out
	b.beginAttention(c, "attend", a).runBlocks(blocksFor(a.Query))
}

// AttendGradient finds the gradients of Attend's inputs from that of its result.
func (b *Backend) AttendGradient(c *device.Context, ofQuery, ofKey, ofValue, grad device.Operand, a device.Attention) {
	overlaps, block := b.scratch(c, grad.DType.Compute(), grad.Shape[:3]...)
	defer b.Free(block)
	run := func(name string, rows device.Operand) {
		b.beginAttention(c, name, a).heads(grad, ofQuery, ofKey, ofValue).addresses(overlaps.Addr).runBlocks(blocksFor(rows))
	}
	run("attend_to_query", a.Query)
	run("attend_to_keys", a.Key)
}
