package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// converter emits a simd.Converter, with body for each eight elements.
func converter(name string, outSize, inSize int, body func(out, in Mem)) {
	const width = 8
	TEXT(name, NOSPLIT, "func(n int, out, in *byte)")
	Pragma("noescape")
	out, in := integer("out"), integer("in")
	repeat(integer("n"), width, func() {
		body(Mem{Base: out}, Mem{Base: in})
		ADDQ(U8(width*outSize), out)
		ADDQ(U8(width*inSize), in)
	})
	finish()
}

// converters emits the conversions to and from p, which is float32.
func (p *precision) converters() {
	converter("fromBool", 4, 1, func(out, in Mem) {
		VMOVUPS(unaryOf(VCVTDQ2PS, apply(VPMINUD, unaryOf(VPMOVZXBD, in), p.pattern(1))), out)
	})
	converter("fromUint8", 4, 1, func(out, in Mem) { VMOVUPS(unaryOf(VCVTDQ2PS, unaryOf(VPMOVZXBD, in)), out) })
	converter("fromFloat16", 4, 2, func(out, in Mem) { VMOVUPS(unaryOf(VCVTPH2PS, in), out) })
	converter("fromBFloat16", 4, 2, func(out, in Mem) { VMOVUPS(apply(p.vpsll, unaryOf(VPMOVZXWD, in), U8(16)), out) })
	converter("fromFloat64", 4, 8, func(out, in Mem) {
		for half := range 2 {
			v := XMM()
			VCVTPD2PSY(in.Offset(half*vectorBytes), v)
			VMOVUPS(v, out.Offset(half*vectorBytes/2))
		}
	})
	converter("toFloat64", 8, 4, func(out, in Mem) {
		for half := range 2 {
			VMOVUPS(unaryOf(VCVTPS2PD, in.Offset(half*vectorBytes/2)), out.Offset(half*vectorBytes))
		}
	})
	converter("toFloat16", 2, 4, func(out, in Mem) {
		const toNearestEven = 0
		VCVTPS2PH(U8(toNearestEven), value(in), out)
	})
	converter("toBFloat16", 2, 4, func(out, in Mem) {
		x := value(in)
		odd := and(apply(p.vpsrl, x, U8(16)), p.pattern(1))
		rounded := apply(p.vpsrl, apply(p.vpadd, apply(p.vpadd, x, p.pattern(0x7fff)), odd), U8(16))
		rounded = where(p.compare(x, unordered, x), p.pattern(0x7fc0), rounded)
		upper := XMM()
		VEXTRACTI128(U8(1), rounded, upper)
		VPACKUSDW(upper, rounded.AsX(), upper)
		VMOVUPS(upper, out)
	})
}
