package cuda

import (
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

var bisectFamily = family{[]string{"layout", "bisect"}, []string{"bisect"}, oneType}

var _ device.Bisector = (*Backend)(nil)

// Bisect writes where each value would go in its row of sorted.
func (b *Backend) Bisect(c *device.Context, points, sorted, values device.Operand, right bool) {
	count := strides.Count(points.Shape)
	b.prepare(c, bisectFamily.variant(0, needsWide(sorted, values), values.DType), "bisect").
		addresses(points.Addr, sorted.Addr, values.Addr).ints(count, sorted.Shape[1]).ints(sorted.Strides...).ints(values.Strides...).
		flag(right).divisors(values.Shape[1]).run(count)
}
