package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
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

// maxPoolSquares emits the pooling of 2 x 2 squares that don't overlap, for float32.
func maxPoolSquares() {
	p := single()
	p.function("maxPoolSquares", "func(height, width int, values *T, indices *int64, in *T, inWidth int)")
	values, indices, upper, width, lineStep := integer("values"), integer("indices"), integer("in"), p.bytes("width"), p.bytes("inWidth")
	lower, bits, narrow := GP64(), GP64(), XMM()
	MOVQ(U64(0x0e0c0a0806040200), bits)
	VMOVQ(bits, narrow)
	lineStart, down, one := unaryOf(VPMOVZXBD, narrow), p.number("inWidth"), value(p.pattern(1))
	// The shuffles work within halves, which leaves the pairs of results in this order.
	inOrder := func(v vector) vector { return apply(VPERMQ, v, U8(0b11_01_10_00)) }
	line := newSweep(width, 1)
	repeat(integer("height"), 1, func() {
		LEAQ(Mem{Base: upper, Index: lineStep, Scale: 1}, lower)
		corners := value(lineStart)
		line.each(func(c cursor) {
			// A result has two elements of each line, which take as many bytes as its index.
			doubled, wide := GP64(), make([]cursor, 2)
			LEAQ(Mem{Base: c.offset, Index: c.offset, Scale: 1}, doubled)
			for i := range wide {
				wide[i] = cursor{offset: doubled, slot: i}
			}
			if c.mask != nil {
				for i, mask := range p.perIndex(c.mask) {
					wide[i].mask = mask
				}
			}
			columns := func(base reg.Register) (even, odd vector) {
				even, odd = YMM(), YMM()
				left, right := wide[0].load(base), wide[1].load(base)
				VSHUFPS(U8(0b10_00_10_00), right, left, even)
				VSHUFPS(U8(0b11_01_11_01), right, left, odd)
				return even, odd
			}
			best, next := columns(upper)
			place := zero()
			contest := func(x, offset vector) {
				wins := or(p.compare(best, less, x), p.compare(x, unordered, x))
				VBLENDVPS(wins, x, best, best)
				VBLENDVPS(wins, offset, place, place)
			}
			contest(next, one)
			even, odd := columns(lower)
			contest(even, down)
			contest(odd, apply(VPADDD, down, one))
			c.store(values, inOrder(best))
			for i, half := range p.perIndex(apply(VPADDD, inOrder(place), corners)) {
				wide[i].store(indices, half)
			}
			VPADDD(p.pattern(16), corners, corners)
		})
		VPADDD(apply(VPADDD, down, down), lineStart, lineStart)
		LEAQ(Mem{Base: upper, Index: lineStep, Scale: 2}, upper)
		LEAQ(Mem{Base: indices, Index: width, Scale: 2}, indices)
		ADDQ(width, values)
	})
	finish()
}
