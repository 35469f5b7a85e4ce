package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// moves emits routines for elements of any size. They take at least a vector's bytes, and their
// last vector overlaps the one before.
func moves() {
	shuffleRuns()
	for lines := 2; lines <= mostWoven; lines++ {
		weaves(lines)
	}
	overlapping := func(out reg.Register, body func(offset Mem)) {
		last, offset, top := integer("bytes"), GP64(), newLabel("move")
		to := Mem{Base: out, Index: offset, Scale: 1}
		SUBQ(U8(target.bytes()), last)
		XORQ(offset, offset)
		Label(top)
		target.willStore(to)
		body(to)
		ADDQ(U8(target.bytes()), offset)
		CMPQ(offset, last)
		JL(LabelRef(top))
		MOVQ(last, offset)
		body(to)
	}

	length := func() reg.Register { return integer("bytes") }
	begin("copyVectors", "func(bytes int, out, in *byte)")
	Pragma("noescape")
	inSetThatFits(length, func() {
		in := integer("in")
		overlapping(integer("out"), func(to Mem) { VMOVUPS(value(Mem{Base: in, Index: to.Index, Scale: 1}), to) })
		finish()
	})

	begin("reverseVectors", "func(bytes, height int, out, in *byte, order *[16]byte)")
	Pragma("noescape")
	out, end, bytes, order := integer("out"), integer("in"), integer("bytes"), YMM()
	VBROADCASTI128(Mem{Base: integer("order")}, order)
	repeat(integer("height"), 1, func() {
		ADDQ(bytes, end)
		overlapping(out, func(to Mem) {
			from := clone(end)
			SUBQ(to.Index, from)
			swapped := YMM()
			VPERMQ(U8(0b01_00_11_10), Mem{Base: from, Disp: -vectorBytes}, swapped)
			VMOVUPS(apply(VPSHUFB, swapped, order), to)
		})
		ADDQ(bytes, out)
	})
	finish()

	begin("repeatVectors", "func(bytes int, out *byte, word float64)")
	Pragma("noescape")
	inSetThatFits(length, func() {
		word := double().number("word")
		overlapping(integer("out"), func(to Mem) { VMOVUPS(word, to) })
		finish()
	})
}

// shuffleRuns emits a loop that rearranges 16 bytes at a time. The steps may be shorter, or negative.
func shuffleRuns() {
	begin("shuffleRuns", "func(count int, out *byte, outStep int, in *byte, inStep int, order *[16]byte)")
	Pragma("noescape")
	out, outStep, in, inStep, order, run := integer("out"), integer("outStep"), integer("in"), integer("inStep"), XMM(), XMM()
	VMOVUPS(Mem{Base: integer("order")}, order)
	repeat(integer("count"), 1, func() {
		VMOVUPS(Mem{Base: in}, run)
		VPSHUFB(order, run, run)
		VMOVUPS(run, Mem{Base: out})
		ADDQ(inStep, in)
		ADDQ(outStep, out)
	})
	finish()
}

const mostWoven = 4

// weaves emits the loops of simd.Weave and simd.Unweave. A shuffle stays within a half of a vector, so the
// halves do two stretches side by side.
func weaves(lines int) {
	const run = vectorBytes / 2
	merged := func(sources []vector, orders Mem) vector {
		all := apply(VPSHUFB, sources[0], orders)
		for i, source := range sources[1:] {
			all = or(all, apply(VPSHUFB, source, orders.Offset((i+1)*vectorBytes)))
		}
		return all
	}
	sources := make([]vector, lines)

	begin(fmt.Sprint("weave", lines), "func(count int, out, in uintptr, lineBytes int, orders *byte)")
	Pragma("noescape")
	out, in, lineBytes, orders := integer("out"), integer("in"), integer("lineBytes"), integer("orders")
	repeat(integer("count"), 1, func() {
		line := clone(in)
		for i := range sources {
			sources[i] = value(Mem{Base: line})
			ADDQ(lineBytes, line)
		}
		for i := range lines {
			woven := merged(sources, Mem{Base: orders, Disp: i * mostWoven * vectorBytes})
			VMOVUPS(woven.AsX(), Mem{Base: out, Disp: i * run})
			VEXTRACTI128(U8(1), woven, Mem{Base: out, Disp: (lines + i) * run})
		}
		ADDQ(U8(vectorBytes), in)
		ADDQ(U32(lines*vectorBytes), out)
	})
	finish()

	begin(fmt.Sprint("unweave", lines), "func(count int, out, in uintptr, orders *byte)")
	Pragma("noescape")
	out, in, orders = integer("out"), integer("in"), integer("orders")
	apart := GP64()
	MOVQ(U32(lines*run), apart)
	repeat(integer("count"), 1, func() {
		for line := 0; line < lines; line += 2 {
			PREFETCHT0(Mem{Base: in, Disp: 1024 + line*vectorBytes})
		}
		for i := range sources {
			sources[i] = halves(in, apart, i*run)
		}
		VMOVUPS(merged(sources, Mem{Base: orders}), Mem{Base: out})
		ADDQ(U32(lines*vectorBytes), in)
		ADDQ(U8(vectorBytes), out)
	})
	finish()
}
