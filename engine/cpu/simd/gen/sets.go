package main

import (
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
	// loadParts makes a vector of 16 bytes from each of some places.
	loadParts(place func(part int) Mem) vector
	// storeNarrowed stores float64s as float32s.
	storeNarrowed(x vector, to Mem)
	// timesPower returns y * 2^n, rounded once. The low bits of exponents hold n plus twice the bias.
	timesPower(p *precision, y, n, exponents vector) vector
	// subtractAndAdd returns a - b in the even elements, and a + b in the odd ones.
	subtractAndAdd(p *precision, a, b vector) vector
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

// inPairs gives code for AVX-512 each two of some AVX2 totals as one vector, and then takes them apart again.
// Each lane gets the terms that it would in AVX2, so the width changes no result.
func inPairs(totals []vector, emit func(pairs []vector)) {
	var pairs []vector
	for pair := range slices.Chunk(totals, 2) {
		pairs = append(pairs, joined(func(i int) vector { return pair[i] }))
	}
	emit(pairs)
	for i, pair := range pairs {
		VMOVUPS(pair.AsY(), totals[2*i])
		VEXTRACTF32X8(U8(1), pair, totals[2*i+1])
	}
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
