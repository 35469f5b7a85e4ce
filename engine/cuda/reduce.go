package cuda

import (
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// Reduce folds in over the dimensions in which out has size 1.
func (b *Backend) Reduce(c *device.Context, op device.Fold, out, in device.Operand) {
	folded := slices.Clone(in.Shape)
	for dim, size := range out.Shape {
		if size != 1 {
			folded[dim] = 1
		}
	}
	rows, along := new(strides.Loop), new(strides.Loop)
	rows.Plan(out.Shape, in.Strides, out.Strides)
	along.Plan(folded, in.Strides)

	v := reduceFamily.variant(int(op), needsWide(out, in), out.DType, in.DType)
	b.foldRows(c, v, "reduce_elements", out.Addr, in.Addr, rows, along)
}

// foldRows launches the named kernel, and then folds any partial results that it leaves.
func (b *Backend) foldRows(c *device.Context, v variant, name string, out, from uintptr, rows, along *strides.Loop) {
	t := planTeams(rows, strides.Count(along.Sizes), along.Steps(0)[0])
	if t.parts() == 1 {
		b.prepare(c, v, name).addresses(out, 0, from).teams(t).layout(rows).layout(along).run(t.threads())
		return
	}
	partials := b.Allocate(c, t.jobs()*v.types[0].Compute().Size())
	defer b.Free(partials)
	b.prepare(c, v, name).addresses(0, partials.Addr, from).teams(t).layout(rows).layout(along).run(t.threads())
	readPartials(rows)
	b.foldRows(c, v, "reduce_partials", out, partials.Addr, rows, line(t.parts(), t.rows))
}

// ArgReduce finds the first Max or Min along dim, or the first NaN.
func (b *Backend) ArgReduce(c *device.Context, op device.Fold, values, indices, in device.Operand, dim int) {
	v := argReduceFamily.variant(int(op), needsWide(values, indices, in), in.DType)
	rows := rowsAlong(dim, in.Shape, in.Strides, values.Strides, indices.Strides)
	from, origins, length, step := in.Addr, uintptr(0), in.Shape[dim], in.Strides[dim]
	for {
		t := planTeams(rows, length, step)
		best, places := values.Addr, indices.Addr
		if t.parts() > 1 {
			partials := b.Allocate(c, t.jobs()*(dtype.Int64.Size()+in.DType.Size()))
			defer b.Free(partials)
			places, best = partials.Addr, partials.Addr+uintptr(t.jobs()*dtype.Int64.Size())
		}
		b.prepare(c, v, "arg_reduce").addresses(best, places, from, origins).ints(step).flag(t.parts() > 1).
			teams(t).layout(rows).run(t.threads())
		if t.parts() == 1 {
			return
		}
		readPartials(rows)
		from, origins, length, step = best, places, t.parts(), t.rows
	}
}

// Scan writes the running Sum or Product along dim.
func (b *Backend) Scan(c *device.Context, op device.Fold, out, in device.Operand, dim int) {
	wide := needsWide(out, in)
	rows := rowsAlong(dim, in.Shape, in.Strides, out.Strides)
	t := planTeams(rows, in.Shape[dim], in.Strides[dim])
	var carries device.Operand
	if t.parts() > 1 {
		// Each part starts from the total of those before it: a fold, and a far shorter scan.
		var block device.Block
		carries, block = b.scratch(c, in.DType.Compute(), t.parts(), t.rows)
		defer b.Free(block)
		b.prepare(c, reduceFamily.variant(int(op), wide, carries.DType, in.DType), "reduce_elements").
			addresses(0, carries.Addr, in.Addr).teams(t).layout(rows).layout(line(t.length, in.Strides[dim])).
			run(t.threads())
		b.Scan(c, op, carries, carries, 0)
	}
	b.prepare(c, scanFamily.variant(int(op), wide, in.DType), "scan").
		addresses(out.Addr, in.Addr, carries.Addr).ints(out.Strides[dim], in.Strides[dim]).
		teams(t).layout(rows).run(t.threads())
}
