package cuda

import (
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

var (
	resampleFamily = family{
		[]string{"layout", "tap_rules", "resample"}, []string{"resample", "resample_transposed", "unpool", "greatest_taps"}, oneType,
	}
	filterFamily = family{[]string{"layout", "tap_rules", "filters"}, []string{"tabulate_filters"}, oneType}
)

var _ device.Resampler = (*Backend)(nil)

// imageRank is the number of dimensions of a Resampler's operands.
const imageRank = 5

// resampling is a launch of a kernel of resampleFamily.
type resampling struct {
	*device.Resampling
	out, in, indices device.Operand
	wide             bool
	// tables has the addresses of each axis' spans, user spans and weights.
	tables [3][3]uintptr
}

func newResampling(r *device.Resampling, out, in, indices device.Operand) *resampling {
	j := &resampling{Resampling: r, out: out, in: in, indices: indices, wide: needsWide(out, in, indices)}
	for _, axis := range r.Axes {
		// This bounds the positions that the rules calculate, and the threads that fill the tables.
		factor := axis.Stride + axis.Width
		if r.Rule == device.AdaptiveWindows {
			factor = axis.From
		}
		reach := float64(axis.To)*float64(factor) + 9*float64(axis.From+axis.To+max(axis.Before, -axis.Before))
		j.wide = j.wide || reach >= float64(narrowLimit)
	}
	return j
}

// Resample sets out to in at the new size, or applies the transpose of that.
func (b *Backend) Resample(c *device.Context, out, in device.Operand, r *device.Resampling, transposed bool) {
	j, name := newResampling(r, out, in, device.Operand{Shape: in.Shape, Strides: noStrides[:imageRank]}), "resample"
	if transposed {
		name = "resample_transposed"
	}
	if r.Rule == device.Filtered {
		tables := b.Allocate(c, j.placeTables(0))
		defer b.Free(tables)
		j.placeTables(tables.Addr)
		b.tabulateFilters(c, j, transposed)
	}
	b.runResampling(c, j, name, j.indices.Strides)
}

// GreatestTaps finds the first greatest tap, or the last NaN, of each new element.
func (b *Backend) GreatestTaps(c *device.Context, values, indices, in device.Operand, r *device.Resampling) {
	b.runResampling(c, newResampling(r, values, in, indices), "greatest_taps", indices.Strides)
}

// Unpool sets each element of out to the sum of the values whose index names it.
func (b *Backend) Unpool(c *device.Context, out, values, indices device.Operand, r *device.Resampling) {
	b.runResampling(c, newResampling(r, out, values, indices), "unpool", planeSteps(indices, len(r.Axes)))
}

// planeSteps returns an image's strides, with zeros for its last dimensions.
func planeSteps(image device.Operand, rank int) []int {
	return slices.Concat(image.Strides[:imageRank-rank], noStrides[:rank])
}

func (b *Backend) runResampling(c *device.Context, j *resampling, name string, indexSteps []int) {
	rank, count := len(j.Axes), strides.Count(j.out.Shape)
	l := b.prepare(c, resampleFamily.variant(4*int(j.Rule)+rank, j.wide, j.out.DType), name).
		addresses(j.out.Addr, j.in.Addr, j.indices.Addr).ints(count).flag(j.CountsPadding).ints(j.Divisor)
	steps := [][]int{j.out.Strides, planeSteps(j.in, rank), indexSteps}
	for k := range rank {
		dim := imageRank - rank + k
		steps = append(steps, coordinate(imageRank, dim))
		l.resampledAxis(j, k).ints(j.in.Strides[dim], j.indices.Strides[dim])
	}
	var loop strides.Loop
	loop.Plan(j.out.Shape, steps...)
	l.innerLayout(&loop, imageRank).run(count)
}

// resampledAxis adds an Axis.
func (l *launch) resampledAxis(j *resampling, k int) *launch {
	axis := j.Axes[k]
	if j.Rule == device.Wrapped {
		after := axis.To - axis.From - axis.Before
		axis.Stride = axis.From + min(axis.Before, 0) + min(after, 0)
	}
	return l.divisors(axis.From, axis.To, max(axis.Stride, 1)).ints(axis.Width, axis.Before).addresses(j.tables[k][:]...)
}

// placeTables lays the tables out from an address on, and returns their size.
func (j *resampling) placeTables(start uintptr) (bytes int) {
	span := 2 * dtype.Int32.Size()
	if j.wide {
		span = 2 * dtype.Int64.Size()
	}
	for k, axis := range j.Axes {
		for table, size := range [...]int{axis.To * span, axis.From * span, axis.To * axis.Width * j.out.DType.Compute().Size()} {
			j.tables[k][table] = start + uintptr(bytes)
			bytes += strides.CeilDiv(size, span) * span
		}
	}
	return bytes
}

func (b *Backend) tabulateFilters(c *device.Context, j *resampling, transposed bool) {
	threads, parts := 0, len(j.Axes)
	for _, axis := range j.Axes {
		if threads = max(threads, axis.To); transposed {
			threads, parts = max(threads, axis.From), 3*len(j.Axes)
		}
	}
	l := b.prepare(c, filterFamily.variant(4*int(j.Rule)+len(j.Axes), j.wide, j.out.DType.Compute()), "tabulate_filters").
		divisors(threads).ints(threads * parts)
	for k, axis := range j.Axes {
		filter, antialias, single := j.Filter, j.Antialias, j.Single
		if axis.Width == 1 && axis.From == axis.To && axis.Scale == 1 {
			filter, antialias, single = device.Nearest, false, false
		}
		l.resampledAxis(j, k).ints(int(filter)).flag(j.Aligned).flag(antialias).flag(single).floats(axis.Scale)
	}
	l.run(threads * parts)
}
