package vecgen

import (
	"fmt"
	"go/token"
	"slices"
)

// A kernel of a half type widens its inputs as it loads them, calculates in float32, and rounds as it stores.

const halfSize = 2

// load reads a vector's worth of an input, from an element on.
func (p *program) load(register string, element int) *node {
	at := fmt.Sprintf("%d(%s), {r}", element*p.inSize, register)
	switch p.kernel.DType {
	case "Float16":
		return p.node("VCVTPH2PS " + at)
	case "BFloat16":
		return p.node("VPSLLD $16, {0}, {r}", p.node("VPMOVZXWD "+at))
	}
	return p.node("VMOVUPS " + at)
}

// stored returns the vectors that hold a result in the kernel's dtype.
func (p *program) stored(result value) (vectors []*node) {
	switch result = p.in(p.lane, result); p.kernel.DType {
	case "Float16":
		const narrow = "VCVTPS2PH $0, {0}, {xr}"
		for pair := range slices.Chunk(result.parts, 2) {
			vectors = append(vectors, p.node("VINSERTF128 $1, {x1}, {0}, {r}", p.node(narrow, pair[0]), p.node(narrow, pair[1])))
		}
	case "BFloat16":
		// Adding just under half a step, and the last bit that is kept, rounds a tie to the even side.
		bits := value{lane: lanes["Int32"], parts: result.parts}
		upper := func(v value) value { return p.apply(v.lane, "VPSRLD $16, {0}, {r}", v) }
		odd := p.operate(token.AND, upper(bits), number(1))
		rounded := upper(p.operate(token.ADD, p.operate(token.ADD, bits, number(0x7fff)), odd))
		for pair := range slices.Chunk(p.where(p.isNaN(result), p.pattern(bits.lane, 0x7fc0), rounded).parts, 2) {
			vectors = append(vectors, p.node("VPERMQ $0xd8, {0}, {r}", p.node("VPACKUSDW {1}, {0}, {r}", pair...)))
		}
	default:
		return result.parts
	}
	return vectors
}
