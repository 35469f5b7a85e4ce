package cuda

import (
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

var rangeFamily = family{[]string{"layout", "claims", "range"}, []string{"check_range"}, oneType}

var _ device.RangeChecker = (*Backend)(nil)

// CheckRange has the next synchronisation raise an error unless all elements are from low to high.
func (b *Backend) CheckRange(c *device.Context, in device.Operand, low, high float64, message string) {
	var loop strides.Loop
	loop.Plan(in.Shape, in.Strides)
	count, d := strides.Count(in.Shape), in.DType.Compute()
	b.prepare(c, rangeFamily.variant(0, needsWide(in), in.DType), "check_range").addresses(in.Addr).ints(count).
		scalar(dtype.Float(low), d).scalar(dtype.Float(high), d).claim(message).layout(&loop).run(count)
}

// claim adds a Claim. The message has to be a constant.
func (l *launch) claim(message string) *launch {
	return l.addresses(l.b.faults.addr).ints(l.b.faults.numberOf(message))
}
