package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// integerRows emits routines of simd.Linear for int64. They declare their elements as float64.
func integerRows() {
	p := double()
	p.vadd = VPADDQ
	p.sumRows("sumIntegerRows")
	combine := func(name string, formula func(kept, x vector) vector) {
		p.rows(name, func(row sweep, out, in reg.Register) {
			row.each(func(c cursor) { c.store(out, formula(c.load(out), c.load(in))) })
		})
	}
	combine("addIntegerRows", func(kept, x vector) vector { return p.add(kept, x) })
	combine("maxIntegerRows", func(kept, x vector) vector { return where(greaterQuads(x, kept), x, kept) })
	combine("minIntegerRows", func(kept, x vector) vector { return where(greaterQuads(kept, x), x, kept) })

	findInteger("findAboveInteger", greaterQuads)
	findInteger("findBelowInteger", func(x, bound vector) vector { return greaterQuads(bound, x) })
	findInteger("findEqualInteger", func(x, bound vector) vector { return apply(VPCMPEQQ, x, bound) })
	findOutside()
	extremeInteger("maxInteger", greaterInteger)
	extremeInteger("minInteger", lesserInteger)
}

func greaterInteger(x, best vector) { VBLENDVPD(apply(VPCMPGTQ, x, best), x, best, best) }
func lesserInteger(x, best vector)  { VBLENDVPD(apply(VPCMPGTQ, best, x), x, best, best) }

func extremeInteger(name string, into func(x, best vector)) {
	begin(name, "func(n int, x *int64) int64")
	Pragma("noescape")
	x := integer("x")
	first := unaryOf(VPBROADCASTQ, Mem{Base: x})
	best := []vector{value(first), value(first), value(first), value(first)}
	singleSweep(double().bytes("n"), len(best)).each(func(c cursor) {
		v := c.load(x)
		if c.mask != nil {
			v = where(c.mask, v, first)
		}
		into(v, best[c.slot])
	})
	folding{size: 8, into: into}.storeTotal(best, addressOf(ReturnIndex(0)))
	finish()
}

func findInteger(name string, hits func(x, bound vector) vector) {
	begin(name, "func(n int, x *int64, bound int64) int")
	Pragma("noescape")
	bound := unaryOf(VPBROADCASTQ, addressOf(Param("bound")))
	double().search(func(x vector) vector { return hits(x, bound) })
}

func countLess() {
	const vectors = 4
	begin("countLessOf", "func(n int, counts, x *int64)")
	Pragma("noescape")
	n, counts, x := integer("n"), integer("counts"), integer("x")
	these := clone(x)
	repeat(clone(n), 4*vectors, func() {
		var values, totals [vectors]vector
		for i := range values {
			values[i], totals[i] = value(Mem{Base: these, Disp: i * vectorBytes}), zero()
		}
		next := clone(x)
		repeat(clone(n), 1, func() {
			other := unaryOf(VPBROADCASTQ, Mem{Base: next})
			for i, total := range totals {
				greater := YMM()
				VPCMPGTQ(other, values[i], greater)
				VPSUBQ(greater, total, total)
			}
			ADDQ(U8(8), next)
		})
		for i, total := range totals {
			VMOVUPS(total, Mem{Base: counts, Disp: i * vectorBytes})
		}
		ADDQ(U32(vectors*vectorBytes), these)
		ADDQ(U32(vectors*vectorBytes), counts)
	})
	finish()
}

func findOutside() {
	begin("findOutsideOf", "func(n int, x *int64, low, high int64) int")
	Pragma("noescape")
	low, high := unaryOf(VPBROADCASTQ, addressOf(Param("low"))), unaryOf(VPBROADCASTQ, addressOf(Param("high")))
	double().search(func(x vector) vector { return or(apply(VPCMPGTQ, low, x), apply(VPCMPGTQ, x, high)) })
}
