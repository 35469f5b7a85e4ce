package cpu

import (
	"slices"
	"unsafe"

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
	// fewFactors is the most that are multiplied one after another, where the order matters.
	fewFactors = 32
	// segmentArea is about how many elements one item folds.
	segmentArea = 1 << 16
)

func (backend) Reduce(c *device.Context, op device.Fold, out, in device.Operand) {
	if !foldFewRows(op, out, in) {
		reduce(c, op, device.Elements, out, in)
	}
}

func (backend) SumTerms(c *device.Context, term device.Term, out, in device.Operand) {
	reduce(c, device.Sum, term, out, in)
}

// reduce folds one axis at a time. An axis that is long is first folded in segments, whose
// length depends on the shape alone, so that threads can share it.
func reduce(c *device.Context, op device.Fold, term device.Term, out, in device.Operand) {
	t := newTiling()
	defer t.release()
	if out, in = mergeAxes(t, out, in); reduceRepeats(c, op, term, out, in) {
		return
	}
	axis, folded := longestFolded(out, in)
	if folded == 0 && term == device.Elements {
		copyOperand(c, out, in)
		return
	}
	if folded == 0 { // Each term is a lane of its own.
		axis = len(in.Shape)
		in.Shape, in.Strides = append(slices.Clip(in.Shape), 1), append(slices.Clip(in.Strides), 1)
		out.Shape, out.Strides = append(slices.Clip(out.Shape), 1), append(slices.Clip(out.Strides), 1)
	}
	r, length := newReduction(op, out, in, axis), in.Shape[axis]
	if r.term = term; folded <= 1 && r.segment == length {
		r.foldAxis(c, out, in, axis)
		return
	}
	shape := slices.Clone(in.Shape)
	shape[axis] = strides.CeilDiv(length, r.segment)
	partial, memory := newOperand(shape, r.compute)
	defer memory.free()
	r.foldAxis(c, partial, in, axis)
	backend{}.Reduce(c, op, out, partial)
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
	term    device.Term
	compute dtype.DType
	// direct and computed are the vector routines that each [folder] gets.
	direct, computed *simd.Leaf
	// truths means that the input counts only as zero or not, as 0.5 must for "any".
	truths     bool
	segment    int
	sideBySide bool
	// inTurn means that the lanes are a few factors, to multiply one after another.
	inTurn bool
	// streams means that the lanes are arrays to add up, several at a time.
	streams bool
	// manyLanes means that there are enough lanes for that in the whole reduction, of which a nest folds a part.
	manyLanes bool
}

