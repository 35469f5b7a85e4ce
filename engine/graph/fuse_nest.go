package graph

import (
	"slices"

	"gotensor/engine/device"
)

// joinNests joins steps that can run row by row, in rows as small as they allow.
func (f *fuser) joinNests(earlier, later *group) *rows {
	steps := slices.Concat(earlier.steps, later.steps)
	nester, ok := steps[0].Backend.(device.Nester)
	if !ok || len(steps) > mostStages || !areOnOneDevice(steps) {
		return nil
	}
	candidates := slices.Concat(earlier.finestRows().andCoarser(), later.finestRows().andCoarser())
	slices.SortStableFunc(candidates, func(a, b *rows) int { return b.count() - a.count() })
	for _, r := range candidates {
		if r = r.with(steps); r != nil && nester.Nests(f.describe(r, steps)) {
			return r
		}
	}
	return nil
}

const mostStages = 24

// andCoarser returns r, and the rows of its first step with ever fewer dimensions.
func (r *rows) andCoarser() (all []*rows) {
	if len(r.shape) > 0 {
		all = append(all, r)
	}
	for depth := len(r.shape) - 1; depth > 0; depth-- {
		all = append(all, rowsOf(r.cuts[0].Step, depth))
	}
	return all
}

// withFewestDims returns the cuts with each two dimensions of the rows as one, where all views allow it.
func withFewestDims(cuts []cut) []cut {
	cuts = slices.Clone(cuts)
	for axis := len(cuts[0].outer) - 1; axis > 0; axis-- {
		if slices.ContainsFunc(cuts, func(c cut) bool { return !c.outer[axis-1].continues(c.outer[axis]) }) {
			continue
		}
		for i, c := range cuts {
			cuts[i].outer = slices.Concat(c.outer[:axis-1], merged(c.outer[axis-1:axis+1]), c.outer[axis+1:])
		}
	}
	return cuts
}

func partsOf(steps []*Step) (parts []*Step) {
	for _, step := range steps {
		parts = append(parts, step.parts()...)
	}
	return parts
}

// inMemoryOrder returns the cuts with the rows' dimensions in the order that suits the buffers which stay
// in memory. A reduction over the rows keeps its order.
func inMemoryOrder(cuts []cut, private []*Buffer) []cut {
	if slices.ContainsFunc(cuts, cut.foldsRows) {
		return cuts
	}
	weights, order := make([]int, len(cuts[0].outer)), make([]int, len(cuts[0].outer))
	for axis := range order {
		order[axis] = axis
		for _, c := range cuts {
			for view, v := range c.Views {
				if !slices.Contains(private, v.Buffer) {
					weights[axis] += c.outer[axis].strides[view]
				}
			}
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return weights[b] - weights[a] })
	sorted := slices.Clone(cuts)
	for i, c := range cuts {
		sorted[i].outer = nil
		for _, axis := range order {
			sorted[i].outer = append(sorted[i].outer, c.outer[axis])
		}
	}
	return sorted
}

// privateBuffers returns the temporary buffers that only the cuts use.
func (f *fuser) privateBuffers(cuts []cut, parts []*Step) (private []*Buffer) {
	for _, c := range cuts {
		for _, v := range c.Views[:c.Written] {
			if b := v.Buffer; b.isTemporary() && !c.foldsRows() && !slices.Contains(private, b) && !f.usedOutside(b, parts, 0) {
				private = append(private, b)
			}
		}
	}
	return private
}

func (f *fuser) describe(r *rows, steps []*Step) *device.Nest {
	private := f.privateBuffers(r.cuts, partsOf(steps))
	regions, _ := r.regions()
	nest := new(device.Nest)
	for _, b := range private {
		nest.Private = append(nest.Private, regions[b].to-regions[b].from)
	}
	for _, c := range withFewestDims(inMemoryOrder(r.inOrder(steps), private)) {
		stage := device.Stage{Kind: c.stageKind(), Fold: c.Fold}
		for _, view := range c.inputsFirst() {
			v := c.Views[view]
			o := device.StageOperand{DType: v.DType, Private: slices.Index(private, v.Buffer)}
			if stage.Shape, o.Strides = c.layout(view); o.Private != device.NotPrivate {
				o.Offset = v.Offset - regions[v.Buffer].from
			}
			stage.Operands = append(stage.Operands, o)
		}
		if c.Kind == Pointwise {
			stage.Chain = c.asChain(stage)
		}
		nest.Rows, nest.Stages = stage.Shape[:len(c.outer)], append(nest.Stages, stage)
	}
	return nest
}

func (c cut) stageKind() device.StageKind {
	switch {
	case c.Kind == Pointwise:
		return device.ChainStage
	case c.Kind == Product:
		return device.ProductStage
	case c.foldsRows():
		return device.TotalFold
	}
	return device.RowFold
}

// asChain returns a pointwise step as a chain with the stage's layout.
func (step *Step) asChain(stage device.Stage) *device.Chain {
	chain := &device.Chain{Shape: stage.Shape}
	inputs := len(step.Views) - step.Written
	for i, o := range stage.Operands {
		operand := device.ChainOperand{Strides: o.Strides, DType: o.DType, Value: inputs}
		if i < inputs {
			chain.In = append(chain.In, operand)
			continue
		}
		if step.chain != nil {
			operand.Value = step.chain.Out[i-inputs].Value
		}
		chain.Out = append(chain.Out, operand)
	}
	if step.chain != nil {
		chain.Links = step.chain.Links
		return chain
	}
	link := *step.Link
	link.In = slices.Clone(link.In)
	for i, in := range link.In {
		if !in.Constant.Given() {
			link.In[i].Value--
		}
	}
	chain.Links = []device.Link{link}
	return chain
}

// nestStep returns a step whose views leave out the private buffers, which so never get memory.
func (f *fuser) nestStep(r *rows, steps []*Step) *Step {
	nest, first := f.describe(r, steps), steps[0]
	step := &Step{Op: first.Op, Kernel: "fused", Backend: first.Backend, Fused: partsOf(steps)}
	var operands []int
	for _, wantsWritten := range []bool{true, false} {
		operand := 0
		for i, member := range steps {
			for k, view := range member.inputsFirst() {
				if wantsWritten {
					operands = append(operands, -1)
				}
				if nest.Stages[i].Operands[k].Private == device.NotPrivate && wantsWritten == (view < member.Written) {
					operands[operand], step.Views = len(step.Views), append(step.Views, member.Views[view])
				}
				operand++
			}
		}
		if wantsWritten {
			step.Written = len(step.Views)
		}
	}
	step.prepare = func(c *device.Context) { step.runFused(first.Backend.(device.Nester).Nest(c, nest), operands) }
	return step
}
