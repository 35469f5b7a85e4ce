package main

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// vectorBytes is the size of AVX2's vectors. A routine for either set asks the target instead.
const vectorBytes = 32

type instruction func(...Op)

// precision holds what differs between float32 and float64. Bitwise instructions, moves and blends
// by a comparison serve both in their float32 form.
type precision struct {
	size, mantissa, bias int

	vadd, vsub, vmul, vdiv, vmin, vmax, vsqrt, vcmp, vbroadcast instruction
	vfmadd213, vfmadd231, vfnmadd231                            instruction
	vpadd, vpsub, vpsll, vpsrl                                  instruction
}

func single() *precision {
	return &precision{
		4, 23, 127,
		VADDPS, VSUBPS, VMULPS, VDIVPS, VMINPS, VMAXPS, VSQRTPS, VCMPPS, VBROADCASTSS,
		VFMADD213PS, VFMADD231PS, VFNMADD231PS,
		VPADDD, VPSUBD, VPSLLD, VPSRLD,
	}
}

func double() *precision {
	return &precision{
		8, 52, 1023,
		VADDPD, VSUBPD, VMULPD, VDIVPD, VMINPD, VMAXPD, VSQRTPD, VCMPPD, VBROADCASTSD,
		VFMADD213PD, VFMADD231PD, VFNMADD231PD,
		VPADDQ, VPSUBQ, VPSLLQ, VPSRLQ,
	}
}

// choose returns the first value for float32 and the second for float64.
func choose[T any](p *precision, forSingle, forDouble T) T {
	if p.size == 4 {
		return forSingle
	}
	return forDouble
}

// function starts a routine. T in the signature stands for the element type.
func (p *precision) function(name, signature string) {
	width := fmt.Sprint(8 * p.size)
	begin(name+width, strings.ReplaceAll(signature, "T", "float"+width))
	Pragma("noescape")
}

func finish() {
	VZEROUPPER()
	RET()
}

func integer(name string) reg.Register { return Load(Param(name), GP64()) }

// bytes loads a parameter that counts elements, as a number of bytes.
func (p *precision) bytes(name string) reg.Register {
	count := integer(name)
	SHLQ(U8(bits.TrailingZeros(uint(p.size))), count)
	return count
}

func clone(r reg.Register) reg.Register {
	copied := GP64()
	MOVQ(r, copied)
	return copied
}

var constants = map[string]Mem{}

// table returns read-only data of some words, which is emitted once for each name.
func table(name string, words []uint64) Mem {
	if _, known := constants[name]; !known {
		constants[name] = GLOBL(name, RODATA|NOPTR)
		for i, word := range words {
			DATA(8*i, U64(word))
		}
	}
	return constants[name]
}

func wholeVector(word uint64) []uint64 { return slices.Repeat([]uint64{word}, target.bytes()/8) }

// pattern returns a vector with the given bits in each element.
func (p *precision) pattern(element uint64) Op {
	return target.pattern(choose(p, element<<32|element&math.MaxUint32, element))
}

func (p *precision) bitsOf(x float64) uint64 {
	return choose(p, uint64(math.Float32bits(float32(x))), math.Float64bits(x))
}

func (p *precision) constant(x float64) Op { return p.pattern(p.bitsOf(x)) }

func (p *precision) signBit() Op { return p.pattern(1 << (8*p.size - 1)) }

// startMask returns a mask of a vector's first bytes, which may be none or all.
func startMask(bytes reg.Register) vector {
	window, start := table(fmt.Sprint("maskWindow", target.bytes()), append(wholeVector(math.MaxUint64), wholeVector(0)...)), GP64()
	LEAQ(window.Offset(target.bytes()), start)
	SUBQ(bytes, start)
	return value(Mem{Base: start})
}

// tailMask returns a mask of as many bytes as are left over when length is cut into vectors.
func tailMask(length reg.Register) vector {
	rest := clone(length)
	ANDQ(U8(target.bytes()-1), rest)
	return startMask(rest)
}
