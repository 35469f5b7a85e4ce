package vecgen

import (
	"fmt"
	"go/ast"
	"go/token"
	"math"
	"slices"
)

func asMask(v value) value {
	v.isMask = true
	return v
}

func (p *program) unary(op token.Token, x value) value {
	switch {
	case x.pair != nil:
		return complexOf(p.unary(op, x.pair[0]), p.unary(op, x.pair[1]))
	case op == token.NOT:
		return p.operate(token.NEQ, x, truth(true))
	case op == token.XOR:
		return p.binary("VPXOR", x, number(-1))
	case x.isConstant():
		x.constant, x.bits = -x.constant, -x.bits
		return x
	case x.lane.isFloat:
		return p.binary("VPXOR", x, p.signBit(x.lane))
	}
	return p.operate(token.SUB, number(0), x)
}

func (p *program) signBit(l lane) value { return p.pattern(l, 1<<(8*l.size-1)) }

var (
	bitwise    = map[token.Token]string{token.AND: "VPAND", token.OR: "VPOR", token.XOR: "VPXOR"}
	arithmetic = map[token.Token]string{token.ADD: "ADD", token.SUB: "SUB", token.MUL: "MUL", token.QUO: "DIV"}
	// predicates has those of VCMPPS.
	predicates = map[token.Token]int{token.EQL: 0, token.NEQ: 4, token.LSS: 0x11, token.LEQ: 0x12, token.GEQ: 0x1d, token.GTR: 0x1e}
)

func (p *program) operate(op token.Token, a, b value) value {
	l := p.laneOf(a, b)
	switch {
	case a.pair != nil || b.pair != nil:
		return p.operateOnComplex(op, asComplex(a), asComplex(b))
	case a.isMask:
		return p.logic(op, a, b)
	case a.isConstant() && b.isConstant():
		return fold(op, a, b)
	case bitwise[op] != "":
		return p.binary(bitwise[op], a, b)
	case arithmetic[op] == "" && l.isFloat:
		return asMask(p.binary(fmt.Sprintf("VCMP%s $%#x,", l.suffix(), predicates[op]), a, b))
	case arithmetic[op] == "":
		return p.compareIntegers(op, a, b)
	case l.isFloat:
		return p.binary("V"+arithmetic[op]+l.suffix(), a, b)
	case op == token.MUL:
		return p.multiplyIntegers(p.in(l, a), p.in(l, b))
	case op == token.QUO:
		panic(noVectorForm{})
	}
	return p.binary("VP"+arithmetic[op]+l.suffix(), a, b)
}

func fold(op token.Token, a, b value) value {
	x, y := a.constant, b.constant
	switch {
	case op == token.EQL:
		return truth(x == y)
	case arithmetic[op] == "":
		return map[token.Token]value{token.NEQ: truth(x != y), token.LSS: truth(x < y), token.GTR: truth(x > y), token.LEQ: truth(x <= y), token.GEQ: truth(x >= y)}[op]
	case a.lane == i64 && op != token.QUO:
		return integer(map[token.Token]int64{token.ADD: a.bits + b.bits, token.SUB: a.bits - b.bits, token.MUL: a.bits * b.bits}[op])
	}
	result := number(map[token.Token]float64{token.ADD: x + y, token.SUB: x - y, token.MUL: x * y, token.QUO: x / y}[op])
	if a.lane == f64 || b.lane == f64 {
		result.lane = f64
	}
	return result
}

// logic combines two masks.
func (p *program) logic(op token.Token, a, b value) value {
	if a.isConstant() {
		a, b = b, a
	}
	switch {
	case op == token.EQL:
		return p.logic(token.NEQ, p.logic(token.NEQ, a, b), truth(true))
	case op == token.NEQ && a.isConstant():
		return truth(a.bits != b.bits)
	case op == token.NEQ:
		return asMask(p.binary("VPXOR", a, b))
	case b.isConstant() && (b.bits != 0) == (op == token.LOR):
		return b
	case b.isConstant():
		return a
	case op == token.LOR:
		return asMask(p.binary("VPOR", a, b))
	}
	return asMask(p.binary("VPAND", a, b))
}

