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
)

// Matrix is a batch of matrices. Steps count elements.
type Matrix[T simd.Number] struct {
	Data                           *T
	BatchStep, RowStep, ColumnStep int
}

func (m Matrix[T]) at(row, column int) *T {
	return simd.Offset(m.Data, row*m.RowStep+column*m.ColumnStep)
}

// from returns the part of one matrix of the batch that starts at a row and a column.
func (m Matrix[T]) from(batch, row, column int) Matrix[T] {
	m.Data = simd.Offset(m.at(row, column), batch*m.BatchStep)
	return m
}

func (m Matrix[T]) transposed() Matrix[T] {
	m.RowStep, m.ColumnStep = m.ColumnStep, m.RowStep
	return m
}

// Product is Batch products of A (M × K) and B (K × N). No size is 0, and Out overlaps no input.
type Product[T simd.Number] struct {
	Out, A, B      Matrix[T]
	Batch, M, N, K int
	// Accumulate adds the products to Out. Without it, Out is never read.
	Accumulate bool
}

// Compute writes the products to Out.
func (p Product[T]) Compute(c *device.Context) {
	if p.B.BatchStep == 0 && p.Batch > 1 {
		p.stackBatch()
	}
	if p.N == 1 {
		p.Out, p.A, p.B, p.M, p.N = p.Out.transposed(), p.B.transposed(), p.A.transposed(), p.N, p.M
	}
	switch {
	case p.M == 1 && p.A.ColumnStep == 1 && p.B.RowStep == 1 && p.K >= leastDot:
		pool.For(c, dots[T]{p}, p.Batch*p.N, p.K+dotOverhead)
	case p.M == 1 && p.B.ColumnStep == 1 && p.Out.ColumnStep == 1:
		pool.For(c, mixes[T]{p}, p.Batch*ceilDiv(p.N, mixWidth), p.K*min(p.N, mixWidth))
	default:
		job := cut(p, pool.Threads())
		pool.For(c, job, p.Batch*job.down*job.across, cost(job.height, job.width, p.K))
	}
}

// stackBatch makes one tall product of a batch that shares B, if the strides allow it.
func (p *Product[T]) stackBatch() {
	if p.M == 1 {
		p.A.RowStep, p.Out.RowStep = p.A.BatchStep, p.Out.BatchStep
	}
	if p.A.BatchStep == p.M*p.A.RowStep && p.Out.BatchStep == p.M*p.Out.RowStep {
		p.Batch, p.M = 1, p.Batch*p.M
	}
}
