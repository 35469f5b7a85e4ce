package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// twister emits the steps of MT19937, and the comparison of its draws with a probability.
func twister() {
	p := single()
	p.function("twist", "func(n int, state, distant *uint32)")
	state, distant := integer("state"), integer("distant")
	following := clone(state)
	ADDQ(U8(p.size), following)
	// A permutation looks this up by a word's low bits.
	ifOdd := value(table("twistIfOdd", wholeVector(0x9908b0df<<32)))
	singleSweep(p.bytes("n"), 2).each(func(c cursor) {
		next := c.load(following)
		joined := or(and(c.load(state), p.signBit()), p.abs(next))
		c.store(state, xor(xor(apply(VPSRLD, joined, U8(1)), c.load(distant)), apply(VPERMILPS, ifOdd, next)))
	})
	finish()

	p.function("temper", "func(n int, out, a *uint32)")
	p.elementwise(1, 4, func(x []vector) vector { return tempered(x[0]) })
	firstWordsBelow()
}

func tempered(word vector) vector {
	p := single()
	word = xor(word, apply(VPSRLD, word, U8(11)))
	word = xor(word, and(apply(VPSLLD, word, U8(7)), p.pattern(0x9d2c5680)))
	word = xor(word, and(apply(VPSLLD, word, U8(15)), p.pattern(0xefc60000)))
	return xor(word, apply(VPSRLD, word, U8(18)))
}

// firstWordsBelow emits a loop that compares the 21 bits that a pair's first word gives with a bound, and reports
// whether any equalled it. There are at least eight pairs.
func firstWordsBelow() {
	begin("firstWordsBelow", "func(n int, out *bool, state *uint32, bound uint32) bool")
	Pragma("noescape")
	p := single()
	// Picking the first words leaves the pairs 0, 1, 4 and 5 in the lower half. This puts a byte of each in its place.
	const none = 0x8080808080808080
	inOrder := table("pairsInOrder", []uint64{0x80800c0880800400, none, 0x0c08808004008080, none})
	out, state, bound, last, at := integer("out"), integer("state"), p.number("bound"), integer("n"), GP64()
	leastGap := value(p.pattern(1))
	eight := func(at reg.Register) {
		pairs, firsts := Mem{Base: state, Index: at, Scale: 8}, YMM()
		VSHUFPS(U8(0b10_00_10_00), pairs.Offset(vectorBytes), value(pairs), firsts)
		gap := apply(VPSUBD, and(tempered(firsts), p.pattern(1<<21-1)), bound)
		VPMINUD(gap, leastGap, leastGap)
		below := apply(VPSHUFB, apply(VPSRLD, gap, U8(31)), inOrder)
		VMOVQ(or(below, upperHalf(below)).AsX(), Mem{Base: out, Index: at, Scale: 1})
	}
	XORQ(at, at)
	SUBQ(U8(8), last)
	top := newLabel("eight")
	Label(top)
	eight(at)
	ADDQ(U8(8), at)
	CMPQ(at, last)
	JL(LabelRef(top))
	eight(last)
	ties, tied := apply(VPCMPEQD, leastGap, zero()), GP8()
	VPTEST(ties, ties)
	SETNE(tied)
	Store(tied, ReturnIndex(0))
	finish()
}
