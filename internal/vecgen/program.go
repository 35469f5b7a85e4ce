package vecgen

import (
	"fmt"
	"go/ast"
	"math"
	"slices"
)

// lane is the type of a vector's elements.
type lane struct {
	size              int
	isFloat, unsigned bool
}

var (
	f32, f64, i64 = lane{size: 4, isFloat: true}, lane{size: 8, isFloat: true}, lane{size: 8}
	lanes         = map[string]lane{
		"Float32": f32, "Float64": f64, "Int64": i64, "Float16": f32, "BFloat16": f32, "Complex64": f64, "Complex128": f64,
		"Int32": {size: 4}, "Int16": {size: 2}, "Int8": {size: 1}, "Uint8": {size: 1, unsigned: true},
	}
)

// suffix ends the name of an instruction for the lane.
func (l lane) suffix() string {
	if l.isFloat {
		return map[int]string{4: "PS", 8: "PD"}[l.size]
	}
	return map[int]string{1: "B", 2: "W", 4: "D", 8: "Q"}[l.size]
}

// node is one vector, and the instruction that makes it. In text, {0} stands for the register of the first
// argument, {x0} for its lower half, and {r} for the result's.
type node struct {
	text string
	args [3]*node
	role role
}

// isLoad reports whether a node reads what never changes, and so can run wherever its result is wanted.
func (n *node) isLoad() bool { return n.args[0] == nil && n.role == pure }

// value is what an expression gives for all the elements of one step of the loop.
type value struct {
	lane   lane
	isMask bool
	// parts is nil for a constant, which takes the lane of what it is combined with, unless it has one.
	parts    []*node
	constant float64
	// bits is an int64 constant, and table a fit.
	bits  int64
	table *ast.CompositeLit
	// pair has the parts of a complex number.
	pair []value
}

func (v value) isConstant() bool { return v.parts == nil && v.pair == nil }

func number(x float64) value { return value{constant: x, bits: int64(x)} }

func integer(x int64) value { return value{lane: i64, constant: float64(x), bits: x} }

func truth(holds bool) value {
	if holds {
		return value{isMask: true, constant: 1, bits: -1}
	}
	return value{isMask: true}
}

// program is the body of a kernel's loop.
type program struct {
	*Compiler
	kernel Kernel
	set    instructionSet
	lane   lane
	// step counts the elements of one pass. Their vectors' instructions alternate, so none waits for the last.
	step    int
	nodes   []*node
	known   map[node]*node
	results []*node
	// inSize and outSize are the sizes of an input's element and of a result's.
	inSize, outSize int
	givesBools      bool
	// paramWords counts the numbers that the routine takes.
	paramWords int
	// widens means that some of its float32 values become float64.
	widens bool
	// leaves means that some elements may be left to the scalar loop. left is the mask of those.
	leaves bool
	left   value
	// single is the library's constant of that name.
	single bool
	// active is the mask of the elements that have taken the branches so far.
	active        value
	cells, labels int
}

func (p *program) node(text string, args ...*node) *node {
	n := node{text: text}
	copy(n.args[:], args)
	if p.known[n] == nil {
		p.known[n] = &n
		p.nodes = append(p.nodes, &n)
	}
	return p.known[n]
}

// spread makes a value with the same load for each part.
func (p *program) spread(l lane, load string) value {
	return value{lane: l, parts: slices.Repeat([]*node{p.node(load)}, p.step*l.size/p.set.bytes)}
}

// pattern makes a value with the given bits in each element.
func (p *program) pattern(l lane, bits uint64) value {
	word := bits & (1<<(8*l.size) - 1)
	for size := l.size; size < 8; size *= 2 {
		word |= word << (8 * size)
	}
	return p.spread(l, fmt.Sprintf("%s %d", constantLoad, word))
}

// constantLoad and fused begin the texts that become instructions only once registers are chosen.
const constantLoad, fused = "constant", "fused"

