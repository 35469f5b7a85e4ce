package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

var spreadBits Mem

// boolTable returns the address of a table that has, for each byte, its bits as eight bools.
func boolTable() reg.Register {
	if spreadBits.Symbol.Name == "" {
		spreadBits = GLOBL("spreadBits", RODATA|NOPTR)
		for bits := range 256 {
			var bools uint64
			for bit := range 8 {
				bools |= uint64(bits>>bit&1) << (8 * bit)
			}
			DATA(8*bits, U64(bools))
		}
	}
	table := GP64()
	LEAQ(spreadBits, table)
	return table
}

// bools returns a byte for each element of a mask.
func (p *precision) bools(mask vector, table reg.Register) reg.GPVirtual {
	bits := GP64()
	choose(p, VMOVMSKPS, VMOVMSKPD)(mask, bits.As32())
	MOVQ(Mem{Base: table, Index: bits, Scale: 8}, bits)
	return bits
}

func (p *precision) comparisons() {
	names := []string{"equal", "notEqual", "less", "lessEqual", "greater", "greaterEqual"}
	for i, predicate := range []uint8{equal, notEqual, less, lessEqual, greater, greaterEqual} {
		p.comparison(names[i], predicate, false)
		p.comparison(names[i]+"Number", predicate, true)
	}
}

// comparison emits a simd.Comparison.
func (p *precision) comparison(name string, predicate uint8, withNumber bool) {
	p.function(name, "func(n int, out *bool, a, b *T, s T)")
	out, a, b, s, length := integer("out"), integer("a"), integer("b"), p.number("s"), p.bytes("n")
	table, lanes := boolTable(), vectorBytes/p.size
	singleSweep(length, 2).each(func(c cursor) {
		other := s
		if !withNumber {
			other = c.load(b)
		}
		bools := p.bools(p.compare(c.load(a), predicate, other), table)
		if c.mask == nil {
			choose(p, MOVQ, MOVL)(choose(p, bools.As64(), bools.As32()), Mem{Base: out})
			ADDQ(U8(lanes), out)
			return
		}
		SUBQ(c.offset, length)
		repeat(length, p.size, func() {
			MOVB(bools.As8(), Mem{Base: out})
			SHRQ(U8(8), bools)
			INCQ(out)
		})
	})
	finish()
}

// logic emits the simd.Logic routines, for a multiple of a vector's length.
func logic() {
	ones := func() Op { return single().pattern(0x01010101) }
	names := []string{"andVectors", "orVectors", "xorVectors", "norVectors"}
	nor := func(a vector, b Op) vector { return xor(or(a, b), ones()) }
	for i, combine := range []func(vector, Op) vector{and, or, xor, nor} {
		begin(names[i], "func(n int, out, a, b *byte)")
		Pragma("noescape")
		out, a, b, n := integer("out"), integer("a"), integer("b"), integer("n")
		widestFirst(func() {
			one := value(ones())
			whileLeft(n, target.bytes(), func() {
				VMOVUPS(combine(apply(VPMINUB, one, Mem{Base: a}), apply(VPMINUB, one, Mem{Base: b})), Mem{Base: out})
				for _, pointer := range []reg.Register{out, a, b} {
					ADDQ(U8(target.bytes()), pointer)
				}
			})
		})
		finish()
	}
}
