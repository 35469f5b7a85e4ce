package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// perIndex spreads a mask of elements over as many vectors as their int64 indices take.
func (p *precision) perIndex(mask vector) []vector {
	if p.size == 8 {
		return []vector{mask}
	}
	upper := XMM()
	VEXTRACTF128(U8(1), mask, upper)
	return []vector{unaryOf(VPMOVSXDQ, mask.AsX()), unaryOf(VPMOVSXDQ, upper)}
}

func (p *precision) maxPool() {
	p.function("maxPool", "func(width int, values *T, indices *int64, in *T, first int, offsets *int, count int)")
	values, indices, in := integer("values"), integer("indices"), integer("in")
	first, offsets, count, width := integer("first"), integer("offsets"), integer("count"), p.bytes("width")
	vectors := 8 / p.size
	newSweep(width, 1).each(func(c cursor) {
		next := clone(offsets)
		tap := func() (x, index vector) {
			row, scalar := clone(first), XMM()
			ADDQ(Mem{Base: next}, row)
			VMOVQ(row, scalar)
			IMULQ(width, row)
			ADDQ(in, row)
			return c.load(row), unaryOf(VPBROADCASTQ, scalar)
		}
		best, index := tap()
		places := []vector{index, value(index)}[:vectors]
		repeat(clone(count), 1, func() {
			x, index := tap()
			wins := or(p.compare(best, less, x), p.compare(x, unordered, x))
			VBLENDVPS(wins, x, best, best)
			for i, mask := range p.perIndex(wins) {
				VBLENDVPS(mask, index, places[i], places[i])
			}
			ADDQ(U8(8), next)
		})
		c.store(values, best)
		masks := make([]vector, vectors)
		if c.mask != nil {
			masks = p.perIndex(c.mask)
		}
		start := GP64()
		LEAQ(Mem{Base: indices, Index: c.offset, Scale: uint8(vectors)}, start)
		SUBQ(c.offset, start)
		for i, mask := range masks {
			cursor{c.offset, i, mask}.store(start, places[i])
		}
	})
	finish()
}
