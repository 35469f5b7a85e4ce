package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// converter emits a simd.Converter, with body for each eight elements.
func converter(name string, outSize, inSize int, body func(out, in Mem)) {
	convertIn(func(loop func()) { loop() }, name, outSize, inSize, body)
}

// convertIn is converter for some sets. In AVX-512, body takes sixteen elements.
func convertIn(sets func(loop func()), name string, outSize, inSize int, body func(out, in Mem)) {
	begin(name, "func(n int, out, in *byte)")
	Pragma("noescape")
	out, in, n := integer("out"), integer("in"), integer("n")
	steps := func(unroll int) {
		width := target.bytes() / 4
		whileLeft(n, unroll*width, func() {
			for offset := 0; unroll > 1 && offset < unroll*width*outSize; offset += 64 {
				target.willStore(Mem{Base: out, Disp: offset})
			}
			sharingConstants(func() {
				for i := range unroll {
					body(Mem{Base: out, Disp: i * width * outSize}, Mem{Base: in, Disp: i * width * inSize})
				}
			})
			ADDQ(U32(unroll*width*outSize), out)
			ADDQ(U32(unroll*width*inSize), in)
		})
	}
	sets(func() { steps(4) })
	steps(1)
	finish()
}

// converters emits the conversions to and from p, which is float32.
func (p *precision) converters() {
	p.integerConverters()
	longConverters()
	ramp()
	for _, s := range []storage{float16Storage(), bfloat16Storage()} {
		convertIn(widestFirst, "from"+s.name, 4, 2, func(out, in Mem) { VMOVUPS(s.load(in), out) })
		convertIn(widestFirst, "to"+s.name, 2, 4, func(out, in Mem) { s.store(out, value(in)) })
	}
	convertIn(widestFirst, "fromFloat64", 4, 8, func(out, in Mem) {
		for half := range 2 {
			target.storeNarrowed(value(in.Offset(half*target.bytes())), out.Offset(half*target.bytes()/2))
		}
	})
	convertIn(widestFirst, "toFloat64", 8, 4, func(out, in Mem) {
		for half := range 2 {
			VMOVUPS(unaryOf(VCVTPS2PD, in.Offset(half*target.bytes()/2)), out.Offset(half*target.bytes()))
		}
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
	storeBytes := func(out Mem, x vector) {
		packed := XMM()
		VPACKUSDW(upperHalf(x).AsX(), x.AsX(), packed)
		VPACKUSWB(packed, packed, packed)
		VMOVQ(packed, out)
	}
	toBool := writer{"Bool", 1, func(out Mem, x vector) { storeBytes(out, apply(VPMINUD, x, p.pattern(1))) }}
	toUint8 := writer{"Uint8", 1, func(out Mem, x vector) { storeBytes(out, and(x, p.pattern(0xff))) }}
	toInt16 := writer{"Int16", 2, func(out Mem, x vector) {
		low, packed := and(x, p.pattern(0xffff)), XMM()
		VPACKUSDW(upperHalf(low).AsX(), low.AsX(), packed)
		VMOVUPS(packed, out)
	}}
	toInt32 := writer{"Int32", 4, func(out Mem, x vector) { VMOVUPS(x, out) }}
	toInt64 := writer{"Int64", 8, widened(VPMOVSXDQ)}
	toFloat32 := writer{"Float32", 4, func(out Mem, x vector) { VMOVUPS(unaryOf(VCVTDQ2PS, x), out) }}
	toFloat64 := writer{"Float64", 8, widened(VCVTDQ2PD)}

	link(reader{"bool", 1, func(in Mem) vector { return apply(VPMINUD, unaryOf(VPMOVZXBD, in), p.pattern(1)) }},
		toUint8, toInt16, toInt32, toInt64, toFloat32, toFloat64)
	link(reader{"uint8", 1, func(in Mem) vector { return unaryOf(VPMOVZXBD, in) }}, toBool, toInt16, toInt32, toInt64, toFloat32, toFloat64)
	link(reader{"int8", 1, func(in Mem) vector { return unaryOf(VPMOVSXBD, in) }}, toInt16, toInt32, toInt64, toFloat32, toFloat64)
	link(reader{"int16", 2, func(in Mem) vector { return unaryOf(VPMOVSXWD, in) }}, toBool, toUint8, toInt32, toInt64, toFloat32, toFloat64)
	link(reader{"int32", 4, func(in Mem) vector { return value(in) }}, toBool, toUint8, toInt16, toInt64, toFloat32, toFloat64)
	link(reader{"int64", 8, func(in Mem) vector { return words(in, 0) }}, toUint8, toInt16, toInt32)
	link(reader{"int64", 8, func(in Mem) vector { return or(words(in, 0), words(in, 1)) }}, toBool)
	link(reader{"float32", 4, func(in Mem) vector { return p.abs(value(in)) }}, toBool)
	link(reader{"float32", 4, func(in Mem) vector {
		// Taking out the multiples of 2^32 wraps around, as the way through int64 does.
		x := value(in)
		x = p.minusProduct(x, p.round(p.mul(x, p.constant(0x1p-32)), toNearestEven), p.constant(0x1p32))
		return andNot(p.compare(x, unordered, x), unaryOf(VCVTTPS2DQ, x))
	}}, toUint8, toInt16, toInt32)
	link(reader{"float64", 8, func(in Mem) vector { return or(words(in, 0), and(words(in, 1), p.pattern(1<<31-1))) }}, toBool)
	link(reader{"float64", 8, func(in Mem) vector {
		d := double()
		wrapped := func(x vector) vector {
			x = and(d.round(x, towardZero), d.compare(d.abs(x), less, d.constant(0x1p63)))
			x = d.minusProduct(x, d.round(d.mul(x, d.constant(0x1p-32)), toNearestEven), d.constant(0x1p32))
			v := YMM()
			VCVTTPD2DQY(x, v.AsX())
			return v
		}
		low, high := wrapped(value(in)), wrapped(value(in.Offset(vectorBytes)))
		VINSERTI128(U8(1), high.AsX(), low, low)
		return low
	}}, toUint8, toInt16, toInt32)
}

// longConverters emits the conversions between int64 and the floats. Those have no vector instruction, so
// eight elements go by way of int32 if they all fit, and otherwise one by one.
func longConverters() {
	emit := func(name string, outSize, inSize int, misfits func(in Mem) (narrow, bad vector), write func(out Mem, narrow vector), one func(out, in Mem)) {
		converter(name, outSize, inSize, func(out, in Mem) {
			slow, done := newLabel("wide"), newLabel("written")
			narrow, bad := misfits(in)
			VPTEST(bad, bad)
			JNZ(LabelRef(slow))
			write(out, narrow)
			JMP(LabelRef(done))
			Label(slow)
			for i := range 8 {
				one(out.Offset(i*outSize), in.Offset(i*inSize))
			}
			Label(done)
		})
	}
	fromLong := func(in Mem) (narrow, bad vector) {
		narrow = words(in, 0)
		return narrow, xor(words(in, 1), apply(VPSRAD, narrow, U8(31)))
	}
	toFloat := func(convert, store instruction) func(out, in Mem) {
		return func(out, in Mem) {
			v := zero().AsX()
			convert(in, v, v)
			store(v, out)
		}
	}
	emit("int64ToFloat32", 4, 8, fromLong, func(out Mem, x vector) { VMOVUPS(unaryOf(VCVTDQ2PS, x), out) },
		toFloat(func(o ...Op) { VCVTSI2SSQ(o[0], o[1], o[2]) }, VMOVSS))
	emit("int64ToFloat64", 8, 8, fromLong, widened(VCVTDQ2PD), toFloat(func(o ...Op) { VCVTSI2SDQ(o[0], o[1], o[2]) }, VMOVSD))

	// What doesn't fit becomes the least int32.
	overflowed := func(x vector) (narrow, bad vector) { return x, apply(VPCMPEQD, x, single().signBit()) }
	toLong := func(convert func(in, out Op)) func(out, in Mem) {
		return func(out, in Mem) {
			whole := GP64()
			convert(in, whole)
			MOVQ(whole, out)
		}
	}
	emit("float32ToInt64", 8, 4, func(in Mem) (_, _ vector) { return overflowed(unaryOf(VCVTTPS2DQ, in)) }, widened(VPMOVSXDQ), toLong(VCVTTSS2SIQ))
	emit("float64ToInt64", 8, 8, func(in Mem) (_, _ vector) {
		low, high := YMM(), XMM()
		VCVTTPD2DQY(in, low.AsX())
		VCVTTPD2DQY(in.Offset(vectorBytes), high)
		VINSERTI128(U8(1), high, low, low)
		return overflowed(low)
	}, widened(VPMOVSXDQ), toLong(VCVTTSD2SIQ))
}

// widened stores eight int32s, converted to a type of twice their size.
func widened(op instruction) func(Mem, vector) {
	return func(out Mem, x vector) {
		VMOVUPS(unaryOf(op, x.AsX()), out)
		VMOVUPS(unaryOf(op, upperHalf(x).AsX()), out.Offset(vectorBytes))
	}
}

// words returns the lower (0) or upper (1) halves of eight int64s.
func words(in Mem, half uint8) vector {
	v := YMM()
	VSHUFPS(U8(0x88+0x55*half), in.Offset(vectorBytes), value(in), v)
	VPERMPD(U8(0xd8), v, v)
	return v
}
