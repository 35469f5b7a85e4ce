package cuda

import (
	"cmp"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// mostParts bounds the partial results of a set, since each of its jobs adds them all up.
const mostParts = 256

// Fuses reports whether the layers' kernels take a dtype.
func (b *Backend) Fuses(d dtype.DType) bool { return d.IsFloat() && !d.IsFloat8() }

// planParts plans rows of adjacent elements, each in at most mostParts parts.
func planParts(rows, length int) teams { return planTeams(line(rows, length), length, 1).inFewParts() }

func (t teams) inFewParts() teams {
	t.chunk = max(t.chunk, roundUp(strides.CeilDiv(t.length, mostParts), packLanes))
	return t
}

// inLongParts is for a kernel that reads each element once. Where jobs are plentiful it makes fewer,
// since each has a fixed cost.
func (t teams) inLongParts() teams {
	const enoughThreads, mostMerged = 2048 * blockThreads, 4
	t.chunk *= min(max(t.threads()/enoughThreads, 1), mostMerged)
	return t
}

// setLayout is OP of kernels/sets.cu: a form, and flags.
type setLayout int

const (
	setsAreColumns setLayout = iota
	setsAreRuns              // of one channel, in any number of samples
	setsAreRows              // with a weight for each element
	setsAreGroups
	setsInPacks setLayout = 4
	setsAligned setLayout = 8
)

// layOutSets takes the other operands that lie as the input does.
func layOutSets(n device.Normalization, others ...device.Operand) setLayout {
	form, run := setsAreGroups, n.In.Shape[3]
	switch {
	case n.ByRows():
		form, run, others = setsAreRows, n.In.Shape[2], append(others, n.Weight, n.Bias)
	case n.ByColumns():
		form = setsAreColumns
	case n.In.Shape[2] == 1:
		form = setsAreRuns
	}
	if run%packLanes != 0 {
		return form
	}
	for _, o := range append(others, n.In) {
		if o.DType != dtype.None && !packAligned(o.Addr, o.DType) {
			return form | setsInPacks
		}
	}
	return form | setsInPacks | setsAligned
}

// beginSets starts a launch whose parameters begin with a Sets.
func (b *Backend) beginSets(c *device.Context, f *family, layout setLayout, name string, n device.Normalization) *launch {
	sets, channels, length := n.In.Shape[1], n.In.Shape[2], n.In.Shape[3]
	parameters := cmp.Or(n.Weight.DType, n.Bias.DType, n.In.DType)
	v := f.variant(int(layout), strides.Count(n.In.Shape) >= narrowLimit, n.In.DType, parameters, n.Variance.DType)
	return b.prepare(c, v, name).addresses(n.In.Addr, n.Mean.Addr, n.Variance.Addr, n.Weight.Addr, n.Bias.Addr).ints(sets).
		divisors(n.Groups, channels, length, channels*length).scalar(dtype.Float(n.Eps), n.Variance.DType).flag(n.Uncentred)
}

func planSets(n device.Normalization) teams {
	if n.ByColumns() {
		return planTeams(line(n.In.Shape[1], 1), n.In.Shape[0], n.In.Shape[1]).inFewParts()
	}
	return planParts(n.In.Shape[1], strides.Count(n.In.Shape)/n.In.Shape[1])
}

// Normalize sets out, and the Mean and the Variance.
func (b *Backend) Normalize(c *device.Context, out device.Operand, n device.Normalization) {
	measured, layout := planSets(n), layOutSets(n, out)
	var partials device.Block
	run := func(name string, t teams) {
		b.beginSets(c, &normalizeFamily, layout, name, n).addresses(out.Addr, partials.Addr).
			ints(measured.parts(), measured.chunk).teams(t).run(t.threads())
	}
	if measured.parts() > 1 {
		partials = b.Allocate(c, measured.jobs()*2*n.Variance.DType.Size())
		defer b.Free(partials)
		run("measure_parts", measured)
	}
	run("normalize", measured.inLongParts())
}

// GradientStride returns how many neighbouring sets add to one row of the parameters' gradients.
func (b *Backend) GradientStride(n device.Normalization) int {
	if n.ByRows() {
		return planColumns(n).chunk
	}
	return n.Groups
}

// planColumns gives a small batch one part, so that it needs no second pass, and a large one enough to fill a GPU.
func planColumns(n device.Normalization) teams {
	const fewRows, partRows = 256, 64
	columns := n.In.Shape[2]
	if columns%packLanes == 0 {
		columns /= packLanes
	}
	t := planTeams(line(columns, 1), n.In.Shape[1], n.In.Shape[2])
	if t.chunk = t.length; t.length > fewRows {
		t.chunk = max(partRows, t.members)
	}
	return t.inFewParts()
}

// NormalizeGradient finds the gradients of the input and of the parameters.
func (b *Backend) NormalizeGradient(c *device.Context, out, weights, biases, grad device.Operand, n device.Normalization) {
	layout := layOutSets(n, out, grad)
	var partials device.Block
	run := func(name string, parts int, t teams) {
		b.beginSets(c, &normalizeGradientFamily, layout, name, n).
			addresses(out.Addr, grad.Addr, weights.Addr, biases.Addr, partials.Addr).ints(parts).teams(t).run(t.threads())
	}
	sets := planSets(n).inLongParts()
	if n.ByRows() {
		if run("sum_columns", 0, planColumns(n)); out.DType != dtype.None {
			sets.chunk = sets.length
			run("normalize_gradient", 0, sets)
		}
		return
	}
	channels := sets
	if !n.ByColumns() {
		channels = planParts(n.In.Shape[1]*n.In.Shape[2], n.In.Shape[0]*n.In.Shape[3]).inLongParts()
	}
	partials = b.Allocate(c, channels.jobs()*2*n.Mean.DType.Size())
	defer b.Free(partials)
	run("sum_channels", 0, channels)
	run("normalize_gradient", channels.parts(), sets)
}
