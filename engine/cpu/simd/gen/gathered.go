package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// gathered emits a simd.Gathered. With lanes, each column has its own element of a.
func (p *precision) gathered(name string, lanes bool) {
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
		rows, totals, a := make([]reg.Register, tileRows), make([][2]vector, tileRows), integer("a")
		for r := range rows {
			rows[r], totals[r] = GP64(), [2]vector{zero(), zero()}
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
		left, right := value(at), value(at.Offset(vectorBytes))
		for r, total := range totals {
			element := Mem{Base: rows[r], Index: offset, Scale: size}
			var x, y Op = element, element.Offset(vectorBytes)
			if !lanes {
				x = unaryOf(p.vbroadcast, element)
				y = x
			}
			p.vfmadd231(x, left, total[0])
			p.vfmadd231(y, right, total[1])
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
