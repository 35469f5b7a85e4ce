package cpu

import (
	"unsafe"

	"gotensor/engine/cpu/gemm"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// holdsPairs reports whether x can be read as pairs where it lies: its columns are contiguous, and hold whole pairs.
func holdsPairs(x *device.Operand) bool {
	return x.Strides[1] == 1 && x.Shape[1]%2 == 0 && x.Strides[2]%2 == 0 && (x.Strides[0]%2 == 0 || x.Shape[0] == 1)
}

// pairs is a batch of bfloat16 matrices with each two rows as one row of pairs. An odd last row is paired with zeros.
type pairs struct {
	gemm.Matrix[float32]
	source *device.Operand
	// memory is empty if the source holds the pairs itself.
	memory        scratch
	batch, height int
}

func newPairs(x *device.Operand) *pairs {
	p := &pairs{source: x, batch: appendDistinct(nil, x.Shape[:1], x.Strides)[0], height: strides.CeilDiv(x.Shape[1], 2)}
	if holdsPairs(x) {
		p.Matrix = gemm.Matrix[float32]{Data: at[float32](x.Addr), BatchStep: x.Strides[0] / 2, RowStep: 1, ColumnStep: x.Strides[2] / 2}
		return p
	}
	columns := x.Shape[2]
	p.memory = newScratch(4 * (p.batch*p.height + 1) * columns) // The last row is for the zeros.
	p.Data, p.BatchStep, p.RowStep, p.ColumnStep = at[float32](p.memory.addr), min(p.batch-1, 1)*p.height*columns, columns, 1
	if x.Strides[2] != 1 {
		p.RowStep, p.ColumnStep = 1, p.height
	}
	return p
}

func (p *pairs) address() uintptr { return uintptr(unsafe.Pointer(p.Data)) }

func (p *pairs) free() {
	if p.memory.addr != 0 {
		p.memory.free()
	}
}

func (p *pairs) fill(c *device.Context) {
	rows, columns := p.source.Shape[1], p.source.Shape[2]
	switch {
	case p.memory.addr == 0:
	case p.source.Strides[2] == 1:
		clear(unsafe.Slice(p.zeros(), columns))
		pool.For(c, p, p.batch*p.height, columns+16)
	default:
		for column := 0; rows%2 != 0 && column < p.batch*columns; column++ {
			*simd.Offset(p.Data, (column+1)*p.height-1) = 0
		}
		steps := []int{2 * p.height * columns, 1, 2 * p.height}
		copyOperand(c, device.Operand{Addr: p.memory.addr, DType: dtype.BFloat16, Shape: []int{p.batch, rows, columns}, Strides: steps}, *p.source)
	}
}

func (p *pairs) zeros() *uint16 {
	return simd.Offset(at[uint16](p.memory.addr), 2*p.batch*p.height*p.source.Shape[2])
}

// Run pairs up rows of adjacent elements. An item is a row of pairs.
func (p *pairs) Run(from, to int) {
	x := p.source
	for item := from; item < to; item++ {
		row := 2 * (item % p.height)
		even, odd := simd.Offset(at[uint16](x.Addr), item/p.height*x.Strides[0]+row*x.Strides[1]), p.zeros()
		if row+1 < x.Shape[1] {
			odd = simd.Offset(even, x.Strides[1])
		}
		simd.Paired.Rows(x.Shape[2], simd.Offset(p.Data, item*x.Shape[2]), even, odd)
	}
}
