package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const tapBytes = 16

func tapMixers() {
	for _, p := range []*precision{single(), double()} {
		p.mixTaps("mixTaps", func(x, weight, total vector) { p.vfmadd231(x, weight, total) }, func() func(vector) vector {
			return func(total vector) vector { return total }
		})
	}
	p := single()
	addProduct := func(x, weight, total vector) { VPADDD(apply(VPMADDWD, x, weight), total, total) }
	p.mixTaps("mixByteTaps", addProduct, func() func(vector) vector {
		bits := p.number("bits")
		half := apply(VPSRLD, apply(VPSLLVD, value(p.pattern(1)), bits), U8(1))
		return func(total vector) vector {
			return apply(VPMINSD, apply(VPMAXSD, apply(VPSRAVD, apply(VPADDD, total, half), bits), zero()), p.pattern(255))
		}
	})
}

// mixTaps emits a simd.TapMixer. Prepare emits what its last step needs, and returns that step.
func (p *precision) mixTaps(name string, addTerm func(x, weight, total vector), prepare func() func(total vector) vector) {
	p.function(name, "func(out *T, outStep int, in *T, inStep, width, height int, starts *int, taps *byte, bits int32)")
	inSetThatFits(func() reg.Register { return p.bytes("width") }, func() { p.mixTapsBody(addTerm, prepare()) })
}

func (p *precision) mixTapsBody(addTerm func(x, weight, total vector), finishRow func(total vector) vector) {
	out, outStep, in, inStep := integer("out"), p.bytes("outStep"), integer("in"), p.bytes("inStep")
	starts, width := integer("starts"), p.bytes("width")
	tapAt := func(start Mem) Mem {
		address := GP64()
		IMUL3Q(U8(tapBytes), start, address)
		ADDQ(integer("taps"), address)
		return Mem{Base: address}
	}
	repeat(integer("height"), 1, func() {
		fittingSteps(width, []int{4, 3, 2, 1}, func(step []cursor) {
			totals := make([]vector, len(step))
			for i := range totals {
				totals[i] = zero()
			}
			tap, end, top, done := tapAt(Mem{Base: starts}), tapAt(Mem{Base: starts, Disp: 8}), newLabel("tap"), newLabel("tapped")
			CMPQ(tap.Base, end.Base)
			JGE(LabelRef(done))
			Label(top)
			source, weight := clone(inStep), unaryOf(p.vbroadcast, tap.Offset(8))
			IMULQ(tap, source)
			ADDQ(in, source)
			for i, c := range step {
				addTerm(c.load(source), weight, totals[i])
			}
			ADDQ(U8(tapBytes), tap.Base)
			CMPQ(tap.Base, end.Base)
			JL(LabelRef(top))
			Label(done)
			for i, c := range step {
				c.store(out, finishRow(totals[i]))
			}
		})
		ADDQ(outStep, out)
		ADDQ(U8(8), starts)
	})
	finish()
}
