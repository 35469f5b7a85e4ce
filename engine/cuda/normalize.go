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
	t.chunk = max(t.chunk, strides.CeilDiv(t.length, mostParts))
	return t
}

// beginSets starts a launch whose parameters begin with a Sets.
func (b *Backend) beginSets(c *device.Context, name string, n device.Normalization) *launch {
	sets, channels, length := n.In.Shape[1], n.In.Shape[2], n.In.Shape[3]
	parameters := cmp.Or(n.Weight.DType, n.Bias.DType, n.In.DType)
	v := normalizeFamily.variant(0, strides.Count(n.In.Shape) >= narrowLimit, n.In.DType, parameters, n.Variance.DType)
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
	t := planSets(n)
	var partials device.Block
	run := func(name string) {
		b.beginSets(c, name, n).addresses(out.Addr, partials.Addr).ints(t.parts()).teams(t).run(t.threads())
	}
	if t.parts() > 1 {
		partials = b.Allocate(c, t.jobs()*2*n.Variance.DType.Size())
		defer b.Free(partials)
		run("measure_parts")
	}
	run("normalize")
}

// GradientStride returns how many neighbouring sets add to one row of the parameters' gradients.
func (b *Backend) GradientStride(n device.Normalization) int {
	if n.ByRows() {
		return planColumns(n).chunk
	}
	return n.Groups
}

// planColumns gives each thread a long share, so that most batches need no second pass.
func planColumns(n device.Normalization) teams {
	const mostRows = 1024
	t := planTeams(line(n.In.Shape[2], 1), n.In.Shape[1], n.In.Shape[2])
	t.chunk = min(t.length, mostRows)
	return t
}

// NormalizeGradient finds the gradients of the input and of the parameters.
func (b *Backend) NormalizeGradient(c *device.Context, out, weights, biases, grad device.Operand, n device.Normalization) {
	var partials device.Block
	run := func(name string, parts int, t teams) {
		b.beginSets(c, name, n).addresses(out.Addr, grad.Addr, weights.Addr, biases.Addr, partials.Addr).ints(parts).teams(t).run(t.threads())
	}
	sets := planSets(n)
	if n.ByRows() {
		if run("sum_columns", 0, planColumns(n)); out.DType != dtype.None {
			sets.chunk = sets.length
			run("normalize_gradient", 0, sets)
		}
		return
	}
	channels := sets
	if !n.ByColumns() {
		channels = planParts(n.In.Shape[1]*n.In.Shape[2], n.In.Shape[0]*n.In.Shape[3])
	}
	partials = b.Allocate(c, channels.jobs()*2*n.Mean.DType.Size())
	defer b.Free(partials)
	run("sum_channels", 0, channels)
	run("normalize_gradient", channels.parts(), sets)
}
