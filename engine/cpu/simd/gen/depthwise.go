package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// depthwise emits simd.Linear.Depthwise.
func (p *precision) depthwise() {
	p.function("depthwise", "func(pixels, channels int, out *T, outStep int, in *T, inStep int, weights, bias *T, "+
		"lines *[2]int, height, width, inAcross, weightAcross int)")
	inSetThatFits(func() reg.Register { return p.bytes("channels") }, func() {
		out, in, pixels := integer("out"), integer("in"), integer("pixels")
		for _, count := range []int{tileRows, tileRows / 2, 1} {
			whileLeft(pixels, count, func() {
				fittingSteps(p.bytes("channels"), []int{4, 3, 2, 1}[4-target.tileVectors():], func(step []cursor) { p.depthwiseTile(count, step, out, in) })
				p.advance(out, "outStep", count)
				p.advance(in, "inStep", count)
			})
		}
		finish()
	})
}

// advance moves a pointer on by so many times a parameter, which counts elements.
func (p *precision) advance(pointer reg.Register, parameter string, times int) {
	step := integer(parameter)
	IMUL3Q(U8(times*p.size), step, step)
	ADDQ(step, pointer)
}

// depthwiseTile emits the sums of a step's channels for so many pixels.
func (p *precision) depthwiseTile(pixels int, step []cursor, out, in reg.Register) {
	totals := make([][]vector, pixels)
	for i := range totals {
		for range step {
			totals[i] = append(totals[i], zero())
		}
	}
	lines := integer("lines")
	start := func(base reg.Register, field int) reg.Register {
		at := GP64()
		MOVQ(Mem{Base: lines, Disp: 8 * field}, at)
		LEAQ(Mem{Base: base, Index: at, Scale: uint8(p.size)}, at)
		ADDQ(step[0].offset, at)
		return at
	}
	load := func(c cursor, first Mem) vector {
		if c.mask == nil {
			return value(first.Offset(c.slot * target.bytes()))
		}
		return target.loadStart(first, c.mask)
	}
	whileLeft(integer("height"), 1, func() {
		x, weights, width := start(in, 0), start(integer("weights"), 1), integer("width")
		// addTaps takes several taps only if each sees what the one before sees from the next pixel.
		addTaps := func(taps int) {
			seen := newSpaced(x, pixels+taps-1, func() reg.Register { return p.bytes("inStep") })
			window := newSpaced(weights, taps, func() reg.Register { return p.bytes("weightAcross") })
			for slot, c := range step {
				factors := make([]vector, taps)
				for tap := range factors {
					factors[tap] = load(c, window.at(tap))
				}
				for place := range pixels + taps - 1 {
					element := load(c, seen.at(place))
					for tap := min(place, taps-1); tap >= 0 && place-tap < pixels; tap-- {
						p.vfmadd231(element, factors[tap], totals[place-tap][slot])
					}
				}
			}
			p.advance(x, "inAcross", taps)
			p.advance(weights, "weightAcross", taps)
		}
		if apart := newLabel("apart"); pixels > 1 {
			gap := integer("inStep")
			CMPQ(gap, integer("inAcross"))
			JNE(LabelRef(apart))
			whileLeft(width, 3, func() { addTaps(3) })
			Label(apart)
		}
		whileLeft(width, 1, func() { addTaps(1) })
		ADDQ(U8(16), lines)
	})
	bias, to, outStep := integer("bias"), clone(out), p.bytes("outStep")
	for _, total := range totals {
		for slot, c := range step {
			c.store(to, p.add(total[slot], c.load(bias)))
		}
		ADDQ(outStep, to)
	}
}
