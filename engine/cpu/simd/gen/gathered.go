package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	gatheredParameters = "c *T, rows int, places *[2]int, a *T, depth int, offsets *int, b *T, addend *T"
	gatheredSignature  = "func(" + gatheredParameters + ")"
	panelsSignature    = "func(" + gatheredParameters + ", panels, cPanelStep, bPanelStep int)"
)

// gatheredProducts emits the routines of the type simd.Gathered, and Linear.GatheredPanels.
func (p *precision) gatheredProducts() {
	p.function("gathered", gatheredSignature)
	inEachSet(func() { p.gathered(panelBytes, false) })
	p.function("gatheredLanes", gatheredSignature)
	inEachSet(func() { p.gathered(panelBytes, true) })
	p.function("gatheredHalf", gatheredSignature)
	p.gathered(panelBytes/2, false)
	p.function("gatheredPanels", panelsSignature)
	p.gatheredPanels()
}

func (p *precision) gatheredPanels() {
	inSet(avx512{}, func() {
		for panels := target.tileVectors(); panels > 2; panels-- {
			fewer := newLabel("fewer")
			CMPQ(integer("panels"), U8(panels))
			JL(LabelRef(fewer))
			p.gathered(panels*panelBytes, false)
			Label(fewer)
		}
		p.gathered(2*panelBytes, false)
	})
}

// gathered emits the body for a row of so many bytes. With lanes, each column has its own element of a.
func (p *precision) gathered(bytes int, lanes bool) {
	width, panels := bytes/target.bytes(), (bytes+panelBytes-1)/panelBytes
	const placeBytes = 16
	places, size := integer("places"), uint8(p.size)
	repeat(integer("rows"), tileRows, func() {
		rows, totals, a := make([]reg.Register, tileRows), make([][]vector, tileRows), integer("a")
		for r := range rows {
			for range width {
				totals[r] = append(totals[r], zero())
			}
			rows[r] = GP64()
			MOVQ(Mem{Base: places, Disp: r * placeBytes}, rows[r])
			LEAQ(Mem{Base: a, Index: rows[r], Scale: size}, rows[r])
		}
		b := newSpaced(integer("b"), panels, func() reg.Register { return p.bytes("bPanelStep") })
		// A negative index walks the offsets, and ends the loop at zero.
		top, multiplied, offsets, k := newLabel("term"), newLabel("multiplied"), integer("offsets"), integer("depth")
		LEAQ(Mem{Base: offsets, Index: k, Scale: 8}, offsets)
		NEGQ(k)
		JZ(LabelRef(multiplied))
		alignLoop()
		Label(top)
		offset := GP64()
		MOVQ(Mem{Base: offsets, Index: k, Scale: 8}, offset)
		factors := make([]vector, width)
		for slot := range factors {
			factors[slot] = value(b.vectorAt(slot))
		}
		for r, total := range totals {
			element := Mem{Base: rows[r], Index: offset, Scale: size}
			var x Op
			if !lanes {
				x = unaryOf(p.vbroadcast, element)
			}
			for slot, factor := range factors {
				if lanes {
					x = element.Offset(slot * target.bytes())
				}
				p.vfmadd231(x, factor, total[slot])
			}
		}
		b.advance(U8(panelBytes))
		INCQ(k)
		JNZ(LabelRef(top))
		Label(multiplied)

		c, addend, fresh, stored := integer("c"), integer("addend"), newLabel("fresh"), newLabel("stored")
		storeAll := func(from func(to Mem, slot int) Mem) {
			for r, total := range totals {
				row := GP64()
				MOVQ(Mem{Base: places, Disp: r*placeBytes + 8}, row)
				LEAQ(Mem{Base: c, Index: row, Scale: size}, row)
				to := newSpaced(row, panels, func() reg.Register { return p.bytes("cPanelStep") })
				for slot, v := range total {
					VMOVUPS(p.add(v, from(to.vectorAt(slot), slot)), to.vectorAt(slot))
				}
			}
		}
		TESTQ(addend, addend)
		JNZ(LabelRef(fresh))
		storeAll(func(to Mem, _ int) Mem { return to })
		JMP(LabelRef(stored))
		Label(fresh)
		storeAll(func(_ Mem, slot int) Mem { return Mem{Base: addend, Disp: slot * target.bytes()} })
		Label(stored)
		ADDQ(U8(tileRows*placeBytes), places)
	})
	finish()
}