func (r reduction) foldAxis(c *device.Context, out, in device.Operand, axis int) {
	r.lanes = newLanes(axis, in, out)
	defer r.release()
	// Nothing is wider than float64, so a few such factors keep their order, on which overflow depends.
	if r.op != device.Product || in.DType != dtype.Float64 || r.length > fewFactors {
		if r.computed = simd.LeafFor(r.op, r.term, r.compute, r.compute); !r.truths || in.DType == dtype.Bool {
			r.direct = simd.LeafFor(r.op, r.term, in.DType, r.compute)
		}
	}
	fillsVectors := r.direct != nil && r.along[0] == 1 && r.length >= r.direct.Lanes && r.op != device.Product
	r.inTurn = r.op == device.Product && !r.interleaved() && r.length > 2 && r.length <= fewFactors && (r.direct == nil || r.length < shortLane)
	if r.sideBySide = r.betterSideBySide() && !fillsVectors && !r.inTurn; r.sideBySide {
		groups := strides.CeilDiv(r.neighbours(), foldedLanes)
		if r.interleaved() && r.direct != nil {
			groups = max(strides.CeilDiv(r.neighbours(), wideLanes), min(groups, strides.CeilDiv(enoughItems, strides.CeilDiv(r.length, r.segment))))
		}
		r.groupBy(strides.CeilDiv(r.neighbours(), groups))
	} else if r.streams = r.addsLongArraysOf(in.DType); r.streams {
		r.groupBy(simd.Streams * max(1, min(foldedLanes, 2*segmentArea/r.segment)/simd.Streams))
	} else {
		r.groupBy(min(foldedLanes, max(1, 8*tileArea/r.segment)))
	}
	items, cost := r.count()*strides.CeilDiv(r.length, r.segment), r.groupSize()*r.segment
	if r.direct == nil || r.direct.Total != in.DType || r.length < shortLane {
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

func (r reduction) addsLongArraysOf(d dtype.DType) bool {
	const longArray = 256
	return r.op == device.Sum && r.term == device.Elements && d == r.compute && d.IsFloat() && r.along[0] == 1 && r.length >= longArray
}

// foldJob's item is a segment of a group of lanes.
type foldJob[T number] struct{ reduction }

func (j foldJob[T]) Run(from, to int) {
	leafArea, totalsArea := min(j.segment, tileArea), j.groupSize()
	if j.sideBySide {
		leafArea = min(j.groupSize()*j.segment, max(j.groupSize(), foldedLanes)*leafRows)
		totalsArea = j.groupSize() * levels(j.segment)
	}
	if j.inTurn {
		leafArea = min(j.groupSize()*j.segment, tileArea)
	}
	resultsArea := max(j.groupSize(), min(leafArea, foldedLanes)) + simd.VectorBytes
	memory := newScratch(8*(totalsArea+resultsArea) + 9*leafArea + simd.VectorBytes)
	defer memory.free()
	totals := packed(memory.addr, j.compute, 0)
	f := folder[T]{
		Linear: simd.LinearOf[T](), op: j.op, term: j.term, compute: j.compute, via: j.compute,
		direct: j.direct, computed: j.computed,
	}
	f.results = memory.addr + uintptr(8*totalsArea)
	f.buffer = f.results + uintptr(8*resultsArea)
	if f.spare = f.buffer + uintptr(8*leafArea); j.truths {
		f.via = dtype.Bool
	}
	segments := strides.CeilDiv(j.length, j.segment)
	if j.sideBySide && segments == 1 && len(j.Sizes) == 2 && j.across == 0 && j.counts[0] == 1 && j.origins[1].step == 1 && j.origins[1].dtype == j.compute {
		j.foldBlocks(&f, at[T](totals.addr), from, to)
		return
	}
	for item := from; item < to; item++ {
		grids, count := j.group(item / segments)
		start := item % segments * j.segment
		in, length := grids[0].from(start, 0), min(j.segment, j.length-start)
		switch {
		case j.sideBySide:
			f.columns(at[T](totals.addr), in.transposed(), extent{count, length})
		case j.streams:
			f.sumRows(device.Slice[T](totals.addr, count), in, length, j.manyLanes)
		case j.inTurn:
			f.shortProducts(device.Slice[T](totals.addr, count), in, length)
		default:
			f.rows(device.Slice[T](totals.addr, count), in, length)
		}
		move(grids[1].from(item%segments, 0).transposed(), totals, extent{count, 1})
	}
}

// foldBlocks is Run for groups that lie a fixed step apart, and whose results are arrays. Locating a small
// one would take longer than folding it.
func (j *foldJob[T]) foldBlocks(f *folder[T], totals *T, from, to int) {
	in, steps, e := j.origins[0], j.Steps(1), extent{j.groupSize(), j.length}
	for block := from; block < to; block++ {
		rows := grid{advance(in.addr, in.dtype, block*steps[0]), in.dtype, in.step, j.along[0]}
		if out := simd.Offset(at[T](j.origins[1].addr), block*steps[1]); j.length <= leafRows {
			f.columns(out, rows, e)
		} else {
			f.columns(totals, rows, e)
			copy(unsafe.Slice(out, e.width), unsafe.Slice(totals, e.width))
		}
	}
}