func (p *program) compareIntegers(op token.Token, a, b value) value {
	l := p.laneOf(a, b)
	switch op {
	case token.EQL:
		return asMask(p.binary("VPCMPEQ"+l.suffix(), a, b))
	case token.LSS:
		return p.compareIntegers(token.GTR, b, a)
	case token.GTR:
		if l.unsigned {
			a, b = p.binary("VPXOR", p.signBit(l), a), p.binary("VPXOR", p.signBit(l), b)
		}
		return asMask(p.binary("VPCMPGT"+l.suffix(), a, b))
	}
	opposite := map[token.Token]token.Token{token.NEQ: token.EQL, token.LEQ: token.GTR, token.GEQ: token.LSS}[op]
	return p.unary(token.NOT, p.compareIntegers(opposite, a, b))
}

// multiplyIntegers puts together the sizes that have no instruction.
func (p *program) multiplyIntegers(a, b value) value {
	shift := func(instruction string, v value) value { return p.apply(v.lane, instruction+", {0}, {r}", v) }
	switch a.lane.size {
	case 1:
		even := shift("VPSRLW $8", shift("VPSLLW $8", p.binary("VPMULLW", a, b)))
		return p.binary("VPOR", even, shift("VPSLLW $8", p.binary("VPMULLW", shift("VPSRLW $8", a), shift("VPSRLW $8", b))))
	case 8:
		crossed := p.binary("VPADDQ", p.binary("VPMULUDQ", shift("VPSRLQ $32", a), b), p.binary("VPMULUDQ", a, shift("VPSRLQ $32", b)))
		return p.binary("VPADDQ", p.binary("VPMULUDQ", a, b), shift("VPSLLQ $32", crossed))
	}
	return p.binary("VPMULL"+a.lane.suffix(), a, b)
}

func (p *program) where(condition, yes, no value) value {
	if condition.isConstant() {
		return map[bool]value{true: yes, false: no}[condition.bits != 0]
	}
	if yes.pair != nil || no.pair != nil {
		yes, no = asComplex(yes), asComplex(no)
		return complexOf(p.where(condition, yes.pair[0], no.pair[0]), p.where(condition, yes.pair[1], no.pair[1]))
	}
	l, blend := p.laneOf(yes, no, condition), "VBLENDVPS"
	switch {
	case no.isConstant() && math.Float64bits(no.constant) == 0:
		return p.apply(l, "VPAND {1}, {0}, {r}", condition, yes)
	case yes.isConstant() && math.Float64bits(yes.constant) == 0:
		return p.apply(l, "VPANDN {1}, {0}, {r}", condition, no)
	case l.size < 4:
		blend = "VPBLENDVB"
	}
	return p.apply(l, blend+" {0}, {1}, {2}, {r}", condition, yes, no)
}

func (p *program) isNaN(x value) value {
	if x.pair != nil {
		return asMask(p.binary("VCMPPD $3,", x.pair[0], x.pair[1]))
	}
	if l := p.laneOf(x); l.isFloat {
		return asMask(p.binary(fmt.Sprintf("VCMP%s $3,", l.suffix()), x, x))
	}
	return truth(false)
}

func (p *program) abs(x value) value { return p.binary("VPANDN", p.signBit(p.laneOf(x)), x) }

func (p *program) fma(a, b, c value) value {
	l := p.laneOf(a, b, c)
	return p.apply(l, fused+l.suffix(), a, b, c)
}

// polynomial takes the even and the odd powers of a long one apart, which halves the wait for it.
func (p *program) polynomial(x value, fit *ast.CompositeLit) value {
	index := map[bool]int{true: 0, false: 1}[p.single]
	var coefficients []value
	for _, e := range element(fit, index).(*ast.CompositeLit).Elts {
		coefficients = append(coefficients, p.evaluate(e, nil))
	}
	if coefficients == nil {
		panic(noVectorForm{})
	}
	last := len(coefficients) - 1
	sums := []value{coefficients[last], coefficients[last-1]}
	for _, coefficient := range slices.Backward(coefficients[1 : last-1]) {
		sums = []value{sums[1], p.fma(sums[0], p.operate(token.MUL, x, x), coefficient)}
	}
	return p.fma(p.fma(sums[0], x, sums[1]), x, coefficients[0])
}

