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
	out, in, n := integer("out"), integer("in"), integer("n")
	for _, unroll := range []int{4, 1} {
		top, done := newLabel("convert"), newLabel("converted")
		Label(top)
		CMPQ(n, U8(unroll*width))
		JL(LabelRef(done))
		for offset := 0; unroll > 1 && offset < unroll*width*outSize; offset += 64 {
			PREFETCHT0(Mem{Base: out, Disp: 1024 + offset})
		}
		for i := range unroll {
			body(Mem{Base: out, Disp: i * width * outSize}, Mem{Base: in, Disp: i * width * inSize})
		}
		ADDQ(U32(unroll*width*outSize), out)
		ADDQ(U32(unroll*width*inSize), in)
		SUBQ(U8(unroll*width), n)
		JMP(LabelRef(top))
		Label(done)
	}
	finish()
}

// converters emits the conversions to and from p, which is float32.
func (p *precision) converters() {
	p.integerConverters()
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

// integerConverters emits the conversions that can go by way of eight int32s.
func (p *precision) integerConverters() {
	type reader struct {
		name string
		size int
		read func(in Mem) vector
	}
	type writer struct {
		name  string
		size  int
		write func(out Mem, x vector)
	}
	link := func(from reader, targets ...writer) {
		for _, to := range targets {
			converter(from.name+"To"+to.name, to.size, from.size, func(out, in Mem) { to.write(out, from.read(in)) })
		}
	}
	widened := func(op instruction) func(Mem, vector) {
		return func(out Mem, x vector) {
			VMOVUPS(unaryOf(op, x.AsX()), out)
			VMOVUPS(unaryOf(op, upperHalf(x).AsX()), out.Offset(vectorBytes))
		}
	}
	storeBytes := func(out Mem, x vector) {
		packed := XMM()
		VPACKUSDW(upperHalf(x).AsX(), x.AsX(), packed)
		VPACKUSWB(packed, packed, packed)
		VMOVQ(packed, out)
	}
	toBool := writer{"Bool", 1, func(out Mem, x vector) { storeBytes(out, apply(VPMINUD, x, p.pattern(1))) }}
	toUint8 := writer{"Uint8", 1, func(out Mem, x vector) { storeBytes(out, and(x, p.pattern(0xff))) }}
	toInt32 := writer{"Int32", 4, func(out Mem, x vector) { VMOVUPS(x, out) }}
	toInt64 := writer{"Int64", 8, widened(VPMOVSXDQ)}
	toFloat32 := writer{"Float32", 4, func(out Mem, x vector) { VMOVUPS(unaryOf(VCVTDQ2PS, x), out) }}
	toFloat64 := writer{"Float64", 8, widened(VCVTDQ2PD)}

	link(reader{"bool", 1, func(in Mem) vector { return apply(VPMINUD, unaryOf(VPMOVZXBD, in), p.pattern(1)) }},
		toUint8, toInt32, toInt64, toFloat32, toFloat64)
	link(reader{"uint8", 1, func(in Mem) vector { return unaryOf(VPMOVZXBD, in) }}, toBool, toInt32, toInt64, toFloat32, toFloat64)
	link(reader{"int8", 1, func(in Mem) vector { return unaryOf(VPMOVSXBD, in) }}, toInt32, toInt64, toFloat32)
	link(reader{"int16", 2, func(in Mem) vector { return unaryOf(VPMOVSXWD, in) }}, toInt32, toInt64, toFloat32)
	link(reader{"int32", 4, func(in Mem) vector { return value(in) }}, toBool, toUint8, toInt64, toFloat32, toFloat64)
	link(reader{"int64", 8, func(in Mem) vector { return words(in, 0) }}, toUint8, toInt32)
	link(reader{"int64", 8, func(in Mem) vector { return or(words(in, 0), words(in, 1)) }}, toBool)
	link(reader{"float32", 4, func(in Mem) vector { return p.abs(value(in)) }}, toBool)
	link(reader{"float32", 4, func(in Mem) vector {
		// Taking out the multiples of 2^32 wraps around, as the way through int64 does.
		x := value(in)
		x = p.minusProduct(x, p.round(p.mul(x, p.constant(0x1p-32)), toNearestEven), p.constant(0x1p32))
		return andNot(p.compare(x, unordered, x), unaryOf(VCVTTPS2DQ, x))
	}}, toUint8, toInt32)
}

// words returns the lower (0) or upper (1) halves of eight int64s.
func words(in Mem, half uint8) vector {
	v := YMM()
	VSHUFPS(U8(0x88+0x55*half), in.Offset(vectorBytes), value(in), v)
	VPERMPD(U8(0xd8), v, v)
	return v
}
