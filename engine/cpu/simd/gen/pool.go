package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// perIndex spreads a mask of elements, or an integer for each, over as many vectors as their int64 indices take.
func (p *precision) perIndex(mask vector) []vector {
	if p.size == 8 {
		return []vector{mask}
	}
	upper := XMM()
	VEXTRACTF128(U8(1), mask, upper)
	return []vector{unaryOf(VPMOVSXDQ, mask.AsX()), unaryOf(VPMOVSXDQ, upper)}
}

// contests emits simd.Contests.
func (p *precision) contests() {
	p.contest("poolMax", func(x, best vector) vector { return or(p.compare(best, less, x), p.compare(x, unordered, x)) })
	p.contest("firstMax", func(x, best vector) vector {
		return andNot(p.compare(best, unordered, best), p.compare(best, notGreaterEqual, x))
	})
	p.contest("firstMin", func(x, best vector) vector {
		return andNot(p.compare(best, unordered, best), p.compare(x, notGreaterEqual, best))
	})
}

// contest keeps each winner's offset in as many bits as the winner has.
func (p *precision) contest(name string, wins func(x, best vector) vector) {
	p.function(name, "func(width int, values *T, indices *int64, in *T, step, first int, offsets *int, count int)")
	values, indices, in, step := integer("values"), integer("indices"), integer("first"), p.bytes("step")
	IMULQ(step, in)
	ADDQ(integer("in"), in)
	fittingSteps(p.bytes("width"), []int{4, 2, 1}, func(strip []cursor) {
		next := integer("offsets")
		tap := func() (row reg.Register, offset vector) {
			row = clone(step)
			IMULQ(Mem{Base: next}, row)
			ADDQ(in, row)
			return row, unaryOf(p.vbroadcast, Mem{Base: next})
		}
		best, places := make([]vector, len(strip)), make([]vector, len(strip))
		row, offset := tap()
		for i, c := range strip {
			best[i], places[i] = c.load(row), value(offset)
		}
		left, done := integer("count"), newLabel("won")
		DECQ(left)
		JZ(LabelRef(done))
		repeat(left, 1, func() {
			ADDQ(U8(8), next)
			row, offset := tap()
			for i, c := range strip {
				x := c.load(row)
				won := wins(x, best[i])
				VBLENDVPS(won, x, best[i], best[i])
				VBLENDVPS(won, offset, places[i], places[i])
			}
		})
		Label(done)
		vectors, first, start := 8/p.size, double().number("first"), GP64()
		LEAQ(Mem{Base: indices, Index: strip[0].offset, Scale: uint8(vectors)}, start)
		SUBQ(strip[0].offset, start)
		for i, c := range strip {
			c.store(values, best[i])
			masks := make([]vector, vectors)
			if c.mask != nil {
				masks = p.perIndex(c.mask)
			}
			for k, wide := range p.perIndex(places[i]) {
				cursor{c.offset, i*vectors + k, masks[k]}.store(start, apply(VPADDQ, wide, first))
			}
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
	lineStart, one := unaryOf(VPMOVZXBD, narrow), value(p.pattern(1))
	VMOVQ(integer("inWidth"), narrow)
	down := unaryOf(VPBROADCASTD, narrow)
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
