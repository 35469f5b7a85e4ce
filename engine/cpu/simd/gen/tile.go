package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// tileRows rows of two vectors, a row of b and an element of a fill the 16 registers.
const (
	tileRows  = 6
	tileBytes = 2 * vectorBytes
)

func alignLoop() { Instruction(&ir.Instruction{Opcode: "PCALIGN", Operands: []Op{U8(32)}}) }

// strip emits the matrix product's micro-kernel, with loops for each number of rows.
func (p *precision) strip(name string, addProduct instruction) {
	p.function(name, "func(rows, columns, depth int, a *T, aRowStep, aColumnStep int, "+
		"b *T, bRowStep, bPanelStep int, panels *T, c *T, cRowStep int, addend *T, addendRowStep int)")
	asked := integer("rows")
	for rows := tileRows; rows > 1; rows-- {
		fewer := fmt.Sprint("fewerThan", rows)
		CMPQ(asked, U8(rows))
		JL(LabelRef(fewer))
		p.stripOf(rows, addProduct)
		Label(fewer)
	}
	p.stripOf(1, addProduct)
}

// tile describes one variant of the micro-kernel's loop.
type tile struct {
	rows, vectors int
	addProduct    instruction
	// done counts the bytes of a row of c that earlier tiles have written.
	b, done reg.Register
	// panels, if set, receives what is read of b.
	panels reg.Register
	// mask, if set, cuts the last vector short.
	mask vector
}

func (p *precision) stripOf(rows int, addProduct instruction) {
	t := tile{rows: rows, vectors: 2, addProduct: addProduct, b: integer("b"), done: GP64()}
	XORQ(t.done, t.done)
	left := func() reg.Register {
		rest := p.bytes("columns")
		SUBQ(t.done, rest)
		return rest
	}
	plain, edge, narrow, end := newLabel("plain"), newLabel("edge"), newLabel("narrow"), newLabel("end")
	wholeTiles := func(top string, t tile) {
		Label(top)
		CMPQ(left(), U8(tileBytes))
		JL(LabelRef(edge))
		p.tile(t)
		ADDQ(p.bytes("bPanelStep"), t.b)
		ADDQ(U8(tileBytes), t.done)
		JMP(LabelRef(top))
	}
	packing := t
	packing.panels = integer("panels")
	TESTQ(packing.panels, packing.panels)
	JZ(LabelRef(plain))
	wholeTiles(newLabel("packing"), packing)
	wholeTiles(plain, t)

	Label(edge)
	rest := left()
	JZ(LabelRef(end))
	t.mask = tailMask(rest)
	CMPQ(rest, U8(vectorBytes))
	JLE(LabelRef(narrow))
	p.tile(t)
	JMP(LabelRef(end))
	Label(narrow)
	full := newLabel("masked")
	JL(LabelRef(full))
	VPCMPEQD(t.mask, t.mask, t.mask)
	Label(full)
	t.vectors = 1
	p.tile(t)
	Label(end)
	finish()
}

func (p *precision) tile(t tile) {
	cursors := make([]cursor, t.vectors)
	for slot := range cursors {
		cursors[slot] = cursor{offset: t.done, slot: slot}
	}
	cursors[t.vectors-1].mask = t.mask
	totals := make([][]vector, t.rows)
	ahead, step := integer("c"), p.bytes("cRowStep")
	for r := range totals {
		for range cursors {
			totals[r] = append(totals[r], zero())
		}
		PREFETCHT0(Mem{Base: ahead, Index: t.done, Scale: 1, Disp: tileBytes - 1})
		ADDQ(step, ahead)
	}
	p.multiplyTile(t, totals)

	eachVector := func(row, step reg.Register, emit func(c cursor, total vector)) {
		for _, vectors := range totals {
			for slot, total := range vectors {
				emit(cursors[slot], total)
			}
			ADDQ(step, row)
		}
	}
	store, addend, c := newLabel("store"), integer("addend"), integer("c")
	TESTQ(addend, addend)
	JZ(LabelRef(store))
	eachVector(addend, p.bytes("addendRowStep"), func(at cursor, total vector) { p.vadd(at.load(addend), total, total) })
	Label(store)
	eachVector(c, p.bytes("cRowStep"), func(at cursor, total vector) { at.store(c, total) })
}

func (p *precision) multiplyTile(t tile, totals [][]vector) {
	b, bRowStep, aRowStep, aColumnStep := clone(t.b), p.bytes("bRowStep"), p.bytes("aRowStep"), p.bytes("aColumnStep")
	// An address reaches three rows of a, so a second base serves the others.
	bases, depth := []reg.Register{integer("a")}, integer("depth")
	if t.rows > 3 {
		lower := GP64()
		LEAQ(Mem{Base: bases[0], Index: aRowStep, Scale: 2}, lower)
		ADDQ(aRowStep, lower)
		bases = append(bases, lower)
	}
	alignLoop()
	repeat(depth, 1, func() {
		row := make([]vector, t.vectors)
		for slot := range row {
			row[slot] = YMM()
			if from := (Mem{Base: b, Disp: slot * vectorBytes}); t.mask != nil && slot == t.vectors-1 {
				VMASKMOVPS(from, t.mask, row[slot])
			} else {
				VMOVUPS(from, row[slot])
			}
		}
		if t.panels != nil {
			// The processor doesn't foresee a walk down a column, so ask for the next tile's part.
			PREFETCHT0(Mem{Base: b, Disp: 2*tileBytes - 1})
			VMOVUPS(row[0], Mem{Base: t.panels})
			VMOVUPS(row[1], Mem{Base: t.panels, Disp: vectorBytes})
			ADDQ(U8(tileBytes), t.panels)
		}
		for r, vectors := range totals {
			element := Mem{Base: bases[r/3]}
			if r%3 > 0 {
				element = element.Idx(aRowStep, uint8(r%3))
			}
			x := unaryOf(p.vbroadcast, element)
			for slot, total := range vectors {
				t.addProduct(row[slot], x, total)
			}
		}
		for _, base := range bases {
			ADDQ(aColumnStep, base)
		}
		ADDQ(bRowStep, b)
	})
}
