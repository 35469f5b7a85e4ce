package vecgen

import (
	"fmt"
	"go/ast"
	"go/token"
	"strings"
)

// A complex kernel calculates in float64, with a vector of real parts and one of imaginary parts. Their
// elements are in an order (0, 2, 1, 3 in AVX2) that needs no moves between the 16-byte parts of a register.

func (p *program) isComplex() bool { return strings.HasPrefix(p.kernel.DType, "Complex") }

func complexOf(re, im value) value { return value{pair: []value{re, im}} }

func asComplex(v value) value {
	if v.pair != nil {
		return v
	}
	return complexOf(v, number(0))
}

// callComplexFunctions gives the functions in an expression their prefix.
func callComplexFunctions(e ast.Expr) {
	ast.Inspect(e, func(n ast.Node) bool {
		if call, ok := n.(*ast.CallExpr); ok {
			call.Fun = ast.NewIdent("c" + call.Fun.(*ast.Ident).Name)
		}
		return true
	})
}

func (p *program) unpack(a, b value) (low, high value) {
	return p.binary("VUNPCKLPD", a, b), p.binary("VUNPCKHPD", a, b)
}

func (p *program) loadComplex(register string) value {
	instruction, halves := "VMOVUPS", []value{{lane: f64}, {lane: f64}}
	if p.kernel.DType == "Complex64" {
		instruction = "VCVTPS2PD"
	}
	each := p.set.bytes / (2 * f64.size)
	for i := range p.step / each {
		halves[i%2].parts = append(halves[i%2].parts, p.node(fmt.Sprintf("%s %d(%s), {r}", instruction, each*i*p.inSize, register)))
	}
	return complexOf(p.unpack(halves[0], halves[1]))
}

func (p *program) storedComplex(z value) []*node {
	low, high := p.unpack(z.pair[0], z.pair[1])
	all := value{lane: f64}
	for i := range low.parts {
		all.parts = append(all.parts, low.parts[i], high.parts[i])
	}
	if p.kernel.DType == "Complex64" {
		all = p.convert(all, f32)
	}
	return all.parts
}

func (p *program) operateOnComplex(op token.Token, x, y value) value {
	a, b, c, d := x.pair[0], x.pair[1], y.pair[0], y.pair[1]
	switch op {
	case token.MUL:
		product := func(a, b value) value { return p.operate(token.MUL, a, b) }
		return complexOf(p.operate(token.SUB, product(a, c), product(b, d)), p.operate(token.ADD, product(a, d), product(b, c)))
	case token.QUO:
		return p.invoke("cquotient", []value{x, y})[0]
	case token.EQL:
		return p.logic(token.LAND, p.operate(op, a, c), p.operate(op, b, d))
	case token.NEQ:
		return p.logic(token.LOR, p.operate(op, a, c), p.operate(op, b, d))
	}
	return complexOf(p.operate(op, a, c), p.operate(op, b, d))
}
