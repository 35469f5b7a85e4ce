package cpu

import (
	"slices"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

const (
	// foldedLanes is the most lanes that are folded side by side, and leafRows how many elements of
	// each are folded one after another, at the bottom of the pairwise tree.
	foldedLanes, leafRows = 512, 16
	// Long columns come up to wideLanes side by side, so that memory is read in long runs, as long
	// as that leaves enoughItems for the threads.
	wideLanes, enoughItems = 4096, 8
	// segmentArea is about how many elements one item folds.
	segmentArea = 1 << 16
)

// Reduce folds one axis at a time. An axis that is long is first folded in segments, whose
// length depends on the shape alone, so that threads can share it.
func (b backend) Reduce(c *device.Context, op device.Fold, out, in device.Operand) {
	if foldFewRows(op, out, in) {
		return
	}
	t := newTiling()
	defer t.release()
	out, in = mergeAxes(t, out, in)
	axis, folded := longestFolded(out, in)
	if folded == 0 {
		copyOperand(c, out, in)
		return
	}
	r, length := newReduction(op, out, in, axis), in.Shape[axis]
	if folded == 1 && r.segment == length {
		r.foldAxis(c, out, in, axis)
		return
	}
	shape := slices.Clone(in.Shape)
	shape[axis] = strides.CeilDiv(length, r.segment)
	partial, memory := newOperand(shape, r.compute)
	defer memory.free()
	r.foldAxis(c, partial, in, axis)
	b.Reduce(c, op, out, partial)
}

func newReduction(op device.Fold, out, in device.Operand, axis int) reduction {
	length := in.Shape[axis]
	r := reduction{op: op, compute: out.DType.Compute(), truths: out.DType == dtype.Bool, manyLanes: strides.Count(in.Shape) >= simd.Streams*length}
	r.segment = segmentArea / min(strides.Count(in.Shape[axis+1:]), foldedLanes)
	if length <= 2*r.segment {
		r.segment = length
	}
	return r
}

// mergeAxes returns the operands with as few dimensions as can be, in the order of in's memory.
// Their shapes and strides belong to t.
func mergeAxes(t *tiling, out, in device.Operand) (device.Operand, device.Operand) {
	t.shape = append(t.shape[:0], out.Strides...)
	for dim, size := range out.Shape {
		if size == 1 {
			t.shape[dim] = 0
		}
	}
	t.Plan(in.Shape, in.Strides, t.shape)
	rank := len(t.Sizes)
	t.shape = slices.Grow(t.shape[:0], 4*rank)[:4*rank]
	in.Shape, in.Strides = t.shape[:rank], t.shape[rank:2*rank]
	out.Shape, out.Strides = t.shape[2*rank:3*rank], t.shape[3*rank:]
	for axis, size := range t.Sizes {
		dim, steps := rank-1-axis, t.Steps(axis)
		in.Shape[dim], in.Strides[dim], out.Strides[dim] = size, steps[0], steps[1]
		if out.Shape[dim] = size; steps[1] == 0 {
			out.Shape[dim] = 1
		}
	}
	return out, in
}

// longestFolded returns the longest of the axes that are folded, and how many there are.
func longestFolded(out, in device.Operand) (longest, count int) {
	for axis, size := range in.Shape {
		if size != out.Shape[axis] {
			if count++; count == 1 || size > in.Shape[longest] {
				longest = axis
			}
		}
	}
	return longest, count
}

// reduction folds each segment of each lane to one element.
type reduction struct {
	lanes
	op      device.Fold
	compute dtype.DType
	// truths means that the input counts only as zero or not, as 0.5 must for "any".
	truths     bool
	segment    int
	sideBySide bool
	// streams means that the lanes are arrays to add up, several at a time.
	streams bool
	// manyLanes means that there are enough lanes for that in the whole reduction, of which a nest folds a part.
	manyLanes bool
}

func (r reduction) foldAxis(c *device.Context, out, in device.Operand, axis int) {
	r.lanes = newLanes(axis, in, out)
	defer r.release()
	if r.sideBySide = r.betterSideBySide(); r.sideBySide {
		groups := strides.CeilDiv(r.Sizes[0], foldedLanes)
		if r.interleaved() && in.DType == r.compute {
			groups = max(strides.CeilDiv(r.Sizes[0], wideLanes), min(groups, strides.CeilDiv(enoughItems, strides.CeilDiv(r.length, r.segment))))
		}
		r.groupBy(strides.CeilDiv(r.Sizes[0], groups))
	} else if r.streams = r.op == device.Sum && in.DType == r.compute && !r.truths && r.along[0] == 1; r.streams {
		r.groupBy(simd.Streams * max(1, min(foldedLanes, 2*segmentArea/r.segment)/simd.Streams))
	} else {
		r.groupBy(min(foldedLanes, max(1, 4*tileArea/r.segment)))
	}
	items, cost := r.count()*strides.CeilDiv(r.length, r.segment), r.groupSize()*r.segment
	if in.DType != r.compute || r.compute == dtype.Int64 || r.op == device.Product {
		cost *= pool.ScalarCost
	}
	switch r.compute {
	case dtype.Float32:
		pool.For(c, foldJob[float32]{r}, items, cost)
	case dtype.Float64:
		pool.For(c, foldJob[float64]{r}, items, cost)
	default:
		pool.For(c, foldJob[int64]{r}, items, cost)
	}
}

// foldJob's item is a segment of a group of lanes.
type foldJob[T number] struct{ reduction }

func (j foldJob[T]) Run(from, to int) {
	leafArea, totalsArea := min(j.segment, tileArea), j.groupSize()
	if j.sideBySide {
		leafArea, totalsArea = j.groupSize()*min(j.segment, leafRows), j.groupSize()*levels(j.segment)
	}
	memory := newScratch(9*leafArea + 8*totalsArea)
	defer memory.free()
	totals := packed(memory.addr, j.compute, 0)
	f := folder[T]{Linear: simd.LinearOf[T](), op: j.op, compute: j.compute, via: j.compute}
	f.buffer = memory.addr + uintptr(8*totalsArea)
	if f.spare = f.buffer + uintptr(8*leafArea); j.truths {
		f.via = dtype.Bool
	}
	segments := strides.CeilDiv(j.length, j.segment)
	for item := from; item < to; item++ {
		grids, count := j.group(item / segments)
		start := item % segments * j.segment
		in, length := grids[0].from(start, 0), min(j.segment, j.length-start)
		if j.sideBySide {
			f.columns(at[T](totals.addr), in.transposed(), extent{count, length})
		} else if j.streams {
			f.sumRows(device.Slice[T](totals.addr, count), in, length, j.manyLanes)
		} else {
			for lane := range count {
				*simd.Offset(at[T](totals.addr), lane) = f.row(in.from(0, lane), length)
			}
		}
		move(grids[1].from(item%segments, 0).transposed(), totals, extent{count, 1})
	}
}
