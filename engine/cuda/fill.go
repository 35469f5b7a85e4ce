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

// Random fills out, which is contiguous. Each element takes one value of Philox's counter.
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
	l := b.prepare(c, fillFamily.variant(0, count >= narrowLimit, out.DType), "draw")
	seed, offset := g.Reserve(uint64(count))
	l.addresses(out.Addr).ints(count, int(seed), int(offset), int(draw.Distribution)).
		scalar(dtype.Float(draw.A), dtype.Float64).scalar(dtype.Float(draw.B), dtype.Float64).
		ints(int(draw.Low), int(draw.Span)).run(count)
}
