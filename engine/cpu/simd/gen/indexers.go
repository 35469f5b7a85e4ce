package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// word holds the instructions for integers of one size.
type word struct {
	size                   int
	signed, unsigned, move func(from, to Op)
	part                   func(reg.GP) reg.Register
}

func (w word) read(load func(from, to Op), from Mem) reg.GPVirtual {
	x := GP64()
	load(from, x)
	return x
}

func indexers() {
	for _, w := range []word{
		{1, MOVBQSX, MOVBQZX, MOVB, reg.GP.As8},
		{2, MOVWQSX, MOVWQZX, MOVW, reg.GP.As16},
		{4, MOVLQSX, MOVLQZX, MOVL, reg.GP.As32},
		{8, MOVQ, MOVQ, MOVQ, reg.GP.As64},
	} {
		bits := fmt.Sprint(8 * w.size)
		indexer("gatherInt"+bits, w.size, func(dense, place Mem) { w.move(w.part(w.read(w.unsigned, place)), dense) })
		indexer("scatterInt"+bits, w.size, func(dense, place Mem) { w.move(w.part(w.read(w.unsigned, dense)), place) })
		combine := func(name string, load func(from, to Op), compares bool, op func(next, kept Op)) {
			indexer(name+bits, w.size, func(dense, place Mem) {
				next, kept := w.read(load, dense), w.read(load, place)
				if compares {
					CMPQ(next, kept)
				}
				op(next, kept)
				w.move(w.part(kept), place)
			})
		}
		combine("scatterSumInt", w.unsigned, false, ADDQ)
		combine("scatterProductInt", w.unsigned, false, func(next, kept Op) { IMULQ(next, kept) })
		combine("scatterMaxInt", w.signed, true, CMOVQGT)
		combine("scatterMinInt", w.signed, true, CMOVQLT)
		if w.size == 1 {
			combine("scatterMaxUint", w.unsigned, true, CMOVQGT)
			combine("scatterMinUint", w.unsigned, true, CMOVQLT)
		}
	}
	gatherArrays()
	single().floatIndexers()
	double().floatIndexers()
}

func (p *precision) floatIndexers() {
	move := choose(p, VMOVSS, VMOVSD)
	combine := func(name string, op instruction, isExtreme bool) {
		indexer(fmt.Sprint("scatter", name, "Float", 8*p.size), p.size, func(dense, place Mem) {
			next, result := XMM(), XMM()
			move(dense, next)
			if op(place, next, result); isExtreme {
				// The instruction keeps a NaN in the place only.
				isNaN := XMM()
				p.vcmp(U8(unordered), next, next, isNaN)
				VBLENDVPS(isNaN, next, result, result)
			}
			move(result, place)
		})
	}
	combine("Sum", choose(p, VADDSS, VADDSD), false)
	combine("Product", choose(p, VMULSS, VMULSD), false)
	combine("Max", choose(p, VMAXSS, VMAXSD), true)
	combine("Min", choose(p, VMINSS, VMINSD), true)
}

// indexer emits a simd.Indexer, with visit for each element. The state of the rows stays in the arguments.
func indexer(name string, size int, visit func(dense, place Mem)) {
	const unroll, start, along, across = 4, 0, 1, 2
	begin(name, "func(dense, values, indexed [3]int, size, step, wrap, width, height int) (bad int, found bool)")
	names := []string{"dense", "values", "indexed"}
	field := func(operand, i int) Mem { return addressOf(Param(names[operand]).Index(i)) }
	var at, steps [3]reg.Register
	for i := range at {
		at[i], steps[i] = GP64(), GP64()
		MOVQ(field(i, along), steps[i])
	}
	limit, step, wrap, left, index := integer("size"), integer("step"), addressOf(Param("wrap")), GP64(), GP64()
	failed, detours := newLabel("failed"), [][2]string{}
	element := func(i int) {
		detour, back := newLabel("negative"), newLabel("checked")
		detours = append(detours, [2]string{detour, back})
		MOVQ(Mem{Base: at[1], Disp: 8 * i}, index)
		CMPQ(index, limit)
		JCC(LabelRef(detour))
		Label(back)
		IMULQ(step, index)
		visit(Mem{Base: at[0], Disp: size * i}, Mem{Base: at[2], Index: index, Scale: 1})
	}

	row, arrays, single, done := newLabel("row"), newLabel("arrays"), newLabel("single"), newLabel("done")
	Label(row)
	for i := range at {
		MOVQ(field(i, start), at[i])
	}
	Load(Param("width"), left)
	for i, wanted := range []int{size, 8, 0} {
		CMPQ(steps[i], U8(wanted))
		JNE(LabelRef(single))
	}
	CMPQ(left, U8(unroll))
	JL(LabelRef(single))
	// The next row of indexed will be read in no order, so it is fetched in order now.
	ahead, pace := GP64(), GP64()
	MOVQ(field(2, across), ahead)
	MOVQ(U32(unroll*size), pace)
	TESTQ(ahead, ahead)
	CMOVQEQ(ahead, pace)
	ADDQ(at[2], ahead)
	Label(arrays)
	PREFETCHT0(Mem{Base: ahead})
	for i := range unroll {
		element(i)
	}
	ADDQ(U8(unroll*size), at[0])
	ADDQ(U8(unroll*8), at[1])
	ADDQ(pace, ahead)
	SUBQ(U8(unroll), left)
	CMPQ(left, U8(unroll))
	JGE(LabelRef(arrays))
	TESTQ(left, left)
	JZ(LabelRef(done))
	Label(single)
	element(0)
	for i := range at {
		ADDQ(steps[i], at[i])
	}
	DECQ(left)
	JNZ(LabelRef(single))
	Label(done)
	for i := range at {
		MOVQ(field(i, across), left)
		ADDQ(left, field(i, start))
	}
	DECQ(addressOf(Param("height")))
	JNZ(LabelRef(row))
	returnIndex(nil)

	for _, detour := range detours {
		Label(detour[0])
		ADDQ(wrap, index)
		CMPQ(index, wrap)
		JCS(LabelRef(detour[1]))
		JMP(LabelRef(failed))
	}
	Label(failed)
	SUBQ(wrap, index)
	returnIndex(index)
}

