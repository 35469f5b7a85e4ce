package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// partBytes is the size of the parts of a vector within which most shuffles work.
const partBytes = 16

// transposeSquares emits transposes by squares a vector wide and a part wide.
func (p *precision) transposeSquares() {
	half := partBytes / p.size
	p.function("transposeSquares", rowsSignature)
	inSetThatFits(p.shorterSide, func() { p.blocks(target.bytes()/p.size, target.bytes()/p.size, p.transposeSquare) })
	small := func(to, outStep, from, inStep reg.Register) {
		rows := make([]vector, half)
		for i := range rows {
			rows[i] = YMM()
			VMOVUPS(Mem{Base: from}, rows[i].AsX())
			ADDQ(inStep, from)
		}
		for _, v := range transposeParts(rows) {
			VMOVUPS(v.AsX(), Mem{Base: to})
			ADDQ(outStep, to)
		}
	}
	p.function("transposeSmallSquares", rowsSignature)
	p.blocks(half, half, small)
	// A long, narrow matrix goes by runs of small squares, which share the work of finding their addresses.
	const run = 4
	after := func(base reg.Register, squares int) reg.Register {
		at := GP64()
		LEAQ(Mem{Base: base, Disp: squares * partBytes}, at)
		return at
	}
	p.function("transposeWide", rowsSignature)
	p.blocks(run*half, half, func(to, outStep, from, inStep reg.Register) {
		for i := range run {
			small(after(to, i), outStep, from, inStep)
		}
	})
	p.function("transposeTall", rowsSignature)
	p.blocks(half, run*half, func(to, outStep, from, inStep reg.Register) {
		for i := range run {
			small(to, outStep, after(from, i), inStep)
		}
	})
}

func (p *precision) shorterSide() reg.Register {
	width, height := p.bytes("width"), p.bytes("height")
	CMPQ(height, width)
	CMOVQLT(height, width)
	return width
}

// transposeSquare takes a square a vector wide. Loading by parts does all of the work that would cross between them.
func (p *precision) transposeSquare(to, outStep, from, inStep reg.Register) {
	rows, parts := partBytes/p.size, target.bytes()/partBytes
	sources := newSpaced(from, parts, func() reg.Register {
		step := GP64()
		IMUL3Q(U8(rows), inStep, step)
		return step
	})
	columns := make([][]vector, parts)
	for range rows {
		for column := range columns {
			columns[column] = append(columns[column], target.loadParts(func(part int) Mem { return sources.at(part).Offset(column * partBytes) }))
		}
		sources.advance(inStep)
	}
	for _, column := range columns {
		for _, v := range transposeParts(column) {
			VMOVUPS(v, Mem{Base: to})
			ADDQ(outStep, to)
		}
	}
}

// blocks emits a transpose, with body for each block. Those at the edges overlap their neighbours, so the
// result must hold a whole one.
func (p *precision) blocks(width, height int, body func(to, outStep, from, inStep reg.Register)) {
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
	return avx2{}.loadParts(func(part int) Mem { return stepped(base, apart, part).Offset(offset) })
}

// transposeParts transposes the square in each part of the vectors.
func transposeParts(v []vector) []vector {
	pairs := func(a, b vector) []vector { return []vector{apply(VUNPCKLPD, a, b), apply(VUNPCKHPD, a, b)} }
	if len(v) == 2 {
		return pairs(v[0], v[1])
	}
	low := pairs(apply(VUNPCKLPS, v[0], v[1]), apply(VUNPCKLPS, v[2], v[3]))
	return append(low, pairs(apply(VUNPCKHPS, v[0], v[1]), apply(VUNPCKHPS, v[2], v[3]))...)
}
