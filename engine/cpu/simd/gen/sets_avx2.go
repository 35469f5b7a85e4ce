package main

import (
	"fmt"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

type avx2 struct{}

func (avx2) bytes() int       { return vectorBytes }
func (avx2) tileVectors() int { return 2 }
func (avx2) register() vector { return YMM() }

func (avx2) pattern(word uint64) Op {
	return table(fmt.Sprintf("bits%016x", word), slices.Repeat([]uint64{word}, vectorBytes/8))
}

// willStore speeds up arrays that are not in the cache.
func (avx2) willStore(at Mem) { PREFETCHT0(at.Offset(1024)) }

func (avx2) round(p *precision, x vector, mode uint8) vector {
	v := YMM()
	choose(p, VROUNDPS, VROUNDPD)(U8(mode), x, v)
	return v
}

func (avx2) storeLowHalves(x vector, to Mem) {
	upper := upperHalf(x).AsX()
	VPACKUSDW(upper, x.AsX(), upper)
	VMOVUPS(upper, to)
}

func (avx2) storeNarrowed(x vector, to Mem) {
	v := XMM()
	VCVTPD2PSY(x, v)
	VMOVUPS(v, to)
}

// timesPower takes 2^n in two factors, so that it can overflow or reach the subnormal numbers.
func (avx2) timesPower(p *precision, y, _, exponents vector) vector {
	first := apply(p.vpsll, apply(p.vpsrl, exponents, U8(1)), U8(p.mantissa))
	second := apply(p.vpsub, apply(p.vpsll, exponents, U8(p.mantissa)), first)
	return p.mul(p.mul(y, first), second)
}

func (avx2) subtractAndAdd(p *precision, a, b vector) vector {
	v := YMM()
	choose(p, VADDSUBPS, VADDSUBPD)(b, a, v)
	return v
}

func (avx2) compare(p *precision, a vector, predicate uint8, b Op) vector {
	mask := YMM()
	p.vcmp(U8(predicate), b, a, mask)
	return mask
}

func (avx2) greaterQuads(a, b vector) vector { return apply(VPCMPGTQ, a, b) }

func (avx2) blend(mask vector, yes Op, no vector) vector {
	v := YMM()
	VBLENDVPS(mask, yes, no, v)
	return v
}

func (avx2) blendBySign(p *precision, signs, yes, no vector) vector {
	v := YMM()
	choose(p, VBLENDVPS, VBLENDVPD)(signs, yes, no, v)
	return v
}

func (avx2) loadStart(from Mem, mask vector) vector {
	v := YMM()
	VMASKMOVPS(from, mask, v)
	return v
}

// storeStart goes by pieces, since a masked store takes AMD's processors some twenty cycles.
func (avx2) storeStart(v, mask vector, to Mem) {
	bits, at, rest, done := GP32(), GP64(), YMM(), newLabel("stored")
	VMOVMSKPS(mask, bits)
	LEAQ(to, at)
	piece := func(words int, emit func()) {
		skip := newLabel("skip")
		TESTL(U32(1<<(words-1)), bits)
		JZ(LabelRef(skip))
		emit()
		if words == 8 {
			JMP(LabelRef(done))
		} else if words > 1 {
			ADDQ(U8(4*words), at)
			SHRL(U8(words), bits)
		}
		Label(skip)
	}
	piece(8, func() { VMOVUPS(v, Mem{Base: at}) })
	VMOVUPS(v, rest)
	piece(4, func() {
		VMOVUPS(rest.AsX(), Mem{Base: at})
		VEXTRACTF128(U8(1), rest, rest.AsX())
	})
	piece(2, func() {
		VMOVQ(rest.AsX(), Mem{Base: at})
		VPSRLDQ(U8(8), rest.AsX(), rest.AsX())
	})
	piece(1, func() { VMOVSS(rest.AsX(), Mem{Base: at}) })
	Label(done)
}

func (avx2) loadParts(place func(part int) Mem) vector {
	v := YMM()
	VMOVUPS(place(0), v.AsX())
	VINSERTF128(U8(1), place(1), v, v)
	return v
}