// gatherArrays emits simd.GatherArrays.
func gatherArrays() {
	begin("gatherArraysOf", "func(dense, values, indexed [3]int, size, step, wrap, width, height int) (bad int, found bool)")
	inSetThatFits(func() reg.Register { return integer("width") }, gatherArraysBody)
}

func gatherArraysBody() {
	const rowsAhead = 8
	field := func(name string, i int) Mem { return addressOf(Param(name).Index(i)) }
	dense, values, indexed, index, last := GP64(), GP64(), GP64(), GP64(), integer("width")
	MOVQ(field("dense", 0), dense)
	MOVQ(field("values", 0), values)
	MOVQ(field("indexed", 0), indexed)
	SUBQ(U8(target.bytes()), last)
	valueStep, step, height, wrap := GP64(), integer("step"), integer("height"), addressOf(Param("wrap"))
	MOVQ(field("values", 2), valueStep)
	negative, checked, vectors, next := newLabel("negative"), newLabel("checked"), newLabel("vectors"), newLabel("next")
	repeat(height, 1, func() {
		// A later row is fetched as this one is copied. Any address will do for that.
		later, offset := clone(values), GP64()
		LEAQ(Mem{Base: values, Index: valueStep, Scale: rowsAhead}, offset)
		CMPQ(height, U8(rowsAhead))
		CMOVQGT(offset, later)
		MOVQ(Mem{Base: later}, later)
		IMULQ(step, later)
		ADDQ(indexed, later)

		MOVQ(Mem{Base: values}, index)
		CMPQ(index, addressOf(Param("size")))
		JCC(LabelRef(negative))
		Label(checked)
		IMULQ(step, index)
		ADDQ(indexed, index)
		move := func(at reg.Register) {
			PREFETCHT0(Mem{Base: later, Index: at, Scale: 1})
			VMOVUPS(value(Mem{Base: index, Index: at, Scale: 1}), Mem{Base: dense, Index: at, Scale: 1})
		}
		// A store across two cache lines costs double, so those between the first and the last are aligned.
		XORQ(offset, offset)
		move(offset)
		MOVQ(dense, offset)
		ORQ(I8(int8(-target.bytes())), offset)
		NEGQ(offset)
		JMP(LabelRef(next))
		Label(vectors)
		move(offset)
		ADDQ(U8(target.bytes()), offset)
		Label(next)
		CMPQ(offset, last)
		JL(LabelRef(vectors))
		move(last)
		ADDQ(field("dense", 2), dense)
		ADDQ(valueStep, values)
		ADDQ(field("indexed", 2), indexed)
	})
	returnIndex(nil)
	Label(negative)
	ADDQ(wrap, index)
	CMPQ(index, wrap)
	JCS(LabelRef(checked))
	SUBQ(wrap, index)
	returnIndex(index)
}

// returnIndex ends a simd.Indexer, with a bad value unless that is nil.
func returnIndex(bad reg.Register) {
	if bad == nil {
		MOVQ(U32(0), addressOf(Return("bad")))
		MOVB(U8(0), addressOf(Return("found")))
	} else {
		Store(bad, Return("bad"))
		MOVB(U8(1), addressOf(Return("found")))
	}
	finish()
}
