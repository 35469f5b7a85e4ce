package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// offsetVector returns a register for as many int32s as a vector has elements.
func (p *precision) offsetVector() vector { return choose(p, YMM, XMM)() }

// eachOffsetVector emits a loop over the whole vectors of n elements. At gives the address of the step's elements of some bytes.
func (p *precision) eachOffsetVector(body func(at func(base reg.Register, size int) Mem)) {
	index, lanes := GP64(), vectorBytes/p.size
	XORQ(index, index)
	whileLeft(integer("n"), lanes, func() {
		body(func(base reg.Register, size int) Mem { return Mem{Base: base, Index: index, Scale: uint8(size)} })
		ADDQ(U8(lanes), index)
	})
	finish()
}

// findOffsets emits simd.Lookup.Offsets for whole vectors.
func (p *precision) findOffsets() {
	p.function("findOffsets", "func(n int, out, outer *int32, places *T, size int32)")
	out, outer, places := integer("out"), integer("outer"), integer("places")
	size, last, marker := p.offsetVector(), p.offsetVector(), p.offsetVector()
	VMOVD(Load(Param("size"), GP32()), size.AsX())
	VPBROADCASTD(size.AsX(), size)
	VPCMPEQD(size, size, last)
	VPSLLD(U8(31), last, marker)
	VPADDD(size, last, last)
	p.eachOffsetVector(func(at func(reg.Register, int) Mem) {
		place, start, outside := p.offsetVector(), p.offsetVector(), p.offsetVector()
		// NaN, and a place that no int32 holds, become the least int32.
		choose(p, VCVTTPS2DQ, VCVTTPD2DQY)(at(places, p.size), place)
		VMOVDQU(at(outer, 4), start)
		VPCMPGTD(last, place, outside)
		VPOR(place, outside, outside)
		VPOR(start, outside, outside)
		VPMULLD(size, start, start)
		VPADDD(place, start, start)
		VBLENDVPS(outside, marker, start, start)
		VMOVDQU(start, at(out, 4))
	})
}

// loadLanes makes a vector of the runs of some elements that start at the offsets in the given lanes. It loads each by
// itself, since on AMD's processors the instruction that gathers takes longer.
func (p *precision) loadLanes(array reg.Register, offsets Mem, run int, lanes []int) (loaded vector) {
	broadcast := map[int]instruction{4: VBROADCASTSS, 8: VBROADCASTSD, 16: func(ops ...Op) { VBROADCASTF128(ops[0], ops[1]) }}[run*p.size]
	words := run * p.size / 4
	for i, lane := range lanes {
		// Doubling drops the sign, so a lane that is outside reads the array's start.
		twice := GP64()
		MOVL(offsets.Offset(4*lane), twice.As32())
		ADDL(twice.As32(), twice.As32())
		next := unaryOf(broadcast, Mem{Base: array, Index: twice, Scale: uint8(p.size / 2)})
		if i > 0 {
			VBLENDPS(U8((1<<words-1)<<(i*words)), next, loaded, next)
		}
		loaded = next
	}
	return loaded
}

// storeInside stores a vector, with zeros in the lanes whose offsets are outside.
func (p *precision) storeInside(v vector, offsets, to Mem) {
	VMOVUPS(p.whereTop(unaryOf(choose[instruction](p, VMOVUPS, VPMOVSXDQ), offsets), zero(), v), to)
}

func (p *precision) pickVector(array reg.Register, offsets, to Mem) {
	p.storeInside(p.loadLanes(array, offsets, 1, []int{0, 1, 2, 3, 4, 5, 6, 7}[:vectorBytes/p.size]), offsets, to)
}

// picks emits simd.Lookup.Pick and PickPairs for whole vectors.
func (p *precision) picks() {
	p.function("pick", "func(n int, out, array *T, offsets *int32)")
	out, array, offsets := integer("out"), integer("array"), integer("offsets")
	p.eachOffsetVector(func(at func(reg.Register, int) Mem) { p.pickVector(array, at(offsets, 4), at(out, p.size)) })

	p.function("pickPairs", "func(n int, out, nextOut, array *T, offsets, nextOffsets *int32)")
	out, array, offsets = integer("out"), integer("array"), integer("offsets")
	nextOut, nextOffsets := integer("nextOut"), integer("nextOffsets")
	p.eachOffsetVector(func(at func(reg.Register, int) Mem) {
		left, expected, apart, done := p.offsetVector(), p.offsetVector(), newLabel("apart"), newLabel("picked")
		// Each lane's next offset should be one more, or outside too.
		VMOVDQU(at(offsets, 4), left)
		VPCMPGTD(p.pattern(1<<64-1), left, expected)
		VPSUBD(expected, left, expected)
		VPXOR(at(nextOffsets, 4), expected, expected)
		VPTEST(expected, expected)
		JNZ(LabelRef(apart))
		a := p.loadLanes(array, at(offsets, 4), 2, choose(p, []int{0, 1, 4, 5}, []int{0, 2}))
		b := p.loadLanes(array, at(offsets, 4), 2, choose(p, []int{2, 3, 6, 7}, []int{1, 3}))
		for i, to := range []reg.Register{out, nextOut} {
			v := YMM()
			choose(p, VSHUFPS, VSHUFPD)(choose(p, []U8{0x88, 0xdd}, []U8{0, 0xf})[i], b, a, v)
			p.storeInside(v, at(offsets, 4), at(to, p.size))
		}
		JMP(LabelRef(done))
		Label(apart)
		p.pickVector(array, at(offsets, 4), at(out, p.size))
		p.pickVector(array, at(nextOffsets, 4), at(nextOut, p.size))
		Label(done)
	})
}
