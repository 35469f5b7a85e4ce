package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// distances emits the simd.Distance routines.
func (p *precision) distances() {
	p.mixRows("countDifferences", p.add, func(x, y, total vector) {
		difference := p.sub(x, y)
		p.vadd(p.orNaN(and(p.compare(difference, notEqual, p.constant(0)), p.constant(1)), difference), total, total)
	})
	p.mixRows("addDifferences", p.add, func(x, y, total vector) { p.vadd(p.abs(p.sub(x, y)), total, total) })
	p.mixRows("addSquaredDifferences", p.add, func(x, y, total vector) {
		difference := p.sub(x, y)
		p.vfmadd231(difference, difference, total)
	})
	// The instruction keeps a NaN in its last operand only.
	greatest := func(x vector, total Op) vector { return p.orNaN(apply(p.vmax, x, total), x) }
	p.mixRows("greatestDifferences", greatest, func(x, y, total vector) { VMOVUPS(greatest(p.abs(p.sub(x, y)), total), total) })
	p.mixRows("greatestKnownDifferences", greatest, func(x, y, total vector) { p.vmax(total, p.abs(p.sub(x, y)), total) })

	sign := func(x vector) vector {
		return and(or(and(x, p.signBit()), p.constant(1)), p.compare(x, notEqual, p.constant(0)))
	}
	p.addSlopes("addTaxicabSlopes", func(vector) func(vector) vector {
		return func(x vector) vector { return p.orNaN(sign(x), x) }
	})
	p.addSlopes("addEuclideanSlopes", func(length vector) func(vector) vector {
		// A root of a sum of squares is never so small or large that its reciprocal is out of range.
		reciprocal := and(p.div(p.one(), length), p.compare(length, notEqual, p.constant(0)))
		return func(x vector) vector { return p.mul(x, reciprocal) }
	})
	p.addSlopes("addGreatestSlopes", func(length vector) func(vector) vector {
		return func(x vector) vector {
			gap := p.sub(p.abs(x), length)
			return p.orNaN(and(sign(x), p.compare(gap, equal, p.constant(0))), gap)
		}
	})
}

// orNaN is x, or NaN where the other is. A set mask is itself a NaN.
func (p *precision) orNaN(x, other vector) vector { return or(x, p.compare(other, unordered, other)) }

func (p *precision) addSlopes(name string, slopeFor func(length vector) func(difference vector) vector) {
	p.function(name, "func(out, x, in *T, inStep, width, height int, weights, lengths *T)")
	inStep, height, weights, lengths := p.bytes("inStep"), integer("height"), integer("weights"), integer("lengths")
	fittingSteps(p.bytes("width"), []int{4, 2, 1}, func(step []cursor) {
		x, row, r, top := integer("x"), integer("in"), GP64(), newLabel("row")
		points, totals := make([]vector, len(step)), make([]vector, len(step))
		for i, c := range step {
			points[i], totals[i] = c.load(x), zero()
		}
		XORQ(r, r)
		Label(top)
		weight := unaryOf(p.vbroadcast, Mem{Base: weights, Index: r, Scale: uint8(p.size)})
		slope := slopeFor(unaryOf(p.vbroadcast, Mem{Base: lengths, Index: r, Scale: uint8(p.size)}))
		for i, c := range step {
			p.vfmadd231(slope(p.sub(points[i], c.load(row))), weight, totals[i])
		}
		ADDQ(inStep, row)
		INCQ(r)
		CMPQ(r, height)
		JL(LabelRef(top))
		out := integer("out")
		for i, c := range step {
			c.store(out, p.add(totals[i], c.load(out)))
		}
	})
	finish()
}
