package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// ramp emits simd.Ramp.
func ramp() {
	p := double()
	begin("rampVectors", "func(n int, out *float64, first, step, start float64)")
	Pragma("noescape")
	lanes := GLOBL("laneNumbers", RODATA|NOPTR)
	for i := range 4 {
		DATA(8*i, F64(i))
	}
	out, counts, step, start := integer("out"), p.add(p.number("first"), lanes), p.number("step"), p.number("start")
	singleSweep(p.bytes("n"), 2).steps(func(cursors []cursor) {
		PREFETCHT0(cursors[0].at(out).Offset(1024))
		for i, c := range cursors {
			c.store(out, p.plusProduct(start, p.add(counts, p.constant(float64(4*i))), step))
		}
		VADDPD(p.constant(float64(4*len(cursors))), counts, counts)
	})
	finish()
}
