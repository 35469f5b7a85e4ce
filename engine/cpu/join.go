package cpu

import (
	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

// joinedRows is the fewest rows in a band.
const joinedRows = 32

// Join copies parts, one after another along dim, into a dense operand of their dtype. It finishes each band of the
// result's rows while that is in the cache. It reports false if the rows are few, or a part isn't a matrix of them.
func Join(c *device.Context, out device.Operand, parts []device.Operand, dim int) bool {
	pitch := out.Shape[dim] * out.Strides[dim]
	if out.Shape[dim] < 2 || strides.Count(out.Shape) < 4*joinedRows*pitch {
		return false
	}
	j := joining{out: packed(out.Addr, out.DType, pitch), rows: strides.Count(out.Shape) / pitch, band: max(joinedRows, 2*tileArea/pitch)}
	var loop strides.Loop
	for _, part := range parts {
		width := strides.Count(part.Shape) / j.rows
		if width == 0 {
			continue
		}
		loop.Plan(part.Shape, out.Strides, part.Strides)
		last := len(loop.Sizes) - 1
		if last != min(width-1, 1) || loop.Sizes[last] != j.rows || loop.Steps(last)[0] != pitch {
			return false
		}
		j.parts = append(j.parts, joinedPart{grid{part.Addr, part.DType, loop.Steps(0)[1], loop.Steps(last)[1]}, width})
	}
	pool.For(c, j, strides.CeilDiv(j.rows, j.band), j.band*pitch)
	return true
}

type joinedPart struct {
	grid
	width int
}

// joining is Join's job. An item is a band.
type joining struct {
	out        grid
	parts      []joinedPart
	rows, band int
}

func (j joining) Run(from, to int) {
	for top := from * j.band; top < min(to*j.band, j.rows); top += j.band {
		left := 0
		for _, part := range j.parts {
			move(j.out.from(left, top), part.from(0, top), extent{part.width, min(j.band, j.rows-top)})
			left += part.width
		}
	}
}
