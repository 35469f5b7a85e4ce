package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// weighRows emits simd.Layers.WeighRows. Each stage takes all the rows, so that their latencies overlap.
func (p *precision) weighRows() {
	p.function("weighRows", "func(rows, n int, x *T, step int, bias *T, biasStep int, spare *T, factor T)")
	storeFirst := choose[instruction](p, VMOVSS, VMOVSD)
	eachRow := func(body func(x reg.Register, spare Mem)) {
		x, spare := integer("x"), integer("spare")
		repeat(integer("rows"), 1, func() {
			body(x, Mem{Base: spare})
			ADDQ(p.bytes("step"), x)
			ADDQ(U8(p.size), spare)
		})
	}
	least := p.constant(math.Inf(-1))
	findPeaks := func(score func(c cursor, x vector) vector, next func()) {
		eachRow(func(x reg.Register, spare Mem) {
			peaks := []vector{value(least), value(least)}
			singleSweep(p.bytes("n"), len(peaks)).each(func(c cursor) {
				s := score(c, c.load(x))
				if c.store(x, s); c.mask != nil {
					s = where(c.mask, s, value(least))
				}
				p.vmax(s, peaks[c.slot], peaks[c.slot])
			})
			peak := p.across(p.vmax, peaks...)
			storeFirst(andNot(p.compare(peak, equal, least), peak).AsX(), spare)
			next()
		})
	}
	bias, factor, biased, found := integer("bias"), p.number("factor"), newLabel("biased"), newLabel("found")
	TESTQ(bias, bias)
	JNZ(LabelRef(biased))
	findPeaks(func(_ cursor, x vector) vector { return p.mul(x, factor) }, func() {})
	JMP(LabelRef(found))
	Label(biased)
	findPeaks(func(c cursor, x vector) vector { return p.plusProduct(c.load(bias), factor, x) }, func() { ADDQ(p.bytes("biasStep"), bias) })
	Label(found)

	peak := AllocLocal(vectorBytes)
	eachRow(func(x reg.Register, spare Mem) {
		VMOVUPS(unaryOf(p.vbroadcast, spare), peak)
		storeFirst(p.across(p.vadd, p.sumOfPowers(x, x, nil, peak)).AsX(), spare)
	})
	eachRow(func(x reg.Register, spare Mem) {
		total := unaryOf(p.vbroadcast, spare)
		share := andNot(p.compare(total, equal, zero()), p.div(p.one(), total))
		singleSweep(p.bytes("n"), 2).each(func(c cursor) { c.store(x, p.mul(c.load(x), share)) })
	})
	finish()
}
