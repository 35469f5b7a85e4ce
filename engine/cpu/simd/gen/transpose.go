package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// transposeSquares emits transposes by squares a vector wide and half a vector wide.
func (p *precision) transposeSquares() {
	side := vectorBytes / p.size
	half := side / 2
	p.blocks("transposeSquares", side, side, func(to, outStep, from, inStep reg.Register) {
		// Loading by halves does the part of the transpose that would cross a vector's middle.
		left, right, halfway := make([]vector, half), make([]vector, half), GP64()
		IMUL3Q(U8(half), inStep, halfway)
		for i := range half {
			left[i], right[i] = halves(from, halfway, 0), halves(from, halfway, vectorBytes/2)
			ADDQ(inStep, from)
		}
		for _, part := range [][]vector{left, right} {
			for _, v := range transposeHalves(part) {
				VMOVUPS(v, Mem{Base: to})
				ADDQ(outStep, to)
			}
		}
	})
	small := func(to, outStep, from, inStep reg.Register) {
		rows := make([]vector, half)
		for i := range rows {
			rows[i] = YMM()
			VMOVUPS(Mem{Base: from}, rows[i].AsX())
			ADDQ(inStep, from)
		}
		for _, v := range transposeHalves(rows) {
			VMOVUPS(v.AsX(), Mem{Base: to})
			ADDQ(outStep, to)
		}
	}
	p.blocks("transposeSmallSquares", half, half, small)
	// A long, narrow matrix goes by runs of small squares, which share the work of finding their addresses.
	const run = 4
	after := func(base reg.Register, squares int) reg.Register {
		at := GP64()
		LEAQ(Mem{Base: base, Disp: squares * vectorBytes / 2}, at)
		return at
	}
	p.blocks("transposeWide", run*half, half, func(to, outStep, from, inStep reg.Register) {
		for i := range run {
			small(after(to, i), outStep, from, inStep)
		}
	})
	p.blocks("transposeTall", half, run*half, func(to, outStep, from, inStep reg.Register) {
		for i := range run {
			small(to, outStep, after(from, i), inStep)
		}
	})
}

// blocks emits a transpose, with body for each block. Those at the edges overlap their neighbours, so the
// result must hold a whole one.
func (p *precision) blocks(name string, width, height int, body func(to, outStep, from, inStep reg.Register)) {
	p.function(name, rowsSignature)
	out, outStep, in, inStep := integer("out"), p.bytes("outStep"), integer("in"), p.bytes("inStep")
	along := func(size string, side int, each func(at reg.Register)) {
		last, at, top := integer(size), GP64(), newLabel("square")
		SUBQ(U8(side), last)
		MOVQ(I32(-side), at)
		Label(top)
		ADDQ(U8(side), at)
		CMPQ(at, last)
		CMOVQGT(last, at)
		each(at)
		CMPQ(at, last)
		JL(LabelRef(top))
	}
	address := func(base, step, row, column reg.Register) reg.Register {
		at := clone(row)
		IMULQ(step, at)
		ADDQ(base, at)
		LEAQ(Mem{Base: at, Index: column, Scale: uint8(p.size)}, at)
		return at
	}
	along("width", width, func(x reg.Register) {
		along("height", height, func(y reg.Register) {
			body(address(out, outStep, y, x), outStep, address(in, inStep, x, y), inStep)
		})
	})
	finish()
}

// halves joins half a vector at base+offset with the one that lies apart bytes further on.
func halves(base, apart reg.Register, offset int) vector {
	v := YMM()
	VMOVUPS(Mem{Base: base, Disp: offset}, v.AsX())
	VINSERTF128(U8(1), Mem{Base: base, Index: apart, Scale: 1, Disp: offset}, v, v)
	return v
}

// transposeHalves transposes the square in the lower halves of the vectors, and that in the upper.
func transposeHalves(v []vector) []vector {
	pairs := func(a, b vector) []vector { return []vector{apply(VUNPCKLPD, a, b), apply(VUNPCKHPD, a, b)} }
	if len(v) == 2 {
		return pairs(v[0], v[1])
	}
	low := pairs(apply(VUNPCKLPS, v[0], v[1]), apply(VUNPCKLPS, v[2], v[3]))
	return append(low, pairs(apply(VUNPCKHPS, v[0], v[1]), apply(VUNPCKHPS, v[2], v[3]))...)
}
