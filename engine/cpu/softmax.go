package cpu

import (
	"unsafe"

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
	wide := newScratch(8 * j.groupSize())
	defer wide.free()
	const fewLanes = 8
	sideBySide := j.betterSideBySide() && (j.groupSize() >= fewLanes || j.length < shortLane)
	n := normaliser[T]{
		Math: simd.MathOf[T](), folder: folder[T]{Linear: simd.LinearOf[T](), compute: compute, via: compute}, log: j.log,
		shifted: memory.addr, powers: advance(memory.addr, compute, area), totals: at[T](advance(memory.addr, compute, 2*area)), wide: wide.addr,
	}
	for group := from; group < to; group++ {
		grids, count := j.group(group)
		source, target, e := grids[0], grids[1], extent{j.length, count}
		if sideBySide {
			source, target, e = source.transposed(), target.transposed(), e.transposed()
		}
		in, out := source.readable(compute, e, n.shifted), target.writable(compute, e, n.shifted)
		if sideBySide {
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
	// totals has an element for each lane, and wide a float64.
	totals *T
	wide   uintptr
}

func (n *normaliser[T]) byRows(out, in grid, e extent) {
	shifted, powers := packed(n.shifted, n.compute, e.width), packed(n.powers, n.compute, e.width)
	totals, count := packed(uintptr(unsafe.Pointer(n.totals)), n.compute, 0), extent{e.height, 1}
	n.foldRows(device.Max, in, e)
	combineRows[T](device.KernelSub, shifted, in, totals.transposed(), e)
	n.Exp(e.area(), at[T](n.powers), at[T](n.shifted), nil, nil, 0)
	if n.foldRows(device.Sum, powers, e); !n.log {
		n.DivInto(e.height, n.totals, n.totals, nil, nil, 1)
		combineRows[T](device.KernelMul, out, powers, totals.transposed(), e)
		return
	}
	move(packed(n.wide, dtype.Float64, 0), totals, count)
	simd.MathOf[float64]().Log(e.height, at[float64](n.wide), at[float64](n.wide), nil, nil, 0)
	move(totals, packed(n.wide, dtype.Float64, 0), count)
	combineRows[T](device.KernelSub, out, shifted, totals.transposed(), e)
}

func (n *normaliser[T]) foldRows(op device.Fold, g grid, e extent) {
	if n.op, n.direct = op, nil; e.width <= tileArea {
		n.direct = simd.LeafFor(op, device.Elements, n.compute, n.compute)
	}
	n.rows(unsafe.Slice(n.totals, e.height), g, e.width)
}

func (n *normaliser[T]) byColumns(out, in grid, e extent) {
	shifted, powers := packed(n.shifted, n.compute, e.width), packed(n.powers, n.compute, e.width)
	totals := packed(uintptr(unsafe.Pointer(n.totals)), n.compute, 0)
	n.op = device.Max
	n.columns(n.totals, in, e)
	combineRows[T](device.KernelSub, shifted, in, totals, e)
	n.Exp(e.area(), at[T](n.powers), at[T](n.shifted), nil, nil, 0)
	n.op = device.Sum
	if n.columns(n.totals, powers, e); n.log {
		n.Log(e.width, n.totals, n.totals, nil, nil, 0)
		combineRows[T](device.KernelSub, out, shifted, totals, e)
	} else {
		combineRows[T](device.KernelDiv, out, powers, totals, e)
	}
}

// combineRows subtracts, multiplies or divides grids whose rows are arrays of T. A row of b may also repeat one element.
func combineRows[T floating](kernel device.Kernel, out, a, b grid, e extent) {
	if routine := simd.BinaryFor(kernel, out.dtype); routine != nil && e.width*out.dtype.Size() >= simd.VectorBytes {
		routine(e.width*out.dtype.Size(), e.height, out.addr, out.rowBytes(), a.addr, a.rowBytes(), b.addr, b.rowBytes(), simd.RepeatsB*uint8(1-b.step))
		return
	}
	for row := range e.height {
		results, others := rowOf[T](out, row, e.width), rowStart[T](b, row)
		for i, x := range rowOf[T](a, row, e.width) {
			switch y := *simd.Offset(others, i*b.step); kernel {
			case device.KernelSub:
				results[i] = x - y
			case device.KernelMul:
				results[i] = x * y
			default:
				results[i] = x / y
			}
		}
	}
}
