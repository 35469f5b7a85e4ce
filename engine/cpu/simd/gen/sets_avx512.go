package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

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

func (avx512) storeNarrowed(x vector, to Mem) {
	v := YMM()
	VCVTPD2PS(x, v)
	VMOVUPS(v, to)
}

func (avx512) timesPower(p *precision, y, n, _ vector) vector {
	return apply(choose(p, VSCALEFPS, VSCALEFPD), y, n)
}

// subtractAndAdd multiplies a by 1, since AVX-512 has only the fused form.
func (avx512) subtractAndAdd(p *precision, a, b vector) vector {
	v := value(b)
	choose(p, VFMADDSUB231PS, VFMADDSUB231PD)(p.constant(1), a, v)
	return v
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

func (avx512) loadParts(place func(part int) Mem) vector {
	v := unaryOf(VBROADCASTF32X4, place(0))
	for part := 1; part < 4; part++ {
		VINSERTF32X4(U8(part), place(part), v, v)
	}
	return v
}
