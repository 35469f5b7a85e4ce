package cuda

import (
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

var bagsFamily = family{[]string{"layout", "claims", "bags"}, []string{"sum_bags", "greatest_in_bags"}, oneType}

var _ interface {
	device.BagSummer
	device.BagComparer
} = (*Backend)(nil)

// SumBags sets each row of sums to a bag's sum or mean, and sizes to how many rows it has.
func (b *Backend) SumBags(c *device.Context, sums, sizes device.Operand, bags *device.Bags) {
	b.runBags(c, "sum_bags", sums, sizes, bags)
}

// GreatestInBags writes the first index whose row is greatest, for each bag and column.
func (b *Backend) GreatestInBags(c *device.Context, winners, sizes device.Operand, bags *device.Bags) {
	b.runBags(c, "greatest_in_bags", winners, sizes, bags)
}

func (b *Backend) runBags(c *device.Context, name string, out, sizes device.Operand, bags *device.Bags) {
	table, count := bags.Table, strides.Count(out.Shape)
	b.prepare(c, bagsFamily.variant(0, needsWide(out, table), table.DType), name).
		addresses(out.Addr, sizes.Addr, table.Addr, bags.Indices.Addr, bags.Starts.Addr, bags.Factors.Addr).
		ints(count).ints(out.Strides...).ints(table.Strides...).
		ints(table.Shape[0], bags.Indices.Shape[0], bags.Starts.Shape[0], bags.Padding).flag(bags.Mean).
		divisors(out.Shape[1]).claim("offsets must rise from 0 to at most the number of indices").run(count)
}
