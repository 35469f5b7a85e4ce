package main

import (
	"fmt"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// An instructionSet holds what differs between AVX2 and AVX-512. A mask is a vector in both, whose elements have all
// their bits set or none, so that a routine needn't know which set it is emitted for.
type instructionSet interface {
	// bytes is a vector's size, and tileVectors how many of them a row of a product's tile has.
	bytes() int
	tileVectors() int
	register() vector
	// pattern returns a vector that repeats a word.
	pattern(word uint64) Op
	// willStore may ask early for the memory that a loop over arrays will write, some way after an address.
	willStore(at Mem)

	round(p *precision, x vector, mode uint8) vector
	// storeLowHalves stores the 32-bit elements, which are below 2^16, in 16 bits each.
	storeLowHalves(x vector, to Mem)
	// timesPower returns y * 2^n, rounded once. The low bits of exponents hold n plus twice the bias.
	timesPower(p *precision, y, n, exponents vector) vector
	compare(p *precision, a vector, predicate uint8, b Op) vector
	greaterQuads(a, b vector) vector
	blend(mask vector, yes Op, no vector) vector
	blendBySign(p *precision, signs, yes, no vector) vector

	// loadStart and storeStart move the elements under a mask that covers a vector's start, and touch no others.
	// The others load as zeros.
	loadStart(from Mem, mask vector) vector
	storeStart(v, mask vector, to Mem)
}

// target is the set that is being emitted.
var target instructionSet = avx2{}

// inSet emits code for a set.
func inSet(set instructionSet, emit func()) {
	outer := target
	target = set
	emit()
	target = outer
}

// ifAVX512 emits code for AVX-512, after a branch that skips it unless that set is in use.
func ifAVX512(emit func()) {
	skipped := newLabel("avx2")
	CMPB(NewDataAddr(Symbol{Name: "·useAVX512"}, 0), U8(0))
	JEQ(LabelRef(skipped))
	inSet(avx512{}, emit)
	Label(skipped)
}

// inEachSet emits a routine's body once for each set. The body must return, and must not combine a vector's elements
// with each other: then the width changes no result.
func inEachSet(body func()) {
	ifAVX512(body)
	body()
}

// inSetThatFits is inEachSet for a routine over rows of so many bytes. AVX-512 takes those that fill one of its vectors.
func inSetThatFits(rowBytes func() reg.Register, body func()) {
	ifAVX512(func() {
		narrow := newLabel("narrow")
		CMPQ(rowBytes(), U8(target.bytes()))
		JL(LabelRef(narrow))
		body()
		Label(narrow)
	})
	body()
}

// widestFirst emits a loop once for each set. AVX2's takes up what AVX-512's leaves, or all of the work.
func widestFirst(loop func()) {
	ifAVX512(loop)
	loop()
}

// repeated loads a vector of AVX2's size into each such part of the target's.
func repeated(from Mem) vector {
	if target.bytes() == vectorBytes {
		return value(from)
	}
	return unaryOf(VBROADCASTF32X8, from)
}

// repeatedOperand is repeated, but spends no register in AVX2.
func repeatedOperand(from Mem) Op {
	if target.bytes() == vectorBytes {
		return from
	}
	return repeated(from)
}

// joined returns a vector of the target that holds one or two of AVX2's, which part emits.
func joined(part func(i int) vector) (whole vector) {
	inSet(avx2{}, func() { whole = part(0) })
	if target.bytes() == vectorBytes {
		return whole
	}
	both := ZMM()
	inSet(avx2{}, func() { VINSERTF32X8(U8(1), part(1), whole.AsZ(), both) })
	return both
}

// parts cuts vectors into AVX2's.
func parts(vectors ...vector) (all []vector) {
	if target.bytes() == vectorBytes {
		return vectors
	}
	for _, v := range vectors {
		lower, upper := YMM(), YMM()
		VMOVUPS(v.AsY(), lower)
		VEXTRACTF32X8(U8(1), v, upper)
		all = append(all, lower, upper)
	}
	return all
}

type avx2 struct{}

func (avx2) bytes() int       { return vectorBytes }
func (avx2) tileVectors() int { return 2 }
func (avx2) register() vector { return YMM() }

func (avx2) pattern(word uint64) Op {
	return table(fmt.Sprintf("bits%016x", word), slices.Repeat([]uint64{word}, vectorBytes/8))
}

// willStore speeds up arrays that are not in the cache.
func (avx2) willStore(at Mem) { PREFETCHT0(at.Offset(1024)) }

func (avx2) round(p *precision, x vector, mode uint8) vector {
	v := YMM()
	choose(p, VROUNDPS, VROUNDPD)(U8(mode), x, v)
	return v
}

func (avx2) storeLowHalves(x vector, to Mem) {
	upper := upperHalf(x).AsX()
	VPACKUSDW(upper, x.AsX(), upper)
	VMOVUPS(upper, to)
}

// timesPower takes 2^n in two factors, so that it can overflow or reach the subnormal numbers.
func (avx2) timesPower(p *precision, y, _, exponents vector) vector {
	first := apply(p.vpsll, apply(p.vpsrl, exponents, U8(1)), U8(p.mantissa))
	second := apply(p.vpsub, apply(p.vpsll, exponents, U8(p.mantissa)), first)
	return p.mul(p.mul(y, first), second)
}

func (avx2) compare(p *precision, a vector, predicate uint8, b Op) vector {
	mask := YMM()
	p.vcmp(U8(predicate), b, a, mask)
	return mask
}

func (avx2) greaterQuads(a, b vector) vector { return apply(VPCMPGTQ, a, b) }

func (avx2) blend(mask vector, yes Op, no vector) vector {
	v := YMM()
	VBLENDVPS(mask, yes, no, v)
	return v
}

func (avx2) blendBySign(p *precision, signs, yes, no vector) vector {
	v := YMM()
	choose(p, VBLENDVPS, VBLENDVPD)(signs, yes, no, v)
	return v
}

func (avx2) loadStart(from Mem, mask vector) vector {
	v := YMM()
	VMASKMOVPS(from, mask, v)
	return v
}

// storeStart goes by pieces, since a masked store takes AMD's processors some twenty cycles.
func (avx2) storeStart(v, mask vector, to Mem) {
	bits, at, rest, done := GP32(), GP64(), YMM(), newLabel("stored")
	VMOVMSKPS(mask, bits)
	LEAQ(to, at)
	piece := func(words int, emit func()) {
		skip := newLabel("skip")
		TESTL(U32(1<<(words-1)), bits)
		JZ(LabelRef(skip))
		emit()
		if words == 8 {
			JMP(LabelRef(done))
		} else if words > 1 {
			ADDQ(U8(4*words), at)
			SHRL(U8(words), bits)
		}
		Label(skip)
	}
	piece(8, func() { VMOVUPS(v, Mem{Base: at}) })
	VMOVUPS(v, rest)
	piece(4, func() {
		VMOVUPS(rest.AsX(), Mem{Base: at})
		VEXTRACTF128(U8(1), rest, rest.AsX())
	})
	piece(2, func() {
		VMOVQ(rest.AsX(), Mem{Base: at})
		VPSRLDQ(U8(8), rest.AsX(), rest.AsX())
	})
	piece(1, func() { VMOVSS(rest.AsX(), Mem{Base: at}) })
	Label(done)
}

// avx512 needs the subsets F, DQ, BW and VL.
type avx512 struct{}

func (avx512) bytes() int       { return 2 * vectorBytes }
func (avx512) tileVectors() int { return 4 }
func (avx512) register() vector { return ZMM() }

// pattern broadcasts the word, since Go aligns data to 32 bytes at most, and a load across two cache lines costs double.
func (avx512) pattern(word uint64) Op {
	return sharedConstant(word, func() vector {
		from, _ := avx2{}.pattern(word).(Mem)
		return unaryOf(VBROADCASTSD, from)
	})
}

// willStore does nothing: with stores of whole cache lines, prefetching them only slows a large array down.
func (avx512) willStore(Mem) {}

func (avx512) round(p *precision, x vector, mode uint8) vector {
	v := ZMM()
	choose(p, VRNDSCALEPS, VRNDSCALEPD)(U8(mode), x, v)
	return v
}

func (avx512) storeLowHalves(x vector, to Mem) {
	v := YMM()
	VPMOVDW(x, v)
	VMOVUPS(v, to)
}

func (avx512) timesPower(p *precision, y, n, _ vector) vector {
	return apply(choose(p, VSCALEFPS, VSCALEFPD), y, n)
}

func (avx512) compare(p *precision, a vector, predicate uint8, b Op) vector {
	bits, mask := K(), ZMM()
	p.vcmp(U8(predicate), b, a, bits)
	choose(p, VPMOVM2D, VPMOVM2Q)(bits, mask)
	return mask
}

func (avx512) greaterQuads(a, b vector) vector {
	bits, mask := K(), ZMM()
	VPCMPGTQ(b, a, bits)
	VPMOVM2Q(bits, mask)
	return mask
}

func (avx512) blend(mask vector, yes Op, no vector) vector {
	// The truth table of "the third if the first, else the second".
	const selection = 0xac
	v := value(mask)
	VPTERNLOGD(U8(selection), yes, no, v)
	return v
}

func (s avx512) blendBySign(p *precision, signs, yes, no vector) vector {
	return s.blend(apply(choose(p, VPSRAD, VPSRAQ), signs, U8(8*p.size-1)), yes, no)
}

func (avx512) loadStart(from Mem, mask vector) vector {
	v := ZMM()
	VMOVUPS_Z(from, maskBits(mask), v)
	return v
}

func (avx512) storeStart(v, mask vector, to Mem) { VMOVUPS(v, maskBits(mask), to) }

// maskBits returns a mask register with a bit for each four bytes of a mask.
func maskBits(mask vector) Op {
	bits := K()
	VPMOVD2M(mask, bits)
	return bits
}
