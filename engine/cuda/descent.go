package cuda

import (
	"math"
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// Adam updates a parameter and its two running means.
func (b *Backend) Adam(c *device.Context, parameter, mean, square, grad device.Operand, rule device.AdamRule) {
	d, item := parameter.DType, listItem{count: strides.Count(parameter.Shape), written: 3}
	for i, o := range [...]device.Operand{parameter, mean, square, grad} {
		item.place(i, o.Addr, item.count*d.Size())
	}
	l := b.prepare(c, descentFamily.variant(0, item.count >= narrowLimit, d), "adam")
	for _, x := range [...]float64{1 - rule.Beta1, rule.Beta2, 1 - rule.Beta2, rule.Eps, rule.Shrink, rule.Decay, rule.Rate, rule.Correction} {
		l.scalar(dtype.Float(x), d.Compute())
	}
	b.batch.add(b, c, l, item)
}

// Norms sets each element of out to the norm of one tensor.
func (b *Backend) Norms(c *device.Context, out device.Operand, tensors []device.Operand, order float64) {
	all, size, wide, code := make([]listItem, len(tensors)), out.DType.Size(), false, int(order)
	if math.IsInf(order, 1) {
		code = 0
	}
	for i, t := range tensors {
		all[i].count = strides.Count(t.Shape)
		all[i].place(0, t.Addr, all[i].count*size)
		all[i].place(1, out.Addr+uintptr(i*size), size)
		wide = wide || all[i].count >= narrowLimit
	}
	v := descentFamily.variant(0, wide, out.DType)
	for items := range slices.Chunk(all, listItems) {
		partials := b.Allocate(c, countPieces(items)*dtype.Float64.Size())
		defer b.Free(partials)
		b.prepare(c, v, "norm_pieces").ints(code).addresses(partials.Addr).list(items).run(countPieces(items) * blockThreads)
		b.prepare(c, v, "norm_items").ints(code).addresses(partials.Addr).list(items).runBlocks(len(items))
	}
}
