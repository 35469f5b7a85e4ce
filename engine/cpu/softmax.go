package cpu

import (
	"math"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

func (backend) Softmax(c *device.Context, out, in device.Operand, log bool) {
	if in.DType == dtype.Float32 && directSoftmax[float32](c, out, in, log) ||
		in.DType == dtype.Float64 && directSoftmax[float64](c, out, in, log) {
		return
	}
	l := newLanes(1, in, out)
	defer l.release()
	// Each row of a group costs several calls, so a wide group pays as long as it stays in the second-level cache.
	const wideGroup, cachedArea = 128, 1 << 15
	if l.groupToFit(); l.interleaved() {
		l.groupBy(max(l.groupSize(), min(wideGroup, cachedArea/l.length&^15)))
	}
	items, cost := l.count(), l.groupSize()*(l.length+32)*pool.ScalarCost
	if in.DType == dtype.Float64 {
		pool.For(c, softmax[float64]{l, log}, items, cost)
		return
	}
	pool.For(c, softmax[float32]{l, log}, items, cost)
}

// softmax is the job for half types and short rows. An item is a group of lanes.
type softmax[T floating] struct {
	lanes
	log bool
}

func (j softmax[T]) Run(from, to int) {
	compute, area := dtype.Of[T](), j.groupSize()*j.length
	memory := newScratch((2*area + levels(j.length)*j.groupSize()) * compute.Size())
	defer memory.free()
	n := normaliser[T]{
		Math: simd.MathOf[T](), folder: folder[T]{Linear: simd.LinearOf[T](), compute: compute, via: compute}, log: j.log,
		shifted: memory.addr, powers: advance(memory.addr, compute, area), totals: at[T](advance(memory.addr, compute, 2*area)),
	}
	for group := from; group < to; group++ {
		grids, count := j.group(group)
		source, target, e := grids[0], grids[1], extent{j.length, count}
		if j.betterSideBySide() {
			source, target, e = source.transposed(), target.transposed(), e.transposed()
		}
		in, out := source.readable(compute, e, n.shifted), target.writable(compute, e, n.shifted)
		if j.betterSideBySide() {
			n.byColumns(out, in, e)
		} else {
			n.byRows(out, in, e)
		}
		target.commit(out, e)
	}
}

// normaliser takes each lane's maximum from it, so that no power overflows, and exponentiates a
// whole group at once, so that short lanes don't leave the vectors half empty.
type normaliser[T floating] struct {
	*simd.Math[T]
	folder[T]
	log             bool
	shifted, powers uintptr
	totals          *T
}

func (n *normaliser[T]) byRows(out, in grid, e extent) {
	shifted, powers := packed(n.shifted, n.compute, e.width), packed(n.powers, n.compute, e.width)
	for row := range e.height {
		x := rowStart[T](in, row)
		n.Shift(e.width, rowStart[T](shifted, row), x, nil, nil, -n.Max(e.width, x))
	}
	n.Exp(e.area(), at[T](n.powers), at[T](n.shifted), nil, nil, 0)
	n.op = device.Sum
	for row := range e.height {
		if total := n.row(powers.from(0, row), e.width); n.log {
			n.Shift(e.width, rowStart[T](out, row), rowStart[T](shifted, row), nil, nil, T(-math.Log(float64(total))))
		} else {
			n.Scale(e.width, rowStart[T](out, row), rowStart[T](powers, row), nil, nil, 1/total)
		}
	}
}

func (n *normaliser[T]) byColumns(out, in grid, e extent) {
	shifted, powers := packed(n.shifted, n.compute, e.width), packed(n.powers, n.compute, e.width)
	withTotals := func(routine simd.Pointwise[T], to, from grid) {
		for row := range e.height {
			routine(e.width, rowStart[T](to, row), rowStart[T](from, row), n.totals, nil, -1)
		}
	}
	n.op = device.Max
	n.columns(n.totals, in, e)
	withTotals(n.Add, shifted, in)
	n.Exp(e.area(), at[T](n.powers), at[T](n.shifted), nil, nil, 0)
	n.op = device.Sum
	if n.columns(n.totals, powers, e); n.log {
		n.Log(e.width, n.totals, n.totals, nil, nil, 0)
		withTotals(n.Add, out, shifted)
	} else {
		withTotals(n.Div, out, powers)
	}
}
