package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const rowsSignature = "func(out *T, outStep int, in *T, inStep, width, height int)"

// rows emits a simd.Rows, with body for each row.
func (p *precision) rows(name string, body func(row sweep, out, in reg.Register)) {
	p.unrolledRows(name, 1, body)
}

func (p *precision) unrolledRows(name string, unroll int, body func(row sweep, out, in reg.Register)) {
	p.function(name, rowsSignature)
	inEachSet(func() {
		out, outStep, in, inStep := integer("out"), p.bytes("outStep"), integer("in"), p.bytes("inStep")
		row := newSweep(p.bytes("width"), unroll)
		repeat(integer("height"), 1, func() {
			body(row, out, in)
			ADDQ(outStep, out)
			ADDQ(inStep, in)
		})
		finish()
	})
}

// listedRows emits a simd.ListedRows, with body for each row.
func (p *precision) listedRows(name string, body func(row sweep, out, in reg.Register)) {
	p.function(name, "func(to, from [16]uintptr, count, bytes int)")
	inSetThatFits(func() reg.Register { return integer("bytes") }, func() {
		to, from, row := GP64(), GP64(), newSweep(integer("bytes"), 1)
		LEAQ(addressOf(Param("to").Index(0)), to)
		LEAQ(addressOf(Param("from").Index(0)), from)
		whileLeft(integer("count"), 1, func() {
			out, in := GP64(), GP64()
			MOVQ(Mem{Base: to}, out)
			MOVQ(Mem{Base: from}, in)
			body(row, out, in)
			ADDQ(U8(8), to)
			ADDQ(U8(8), from)
		})
		finish()
	})
}

func (p *precision) rowRoutines() {
	p.rows("copyRows", func(row sweep, out, in reg.Register) {
		row.each(func(c cursor) { c.store(out, c.load(in)) })
	})
	add := func(row sweep, out, in reg.Register) {
		row.each(func(c cursor) { c.store(out, p.add(c.load(out), c.load(in))) })
	}
	p.rows("addRows", add)
	p.listedRows("addListedRows", add)
	p.listedRows("multiplyListedRows", func(row sweep, out, in reg.Register) {
		row.each(func(c cursor) { c.store(out, p.mul(c.load(out), c.load(in))) })
	})
	for _, extreme := range []struct {
		name string
		op   instruction
	}{{"max", p.vmax}, {"min", p.vmin}} {
		keep := func(row sweep, out, in reg.Register) {
			row.each(func(c cursor) {
				// The instruction keeps a NaN in its last operand only.
				x := c.load(in)
				c.store(out, where(p.compare(x, unordered, x), x, apply(extreme.op, x, c.load(out))))
			})
		}
		p.unrolledRows(extreme.name+"Rows", 4, keep)
		p.listedRows(extreme.name+"ListedRows", keep)
	}
	p.rows("fillRows", func(row sweep, out, in reg.Register) {
		v := unaryOf(p.vbroadcast, Mem{Base: in})
		row.each(func(c cursor) { c.store(out, v) })
	})
	p.sumRows("sumRows")
	p.mixRows("mixRows", p.add, func(x, weight, total vector) { p.vfmadd231(x, weight, total) })
}

func (p *precision) sumRows(name string) {
	p.function(name, "func(out, in *T, inStep, width, height int)")
	inEachSet(p.sumRowsBody)
}

func (p *precision) sumRowsBody() {
	out, in, inStep, height := integer("out"), integer("in"), p.bytes("inStep"), integer("height")
	newSweep(p.bytes("width"), 4).steps(func(step []cursor) {
		row, totals := clone(in), make([]vector, len(step))
		for i := range totals {
			totals[i] = zero()
		}
		repeat(clone(height), 1, func() {
			for i, c := range step {
				p.vadd(c.load(row), totals[i], totals[i])
			}
			ADDQ(inStep, row)
		})
		for i, c := range step {
			c.store(out, totals[i])
		}
	})
	finish()
}

func (p *precision) mixRows(name string, join func(total vector, old Op) vector, addTerm func(x, weight, total vector)) {
	p.function(name, "func(out, in *T, inStep, width, height int, weights *T, weightStep int)")
	inEachSet(func() { p.mixRowsBody(join, addTerm) })
}

func (p *precision) mixRowsBody(join func(total vector, old Op) vector, addTerm func(x, weight, total vector)) {
	out, in, inStep, height := integer("out"), integer("in"), p.bytes("inStep"), integer("height")
	weights, weightStep := integer("weights"), p.bytes("weightStep")
	fittingSteps(p.bytes("width"), []int{8, 4, 2, 1}, func(step []cursor) {
		row, next, totals := clone(in), clone(weights), make([]vector, len(step))
		for i := range totals {
			totals[i] = zero()
		}
		repeat(clone(height), 1, func() {
			weight := unaryOf(p.vbroadcast, Mem{Base: next})
			for i, c := range step {
				addTerm(c.load(row), weight, totals[i])
			}
			ADDQ(inStep, row)
			ADDQ(weightStep, next)
		})
		for i, c := range step {
			c.store(out, join(totals[i], c.load(out)))
		}
	})
	finish()
}

// fittingSteps is sweep.steps for a body whose time hardly depends on its width, as it waits for its running totals.
// It repeats the first width, and then takes each of the others that fits. None may be under half the one before.
func fittingSteps(length reg.Register, widths []int, body func([]cursor)) {
	stepsEndingIn(func(offset reg.Register) cursor { return cursor{offset: offset, mask: tailMask(length)} }, length, widths, body)
}

// overlappingSteps is fittingSteps without a mask, for at least a vector. Its last step may repeat some elements.
func overlappingSteps(length reg.Register, widths []int, body func([]cursor)) {
	stepsEndingIn(func(offset reg.Register) cursor {
		LEAQ(Mem{Base: length, Disp: -target.bytes()}, offset)
		return cursor{offset: offset}
	}, length, widths, body)
}

func stepsEndingIn(tail func(offset reg.Register) cursor, length reg.Register, widths []int, body func([]cursor)) {
	offset, done := GP64(), newLabel("swept")
	XORQ(offset, offset)
	for _, width := range widths {
		top, next, end := newLabel("step"), newLabel("stepped"), GP64()
		Label(top)
		LEAQ(Mem{Base: offset, Disp: width * target.bytes()}, end)
		CMPQ(end, length)
		JG(LabelRef(next))
		step := make([]cursor, width)
		for slot := range step {
			step[slot] = cursor{offset: offset, slot: slot}
		}
		body(step)
		if ADDQ(U32(width*target.bytes()), offset); width == widths[0] {
			JMP(LabelRef(top))
		}
		Label(next)
	}
	CMPQ(offset, length)
	JGE(LabelRef(done))
	body([]cursor{tail(offset)})
	Label(done)
}
