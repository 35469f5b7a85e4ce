package vecgen

import "fmt"

// A routine keeps the count in CX, the result's address in DI, and the bits of any left elements in BX.
var inputRegisters = []string{"R8", "R9", "R10", "R11"}

// paramBytes is the start of the frame, which holds the parameters. Cells and spilled vectors follow, aligned, at R12.
const paramBytes = 32

func (p *program) slotAddress(slot int) string { return fmt.Sprintf("%d(R12)", p.set.bytes*slot) }

// slotBytes returns the size of the cells and the spilled vectors.
func (a *allocator) slotBytes() int { return a.set.bytes * (a.cells + len(a.slots)) }

func (c *Compiler) line(format string, args ...any) {
	fmt.Fprintf(&c.assembly, "\t"+format+"\n", args...)
}

func (c *Compiler) label(name string) { fmt.Fprintf(&c.assembly, "%s:\n", name) }

// arrays yields the place and the register of each input that is not one number.
func (k Kernel) arrays(yield func(int, string) bool) {
	for i, register := range inputRegisters[:len(k.Inputs)] {
		if k.Numbers>>i&1 == 0 && !yield(i, register) {
			return
		}
	}
}

// emit writes a routine with the signature of simd.Formula.Run. Whole steps of AVX-512 come first, where that is in
// use. The elements that don't fill a step of AVX2 are copied to the frame, and go through the same instructions there.
func (c *Compiler) emit(name string, p *program) {
	body, inBytes, outBytes := allocate(p), p.step*p.inSize, p.step*p.outSize
	var wide *allocator
	slots := body.slotBytes()
	if widened := p.widened(); widened != nil {
		wide = allocate(widened)
		slots = max(slots, wide.slotBytes())
	}
	spareOut := paramBytes + avx512.bytes + slots
	spareIn := func(i int) int { return spareOut + outBytes + i*inBytes }
	frame, inWord, outWord := spareIn(len(p.kernel.Inputs)), min(p.inSize, 8), min(p.outSize, 8)
	move := func(size int) string { return "MOV" + map[int]string{1: "B", 2: "W", 4: "L", 8: "Q"}[size] }

	fmt.Fprintf(&c.assembly, "\nTEXT ·%s(SB), 0, $%d-81\n", name, frame)
	c.line("MOVQ n+0(FP), CX; MOVQ out+8(FP), DI; XORL BX, BX")
	for i, register := range p.kernel.arrays {
		c.line("MOVQ %c+%d(FP), %s", 'a'+i, 16+8*i, register)
	}
	for i := range p.paramWords {
		c.line("MOVQ %c+%d(FP), AX; MOVQ AX, %d(SP)", 's'+i, 48+8*i, 8*i)
	}
	if slots > 0 {
		c.line("LEAQ %d(SP), R12; ANDQ $-%d, R12", paramBytes+avx512.bytes, avx512.bytes)
	}
	if wide != nil {
		c.line("CMPB ·useAVX512(SB), $0; JEQ avx2")
		c.label("wide")
		c.line("CMPQ CX, $%d; JL avx2", wide.step)
		c.emitStep(wide)
		c.line("JMP wide")
		c.label("avx2")
	}
	c.line("JMP next")
	c.label("step")
	// Asking early for the lines that will be written speeds up arrays that are not in the cache.
	for offset := 0; offset < outBytes; offset += 64 {
		c.line("PREFETCHT0 %d(DI)", 1024+offset)
	}
	c.emitStep(body)
	c.label("next")
	c.line("CMPQ CX, $%d; JGE step; TESTQ CX, CX; JZ done; JS flush; IMUL3Q $%d, CX, DX; VPXOR X0, X0, X0", p.step, p.inSize/inWord)
	for offset := spareIn(0); offset < frame; offset += avx2.bytes {
		c.line("VMOVUPS Y0, %d(SP)", offset)
	}
	c.label("fill")
	for i, register := range p.kernel.arrays {
		c.line("%[1]s -%[2]d(%[3]s)(DX*%[2]d), AX; %[1]s AX, %[4]d(SP)(DX*%[2]d)", move(inWord), inWord, register, spareIn(i)-inWord)
	}
	c.line("DECQ DX; JNZ fill; IMUL3Q $%d, CX, DX; MOVQ DI, SI; LEAQ %d(SP), DI", p.outSize/outWord, spareOut)
	for i, register := range p.kernel.arrays {
		c.line("LEAQ %d(SP), %s", spareIn(i), register)
	}
	c.line("JMP step")
	c.label("flush")
	c.line("%[1]s %[3]d(SP)(DX*%[2]d), AX; %[1]s AX, -%[2]d(SI)(DX*%[2]d); DECQ DX; JNZ flush", move(outWord), outWord, spareOut-outWord)
	c.label("done")
	c.line("TESTL BX, BX")
	c.line("SETNE ret+80(FP); VZEROUPPER; RET")
}

// emitStep writes one pass of a loop, and moves on to the next elements.
func (c *Compiler) emitStep(body *allocator) {
	for _, instruction := range body.lines {
		c.line("%s", instruction)
	}
	for _, register := range body.kernel.arrays {
		c.line("ADDQ $%d, %s", body.step*body.inSize, register)
	}
	c.line("ADDQ $%d, DI; SUBQ $%d, CX", body.step*body.outSize, body.step)
}
