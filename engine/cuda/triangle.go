package cuda

import (
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

var triangleFamily = family{[]string{"layout", "triangle"}, []string{"triangle", "list_trapezoid"}, oneType}

var _ device.TriangleCutter = (*Backend)(nil)

// Triangle copies in to out, with zeros on one side of a diagonal.
func (b *Backend) Triangle(c *device.Context, out, in device.Operand, diagonal int, lower bool) {
	rank, count := len(out.Shape), strides.Count(out.Shape)
	var loop strides.Loop
	loop.Plan(out.Shape, out.Strides, in.Strides, coordinate(rank, rank-2), coordinate(rank, rank-1))
	b.prepare(c, triangleFamily.variant(0, needsWide(out, in), bitPatterns[out.DType.Size()]), "triangle").
		addresses(out.Addr, in.Addr).ints(count, diagonal).flag(lower).layout(&loop).run(count)
}

// ListTrapezoid writes the rows and the columns of a trapezoid's elements.
func (b *Backend) ListTrapezoid(c *device.Context, out device.Operand, t device.Trapezoid) {
	b.prepare(c, triangleFamily.variant(0, needsWide(out), out.DType), "list_trapezoid").
		addresses(out.Addr).ints(out.Shape[1], t.Top, t.Left, t.Height, t.Shortest).flag(t.Lower).divisors(t.Width).run(t.Height * t.Width)
}

// coordinate returns strides under which an element's offset is its position along dim.
func coordinate(rank, dim int) []int {
	steps := make([]int, rank)
	steps[dim] = 1
	return steps
}
