package main

import (
	"fmt"
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type operation func(a, b vector) vector

func by(op instruction) operation { return func(a, b vector) vector { return apply(op, a, b) } }

// multiplyBytes multiplies the even and the odd bytes as words.
func multiplyBytes(a, b vector) vector {
	evens := single().pattern(0x00ff00ff)
	odd := apply(VPMULLW, apply(VPSRLW, a, U8(8)), andNot(value(evens), b))
	return or(and(apply(VPMULLW, a, b), evens), odd)
}

// multiplyQuads makes the low 64 bits of a product from the factors' halves.
func multiplyQuads(a, b vector) vector {
	high := func(x vector) vector { return apply(VPSRLQ, x, U8(32)) }
	crossed := apply(VPADDQ, apply(VPMULUDQ, high(a), b), apply(VPMULUDQ, a, high(b)))
	return apply(VPADDQ, apply(VPMULUDQ, a, b), apply(VPSLLQ, crossed, U8(32)))
}

// onTruths takes any byte but 0 as true.
func onTruths(op operation) []operation {
	return []operation{func(a, b vector) vector {
		ones := single().pattern(0x01010101)
		return op(apply(VPMINUB, a, ones), apply(VPMINUB, b, ones))
	}}
}

// binaries emits the simd.Binary routines.
func binaries() {
	anySize := func(op operation) []operation { return []operation{op, op, op, op} }
	not := func(x vector) vector { return xor(x, single().pattern(0x01010101)) }
	extreme := func(op func(vector, Op) vector) operation { return func(a, b vector) vector { return op(a, b) } }
	for _, family := range []struct {
		name   string
		bySize []operation
	}{
		{"wrapAdd", []operation{by(VPADDB), by(VPADDW), by(VPADDD), by(VPADDQ)}},
		{"wrapSub", []operation{by(VPSUBB), by(VPSUBW), by(VPSUBD), by(VPSUBQ)}},
		{"wrapMul", []operation{multiplyBytes, by(VPMULLW), by(VPMULLD), multiplyQuads}},
		{"bitAnd", anySize(by(VANDPS))}, {"bitOr", anySize(by(VORPS))}, {"bitXor", anySize(by(VXORPS))},
		{"shiftLeft", []operation{2: by(VPSLLVD)}}, {"shiftRight", []operation{2: by(VPSRAVD)}},
		{"signedMax", []operation{by(VPMAXSB), by(VPMAXSW), by(VPMAXSD), func(a, b vector) vector { return where(greaterQuads(a, b), a, b) }}},
		{"signedMin", []operation{by(VPMINSB), by(VPMINSW), by(VPMINSD), func(a, b vector) vector { return where(greaterQuads(a, b), b, a) }}},
		{"unsignedMax", []operation{by(VPMAXUB)}}, {"unsignedMin", []operation{by(VPMINUB)}},
		{"floatAdd", []operation{2: by(VADDPS), by(VADDPD)}}, {"floatSub", []operation{2: by(VSUBPS), by(VSUBPD)}},
		{"floatMul", []operation{2: by(VMULPS), by(VMULPD)}}, {"floatDiv", []operation{2: by(VDIVPS), by(VDIVPD)}},
		{"floatMax", []operation{2: extreme(single().maximum), extreme(double().maximum)}},
		{"floatMin", []operation{2: extreme(single().minimum), extreme(double().minimum)}},
		{"truthAnd", onTruths(by(VANDPS))}, {"truthOr", onTruths(by(VORPS))}, {"truthXor", onTruths(by(VXORPS))},
		{"truthEq", onTruths(func(a, b vector) vector { return not(xor(a, b)) })},
		{"truthGt", onTruths(func(a, b vector) vector { return andNot(b, a) })},
		{"truthGe", onTruths(func(a, b vector) vector { return not(andNot(a, b)) })},
	} {
		for shift, op := range family.bySize {
			if op != nil {
				binaryRows(family.name, 1<<shift, 2, op)
			}
		}
	}
	for shift := range 4 {
		binaryRows("first", 1<<shift, 1, func(a, _ vector) vector { return a })
	}
}

// binaryRows emits a routine that reads the first so many inputs.
func binaryRows(name string, size, reads int, op operation) {
	begin(fmt.Sprint(name, 8*size), "func(bytes, height int, out, outStep, a, aStep, b, bStep uintptr, repeats uint8)")
	inSetThatFits(func() reg.Register { return integer("bytes") }, func() { binaryBody(size, reads, op) })
}

func binaryBody(size, reads int, op operation) {
	broadcast := []instruction{VPBROADCASTB, VPBROADCASTW, VPBROADCASTD, VPBROADCASTQ}[bits.TrailingZeros(uint(size))]
	out, outStep, inputs, steps := integer("out"), integer("outStep"), []reg.Register{integer("a"), integer("b")}, []reg.Register{integer("aStep"), integer("bStep")}
	last, height, repeats := integer("bytes"), integer("height"), Load(Param("repeats"), GP8())
	SUBQ(U8(target.bytes()), last)
	for repeated := range reads + 1 {
		other := newLabel("other")
		if repeated < reads {
			CMPB(repeats, U8(repeated))
			JNE(LabelRef(other))
		}
		repeat(height, 1, func() {
			var x [2]vector
			if repeated > 0 {
				x[repeated-1] = unaryOf(broadcast, Mem{Base: inputs[repeated-1]})
			}
			resultAt := func(offset reg.Register) (result vector) {
				for i, base := range inputs[:reads] {
					if i != repeated-1 {
						x[i] = value(Mem{Base: base, Index: offset, Scale: 1})
					}
				}
				sharingConstants(func() { result = op(x[0], x[1]) })
				return result
			}
			// The last vector overlaps the one before. It is calculated first, since out may be an input.
			tail, offset, top := resultAt(last), GP64(), newLabel("vector")
			to := Mem{Base: out, Index: offset, Scale: 1}
			XORQ(offset, offset)
			Label(top)
			target.willStore(to)
			VMOVUPS(resultAt(offset), to)
			ADDQ(U8(target.bytes()), offset)
			CMPQ(offset, last)
			JL(LabelRef(top))
			VMOVUPS(tail, Mem{Base: out, Index: last, Scale: 1})
			ADDQ(outStep, out)
			ADDQ(steps[0], inputs[0])
			ADDQ(steps[1], inputs[1])
		})
		if finish(); repeated < reads {
			Label(other)
		}
	}
}
