package cuda

import (
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

var momentsFamily = family{[]string{"layout", "teams", "two_sums", "moments"}, []string{"moments"}, oneType}

var _ device.MomentSummer = (*Backend)(nil)

// Moments writes the variances and the means of in over the dimensions in which they have size 1.
func (b *Backend) Moments(c *device.Context, variances, means, in device.Operand, freedom float64) {
	folded := slices.Clone(in.Shape)
	for dim, size := range means.Shape {
		folded[dim] /= size
	}
	var rows, along strides.Loop
	rows.Plan(means.Shape, in.Strides, means.Strides)
	along.Plan(folded, in.Strides)
	v, length := momentsFamily.variant(0, needsWide(means, in), in.DType), strides.Count(folded)
	b.sumTwice(c, v, "moments", dtype.Float64, planTeams(&rows, length, along.Steps(0)[0]), func(l *launch) {
		l.addresses(variances.Addr, means.Addr, in.Addr).floats(float64(length), freedom).layout(&rows).layout(&along)
	})
}

// sumTwice launches a kernel whose parameters start with a TwoSums of some dtype, until the rows have one part.
func (b *Backend) sumTwice(c *device.Context, v variant, name string, d dtype.DType, t teams, otherParameters func(*launch)) {
	for earlier := uintptr(0); ; t = planTeams(line(t.rows, 1), t.parts(), t.rows) {
		var later device.Block
		if t.parts() > 1 {
			later = b.Allocate(c, 2*t.jobs()*d.Size())
			defer b.Free(later)
		}
		l := b.prepare(c, v, name).addresses(earlier, later.Addr).teams(t)
		otherParameters(l)
		l.run(t.threads())
		if earlier = later.Addr; t.parts() == 1 {
			return
		}
	}
}
