package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// twister emits the steps of MT19937, and the comparison of its draws with a probability.
func twister() {
	p := single()
	p.function("twist", "func(n int, state, distant *uint32)")
	state, distant := integer("state"), integer("distant")
	following := clone(state)
	ADDQ(U8(p.size), following)
	singleSweep(p.bytes("n"), 1).each(func(c cursor) {
		next := c.load(following)
		joined := or(and(c.load(state), p.signBit()), p.abs(next))
		odd := apply(VPSRAD, apply(VPSLLD, next, U8(31)), U8(31))
		c.store(state, xor(xor(apply(VPSRLD, joined, U8(1)), c.load(distant)), and(odd, p.pattern(0x9908b0df))))
	})
	finish()

	p.function("temper", "func(n int, out, a *uint32)")
	p.elementwise(1, 4, func(x []vector) vector {
		word := xor(x[0], apply(VPSRLD, x[0], U8(11)))
		word = xor(word, and(apply(VPSLLD, word, U8(7)), p.pattern(0x9d2c5680)))
		word = xor(word, and(apply(VPSLLD, word, U8(15)), p.pattern(0xefc60000)))
		return xor(word, apply(VPSRLD, word, U8(18)))
	})
	hitsByEights()
}

func hitsByEights() {
	TEXT("hitsByEights", NOSPLIT, "func(n int, out *bool, words *uint32, limit int64)")
	Pragma("noescape")
	p := double()
	out, words, limit := integer("out"), integer("words"), p.number("limit")
	repeat(integer("n"), 8, func() {
		hits := func(offset int) vector {
			joined := apply(VPSHUFD, value(Mem{Base: words, Disp: offset}), U8(0b10_11_00_01))
			return apply(VPCMPGTQ, limit, and(joined, p.pattern(1<<53-1)))
		}
		// The packs work within halves, so the permutation first puts the pairs of masks in order.
		masks := apply(VPERMQ, apply(VPACKSSDW, hits(0), hits(vectorBytes)), U8(0b11_01_10_00))
		masks = apply(VPACKSSDW, masks, upperHalf(masks))
		VMOVQ(unaryOf(VPABSB, apply(VPACKSSWB, masks, masks)).AsX(), Mem{Base: out})
		ADDQ(U8(2*vectorBytes), words)
		ADDQ(U8(8), out)
	})
	finish()
}
