package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// depthwise emits simd.Linear.Depthwise, and its forms for the half types.
func (p *precision) depthwise() {
	if p.depthwiseOf(p.ownStorage(), fittingSteps); p.size == 4 {
		p.depthwiseOf(float16Storage(), overlappingSteps)
		p.depthwiseOf(bfloat16Storage(), overlappingSteps)
	}
}

func (p *precision) depthwiseOf(s storage, steps func(length reg.Register, widths []int, body func([]cursor))) {
	p.function("depthwise"+s.name+"In", "func(pixels, channels int, out *T, outStep int, in *T, inStep int, weights, bias *T, "+
		"lines *[2]int, height, width, inAcross, weightAcross int)")
	inSetThatFits(func() reg.Register { return p.bytes("channels") }, func() {
		steps := steps
		if target.bytes() > vectorBytes {
			// The channels fill a vector here, and masked loads are slow.
			steps = overlappingSteps
		}
		out, in, pixels := integer("out"), integer("in"), integer("pixels")
		for _, count := range []int{tileRows, tileRows / 2, 1} {
			whileLeft(pixels, count, func() {
				steps(p.bytes("channels"), []int{4, 3, 2, 1}[4-target.tileVectors():], func(step []cursor) { p.depthwiseTile(s, count, step, out, in) })
				advance(s.size, out, "outStep", count)
				advance(s.size, in, "inStep", count)
			})
		}
		finish()
	})
}

// advance moves a pointer on by so many times a parameter, which counts elements of some size.
func advance(size int, pointer reg.Register, parameter string, times int) {
	ADDQ(scaled(parameter, times*size), pointer)
}

func scaled(parameter string, factor int) reg.Register {
	value := integer(parameter)
	IMUL3Q(U8(factor), value, value)
	return value
}

// depthwiseTile emits the sums of a step's channels for so many pixels.
func (p *precision) depthwiseTile(s storage, pixels int, step []cursor, out, in reg.Register) {
	totals := make([][]vector, pixels)
	for i := range totals {
		for range step {
			totals[i] = append(totals[i], zero())
		}
	}
	lines := integer("lines")
	// atStep moves a pointer to elements of some size on to the step's first channel.
	atStep := func(at reg.Register, size int) reg.Register {
		offset := step[0].offset
		if size != p.size {
			offset = clone(offset)
			SHRQ(U8(1), offset)
		}
		ADDQ(offset, at)
		return at
	}
	start := func(base reg.Register, field, size int) reg.Register {
		at := GP64()
		MOVQ(Mem{Base: lines, Disp: 8 * field}, at)
		LEAQ(Mem{Base: base, Index: at, Scale: uint8(size)}, at)
		return atStep(at, size)
	}
	load := func(s storage, c cursor, first Mem) vector {
		if c.mask == nil {
			return s.load(first.Offset(c.slot * target.bytes() / p.size * s.size))
		}
		return target.loadStart(first, c.mask)
	}
	whileLeft(integer("height"), 1, func() {
		x, weights, width := start(in, 0, s.size), start(integer("weights"), 1, p.size), integer("width")
		// addTaps takes several taps only if each sees what the one before sees from the next pixel.
		addTaps := func(taps int) {
			seen := newSpaced(x, pixels+taps-1, func() reg.Register { return scaled("inStep", s.size) })
			window := newSpaced(weights, taps, func() reg.Register { return p.bytes("weightAcross") })
			for slot, c := range step {
				factors := make([]vector, taps)
				for tap := range factors {
					factors[tap] = load(p.ownStorage(), c, window.at(tap))
				}
				for place := range pixels + taps - 1 {
					element := load(s, c, seen.at(place))
					for tap := min(place, taps-1); tap >= 0 && place-tap < pixels; tap-- {
						p.vfmadd231(element, factors[tap], totals[place-tap][slot])
					}
				}
			}
			advance(s.size, x, "inAcross", taps)
			advance(p.size, weights, "weightAcross", taps)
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
	bias, to, outStep := integer("bias"), atStep(clone(out), s.size), scaled("outStep", s.size)
	for _, total := range totals {
		for slot, c := range step {
			if sum := p.add(total[slot], c.load(bias)); c.mask == nil {
				s.store(Mem{Base: to, Disp: slot * target.bytes() / p.size * s.size}, sum)
			} else {
				storeStart(sum, c.mask, Mem{Base: to})
			}
		}
		ADDQ(outStep, to)
	}
}
