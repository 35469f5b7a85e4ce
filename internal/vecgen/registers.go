package vecgen

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// allocator gives nodes registers. When none is free, it takes the one whose next use is furthest off.
type allocator struct {
	*program
	holders []*node
	// uses lists the places, still to come, of the instructions that read a node.
	uses  map[*node][]int
	slots []*node
	lines []string
	// forks has the holders at each fork that has yet to join.
	forks [][]*node
}

func allocate(p *program) *allocator {
	a, instructions := &allocator{program: p, holders: make([]*node, p.set.registers), uses: map[*node][]int{}}, p.needed()
	for _, mask := range p.left.parts {
		instructions = append(instructions, &node{text: "VPMOVMSKB {0}, AX; ORL AX, BX", args: [3]*node{mask}})
	}
	// The stores come after every load, since the result may be an input.
	for i, result := range p.results {
		instructions = append(instructions, &node{text: fmt.Sprintf("VMOVUPS {0}, %d(DI)", i*p.set.bytes), args: [3]*node{result}})
	}
	a.findUses(instructions)
	for place, n := range instructions {
		if n.role == pure || n.role == fixed {
			a.write(n)
		} else {
			a.writeJump(n, place)
		}
	}
	return a
}

// findUses counts a loop's end as a use of what the loop reads from before it, which the next pass needs again.
func (a *allocator) findUses(instructions []*node) {
	var starts []int
	for place, n := range instructions {
		for _, arg := range n.arguments() {
			a.uses[arg] = append(a.uses[arg], place)
		}
		if n.role == loopStart {
			starts = append(starts, place)
		}
		if n.role == loopEnd {
			start := starts[len(starts)-1]
			starts = starts[:len(starts)-1]
			for _, earlier := range instructions[:start] {
				if uses := a.uses[earlier]; len(uses) > 0 && uses[len(uses)-1] > start {
					a.uses[earlier] = append(uses, place)
				}
			}
		}
	}
}

// writeJump writes a jump or a label. All that is needed later is in the frame before the paths part.
func (a *allocator) writeJump(n *node, place int) {
	var registers []int
	kept := make([]*node, len(a.holders))
	switch n.role {
	case fork:
		registers, a.uses[n.args[0]] = []int{a.fetch(n.args[0], nil)}, a.uses[n.args[0]][1:]
		kept = slices.Clone(a.holders)
		a.forks = append(a.forks, kept)
	case join:
		kept, a.forks = a.forks[len(a.forks)-1], a.forks[:len(a.forks)-1]
	default:
		for held, uses := range a.uses {
			if len(uses) > 0 && uses[0] == place {
				a.uses[held] = uses[1:]
			}
		}
	}
	for register, held := range a.holders {
		if a.spill(register); held != kept[register] {
			a.holders[register] = nil
		}
	}
	a.instruction(a.set.spell(n.text, -1), 0, registers...)
}

func (n *node) arguments() []*node {
	return slices.DeleteFunc(slices.Clone(n.args[:]), func(arg *node) bool { return arg == nil })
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
	a.instruction(a.set.spell(n.text, dying), result, registers...)
}

// instruction adds a line, with the given registers in it.
func (a *allocator) instruction(text string, result int, arguments ...int) {
	pairs := []string{"{r}", fmt.Sprint(a.set.whole, result), "{xr}", fmt.Sprint(a.set.half, result)}
	for i, register := range arguments {
		pairs = append(pairs, fmt.Sprintf("{%d}", i), fmt.Sprint(a.set.whole, register), fmt.Sprintf("{x%d}", i), fmt.Sprint(a.set.half, register))
	}
	a.lines = append(a.lines, strings.NewReplacer(pairs...).Replace(text))
}

// fetch returns the register of a node, which it loads if need be.
func (a *allocator) fetch(n *node, keep []*node) int {
	if register := slices.Index(a.holders, n); register >= 0 {
		return register
	}
	register := a.vacate(keep)
	a.holders[register] = n
	if word, isConstant := strings.CutPrefix(n.text, constantLoad+" "); isConstant {
		bits, _ := strconv.ParseUint(word, 10, 64)
		a.instruction("VBROADCASTSD "+a.addressOf(bits)+", {r}", register)
	} else if n.isLoad() {
		a.instruction(n.text, register)
	} else {
		a.instruction("VMOVUPS "+a.slotAddress(a.cells+slices.Index(a.slots, n))+", {r}", register)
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
	a.spill(best)
	return best
}

// spill puts what a register holds in the frame, if it is still needed and can't be loaded otherwise.
func (a *allocator) spill(register int) {
	n := a.holders[register]
	if len(a.uses[n]) == 0 || n.isLoad() || slices.Contains(a.slots, n) {
		return
	}
	slot := slices.IndexFunc(a.slots, func(old *node) bool { return len(a.uses[old]) == 0 })
	if slot < 0 {
		slot, a.slots = len(a.slots), append(a.slots, nil)
	}
	a.slots[slot] = n
	a.instruction("VMOVUPS {r}, "+a.slotAddress(a.cells+slot), register)
}
