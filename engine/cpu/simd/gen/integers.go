package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// wrapping emits the simd.Wrapping routines.
func wrapping() {
	for _, family := range []struct {
		name   string
		bySize []instruction
	}{
		{"wrapAdd", []instruction{VPADDB, VPADDW, VPADDD, VPADDQ}},
		{"wrapSub", []instruction{VPSUBB, VPSUBW, VPSUBD, VPSUBQ}},
		{"wrapMul", []instruction{nil, VPMULLW, VPMULLD}},
		{"wrapAnd", []instruction{VANDPS}}, {"wrapOr", []instruction{VORPS}}, {"wrapXor", []instruction{VXORPS}},
	} {
		for shift, op := range family.bySize {
			if op == nil {
				continue
			}
			TEXT(fmt.Sprint(family.name, 8<<shift), NOSPLIT, "func(vectors int, out, a *byte, aStep int, b *byte, bStep int)")
			Pragma("noescape")
			out, a, aStep, b, bStep := integer("out"), integer("a"), integer("aStep"), integer("b"), integer("bStep")
			repeat(integer("vectors"), 1, func() {
				VMOVUPS(apply(op, value(Mem{Base: a}), Mem{Base: b}), Mem{Base: out})
				ADDQ(U8(vectorBytes), out)
				ADDQ(aStep, a)
				ADDQ(bStep, b)
			})
			finish()
		}
	}
}
