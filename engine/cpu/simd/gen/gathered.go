package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// gathered emits a simd.Gathered. With lanes, each column has its own element of a. Without, it also emits one for
// half a panel.
func (p *precision) gathered(name string, lanes bool) {
	if p.gatheredVectors(name, lanes, 2); !lanes {
		p.gatheredVectors(name+"Half", false, 1)
	}
}

func (p *precision) gatheredVectors(name string, lanes bool, width int) {
	p.function(name, "func(c *T, rows int, places *[2]int, a *T, depth int, offsets *int, b *T, addend *T)")
	const placeBytes = 16
	places, size := integer("places"), uint8(p.size)
	// One negative index walks both the offsets and b, and ends the loop at zero.
	offsets, b, first := integer("offsets"), integer("b"), integer("depth")
	SHLQ(U8(3), first)
	ADDQ(first, offsets)
	LEAQ(Mem{Base: b, Index: first, Scale: tileBytes / 8}, b)
	NEGQ(first)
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
		top, multiplied, k := newLabel("term"), newLabel("multiplied"), clone(first)
		TESTQ(k, k)
		JZ(LabelRef(multiplied))
		alignLoop()
		Label(top)
		offset, at := GP64(), Mem{Base: b, Index: k, Scale: tileBytes / 8}
		MOVQ(Mem{Base: offsets, Index: k, Scale: 1}, offset)
		factors := make([]vector, width)
		for slot := range factors {
			factors[slot] = value(at.Offset(slot * vectorBytes))
		}
		for r, total := range totals {
			element := Mem{Base: rows[r], Index: offset, Scale: size}
			x := []Op{element, element.Offset(vectorBytes)}
			if !lanes {
				x[0] = unaryOf(p.vbroadcast, element)
				x[1] = x[0]
			}
			for slot, factor := range factors {
				p.vfmadd231(x[slot], factor, total[slot])
			}
		}
		ADDQ(U8(8), k)
		JNZ(LabelRef(top))
		Label(multiplied)

		c, addend, fresh, stored := integer("c"), integer("addend"), newLabel("fresh"), newLabel("stored")
		storeAll := func(from func(row Mem) Mem) {
			for r, total := range totals {
				place := GP64()
				MOVQ(Mem{Base: places, Disp: r*placeBytes + 8}, place)
				row := Mem{Base: c, Index: place, Scale: size}
				for slot, v := range total {
					VMOVUPS(p.add(v, from(row).Offset(slot*vectorBytes)), row.Offset(slot*vectorBytes))
				}
			}
		}
		TESTQ(addend, addend)
		JNZ(LabelRef(fresh))
		storeAll(func(row Mem) Mem { return row })
		JMP(LabelRef(stored))
		Label(fresh)
		storeAll(func(Mem) Mem { return Mem{Base: addend} })
		Label(stored)
		ADDQ(U8(tileRows*placeBytes), places)
	})
	finish()
}
