// Package gemm multiplies matrices of any strides on the CPU.
//
// The result is cut into blocks that threads compute on their own, each packing the part of b that
// it needs. An element's terms are added in an order that doesn't depend on the cut, so the number
// of threads never changes a result.
//
// It is not a promised package.
package gemm

import (
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// Matrix is a batch of matrices. Steps count elements.
type Matrix[T any] struct {
	Data                           *T
	BatchStep, RowStep, ColumnStep int
}

func (m Matrix[T]) at(row, column int) *T {
	return simd.Offset(m.Data, row*m.RowStep+column*m.ColumnStep)
}

// from returns the part of one matrix of the batch that starts at a row and a column.
func (m Matrix[T]) from(batch, row, column int) Matrix[T] {
	if m.Data != nil {
		m.Data = simd.Offset(m.Data, batch*m.BatchStep+row*m.RowStep+column*m.ColumnStep)
	}
	return m
}

// Transposed returns the same elements with rows and columns swapped.
func (m Matrix[T]) Transposed() Matrix[T] {
	m.RowStep, m.ColumnStep = m.ColumnStep, m.RowStep
	return m
}

// Product is Batch products of A (M × K) and B (K × N). No size is 0, and Out overlaps no factor.
// The elements in a row of Out, and of Addend, are adjacent.
type Product[T simd.Number] struct {
	Out, A, B Matrix[T]
	// Addend, unless it is the zero Matrix, is added to the products. It may be Out itself.
	Addend         Matrix[T]
	Batch, M, N, K int
	// Subtracts turns the products' sign.
	Subtracts bool
}

// Compute writes the products to Out. It may rearrange p.
func (p *Product[T]) Compute(c *device.Context) {
	const tinyProduct = 1 << 10
	routines := simd.LinearOf[T]()
	strip := routines.Strip
	if p.Subtracts {
		strip = routines.NegatedStrip
	}
	if p.Batch == 1 && p.B.ColumnStep == 1 && p.N > 1 && p.M*p.N < tinyProduct/p.K {
		w := workspace[T]{Linear: routines, strip: strip}
		w.multiply(p)
		return
	}
	if p.Subtracts {
		p.inBlocks(c, strip)
		return
	}
	if p.B.BatchStep == 0 && p.Batch > 1 {
		p.stackBatch()
	}
	if p.Batch > 1 && p.isTiny() {
		pool.For(c, strips[T]{*p}, p.Batch, cost[T](p.M, p.N, p.K)+4*dotOverhead)
		return
	}
	if p.N == 1 {
		p.turnColumnToRow()
	}
	switch {
	case p.Batch*p.M*p.N == 1 && p.K > dotPart:
		p.longDot(c)
	case p.Batch == 1 && p.M > 1 && p.M*p.N <= fewDots && p.suitsDots():
		p.unstackRows()
		fallthrough
	case p.M == 1 && p.suitsDots():
		pool.For(c, dots[T]{*p}, p.Batch*p.N, p.K+dotOverhead)
	case p.M == 1 && p.B.ColumnStep == 1:
		p.mix(c)
	case p.hasFewRows():
		p.thin(c, simd.ThinOf[T](dtype.Of[T]()))
	default:
		p.inBlocks(c, strip)
	}
}

func (p *Product[T]) inBlocks(c *device.Context, strip simd.Strip[T]) {
	job := cut(p, pool.Threads())
	job.kernel = strip
	pool.For(c, job, p.Batch*job.down*job.across, cost[T](job.height, job.width, p.K))
}

// turnColumnToRow transposes a product with one column, if a routine for rows can then take it.
func (p *Product[T]) turnColumnToRow() {
	adjacent := p.M == 1 || p.Out.RowStep == 1 && (p.Addend.Data == nil || p.Addend.RowStep == 1)
	if adjacent || p.suitsDots() {
		p.Out, p.Addend = p.Out.Transposed(), p.Addend.Transposed()
		p.A, p.B, p.M, p.N = p.B.Transposed(), p.A.Transposed(), p.N, p.M
	}
}

// unstackRows makes a batch that shares B of a product's rows.
func (p *Product[T]) unstackRows() {
	p.A.BatchStep, p.Out.BatchStep, p.Addend.BatchStep = p.A.RowStep, p.Out.RowStep, p.Addend.RowStep
	p.Batch, p.M, p.B.BatchStep = p.M, 1, 0
}

// stackBatch makes one tall product of a batch that shares B, if the strides allow it.
func (p *Product[T]) stackBatch() {
	stacks := true
	for _, m := range [...]*Matrix[T]{&p.A, &p.Out, &p.Addend} {
		if p.M == 1 {
			m.RowStep = m.BatchStep
		}
		stacks = stacks && m.BatchStep == p.M*m.RowStep
	}
	if stacks {
		p.Batch, p.M = 1, p.Batch*p.M
	}
}
