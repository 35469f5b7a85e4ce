package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// scanner emits a simd.Scanner for float32. In Go's own code each conversion waits for the one before it,
// whose register it partly keeps.
func scanner(name string, op instruction) {
	begin(name, "func(totals []float64, out, in *float32, outApart, inApart, step, end int)")
	Pragma("noescape")
	p, totals, lanes, done := single(), Load(Param("totals").Base(), GP64()), Load(Param("totals").Len(), GP64()), newLabel("scanned")
	out, in, outApart, inApart := integer("out"), integer("in"), p.bytes("outApart"), p.bytes("inApart")
	step, end, blank := p.bytes("step"), p.bytes("end"), zero().AsX()
	TESTQ(lanes, lanes)
	JZ(LabelRef(done))
	repeat(lanes, 1, func() {
		total, x, offset, top, ended := XMM(), XMM(), GP64(), newLabel("element"), newLabel("ended")
		VMOVSD(Mem{Base: totals}, total)
		XORQ(offset, offset)
		Label(top)
		// A short lane takes only one jump.
		for range 8 {
			VCVTSS2SD(Mem{Base: in, Index: offset, Scale: 1}, blank, x)
			op(x, total, total)
			VCVTSD2SS(total, blank, x)
			VMOVSS(x, Mem{Base: out, Index: offset, Scale: 1})
			ADDQ(step, offset)
			CMPQ(offset, end)
			JE(LabelRef(ended))
		}
		JMP(LabelRef(top))
		Label(ended)
		VMOVSD(total, Mem{Base: totals})
		ADDQ(U8(8), totals)
		ADDQ(inApart, in)
		ADDQ(outApart, out)
	})
	Label(done)
	finish()
}
