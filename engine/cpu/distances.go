package cpu

import (
	"unsafe"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

func (backend) SumDifferences(c *device.Context, out, a, b device.Operand, squared bool) {
	const cachedElements, unit = 1 << 15, 64
	depth, columns := a.Shape[2], out.Shape[2]
	j := differencing{out, a, b, squared, min(columns, max(1, cachedElements/depth/unit)*unit)}
	items, cost := out.Shape[0]*strides.CeilDiv(columns, j.width)*out.Shape[1], j.width*depth/2+16
	if out.DType == dtype.Float32 {
		pool.For(c, differences[float32]{j}, items, cost)
	} else {
		pool.For(c, differences[float64]{j}, items, cost)
	}
}

type differencing struct {
	out, a, b device.Operand
	squared   bool
	width     int
}

// differences is SumDifferences' job. An item is a row of a, against some columns of b.
type differences[T floating] struct{ differencing }

func (j differences[T]) Run(from, to int) {
	// run bounds the terms in one running total, and with that the rounding error.
	const run = 64
	add := simd.LinearOf[T]().AddDifferences
	if j.squared {
		add = simd.LinearOf[T]().AddSquaredDifferences
	}
	rows, columns, depth := j.out.Shape[1], j.out.Shape[2], j.a.Shape[2]
	element := func(x *device.Operand, batch, row, column int) *T {
		return simd.Offset(at[T](x.Addr), batch*x.Strides[0]+row*x.Strides[1]+column*x.Strides[2])
	}
	for item, across := from, strides.CeilDiv(columns, j.width); item < to; item++ {
		batch, left, row := item/rows/across, item/rows%across*j.width, item%rows
		totals := unsafe.Slice(element(&j.out, batch, row, left), min(j.width, columns-left))
		clear(totals)
		for k := 0; k < depth; k += run {
			pool.Heed()
			add(&totals[0], element(&j.b, batch, k, left), j.b.Strides[1], len(totals), min(run, depth-k),
				element(&j.a, batch, row, k), j.a.Strides[2])
		}
	}
}
