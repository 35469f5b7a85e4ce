package graph

import (
	"slices"

	"gotensor/engine/device"
)

// joinChains joins pointwise steps that meet element by element, whatever views they use.
func (f *fuser) joinChains(earlier, later *group) *rows {
	steps := slices.Concat(earlier.steps, later.steps)
	if len(steps) > device.MaxChainLinks || !areOnOneDevice(steps) || earlier.steps[0].Kind != Pointwise || later.steps[0].Kind != Pointwise {
		return nil
	}
	r := earlier.finestRows().with(later.steps)
	if r == nil {
		r = later.finestRows().with(earlier.steps)
	}
	if r == nil || slices.ContainsFunc(r.cuts, func(c cut) bool { return len(c.inner) > 0 }) {
		return nil
	}
	if b, ok := f.link(r, steps); !ok || len(b.inputs) > device.MaxChainOperands || len(b.stored) > device.MaxChainOperands {
		return nil
	}
	return r
}

func areOnOneDevice(steps []*Step) bool {
	return steps[0].Views[0].Buffer.Device == steps[len(steps)-1].Views[0].Buffer.Device
}

// links is a chain in the making. Until the inputs have been counted, it calls input i by the number -1-i.
type links struct {
	links  []device.Link
	inputs []View
	stored []write
}

// write is the latest link whose result belongs in a view. first is the number of the earliest such step.
type write struct {
	View
	link, first int
}

func sameElements(a, b View) bool {
	return a.Buffer == b.Buffer && a.Offset == b.Offset && a.DType == b.DType && slices.Equal(a.Strides, b.Strides)
}

// link connects the steps, and finds the results that have to reach memory. It reports false if a buffer
// that is written is seen in two ways.
func (f *fuser) link(r *rows, steps []*Step) (b links, ok bool) {
	for _, c := range r.inOrder(steps) {
		views := make([]View, len(c.Views))
		for i, v := range c.Views {
			v.Shape, v.Strides = c.layout(i)
			views[i] = v
		}
		if !b.add(c.Step, views) {
			return b, false
		}
	}
	b.stored = slices.DeleteFunc(b.stored, func(w write) bool { return !w.Buffer.outlives() && !f.usedOutside(w.Buffer, steps, w.first) })
	return b, true
}

func (b *links) writeTo(buffer *Buffer) int {
	return slices.IndexFunc(b.stored, func(w write) bool { return w.Buffer == buffer })
}

func (b *links) add(step *Step, views []View) bool {
	out := views[0]
	for _, v := range views {
		if i := b.writeTo(v.Buffer); i >= 0 && !sameElements(b.stored[i].View, v) {
			return false
		}
	}
	link := *step.Link
	link.In = slices.Clone(link.In)
	for i, in := range link.In {
		if !in.Constant.Given() {
			link.In[i].Value = b.valueOf(views[in.Value])
		}
	}
	if i := b.writeTo(out.Buffer); i >= 0 {
		b.stored[i].link = len(b.links)
	} else {
		b.stored = append(b.stored, write{out, len(b.links), step.Number})
	}
	b.links = append(b.links, link)
	return !slices.ContainsFunc(b.inputs, func(in View) bool { return in.Buffer == out.Buffer && !sameElements(in, out) })
}

func (b *links) valueOf(v View) int {
	if i := b.writeTo(v.Buffer); i >= 0 {
		return b.stored[i].link
	}
	i := slices.IndexFunc(b.inputs, func(in View) bool { return sameElements(in, v) })
	if i < 0 {
		i, b.inputs = len(b.inputs), append(b.inputs, v)
	}
	return -1 - i
}

func (f *fuser) chainStep(r *rows, steps []*Step) *Step {
	b, _ := f.link(r, steps)
	first, chain := steps[0], &device.Chain{Shape: r.shape, Links: b.links}
	step := &Step{Op: first.Op, Kernel: "fused", Kind: Pointwise, Written: len(b.stored), Backend: first.Backend, Fused: steps, chain: chain}
	for _, w := range b.stored {
		chain.Out = append(chain.Out, device.ChainOperand{Strides: w.Strides, DType: w.DType, Value: len(b.inputs) + w.link})
		step.Views = append(step.Views, w.View)
	}
	for _, v := range b.inputs {
		chain.In = append(chain.In, device.ChainOperand{Strides: v.Strides, DType: v.DType})
		step.Views = append(step.Views, v)
	}
	for _, link := range b.links {
		for i, in := range link.In {
			if in.Value < 0 {
				link.In[i].Value = -1 - in.Value
			} else if !in.Constant.Given() {
				link.In[i].Value += len(b.inputs)
			}
		}
	}
	step.prepare = func(c *device.Context) {
		step.runFused(first.Backend.(device.Fuser).Fuse(c, chain), step.inputsFirst())
	}
	return step
}

// inputsFirst returns the numbers of the step's views in the order in which fused kernels take operands.
func (step *Step) inputsFirst() (order []int) {
	for i := range step.Views {
		order = append(order, (i+step.Written)%len(step.Views))
	}
	return order
}
