package cuda

import (
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/random"
	"gotensor/engine/strides"
)

// Iota sets element i of a vector to start + i*step.
func (b *Backend) Iota(c *device.Context, out device.Operand, start, step dtype.Scalar) {
	arithmetic := dtype.Int64
	if start.DType().IsFloat() || step.DType().IsFloat() {
		arithmetic = dtype.Float64
	}
	b.prepare(c, fillFamily.variant(0, needsWide(out), out.DType), "iota").
		addresses(out.Addr).ints(out.Shape[0], out.Strides[0]).
		flag(arithmetic == dtype.Int64).scalar(start, arithmetic).scalar(step, arithmetic).run(out.Shape[0])
}

// wideDraws is WIDE_DRAWS of kernels/fill.cu.
const wideDraws = 8

// Random fills out, which is contiguous, with the numbers that PyTorch draws on the same GPU.
//
// PyTorch launches at most as many threads as the GPU holds at once, and gives each its own Philox sequence. In each turn
// a thread draws four words, for elements a grid's width apart or, in dropout, for a run of neighbours.
// The generator's offset counts words.
func (b *Backend) Random(c *device.Context, out device.Operand, draw device.Draw, g *random.Generator) {
	count := strides.Count(out.Shape)
	if draw.Distribution == device.Permutation {
		// The order that sorts random keys is a shuffle. With 64 bits, ties are too rare to bias it.
		keys, keyBlock := b.scratch(c, dtype.Int64, count)
		defer b.Free(keyBlock)
		sorted, sortedBlock := b.scratch(c, dtype.Int64, count)
		defer b.Free(sortedBlock)
		b.Random(c, keys, device.Draw{Distribution: device.Integers}, g)
		out.Shape, out.Strides = keys.Shape, keys.Strides
		b.Sort(c, sorted, out, keys, 0, false)
		return
	}
	real, op, draws := dtype.Float32, int(draw.Distribution), 4
	if out.DType == dtype.Float64 {
		real = dtype.Float64
	}
	isIntegers := draw.Distribution == device.Integers
	if isIntegers && !draw.OneWord && (draw.Span == 0 || draw.Span >= 1<<28) || !isIntegers && real == dtype.Float64 {
		op, draws = op+wideDraws, 2
	}
	gpu, run := b.gpu.Properties, max(draw.Run, 1)
	sequences := min(strides.CeilDiv(count, blockThreads), gpu.Multiprocessors*(gpu.MultiprocessorThreads/blockThreads)) * blockThreads
	reserved := strides.CeilDiv(count, sequences*draws)
	turns := reserved
	if run > 1 {
		// As in PyTorch, runs of 2 or 8 can take more turns than are reserved. The next draw then uses those bits again.
		turns = strides.CeilDiv(count, sequences*run) * strides.CeilDiv(run, draws)
	}
	l := b.prepare(c, fillFamily.variant(op, 2*count >= narrowLimit, out.DType), "draw")
	seed, offset := g.Reserve(uint64(4 * reserved))
	l.addresses(out.Addr).ints(count, turns*sequences, int(seed), int((offset+3)/4)).divisors(sequences).ints(run).
		scalar(dtype.Float(draw.A), real).scalar(dtype.Float(draw.B), real).ints(int(draw.Low), int(draw.Span)).run(turns * sequences)
}
