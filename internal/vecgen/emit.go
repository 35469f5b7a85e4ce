package vecgen

import "fmt"

// A routine keeps the count in CX, the result's address in DI, and the bits of any left elements in BX.
var inputRegisters = []string{"R8", "R9", "R10", "R11"}

// paramBytes is the start of the frame, which holds the parameters. Cells and spilled vectors follow, aligned, at R12.
const paramBytes = 32

func slotAddress(slot int) string { return fmt.Sprintf("%d(R12)", vectorBytes*slot) }

// emit writes a routine with the signature of simd.Formula.Run. The elements that don't fill a step are
// copied to the frame, and go through the same instructions there.
func (c *Compiler) emit(name string, p *program) {
	body, inBytes, outBytes := allocate(p), p.step*p.inSize, p.step*p.outSize
	inputs := func(yield func(int, string) bool) {
		for i, register := range inputRegisters[:len(p.kernel.Inputs)] {
			if p.kernel.Numbers>>i&1 == 0 && !yield(i, register) {
				return
			}
		}
	}
	spareOut := paramBytes + vectorBytes*(1+p.cells+len(body.slots))
	spareIn := func(i int) int { return spareOut + outBytes + i*inBytes }
	frame, inWord, outWord := spareIn(len(p.kernel.Inputs)), min(p.inSize, 8), min(p.outSize, 8)
	line := func(format string, args ...any) { fmt.Fprintf(&c.assembly, "\t"+format+"\n", args...) }
	label := func(name string) { fmt.Fprintf(&c.assembly, "%s:\n", name) }
	move := func(size int) string { return "MOV" + map[int]string{1: "B", 2: "W", 4: "L", 8: "Q"}[size] }

	fmt.Fprintf(&c.assembly, "\nTEXT ·%s(SB), 0, $%d-81\n", name, frame)
	line("MOVQ n+0(FP), CX; MOVQ out+8(FP), DI; XORL BX, BX")
	for i, register := range inputs {
		line("MOVQ %c+%d(FP), %s", 'a'+i, 16+8*i, register)
	}
	for i := range p.paramWords {
		line("MOVQ %c+%d(FP), AX; MOVQ AX, %d(SP)", 's'+i, 48+8*i, 8*i)
	}
	if p.cells+len(body.slots) > 0 {
		line("LEAQ %d(SP), R12; ANDQ $-%d, R12", paramBytes+vectorBytes, vectorBytes)
	}
	line("JMP next")
	label("step")
	// Asking early for the lines that will be written speeds up arrays that are not in the cache.
	for offset := 0; offset < outBytes; offset += 64 {
		line("PREFETCHT0 %d(DI)", 1024+offset)
	}
	for _, instruction := range body.lines {
		line("%s", instruction)
	}
	for _, register := range inputs {
		line("ADDQ $%d, %s", inBytes, register)
	}
	line("ADDQ $%d, DI; SUBQ $%d, CX", outBytes, p.step)
	label("next")
	line("CMPQ CX, $%d; JGE step; TESTQ CX, CX; JZ done; JS flush; IMUL3Q $%d, CX, DX; VPXOR X0, X0, X0", p.step, p.inSize/inWord)
	for offset := spareIn(0); offset < frame; offset += vectorBytes {
		line("VMOVUPS Y0, %d(SP)", offset)
	}
	label("fill")
	for i, register := range inputs {
		line("%[1]s -%[2]d(%[3]s)(DX*%[2]d), AX; %[1]s AX, %[4]d(SP)(DX*%[2]d)", move(inWord), inWord, register, spareIn(i)-inWord)
	}
	line("DECQ DX; JNZ fill; IMUL3Q $%d, CX, DX; MOVQ DI, SI; LEAQ %d(SP), DI", p.outSize/outWord, spareOut)
	for i, register := range inputs {
		line("LEAQ %d(SP), %s", spareIn(i), register)
	}
	line("JMP step")
	label("flush")
	line("%[1]s %[3]d(SP)(DX*%[2]d), AX; %[1]s AX, -%[2]d(SI)(DX*%[2]d); DECQ DX; JNZ flush", move(outWord), outWord, spareOut-outWord)
	label("done")
	line("TESTL BX, BX")
	line("SETNE ret+80(FP); VZEROUPPER; RET")
}
