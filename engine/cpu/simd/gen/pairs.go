package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// pairs emits the routines that treat the parts of complex numbers differently.
func (p *precision) pairs() {
	low, high := choose(p, VUNPCKLPS, VUNPCKLPD), choose(p, VUNPCKHPS, VUNPCKHPD)
	conjugate := func(x vector) vector { return xor(x, apply(low, zero(), p.signBit())) }
	p.unary("conjugate", 4, conjugate)
	p.unary("turnComplex", 4, func(x vector) vector { return p.swapParts(conjugate(x)) })
	if p.size == 8 {
		p.addComplexProducts()
	}

	p.function("pairVectors", "func(bytes int, out, a, b *T)")
	out, a, b, bytes, offset, top := integer("out"), integer("a"), integer("b"), integer("bytes"), GP64(), newLabel("pair")
	XORQ(offset, offset)
	Label(top)
	to := Mem{Base: out, Index: offset, Scale: 2}
	PREFETCHT0(to.Offset(1024))
	re, im, first, second := value(Mem{Base: a, Index: offset, Scale: 1}), value(Mem{Base: b, Index: offset, Scale: 1}), YMM(), YMM()
	low(im, re, first)
	high(im, re, second)
	for half, choice := range []uint8{0x20, 0x31} {
		v := YMM()
		VPERM2F128(U8(choice), second, first, v)
		VMOVUPS(v, to.Offset(half*vectorBytes))
	}
	ADDQ(U8(vectorBytes), offset)
	CMPQ(offset, bytes)
	JL(LabelRef(top))
	finish()
}

// addComplexProducts takes a multiple of four float32s, and calculates in p.
func (p *precision) addComplexProducts() {
	p.function("addComplexProducts", "func(n int, out, a, b, c *float32, s T)")
	out, a, b, c, offset := integer("out"), integer("a"), integer("b"), integer("c"), GP64()
	XORQ(offset, offset)
	n := integer("n")
	widestFirst(func() {
		s := p.number("s")
		whileLeft(n, target.bytes()/8, func() {
			read := func(base reg.Register) vector { return unaryOf(VCVTPS2PD, Mem{Base: base, Index: offset, Scale: 1}) }
			re, im := p.spreadParts(read(c))
			product := p.rotated(read(b), re, im)
			target.storeNarrowed(p.plusProduct(read(a), product, s), Mem{Base: out, Index: offset, Scale: 1})
			ADDQ(U8(target.bytes()/2), offset)
		})
	})
	finish()
}
