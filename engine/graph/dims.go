package graph

import "slices"

// dim is one loop of a step.
type dim struct {
	size int
	kind dimKind
	// strides has one for each of the step's views.
	strides []int
}

type dimKind uint8

const (
	// free means that each position has results of its own, and folded that a reduction combines them.
	free dimKind = iota
	folded
	// whole marks a product's columns and terms, which are never cut.
	whole
)

// dimsOf returns a step's loops, outermost first, but for those with one position.
func dimsOf(step *Step) (dims []dim) {
	if step.Kind == Product {
		return productDims(step.Views)
	}
	leader := 0
	if step.Kind == Reduction {
		leader = 1
	}
	for axis, size := range step.Views[leader].Shape {
		if size == 1 {
			continue
		}
		d := dim{size: size, strides: make([]int, len(step.Views))}
		for i, v := range step.Views {
			if v.Shape[axis] == size {
				d.strides[i] = v.Strides[axis]
			} else {
				d.kind = folded
			}
		}
		dims = append(dims, d)
	}
	slices.SortStableFunc(dims, func(a, b dim) int { return b.strides[leader] - a.strides[leader] })
	return dims
}

func productDims(views []View) (dims []dim) {
	const out, a, b = 0, 1, 2
	columnAxis := len(views[out].Shape) - 1
	rowAxis := columnAxis - 1
	along := func(axis, size int, kind dimKind) dim {
		d := dim{size: size, kind: kind}
		for _, v := range views {
			d.strides = append(d.strides, v.Strides[axis])
		}
		return d
	}
	for axis, size := range views[out].Shape[:columnAxis] {
		if d := along(axis, size, free); size > 1 {
			if dims = append(dims, d); axis == rowAxis {
				d.strides[b] = 0
			}
		}
	}
	columns := along(columnAxis, views[out].Shape[columnAxis], whole)
	terms := dim{size: views[a].Shape[columnAxis], kind: whole, strides: make([]int, len(views))}
	columns.strides[a], terms.strides[a], terms.strides[b] = 0, views[a].Strides[columnAxis], views[b].Strides[rowAxis]
	return append(dims, columns, terms)
}

// part returns a loop of size positions, each as far from the next as every positions of d.
func (d dim) part(size, every int) dim {
	part := dim{size, d.kind, slices.Clone(d.strides)}
	for i := range part.strides {
		part.strides[i] *= every
	}
	return part
}

// continues reports whether, in every view, one step of d is one whole pass of inner.
func (d dim) continues(inner dim) bool {
	return slices.EqualFunc(d.strides, inner.strides, func(outer, step int) bool { return outer == step*inner.size })
}

// merged returns the same walk in as few loops as can be.
func merged(dims []dim) (fewer []dim) {
	for _, d := range dims {
		if last := len(fewer) - 1; last >= 0 && d.kind == fewer[last].kind && d.kind != whole && fewer[last].continues(d) {
			fewer[last] = dim{fewer[last].size * d.size, d.kind, d.strides}
		} else {
			fewer = append(fewer, d)
		}
	}
	return fewer
}

// peel takes a loop out of dims: the one of that size in which a view advances by that stride. It splits
// a longer loop if need be.
func peel(dims []dim, view, size, stride int) (peeled dim, rest []dim, ok bool) {
	for i, d := range dims {
		step := d.strides[view]
		if d.kind == whole || step == 0 || stride%step != 0 || d.size%(stride/step*size) != 0 {
			continue
		}
		below := stride / step
		left := slices.DeleteFunc([]dim{d.part(d.size/below/size, below*size), d.part(below, 1)}, func(d dim) bool { return d.size == 1 })
		return d.part(size, below), slices.Concat(dims[:i], left, dims[i+1:]), true
	}
	return dim{}, nil, false
}
