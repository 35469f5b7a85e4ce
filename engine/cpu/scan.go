package cpu

import (
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

func (backend) Scan(c *device.Context, op device.Fold, out, in device.Operand, dim int) {
	scanner{op: op}.run(c, out, in, dim)
}

func (backend) SumsToEnd(c *device.Context, out, in device.Operand, dim int) {
	scanner{op: device.Sum, backward: true}.run(c, out, in, dim)
}

// scanner keeps a running total for each lane. The order within a lane is the same in any layout.
type scanner struct {
	lanes
	op       device.Fold
	backward bool
	// sideBySide means that a vector holds the totals of several lanes.
	sideBySide bool
}

// lanesAtOnce is how many running totals it takes to hide the latency of an addition.
const lanesAtOnce = 3

func (s scanner) run(c *device.Context, out, in device.Operand, dim int) {
	const fewestSideBySide, mostSideBySide, lineElements = 8, 512, 16
	s.lanes = newLanes(dim, in, out)
	defer s.release()
	switch s.sideBySide = s.interleaved() && s.Steps(s.across)[1] < s.along[1] && s.neighbours() >= fewestSideBySide; {
	case s.sideBySide:
		groups := strides.CeilDiv(s.neighbours(), mostSideBySide)
		if len(s.Sizes) == 1 { // Each thread gets as many.
			groups = min(strides.CeilDiv(groups, pool.Threads())*pool.Threads(), strides.CeilDiv(s.neighbours(), 4*lineElements))
		}
		s.groupBy(strides.CeilDiv(s.neighbours(), groups))
	case s.interleaved():
		s.groupBy(max(tileArea/s.length, lineElements))
	default:
		s.groupBy(max(tileArea/s.length, lanesAtOnce))
	}
	items, cost := s.count(), s.groupSize()*s.length*pool.ScalarCost
	switch d := out.DType; {
	case d.IsFloat() && d != d.Compute():
		pool.For(c, newScan[float32, float32](s), items, cost)
	case d == dtype.Float32:
		// A running total can't be pairwise, so it is kept in float64, as PyTorch keeps it.
		pool.For(c, newScan[float32, float64](s), items, cost)
	case d == dtype.Float64:
		pool.For(c, newScan[float64, float64](s), items, cost)
	default:
		pool.For(c, newScan[int64, int64](s), items, cost)
	}
}

// place returns the lowest index of the next count elements of a lane, after done of them have been scanned.
func (s *scanner) place(done, count, length int) int {
	if s.backward {
		return length - done - count
	}
	return done
}

// scan is a scanner's job. An item is a group of lanes.
type scan[T, Total number] struct {
	scanner
	each simd.Scanner[T, Total]
}

func newScan[T, Total number](s scanner) scan[T, Total] {
	return scan[T, Total]{s, simd.ScannerFor[T, Total](s.op)}
}

func (j scan[T, Total]) Run(from, to int) {
	segment := j.segment()
	memory := newScratch(8 * j.groupSize() * (1 + segment))
	defer memory.free()
	buffer := memory.addr + uintptr(8*j.groupSize())
	for group := from; group < to; group++ {
		grids, count := j.group(group)
		totals := device.Slice[Total](memory.addr, count)
		fill(totals, where[Total](j.op == device.Sum, 0, 1))
		for done := 0; done < j.length; done += segment {
			pool.Heed()
			e := extent{min(segment, j.length-done), count}
			start := j.place(done, e.width, j.length)
			if out, in := grids[1].from(start, 0), grids[0].from(start, 0); j.sideBySide {
				j.byVectors(totals, out.transposed(), in.transposed(), e.transposed(), buffer)
			} else {
				j.byElements(totals, out, in, e, buffer)
			}
		}
	}
}

// byVectors scans the columns of a tile.
func (j *scan[T, Total]) byVectors(totals []Total, out, in grid, e extent, buffer uintptr) {
	rows := packed(buffer, dtype.Of[Total](), e.width)
	move(rows, in, e)
	previous, linear := &totals[0], simd.LinearOf[Total]()
	for i := range e.height {
		row := rowStart[Total](rows, j.place(i, 1, e.height))
		if j.op == device.Sum {
			linear.AddRows(row, 0, previous, 0, e.width, 1)
		} else {
			multiplyInto(e.width, row, previous)
		}
		previous = row
	}
	linear.CopyRows(&totals[0], 0, previous, 0, e.width, 1)
	move(out, rows, e)
}

// byElements scans the rows of a tile, with any steps.
func (j *scan[T, Total]) byElements(totals []Total, out, in grid, e extent, buffer uintptr) {
	const lengthyLane = 32
	target, compute := out, dtype.Of[T]()
	if in.dtype != compute || out.dtype != compute || in.step != out.step {
		switch {
		case out.dtype == compute:
		case out.step > out.rowStep && e.height > 1:
			out = packed(buffer, compute, e.height).transposed()
		default:
			out = packed(buffer, compute, e.width)
		}
		move(out, in, e)
		in = out
	}
	first := j.place(0, 1, e.width)
	step := (j.place(1, 1, e.width) - first) * max(in.step, 1) // A lane of one element may have a step of 0.
	to, from := out.from(first, 0), in.from(first, 0)
	// The processor overlaps short lanes by itself, and adds integers without delay.
	for ; compute != dtype.Int64 && e.width >= lengthyLane && len(totals) >= lanesAtOnce; totals = totals[lanesAtOnce:] {
		scanThree(j.op, (*[lanesAtOnce]Total)(totals), at[T](to.addr), at[T](from.addr), to.rowStep, from.rowStep, step, e.width)
		to, from = to.from(0, lanesAtOnce), from.from(0, lanesAtOnce)
	}
	if compute != dtype.Int64 && e.width >= lengthyLane && len(totals) == 2 && j.op == device.Sum {
		sumTwo((*[2]Total)(totals), at[T](to.addr), at[T](from.addr), to.rowStep, from.rowStep, step, e.width)
		totals = nil
	}
	j.each(totals, at[T](to.addr), at[T](from.addr), to.rowStep, from.rowStep, step, step*e.width)
	target.commit(out, e)
}

// sumTwo is scanThree for two sums, such as the parts of a complex one.
func sumTwo[T, Total number](totals *[2]Total, out, in *T, outApart, inApart, step, n int) {
	a, b, y, v := totals[0], totals[1], simd.Offset(in, inApart), simd.Offset(out, outApart)
	for i := 0; n > 0; i, n = i+step, n-1 {
		a, b = a+Total(*simd.Offset(in, i)), b+Total(*simd.Offset(y, i))
		*simd.Offset(out, i), *simd.Offset(v, i) = T(a), T(b)
	}
	totals[0], totals[1] = a, b
}

func scanThree[T, Total number](op device.Fold, totals *[lanesAtOnce]Total, out, in *T, outApart, inApart, step, n int) {
	a, b, c := totals[0], totals[1], totals[2]
	x, y, z := in, simd.Offset(in, inApart), simd.Offset(in, 2*inApart)
	u, v, w := out, simd.Offset(out, outApart), simd.Offset(out, 2*outApart)
	for i := 0; n > 0; i, n = i+step, n-1 {
		if p, q, r := Total(*simd.Offset(x, i)), Total(*simd.Offset(y, i)), Total(*simd.Offset(z, i)); op == device.Sum {
			a, b, c = a+p, b+q, c+r
		} else {
			a, b, c = a*p, b*q, c*r
		}
		*simd.Offset(u, i), *simd.Offset(v, i), *simd.Offset(w, i) = T(a), T(b), T(c)
	}
	totals[0], totals[1], totals[2] = a, b, c
}
