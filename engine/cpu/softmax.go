package cpu

import (
	"math"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

func (backend) Softmax(c *device.Context, out, in device.Operand, log bool) {
	l := newLanes(1, in, out)
	defer l.release()
	l.groupToFit()
	items, cost := l.count(), l.groupSize()*(l.length+32)*pool.ScalarCost
	if in.DType == dtype.Float64 {
		pool.For(c, softmax[float64]{l, log}, items, cost)
		return
	}
	pool.For(c, softmax[float32]{l, log}, items, cost)
}

// softmax is Softmax's job. An item is a group of lanes.
type softmax[T floating] struct {
	lanes
	log bool
}

func (j softmax[T]) Run(from, to int) {
	compute, n, routines := dtype.Of[T](), j.length, simd.MathOf[T]()
	f := folder[T]{Linear: simd.LinearOf[T](), op: device.Sum, compute: compute, via: compute}
	memory := newScratch(2 * j.groupSize() * n * compute.Size())
	defer memory.free()
	// Short lanes would leave the vectors half empty, so a whole group is exponentiated at once.
	shifted, powers := packed(memory.addr, compute, n), packed(memory.part(1, 2), compute, n)
	for group := from; group < to; group++ {
		grids, count := j.group(group)
		e := extent{n, count}
		in, out := grids[0].readable(compute, e, shifted.addr), grids[1].writable(compute, e, shifted.addr)
		first := func(g grid, lane int) *T { return simd.Offset(at[T](g.addr), lane*g.rowStep) }
		for lane := range count {
			routines.Shift(n, first(shifted, lane), first(in, lane), nil, nil, -f.Max(n, first(in, lane)))
		}
		routines.Exp(e.area(), first(powers, 0), first(shifted, 0), nil, nil, 0)
		for lane := range count {
			if total := f.row(powers.from(0, lane), n); j.log {
				routines.Shift(n, first(out, lane), first(shifted, lane), nil, nil, T(-math.Log(float64(total))))
			} else {
				routines.Scale(n, first(out, lane), first(powers, lane), nil, nil, 1/total)
			}
		}
		grids[1].commit(out, e)
	}
}
