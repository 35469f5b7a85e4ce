package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

func (p *precision) folds() {
	p.sum()
	p.dot()
	p.extreme("max", p.vmax)
	p.extreme("min", p.vmin)
}

// Four running totals hide the latency of an addition.
func zeros() []vector { return []vector{zero(), zero(), zero(), zero()} }

func (p *precision) sum() {
	p.function("sum", "func(n int, x *T) T")
	x, totals := integer("x"), zeros()
	newSweep(p.bytes("n"), len(totals)).each(func(c cursor) {
		p.vadd(c.load(x), totals[c.slot], totals[c.slot])
	})
	result(p.across(p.vadd, totals...))
}

func (p *precision) dot() {
	p.function("dot", "func(n int, x, y *T) T")
	x, y, totals := integer("x"), integer("y"), zeros()
	newSweep(p.bytes("n"), len(totals)).each(func(c cursor) {
		p.vfmadd231(c.load(x), c.load(y), totals[c.slot])
	})
	result(p.across(p.vadd, totals...))
}

func (p *precision) extreme(name string, op instruction) {
	p.function(name, "func(n int, x *T) T")
	x, first, sawNaN := integer("x"), YMM(), zero()
	p.vbroadcast(Mem{Base: x}, first)
	best := []vector{value(first), value(first)}
	newSweep(p.bytes("n"), len(best)).each(func(c cursor) {
		v := c.load(x)
		if c.mask != nil {
			v = where(c.mask, v, first)
		}
		op(v, best[c.slot], best[c.slot])
		VORPS(p.compare(v, unordered, v), sawNaN, sawNaN)
	})
	// A set mask is itself a NaN; its sign is cleared to make it the usual kind.
	sawNaN = p.across(VORPS, sawNaN)
	result(where(sawNaN, p.abs(sawNaN), p.across(op, best...)))
}

// across folds all elements of some vectors, pairwise, into the first element of its result.
func (p *precision) across(op instruction, vectors ...vector) vector {
	for len(vectors) > 1 {
		vectors = append(vectors[2:], apply(op, vectors[0], vectors[1]))
	}
	v, swapped := vectors[0], YMM()
	VPERM2F128(U8(1), v, v, swapped)
	v = apply(op, v, swapped)
	v = apply(op, v, apply(VPERMILPS, v, U8(0b01_00_11_10)))
	if p.size == 4 {
		v = apply(op, v, apply(VPERMILPS, v, U8(0b10_11_00_01)))
	}
	return v
}

func result(v vector) {
	VZEROUPPER()
	Store(v.AsX(), ReturnIndex(0))
	RET()
}
