package vecgen

import (
	"fmt"
	"go/token"
	"slices"
	"strconv"
	"strings"
)

// A kernel of a half type widens its inputs as it loads them, calculates in float32, and rounds as it stores.

// storedSizes has the dtypes whose elements are not of their lane's size.
var storedSizes = map[string]int{"Float16": 2, "BFloat16": 2, "Complex128": 16}

// load reads a step's worth of an input.
func (p *program) load(register string) value {
	if p.isComplex() {
		return p.loadComplex(register)
	}
	input := value{lane: p.lane}
	for element := 0; element < p.step; element += p.set.bytes / p.lane.size {
		input.parts = append(input.parts, p.loadVector(register, element))
	}
	return input
}

func (p *program) loadVector(register string, element int) *node {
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
	case "Complex64", "Complex128":
		return p.storedComplex(asComplex(result))
	case "Float16":
		for pair := range slices.Chunk(result.parts, 2) {
			vectors = append(vectors, p.joined("VCVTPS2PH $0, {0}, {xr}", pair[0], pair[1]))
		}
	case "BFloat16":
		// Adding just under half a step, and the last bit that is kept, rounds a tie to the even side.
		bits := value{lane: lanes["Int32"], parts: result.parts}
		upper := func(v value) value { return p.apply(v.lane, "VPSRLD $16, {0}, {r}", v) }
		odd := p.operate(token.AND, upper(bits), number(1))
		rounded := upper(p.operate(token.ADD, p.operate(token.ADD, bits, number(0x7fff)), odd))
		if rounded = p.where(p.isNaN(result), p.pattern(bits.lane, 0x7fc0), rounded); holdsBFloat16(result.parts[0]) {
			rounded = upper(bits)
		}
		for pair := range slices.Chunk(rounded.parts, 2) {
			vectors = append(vectors, p.lowHalves(pair[0], pair[1]))
		}
	default:
		return result.parts
	}
	return vectors
}

// holdsBFloat16 reports whether a node only chooses among bfloat16 values, or their bits, and so needs no rounding.
func holdsBFloat16(n *node) bool {
	switch instruction, rest, _ := strings.Cut(n.text, " "); instruction {
	case constantLoad:
		word, _ := strconv.ParseUint(rest, 10, 64)
		return uint16(word) == 0
	case "VPSLLD":
		return strings.HasPrefix(rest, "$16,")
	case "VPAND":
		return holdsBFloat16(n.args[0]) || holdsBFloat16(n.args[1])
	case "VPANDN":
		return holdsBFloat16(n.args[1])
	case "VROUNDPS":
		return holdsBFloat16(n.args[0])
	case "VPOR", "VPXOR", "VMAXPS", "VMINPS":
		return holdsBFloat16(n.args[0]) && holdsBFloat16(n.args[1])
	case "VBLENDVPS":
		return holdsBFloat16(n.args[1]) && holdsBFloat16(n.args[2])
	}
	return false
}
