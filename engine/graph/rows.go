package graph

import (
	"slices"

	"gotensor/engine/strides"
)

// rows is an outer loop that some steps share. One position of it is a row. If no step has another loop,
// a row is one element, and the steps are a chain.
type rows struct {
	shape []int
	// cuts begins with the step whose outermost loops gave the shape.
	cuts []cut
}

// cut is a step with its loops divided between the rows and the rest.
type cut struct {
	*Step
	outer, inner []dim
}

// foldsRows reports whether the step is a reduction that combines the rows.
func (c cut) foldsRows() bool { return len(c.outer) > 0 && c.outer[0].kind == folded }

func (c cut) isUniform() bool {
	return !slices.ContainsFunc(c.outer, func(d dim) bool { return d.kind == whole || d.kind != c.outer[0].kind })
}

// rowStrides returns the bytes by which a view advances along each dimension of the rows.
func (c cut) rowStrides(view int) []int {
	steps := make([]int, len(c.outer))
	for axis, d := range c.outer {
		steps[axis] = d.strides[view] * c.Views[view].DType.Size()
	}
	return steps
}

// layout returns the step's shape and a view's strides, with the rows' dimensions first.
func (c cut) layout(view int) (shape, steps []int) {
	for _, d := range slices.Concat(c.outer, c.inner) {
		shape, steps = append(shape, d.size), append(steps, d.strides[view])
	}
	return shape, steps
}

// rowsOf returns the rows that a step's outermost loops make, at most depth of them.
func rowsOf(step *Step, depth int) *rows {
	dims := dimsOf(step)
	depth = min(depth, len(dims))
	for !(cut{outer: dims[:depth]}).isUniform() {
		depth--
	}
	r := &rows{cuts: []cut{{step, dims[:depth], merged(dims[depth:])}}}
	for _, d := range dims[:depth] {
		r.shape = append(r.shape, d.size)
	}
	return r
}

// finestRows returns the group's rows, which for one step are as many as it allows.
func (g *group) finestRows() *rows {
	if g.rows != nil {
		return g.rows
	}
	return rowsOf(g.steps[0], len(g.steps[0].Views[0].Shape))
}

func (r *rows) count() int { return strides.Count(r.shape) }

// with returns the same rows with more steps, or nil unless all can then run row by row.
func (r *rows) with(steps []*Step) *rows {
	r = &rows{r.shape, slices.Clone(r.cuts)}
	for waiting := slices.Clone(steps); len(waiting) > 0; {
		before := len(waiting)
		if waiting = slices.DeleteFunc(waiting, r.add); len(waiting) == before {
			return nil
		}
	}
	if _, ok := r.regions(); !ok {
		return nil
	}
	return r
}

// add finds the rows in a step, by following them through a buffer that it shares with another.
func (r *rows) add(step *Step) bool {
	dims := merged(dimsOf(step))
	for _, other := range slices.Backward(r.cuts) {
		if other.Step == step {
			return true
		}
		for k, shared := range other.Views {
			for view, v := range step.Views {
				if v.Buffer != shared.Buffer || view >= step.Written && k >= other.Written {
					continue
				}
				if c, ok := r.cutAlong(step, dims, view, other.rowStrides(k)); ok {
					r.cuts = append(r.cuts, c)
					return true
				}
			}
		}
	}
	return false
}

func (r *rows) cutAlong(step *Step, dims []dim, view int, bytes []int) (c cut, ok bool) {
	c = cut{Step: step, inner: dims}
	size := step.Views[view].DType.Size()
	for axis, stride := range bytes {
		if stride == 0 || stride%size != 0 {
			return c, false
		}
		var peeled dim
		if peeled, c.inner, ok = peel(c.inner, view, r.shape[axis], stride/size); !ok {
			return c, false
		}
		c.outer = append(c.outer, peeled)
	}
	return c, c.isUniform()
}

// region is the part of a written buffer that belongs to the first row, in bytes.
type region struct {
	strides  []int
	from, to int
	// isTotal marks the result of a reduction that combines the rows.
	isTotal bool
}

// regions returns one for each buffer that the steps write. It reports false if two rows could touch the
// same bytes of one.
func (r *rows) regions() (regions map[*Buffer]*region, ok bool) {
	regions = map[*Buffer]*region{}
	for _, c := range r.cuts {
		for view, v := range c.Views[:c.Written] {
			if regions[v.Buffer] == nil {
				regions[v.Buffer] = &region{c.rowStrides(view), v.Offset, v.Offset, c.foldsRows()}
			}
		}
	}
	for _, c := range r.cuts {
		for view, v := range c.Views {
			own := regions[v.Buffer]
			if own == nil {
				continue
			}
			if own.isTotal && own.to > own.from || !slices.Equal(own.strides, c.rowStrides(view)) {
				return nil, false
			}
			extent := 1
			for _, d := range c.inner {
				extent += (d.size - 1) * d.strides[view]
			}
			own.from, own.to = min(own.from, v.Offset), max(own.to, v.Offset+extent*v.DType.Size())
		}
	}
	for _, own := range regions {
		if !own.isTotal && strides.MayOverlap(append(slices.Clip(r.shape), own.to-own.from), append(slices.Clip(own.strides), 1)) {
			return nil, false
		}
	}
	return regions, true
}

// inOrder returns the cuts of some steps, in their order.
func (r *rows) inOrder(steps []*Step) (cuts []cut) {
	for _, step := range steps {
		cuts = append(cuts, r.cuts[slices.IndexFunc(r.cuts, func(c cut) bool { return c.Step == step })])
	}
	return cuts
}
