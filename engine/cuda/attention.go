package cuda

import (
	"math"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// attentionRows is OWN of kernels/attention.cu.
const attentionRows = 128

// Attends reports whether a warp's registers hold the rows, and 32 bits count them.
func (b *Backend) Attends(d dtype.DType, heads, queries, keys, features int) bool {
	longestRow := 256 / d.Compute().Size()
	if onTensorCores := d.Size() == 2 && b.gpu.Properties.Major >= 8; onTensorCores {
		longestRow *= 2
	}
	return features <= longestRow && heads*max(queries, keys) < 1<<30
}

// dropout adds a Dropout.
func (l *launch) dropout(d device.Dropout) *launch {
	return l.addresses(d.Seed.Addr).ints(int(math.Round(d.Keep * (1 << 32))))
}

// DropoutMask writes out the part of a mask that some of the queries have.
func (b *Backend) DropoutMask(c *device.Context, out device.Operand, d device.Dropout, first, queries int) {
	count := strides.Count(out.Shape)
	b.prepare(c, fillFamily.variant(0, count >= narrowLimit, out.DType), "dropout_mask").
		addresses(out.Addr).dropout(d).ints(count, out.Shape[2], out.Shape[3], first, queries).run(count)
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
		heads(a.Query, a.Key, a.Value, a.Result, a.Bias).addresses(a.Statistics.Addr).dropout(a.Dropout).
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
