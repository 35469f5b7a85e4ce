package main

import (
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	// A tile's rows, a row of b and an element of a fill the registers.
	tileRows = 6
	// panelBytes is the width of a panel of b. A tile has one panel in AVX2, and four in AVX-512.
	panelBytes = 64
)

func alignLoop() { Instruction(&ir.Instruction{Opcode: "PCALIGN", Operands: []Op{U8(32)}}) }

const stripSignature = "func(rows, columns, depth int, a *T, aRowStep, aColumnStep int, " +
	"b *T, bRowStep, bPanelStep int, panels *T, c *T, cRowStep int, addend *T, addendRowStep int)"

// strip emits the matrix product's micro-kernel.
func (p *precision) strip(name string, addProduct instruction) {
	p.function(name, stripSignature)
	inEachSet(func() { p.stripBody(addProduct) })
}

// stripBody has loops for each number of rows.
func (p *precision) stripBody(addProduct instruction) {
	asked := integer("rows")
	for rows := tileRows; rows > 1; rows-- {
		fewer := newLabel("fewer")
		CMPQ(asked, U8(rows))
		JL(LabelRef(fewer))
		p.stripOf(rows, addProduct)
		Label(fewer)
	}
	p.stripOf(1, addProduct)
}

// spaced addresses some places that lie a step apart. An address reaches three, so each three have a base.
type spaced struct {
	bases []reg.Register
	step  reg.Register
}

// newSpaced takes over the register first. It loads the step only if there are several places.
func newSpaced(first reg.Register, count int, step func() reg.Register) spaced {
	s := spaced{bases: []reg.Register{first}}
	if count > 1 {
		s.step = step()
	}
	for i := 0; 3*(i+1) < count; i++ {
		next := GP64()
		LEAQ(s.at(3*i+2), next)
		ADDQ(s.step, next)
		s.bases = append(s.bases, next)
	}
	return s
}

func (s spaced) at(i int) Mem { return stepped(s.bases[i/3], s.step, i%3) }

// vectorAt returns the address of a row's vector, where the places are that row in each panel.
func (s spaced) vectorAt(slot int) Mem {
	offset := slot * target.bytes()
	return s.at(offset / panelBytes).Offset(offset % panelBytes)
}

func (s spaced) advance(by Op) {
	for _, base := range s.bases {
		ADDQ(by, base)
	}
}

// tile describes one variant of the micro-kernel's loop.
type tile struct {
	rows, vectors int
	addProduct    instruction
	// done counts the bytes of a row of c that earlier tiles have written.
	b, done reg.Register
	// packs means that the parameter "panels" receives what is read of b.
	packs bool
	// mask, if set, cuts the last vector short.
	mask vector
}

func (t tile) bytes() int  { return t.vectors * target.bytes() }
func (t tile) panels() int { return (t.bytes() + panelBytes - 1) / panelBytes }

func (p *precision) stripOf(rows int, addProduct instruction) {
	t := tile{rows: rows, vectors: target.tileVectors(), addProduct: addProduct, b: integer("b"), done: GP64()}
	XORQ(t.done, t.done)
	left := func() reg.Register {
		rest := p.bytes("columns")
		SUBQ(t.done, rest)
		return rest
	}
	plain, edge, end := newLabel("plain"), newLabel("edge"), newLabel("end")
	wholeTiles := func(top string, t tile) {
		Label(top)
		CMPQ(left(), U32(t.bytes()))
		JL(LabelRef(edge))
		p.tile(t)
		step := p.bytes("bPanelStep")
		for range t.panels() {
			ADDQ(step, t.b)
		}
		ADDQ(U32(t.bytes()), t.done)
		JMP(LabelRef(top))
	}
	packing, panels := t, integer("panels")
	packing.packs = true
	TESTQ(panels, panels)
	JZ(LabelRef(plain))
	wholeTiles(newLabel("packing"), packing)
	wholeTiles(plain, t)

	Label(edge)
	for ; t.vectors > 0; t.vectors-- {
		narrower, last := newLabel("narrower"), left()
		SUBQ(U32(t.bytes()-target.bytes()), last)
		JLE(LabelRef(narrower))
		t.mask = startMask(last)
		p.tile(t)
		JMP(LabelRef(end))
		Label(narrower)
	}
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
		for panel := range t.panels() {
			PREFETCHT0(Mem{Base: ahead, Index: t.done, Scale: 1, Disp: (panel+1)*panelBytes - 1})
		}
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
	a := newSpaced(integer("a"), t.rows, func() reg.Register { return p.bytes("aRowStep") })
	b := newSpaced(clone(t.b), t.panels(), func() reg.Register { return p.bytes("bPanelStep") })
	aColumnStep, bRowStep, depth := p.bytes("aColumnStep"), p.bytes("bRowStep"), integer("depth")
	var packed spaced
	if t.packs {
		first := clone(t.done)
		IMULQ(depth, first)
		ADDQ(integer("panels"), first)
		packed = newSpaced(first, t.panels(), func() reg.Register {
			step := GP64()
			IMUL3Q(U8(panelBytes), depth, step)
			return step
		})
	}
	alignLoop()
	repeat(depth, 1, func() {
		row := make([]vector, t.vectors)
		for slot := range row {
			if t.mask != nil && slot == t.vectors-1 {
				row[slot] = target.loadStart(b.vectorAt(slot), t.mask)
			} else {
				row[slot] = value(b.vectorAt(slot))
			}
		}
		if t.packs {
			// The processor doesn't foresee a walk down a column, so ask for the next tile's part.
			for panel := range t.panels() {
				PREFETCHT0(b.at(panel).Offset(t.bytes() + panelBytes - 1))
			}
			for slot, v := range row {
				VMOVUPS(v, packed.vectorAt(slot))
			}
			packed.advance(U8(panelBytes))
		}
		for r, vectors := range totals {
			x := unaryOf(p.vbroadcast, a.at(r))
			for slot, total := range vectors {
				t.addProduct(row[slot], x, total)
			}
		}
		a.advance(aColumnStep)
		b.advance(bRowStep)
	})
}
