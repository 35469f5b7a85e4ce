package cpu

import (
	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

func (backend) Scan(c *device.Context, op device.Fold, out, in device.Operand, dim int) {
	l := newLanes(dim, in, out)
	defer l.release()
	l.groupToFit()
	l.groupBy(max(l.groupSize(), lanesAtOnce))
	items, cost := l.count(), l.groupSize()*l.length*pool.ScalarCost
	switch d := in.DType; {
	case d.IsFloat() && d != d.Compute():
		pool.For(c, scan[float32, float32]{l, op}, items, cost)
	case d == dtype.Float32:
		// A running total can't be pairwise, so it is kept in float64, as PyTorch keeps it.
		pool.For(c, scan[float32, float64]{l, op}, items, cost)
	case d == dtype.Float64:
		pool.For(c, scan[float64, float64]{l, op}, items, cost)
	default:
		pool.For(c, scan[int64, int64]{l, op}, items, cost)
	}
}

// scan is Scan's job. An item is a group of lanes.
type scan[T, Total number] struct {
	lanes
	op device.Fold
}

func (j scan[T, Total]) Run(from, to int) {
	compute, segment := dtype.Of[T](), j.segment()
	memory := newScratch(2 * 8 * j.groupSize() * segment)
	defer memory.free()
	for group := from; group < to; group++ {
		grids, count := j.group(group)
		totals := device.Slice[Total](memory.part(1, 2), count)
		fill(totals, where[Total](j.op == device.Sum, 0, 1))
		for start := 0; start < j.length; start += segment {
			pool.Heed()
			e, target := extent{min(segment, j.length-start), count}, grids[1].from(start, 0)
			in, out := grids[0].from(start, 0).readable(compute, e, memory.addr), target.writable(compute, e, memory.addr)
			lane := 0
			for ; j.op == device.Sum && lane+lanesAtOnce <= count; lane += lanesAtOnce {
				runningSums[T](out.from(0, lane), in.from(0, lane), e.width, (*[lanesAtOnce]Total)(totals[lane:]))
			}
			for ; lane < count; lane++ {
				totals[lane] = runningTotals(j.op, rowOf[T](out, lane, e.width), rowOf[T](in, lane, e.width), totals[lane])
			}
			target.commit(out, e)
		}
	}
}

// lanesAtOnce is how many running sums it takes to hide the latency of an addition.
const lanesAtOnce = 3

func runningSums[T, Total number](out, in grid, n int, totals *[lanesAtOnce]Total) {
	a, b, c := totals[0], totals[1], totals[2]
	x, y, z := rowOf[T](in, 0, n), rowOf[T](in, 1, n), rowOf[T](in, 2, n)
	u, v, w := rowOf[T](out, 0, n), rowOf[T](out, 1, n), rowOf[T](out, 2, n)
	for i := range n {
		a, b, c = a+Total(x[i]), b+Total(y[i]), c+Total(z[i])
		u[i], v[i], w[i] = T(a), T(b), T(c)
	}
	*totals = [lanesAtOnce]Total{a, b, c}
}

func runningTotals[T, Total number](op device.Fold, out, in []T, total Total) Total {
	if op == device.Sum {
		for i, v := range in {
			total += Total(v)
			out[i] = T(total)
		}
		return total
	}
	for i, v := range in {
		total *= Total(v)
		out[i] = T(total)
	}
	return total
}
