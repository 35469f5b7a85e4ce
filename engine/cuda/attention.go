package cuda

import (
	"math"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// attentionBlock is [variant.block] for attention. While one block waits for its exponentials or a barrier,
// another can use the tensor cores. The gradient needs more registers, so its blocks are smaller.
func attentionBlock(v variant) (threads, resident int) {
	isShort := v.types[0].Size() == 2 && v.op < 128
	isPlain := v.op&(headsInPieces|headsBiased|headsDrop) == headsInPieces
	switch {
	case v.family == &attentionFamily && isShort && isPlain:
		return 256, 2
	case v.family == &attentionFamily && v.types[0].Size() == 2 && (isShort || isPlain), isShort && isPlain:
		return 128, 3
	}
	return 128, 2
}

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

// The flags in OP of kernels/heads.cu.
const (
	headsInPieces = 1 << iota
	headsBiased
	headsDrop
)

// runAttention launches a kernel whose warps each own 16 rows of an operand. Its parameters are an Attention, and in
// the backward pass the gradients and the summaries.
func (b *Backend) runAttention(c *device.Context, name string, a device.Attention, owned device.Operand, summaries uintptr, gradients ...device.Operand) {
	f := &attentionFamily
	if len(gradients) > 0 {
		f = &attentionGradientFamily
	}
	l := b.prepare(c, f.variant(headsOp(a, gradients), false, a.Query.DType), name)
	const mostTogether = 32
	heads, together, blocks := owned.Shape[0]*owned.Shape[1], mostTogether, strides.CeilDiv(owned.Shape[2], 16*l.threads/warpThreads)
	for heads%together != 0 {
		together--
	}
	compute := a.Query.DType.Compute()
	l.heads(a.Query, a.Key, a.Value, a.Result, a.Bias).addresses(a.Statistics.Addr).dropout(a.Dropout).
		scalar(dtype.Float(a.Factor), compute).scalar(dtype.Float(a.KeptFactor), compute).flag(a.Causal).divisors(owned.Shape[1], together, blocks)
	if len(gradients) > 0 {
		l.heads(gradients...).addresses(summaries)
	}
	l.runBlocks(heads * blocks)
}

// headsOp returns OP of kernels/heads.cu.
func headsOp(a device.Attention, gradients []device.Operand) int {
	const leastFeatures = 16
	d, op := a.Query.DType, ceilPowerOfTwo(max(a.Query.Shape[3], a.Value.Shape[3], leastFeatures))
	offsets := 0
	for _, o := range append(gradients, a.Query, a.Key, a.Value, a.Result) {
		offsets |= int(o.Addr) | (o.Strides[0]|o.Strides[1]|o.Strides[2]|o.Shape[3])*d.Size()
	}
	if offsets%pieceBytes == 0 {
		op |= headsInPieces
	}
	if a.Bias.DType != dtype.None {
		op |= headsBiased
	}
	if a.Dropout.Seed.DType != dtype.None {
		op |= headsDrop
	}
	return op
}

// Attend finds each query's mix of the values.
func (b *Backend) Attend(c *device.Context, out device.Operand, a device.Attention) {
	a.Result = out
	b.runAttention(c, "attend", a, a.Query, 0)
}

// AttendGradient finds the gradients of Attend's inputs from that of its result.
func (b *Backend) AttendGradient(c *device.Context, ofQuery, ofKey, ofValue, grad device.Operand, a device.Attention) {
	const summaryNumbers = 4
	summaries, block := b.scratch(c, grad.DType.Compute(), strides.Count(grad.Shape[:3]), summaryNumbers)
	defer b.Free(block)
	b.runAttention(c, "attend_to_query", a, a.Query, summaries.Addr, grad, ofQuery, ofKey, ofValue)
	b.runAttention(c, "attend_to_keys", a, a.Key, summaries.Addr, grad, ofQuery, ofKey, ofValue)
}
