package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// tileRows rows of two vectors, a row of b and an element of a fill the 16 registers.
const tileRows = 6

// tile emits the matrix product's micro-kernel, with a loop for each number of rows.
func (p *precision) tile() {
	p.function("tile", "func(rows, depth int, a *T, aRowStep, aColumnStep int, "+
		"b *T, bRowStep int, c *T, cRowStep int, accumulate bool)")
	t := tileRegisters{
		depth: integer("depth"), accumulate: Load(Param("accumulate"), GP8()),
		a: integer("a"), aRowStep: p.bytes("aRowStep"), aColumnStep: p.bytes("aColumnStep"),
		b: integer("b"), bRowStep: p.bytes("bRowStep"),
		c: integer("c"), cRowStep: p.bytes("cRowStep"),
	}
	asked := integer("rows")
	for rows := tileRows; rows > 1; rows-- {
		fewer := fmt.Sprint("fewerThan", rows)
		CMPQ(asked, U8(rows))
		JL(LabelRef(fewer))
		p.tileOf(rows, t)
		Label(fewer)
	}
	p.tileOf(1, t)
}

type tileRegisters struct {
	depth, accumulate        reg.Register
	a, aRowStep, aColumnStep reg.Register
	b, bRowStep              reg.Register
	c, cRowStep              reg.Register
}

func (p *precision) tileOf(rows int, t tileRegisters) {
	totals := make([][2]vector, rows)
	ahead := clone(t.c)
	for r := range totals {
		totals[r] = [2]vector{zero(), zero()}
		PREFETCHT0(Mem{Base: ahead, Disp: 2*vectorBytes - 1})
		ADDQ(t.cRowStep, ahead)
	}
	// An address reaches three rows of a, so a second base serves the others.
	bases := []reg.Register{t.a}
	if rows > 3 {
		lower := GP64()
		LEAQ(Mem{Base: t.a, Index: t.aRowStep, Scale: 2}, lower)
		ADDQ(t.aRowStep, lower)
		bases = append(bases, lower)
	}
	Instruction(&ir.Instruction{Opcode: "PCALIGN", Operands: []Op{U8(64)}})
	repeat(t.depth, 1, func() {
		left, right := value(Mem{Base: t.b}), value(Mem{Base: t.b, Disp: vectorBytes})
		for r, total := range totals {
			element, x := Mem{Base: bases[r/3]}, YMM()
			if r%3 > 0 {
				element = element.Idx(t.aRowStep, uint8(r%3))
			}
			p.vbroadcast(element, x)
			p.vfmadd231(left, x, total[0])
			p.vfmadd231(right, x, total[1])
		}
		for _, base := range bases {
			ADDQ(t.aColumnStep, base)
		}
		ADDQ(t.bRowStep, t.b)
	})

	eachVector := func(emit func(Mem, vector)) {
		row := clone(t.c)
		for _, total := range totals {
			emit(Mem{Base: row}, total[0])
			emit(Mem{Base: row, Disp: vectorBytes}, total[1])
			ADDQ(t.cRowStep, row)
		}
	}
	store := newLabel("store")
	TESTB(t.accumulate, t.accumulate)
	JZ(LabelRef(store))
	eachVector(func(c Mem, total vector) { p.vadd(c, total, total) })
	Label(store)
	eachVector(func(c Mem, total vector) { VMOVUPS(total, c) })
	finish()
}