// in returns v as vectors.
func (p *program) in(l lane, v value) value {
	switch {
	case !v.isConstant():
		return v
	case v.isMask || !l.isFloat:
		return p.pattern(l, uint64(v.bits))
	case l == f32:
		return p.pattern(l, uint64(math.Float32bits(float32(v.constant))))
	}
	return p.pattern(l, math.Float64bits(v.constant))
}

// laneOf returns the lane that some operands share.
func (p *program) laneOf(operands ...value) lane {
	for _, v := range operands {
		if v.lane != (lane{}) {
			return v.lane
		}
	}
	return p.lane
}

// apply runs an instruction on each part of the operands.
func (p *program) apply(l lane, text string, operands ...value) value {
	result, count := value{lane: l}, p.step*l.size/p.set.bytes
	for _, v := range operands {
		if !v.isConstant() {
			// A value that is viewed in a wider lane has no more vectors than before.
			count = min(count, len(v.parts))
		}
	}
	for part := range count {
		var args []*node
		for _, v := range operands {
			args = append(args, p.in(l, v).parts[part])
		}
		result.parts = append(result.parts, p.node(text, args...))
	}
	return result
}

// binary applies an instruction to operands in the order of arithmetic.
func (p *program) binary(instruction string, a, b value) value {
	return p.apply(p.laneOf(a, b), instruction+" {1}, {0}, {r}", a, b)
}

// convert changes between float32 and float64.
func (p *program) convert(v value, to lane) value {
	if v.isConstant() {
		v.lane = to
	}
	if v.lane == to {
		return v
	}
	p.widens = true
	result := value{lane: to}
	for i, part := range v.parts {
		if offset, register := 0, ""; to == f64 && isPlainLoad(part, &offset, &register) {
			for _, at := range []int{offset, offset + p.set.bytes/2} {
				result.parts = append(result.parts, p.node(fmt.Sprintf("VCVTPS2PD %d%s {r}", at, register)))
			}
		} else if to == f64 {
			const widen = "VCVTPS2PD {x0}, {r}"
			result.parts = append(result.parts, p.node(widen, part), p.node(widen, p.node("VEXTRACTF128 $1, {0}, {xr}", part)))
		} else if i%2 == 1 {
			result.parts = append(result.parts, p.joined("VCVTPD2PSY {0}, {xr}", v.parts[i-1], part))
		}
	}
	return result
}

func isPlainLoad(n *node, offset *int, register *string) bool {
	_, err := fmt.Sscanf(n.text, "VMOVUPS %d%s {r}", offset, register)
	return n.isLoad() && err == nil
}

// bools packs a mask into a byte of 0 or 1 for each element.
func (p *program) bools(mask value) []*node {
	if mask = p.in(p.lane, mask); p.isComplex() {
		mask = p.apply(p.lane, "VPERMQ $0xd8, {0}, {r}", mask)
	}
	parts := mask.parts
	for size := p.lane.size; size > 1; size /= 2 {
		var packed []*node
		for pair := range slices.Chunk(parts, 2) {
			packed = append(packed, p.node("VPERMQ $0xd8, {0}, {r}", p.node("VPACKSSWB {1}, {0}, {r}", pair...)))
		}
		parts = packed
	}
	return p.binary("VPAND", value{lane: lanes["Int8"], parts: parts}, number(1)).parts
}

// needed returns the instructions that the results depend on, without the loads.
func (p *program) needed() []*node {
	live := map[*node]bool{}
	for _, n := range append(slices.Clone(p.results), p.left.parts...) {
		live[n] = true
	}
	for _, n := range slices.Backward(p.nodes) {
		live[n] = live[n] || n.role != pure
		for _, arg := range n.args {
			live[arg] = live[arg] || live[n]
		}
	}
	return slices.DeleteFunc(slices.Clone(p.nodes), func(n *node) bool { return !live[n] || n.isLoad() })
}

// cost is an element's cost in the units of package pool: about two instructions take a cycle.
func (p *program) cost() int { return 1 + len(p.needed())*2/(3*p.step) }

func (p *program) isCheap() bool {
	if p.isComplex() {
		return len(p.needed()) <= 16*p.step
	}
	return !p.leaves && !p.widens && p.outSize == p.inSize && len(p.needed()) <= 3*p.step
}
