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
	p.sumComplexRows()
	if p.size == 8 {
		p.addComplexProducts()
		p.scaleComplex()
		p.columnProducts(source{"Single", 4, loadedBy(VCVTPS2PD)})
		p.columnProducts(source{"Double", 8, loadedBy(VMOVUPS)})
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

// sumComplexRows emits a simd.RowSums.
func (p *precision) sumComplexRows() {
	const unroll = 4
	p.function("sumComplexRows", "func(out, in *byte, inStep, width, height int)")
	out, in, inStep := integer("out"), integer("in"), scaled("inStep", 2*p.size)
	row := newSweep(scaled("width", 2*p.size), unroll)
	repeat(integer("height"), 1, func() {
		var totals [unroll]vector
		for i := range totals {
			totals[i] = zero()
		}
		row.each(func(c cursor) { p.vadd(c.load(in), totals[c.slot], totals[c.slot]) })
		total, rest := p.add(p.add(totals[0], totals[1]), p.add(totals[2], totals[3])), XMM()
		VEXTRACTF128(U8(1), total, rest)
		p.vadd(rest, total.AsX(), total.AsX())
		if p.size == 4 {
			VPSRLDQ(U8(8), total.AsX(), rest)
			p.vadd(rest, total.AsX(), total.AsX())
			VMOVQ(total.AsX(), Mem{Base: out})
		} else {
			VMOVUPS(total.AsX(), Mem{Base: out})
		}
		ADDQ(U8(2*p.size), out)
		ADDQ(inStep, in)
	})
	finish()
}

// rotatedUnfused is rotated with the roundings of Go's complex product.
func (p *precision) rotatedUnfused(x, re, im vector) vector {
	return target.subtractAndAdd(p, p.mul(x, re), p.mul(p.swapParts(x), im))
}

// scaleComplex emits simd.ScaleComplex, without the last of an odd number of elements.
func (p *precision) scaleComplex() {
	p.function("scaleComplexPairs", "func(n int, out, in *complex64, re, im T)")
	out, in, n := integer("out"), integer("in"), integer("n")
	widestFirst(func() {
		re, im := p.number("re"), p.number("im")
		whileLeft(n, target.bytes()/16, func() {
			target.storeNarrowed(p.rotatedUnfused(unaryOf(VCVTPS2PD, Mem{Base: in}), re, im), Mem{Base: out})
			ADDQ(U8(target.bytes()/2), in)
			ADDQ(U8(target.bytes()/2), out)
		})
	})
	finish()
}

// columnProducts emits a simd.ColumnProducts, which calculates in p.
func (p *precision) columnProducts(s source) {
	p.function("multiply"+s.name+"Columns", "func(out *complex128, in *byte, inStep, width, height int)")
	rowBytes := func() reg.Register { return scaled("width", 2*p.size) }
	inSetThatFits(rowBytes, func() {
		out, inStep := integer("out"), scaled("inStep", 2*s.size)
		overlappingSteps(rowBytes(), []int{8, 4, 2, 1}, func(step []cursor) {
			row, totals := clone(step[0].offset), make([]vector, len(step))
			if s.size < p.size {
				SHRQ(U8(1), row)
			}
			ADDQ(integer("in"), row)
			for i := range totals {
				totals[i] = apply(VUNPCKLPD, p.one(), zero())
			}
			repeat(integer("height"), 1, func() {
				for i, total := range totals {
					re, im := p.spreadParts(s.load(Mem{Base: row, Disp: i * target.bytes() / p.size * s.size}))
					VMOVUPS(p.rotatedUnfused(total, re, im), total)
				}
				ADDQ(inStep, row)
			})
			for i, c := range step {
				c.store(out, totals[i])
			}
		})
		finish()
	})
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