var roundings = map[string]int{"rint": 0, "floor": 1, "ceil": 2, "trunc": 3}

// intrinsic does the calls of library/intrinsics.go, and conversions.
func (p *program) intrinsic(name string, args []value) (result value, ok bool) {
	x, l := args[0], p.laneOf(args...)
	switch name {
	case "t":
		return p.convert(x, p.lane), true
	case "float64":
		return p.convert(x, f64), true
	case "int64":
		return integer(x.bits), true
	case "complex":
		return complexOf(x, args[1]), true
	case "real", "imag":
		return x.pair[map[string]int{"imag": 1}[name]], true
	case "where", "cwhere":
		return p.where(x, args[1], args[2]), true
	case "leave":
		if p.leaves = true; p.lane.isFloat {
			// A mask that is set is a NaN.
			return p.apply(p.laneOf(args[1], x), "VPOR {1}, {0}, {r}", x, args[1]), true
		}
		p.left = p.logic(token.LOR, p.left, x)
		return args[1], true
	case "greater", "lesser":
		return p.extreme(name == "greater", x, args[1]), true
	case "abs":
		return p.abs(x), true
	case "copysign":
		return p.binary("VPOR", p.abs(p.in(l, x)), p.binary("VPAND", p.signBit(l), args[1])), true
	case "sqrt":
		return p.apply(l, "VSQRT"+l.suffix()+" {0}, {r}", x), true
	case "rint", "floor", "ceil", "trunc":
		return p.apply(l, fmt.Sprintf("VROUND%s $%d, {0}, {r}", l.suffix(), roundings[name]), x), true
	case "isnan", "cisnan":
		return p.isNaN(x), true
	case "isinf":
		if !l.isFloat {
			return truth(false), true
		}
		return p.operate(token.EQL, p.abs(x), number(math.Inf(1))), true
	case "fma":
		return p.fma(x, args[1], args[2]), true
	case "polynomial":
		return p.polynomial(x, args[1].table), true
	case "bits":
		if x.isConstant() {
			return integer(int64(math.Float64bits(x.constant))), true
		}
		return value{lane: i64, parts: x.parts}, true
	case "frombits":
		return value{lane: f64, parts: p.in(i64, x).parts}, true
	case "shl", "shiftdown":
		return p.shift(map[string]string{"shl": "VPSLL", "shiftdown": "VPSRL"}[name], x, args[1]), true
	}
	return value{}, false
}

func (p *program) shift(instruction string, x, count value) value {
	l := x.lane
	switch {
	case l.size >= 2 && count.isConstant():
		return p.apply(l, fmt.Sprintf("%s%s $%d, {0}, {r}", instruction, l.suffix(), count.bits), x)
	case l.size >= 4:
		return p.binary(instruction+"V"+l.suffix(), x, count)
	}
	// The smaller sizes have no instruction, so their even and odd elements go apart as wider ones.
	wide, width := lane{size: 2 * l.size}, number(float64(8*l.size))
	even := func(v value) value { return p.binary("VPAND", p.pattern(wide, 1<<width.bits-1), v) }
	odd := func(v value) value { return p.shift("VPSRL", value{lane: wide, parts: v.parts}, width) }
	count = p.in(l, count)
	evens, odds := p.shift(instruction, even(x), even(count)), p.shift(instruction, odd(x), odd(count))
	return value{lane: l, parts: p.binary("VPOR", even(evens), p.shift("VPSLL", odds, width)).parts}
}

func (p *program) extreme(isMaximum bool, a, b value) value {
	l, name, relation := p.laneOf(a, b), "MIN", token.LSS
	if isMaximum {
		name, relation = "MAX", token.GTR
	}
	switch {
	case l.isFloat:
		return p.binary("V"+name+l.suffix(), a, b)
	case l == i64 && p.set == avx2:
		return p.where(p.operate(relation, a, b), a, b)
	case l.unsigned:
		return p.binary("VP"+name+"U"+l.suffix(), a, b)
	}
	return p.binary("VP"+name+"S"+l.suffix(), a, b)
}
