package cuda

import (
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

var runningExtremesFamily = family{
	[]string{"layout", "teams", "fold", "running_extremes"}, []string{"lead_parts", "scan_extremes"}, oneType,
}

var _ device.ExtremeScanner = (*Backend)(nil)

// ScanExtremes writes the Max or Min so far along dim, and where it last occurred.
func (b *Backend) ScanExtremes(c *device.Context, op device.Fold, values, indices, in device.Operand, dim int) {
	b.scanLeaders(c, runningExtremesFamily.variant(int(op), needsWide(values, in), in.DType), values, indices.Addr, in, 0, dim)
}

// scanLeaders takes the addresses of the positions that go with out and with in. The latter may be 0.
func (b *Backend) scanLeaders(c *device.Context, v variant, out device.Operand, positions uintptr, in device.Operand, origins uintptr, dim int) {
	rows := rowsAlong(dim, in.Shape, in.Strides, out.Strides)
	t := planTeams(rows, in.Shape[dim], in.Strides[dim])
	var carries, places uintptr
	run := func(name string) {
		b.prepare(c, v, name).addresses(out.Addr, positions, in.Addr, origins, carries, places).
			ints(out.Strides[dim], in.Strides[dim]).teams(t).layout(rows).run(t.threads())
	}
	if t.parts() > 1 {
		block := b.Allocate(c, t.jobs()*(dtype.Int64.Size()+in.DType.Size()))
		defer b.Free(block)
		places, carries = block.Addr, block.Addr+uintptr(t.jobs()*dtype.Int64.Size())
		run("lead_parts")
		leaders := contiguous(carries, in.DType, t.parts(), t.rows)
		b.scanLeaders(c, v, leaders, places, leaders, places, 0)
	}
	run("scan_extremes")
}
