package graph

import (
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/strides"
)

// fuse replaces each run of pointwise steps over one shape with a chain, which stores only the
// results that something else reads.
func fuse(c *device.Context, buffers []*Buffer, steps []*Step) []*Step {
	var fused []*Step
	g := group{last: lastUses(buffers, steps)}
	for i, step := range steps {
		if !g.takes(step) {
			fused = append(fused, g.close(c)...)
		}
		if isFusible(step) {
			g.add(step, i)
		} else {
			fused = append(fused, step)
		}
	}
	return append(fused, g.close(c)...)
}

func isFusible(step *Step) bool {
	return step.Link != nil && !strides.MayOverlap(step.Views[0].Shape, step.Views[0].Strides)
}

// group is a chain in the making.
type group struct {
	// last holds the buffers' last uses, and end the number of the group's latest step.
	last  []int
	end   int
	steps []*Step
	// Until the inputs have been counted, the links call input i by the number -1-i.
	links  []device.Link
	inputs []View
	writes []write
}

// write is the latest link whose result belongs in a view.
type write struct {
	View
	link int
}

func sameElements(a, b View) bool {
	if a.Buffer != b.Buffer || a.Offset != b.Offset || a.DType != b.DType {
		return false
	}
	for dim, size := range a.Shape {
		if size > 1 && a.Strides[dim] != b.Strides[dim] {
			return false
		}
	}
	return true
}

func clash(a, b View) bool { return a.Buffer == b.Buffer && !sameElements(a, b) }

// takes reports whether a step can join. A chain works position by position, so the buffers that
// it writes must be seen through one view only.
func (g *group) takes(step *Step) bool {
	if len(g.steps) == 0 || !isFusible(step) {
		return false
	}
	out, first := step.Views[0], g.steps[0].Views[0]
	switch {
	case out.Buffer.Device != first.Buffer.Device || !slices.Equal(out.Shape, first.Shape),
		len(g.links) == device.MaxChainLinks,
		len(g.inputs)+len(step.Views)-1 > device.MaxChainOperands,
		len(g.stored()) == device.MaxChainOperands,
		slices.ContainsFunc(g.inputs, func(in View) bool { return clash(in, out) }):
		return false
	}
	for _, v := range step.Views {
		if slices.ContainsFunc(g.writes, func(w write) bool { return clash(w.View, v) }) {
			return false
		}
	}
	return true
}

func (g *group) add(step *Step, number int) {
	link := *step.Link
	link.In = slices.Clone(link.In)
	for i, in := range link.In {
		if !in.Constant.Given() {
			link.In[i].Value = g.valueOf(step.Views[in.Value])
		}
	}
	out := step.Views[0]
	g.writes = slices.DeleteFunc(g.writes, func(w write) bool { return w.Buffer == out.Buffer })
	g.writes = append(g.writes, write{out, len(g.links)})
	g.steps, g.links, g.end = append(g.steps, step), append(g.links, link), number
}

func (g *group) valueOf(v View) int {
	if i := slices.IndexFunc(g.writes, func(w write) bool { return w.Buffer == v.Buffer }); i >= 0 {
		return g.writes[i].link
	}
	i := slices.IndexFunc(g.inputs, func(in View) bool { return sameElements(in, v) })
	if i < 0 {
		i, g.inputs = len(g.inputs), append(g.inputs, v)
	}
	return -1 - i
}

// stored returns the writes that have to reach memory.
func (g *group) stored() []write {
	return slices.DeleteFunc(slices.Clone(g.writes), func(w write) bool {
		return w.Buffer.isTemporary() && g.last[w.Buffer.ID] <= g.end
	})
}

// close empties the group, and returns its step, if it has any effect.
func (g *group) close(c *device.Context) []*Step {
	defer func() { *g = group{last: g.last} }()
	stored := g.stored()
	if len(stored) == 0 {
		return nil
	}
	first := g.steps[0]
	chain := &device.Chain{Shape: first.Views[0].Shape, Links: g.links}
	step := &Step{Op: first.Op, Kernel: "fused", Written: len(stored), Backend: first.Backend, Fused: g.steps}
	for _, w := range stored {
		chain.Out = append(chain.Out, device.ChainOperand{Strides: w.Strides, DType: w.DType, Value: len(g.inputs) + w.link})
		step.Views = append(step.Views, w.View)
	}
	for _, v := range g.inputs {
		chain.In = append(chain.In, device.ChainOperand{Strides: v.Strides, DType: v.DType})
		step.Views = append(step.Views, v)
	}
	for _, link := range g.links {
		for i, in := range link.In {
			if in.Value < 0 {
				link.In[i].Value = -1 - in.Value
			} else if !in.Constant.Given() {
				link.In[i].Value += len(g.inputs)
			}
		}
	}
	kernel := first.Backend.(device.Fuser).Fuse(c, chain)
	step.Run = func(l *Launch) {
		l.addresses = l.addresses[:0]
		for i := range l.Operands {
			l.addresses = append(l.addresses, l.Operands[(i+len(stored))%len(l.Operands)].Addr)
		}
		kernel.Run(l.Context, l.addresses)
	}
	return []*Step{step}
}
