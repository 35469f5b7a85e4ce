package vecgen

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A routine keeps the count in CX, the result's address in DI, and the bits of any left elements in BX.
var inputRegisters = []string{"R8", "R9", "R10", "R11"}

// paramBytes is the start of the frame, which holds the parameters. Spilled vectors follow.
const paramBytes = 32

// emit writes a routine with the signature of simd.Formula.Run. The elements that don't fill a step are
// copied to the frame, and go through the same instructions there.
func (c *Compiler) emit(name string, p *program) {
	body := allocate(p)
	inputs, inBytes, outBytes := inputRegisters[:len(p.kernel.Inputs)], p.step*p.inSize, p.step*p.outSize
	spareOut := paramBytes + vectorBytes*len(body.slots)
	spareIn := func(i int) int { return spareOut + outBytes + i*inBytes }
	line := func(format string, args ...any) { fmt.Fprintf(&c.assembly, "\t"+format+"\n", args...) }
	label := func(name string) { fmt.Fprintf(&c.assembly, "%s:\n", name) }
	move := func(size int) string { return "MOV" + map[int]string{1: "B", 2: "W", 4: "L", 8: "Q"}[size] }

	fmt.Fprintf(&c.assembly, "\nTEXT ·%s(SB), 0, $%d-81\n", name, spareIn(len(inputs)))
	line("MOVQ n+0(FP), CX; MOVQ out+8(FP), DI; XORL BX, BX")
	for i, register := range inputs {
		line("MOVQ %c+%d(FP), %s", 'a'+i, 16+8*i, register)
	}
	for i := range p.kernel.Params {
		line("MOVQ %c+%d(FP), AX; MOVQ AX, %d(SP)", 's'+i, 48+8*i, 8*i)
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
	line("CMPQ CX, $%d; JGE step; TESTQ CX, CX; JZ done; JS flush; MOVQ CX, DX; VPXOR X0, X0, X0", p.step)
	for offset := spareIn(0); offset < spareIn(len(inputs)); offset += vectorBytes {
		line("VMOVUPS Y0, %d(SP)", offset)
	}
	label("fill")
	for i, register := range inputs {
		line("%[1]s -%[2]d(%[3]s)(DX*%[2]d), AX; %[1]s AX, %[4]d(SP)(DX*%[2]d)", move(p.inSize), p.inSize, register, spareIn(i)-p.inSize)
	}
	line("DECQ DX; JNZ fill; MOVQ CX, DX; MOVQ DI, SI; LEAQ %d(SP), DI", spareOut)
	for i, register := range inputs {
		line("LEAQ %d(SP), %s", spareIn(i), register)
	}
	line("JMP step")
	label("flush")
	line("%[1]s %[3]d(SP)(DX*%[2]d), AX; %[1]s AX, -%[2]d(SI)(DX*%[2]d); DECQ DX; JNZ flush", move(p.outSize), p.outSize, spareOut-p.outSize)
	label("done")
	line("TESTL BX, BX; SETNE ret+80(FP); VZEROUPPER; RET")
}

// allocator gives nodes registers. When none is free, it takes the one whose next use is furthest off.
type allocator struct {
	*program
	holders [16]*node
	// uses lists the places, still to come, of the instructions that read a node.
	uses  map[*node][]int
	slots []*node
	lines []string
}

func allocate(p *program) *allocator {
	a, instructions := &allocator{program: p, uses: map[*node][]int{}}, p.needed()
	for _, mask := range p.left.parts {
		instructions = append(instructions, &node{"VPMOVMSKB {0}, AX; ORL AX, BX", [3]*node{mask}})
	}
	// The stores come after every load, since the result may be an input.
	for i, result := range p.results {
		instructions = append(instructions, &node{fmt.Sprintf("VMOVUPS {0}, %d(DI)", i*vectorBytes), [3]*node{result}})
	}
	for place, n := range instructions {
		for _, arg := range n.arguments() {
			a.uses[arg] = append(a.uses[arg], place)
		}
	}
	for _, n := range instructions {
		a.write(n)
	}
	return a
}

func (n *node) arguments() []*node {
	return slices.DeleteFunc(slices.Clone(n.args[:]), func(arg *node) bool { return arg == nil })
}

func (a *allocator) line(format string, args ...any) {
	a.lines = append(a.lines, fmt.Sprintf(format, args...))
}

func (a *allocator) write(n *node) {
	args := n.arguments()
	var registers []int
	for _, arg := range args {
		registers = append(registers, a.fetch(arg, args))
	}
	for _, arg := range args {
		a.uses[arg] = a.uses[arg][1:]
	}
	// An argument that dies here gives the result its register.
	dying := slices.IndexFunc(args, func(arg *node) bool { return len(a.uses[arg]) == 0 })
	var result int
	if dying >= 0 {
		result = registers[dying]
	} else {
		result = a.vacate(args)
	}
	a.holders[result] = n
	text := n.text
	if suffix, isFused := strings.CutPrefix(text, fused); isFused {
		text = fmt.Sprintf([...]string{
			"VMOVAPS {2}, {r}; VFMADD231%s {1}, {0}, {r}",
			"VFMADD213%s {2}, {1}, {r}", "VFMADD213%s {2}, {0}, {r}", "VFMADD231%s {1}, {0}, {r}",
		}[dying+1], suffix)
	}
	a.lines = append(a.lines, withRegisters(text, result, registers))
}

func withRegisters(text string, result int, arguments []int) string {
	pairs := []string{"{r}", fmt.Sprint("Y", result), "{xr}", fmt.Sprint("X", result)}
	for i, register := range arguments {
		pairs = append(pairs, fmt.Sprintf("{%d}", i), fmt.Sprint("Y", register), fmt.Sprintf("{x%d}", i), fmt.Sprint("X", register))
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// fetch returns the register of a node, which it loads if need be.
func (a *allocator) fetch(n *node, keep []*node) int {
	if register := slices.Index(a.holders[:], n); register >= 0 {
		return register
	}
	register := a.vacate(keep)
	a.holders[register] = n
	if word, isConstant := strings.CutPrefix(n.text, constantLoad+" "); isConstant {
		bits, _ := strconv.ParseUint(word, 10, 64)
		a.line("VBROADCASTSD %s, Y%d", a.addressOf(bits), register)
	} else if n.args[0] == nil {
		a.line("%s", withRegisters(n.text, register, nil))
	} else {
		a.line("VMOVUPS %d(SP), Y%d", paramBytes+vectorBytes*slices.Index(a.slots, n), register)
	}
	return register
}

// vacate frees a register that none of the given nodes is in.
func (a *allocator) vacate(keep []*node) int {
	best, furthest := 0, -1
	for register, n := range a.holders {
		next := math.MaxInt
		if len(a.uses[n]) > 0 {
			next = a.uses[n][0]
		}
		if next > furthest && !slices.Contains(keep, n) {
			best, furthest = register, next
		}
	}
	if n := a.holders[best]; len(a.uses[n]) > 0 && n.args[0] != nil && !slices.Contains(a.slots, n) {
		slot := slices.IndexFunc(a.slots, func(old *node) bool { return len(a.uses[old]) == 0 })
		if slot < 0 {
			slot, a.slots = len(a.slots), append(a.slots, nil)
		}
		a.slots[slot] = n
		a.line("VMOVUPS Y%d, %d(SP)", best, paramBytes+vectorBytes*slot)
	}
	return best
}
