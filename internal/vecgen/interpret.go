package vecgen

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"math"
	"slices"
	"strings"
)

// scope holds the variables of a call.
type scope map[string]value

// translate returns the body of a kernel's loop in AVX2. As a rule two vectors go through it together: more would
// add much code, and spill registers.
func (c *Compiler) translate(k Kernel) *program {
	if strings.HasPrefix(k.DType, "Complex") {
		callComplexFunctions(k.Value)
	}
	p := c.translateFor(k, avx2, avx2.bytes)
	switch {
	case p.outSize < p.lane.size:
		return p // Its narrow results fill whole vectors.
	case p.isComplex():
		return c.translateFor(k, avx2, avx2.bytes/f64.size)
	case p.widens && p.labels <= 2 && len(p.needed()) < 110*p.step/4:
		// A short formula in float64 would spend its time waiting for each link of the chain.
		return c.translateFor(k, avx2, 4*avx2.bytes/f64.size)
	case p.widens:
		return c.translateFor(k, avx2, 2*avx2.bytes/f64.size)
	}
	return c.translateFor(k, avx2, 2*avx2.bytes/p.lane.size)
}

// widened returns the same loop in AVX-512, or nil for a comparison, which waits for memory anyway.
func (p *program) widened() *program {
	if p.givesBools {
		return nil
	}
	if p.widens && len(p.needed()) < 100 {
		return p.translateFor(p.kernel, avx512, 4*p.step) // The extra registers hide more of a short formula's latency.
	}
	return p.translateFor(p.kernel, avx512, 2*p.step)
}

func (c *Compiler) translateFor(k Kernel, set instructionSet, step int) *program {
	l := lanes[k.DType]
	p := &program{Compiler: c, kernel: k, set: set, lane: l, step: step, known: map[node]*node{}, left: truth(false), active: truth(true), single: l == f32}
	p.inSize = cmp.Or(storedSizes[k.DType], l.size)
	p.outSize = p.inSize
	result := p.evaluate(k.Value, p.operands())
	switch {
	case result.isMask:
		p.results, p.outSize, p.givesBools = p.bools(result), 1, true
		return p
	case p.leaves && l.isFloat:
		p.left = p.isNaN(result)
	case p.leaves:
		result = p.where(p.left, integer(math.MinInt64), result)
	}
	p.results = p.stored(result)
	return p
}

// operands returns the kernel's parameters and inputs.
func (p *program) operands() scope {
	names, words := scope{}, 0
	nextNumber := func() value {
		words++
		return p.spread(p.lane, fmt.Sprintf("VPBROADCAST%s %d(SP), {r}", lane{size: p.lane.size}.suffix(), 8*words-8))
	}
	for _, name := range p.kernel.Params {
		if names[name] = nextNumber(); p.isComplex() {
			names[name] = complexOf(names[name], nextNumber())
		}
	}
	for i, name := range p.kernel.Inputs {
		if p.kernel.Numbers>>i&1 != 0 {
			names[name] = nextNumber()
		} else {
			names[name] = p.load(inputRegisters[i])
		}
	}
	p.paramWords = words
	return names
}

func (p *program) evaluate(e ast.Expr, names scope) value {
	switch e := e.(type) {
	case *ast.ParenExpr:
		return p.evaluate(e.X, names)
	case *ast.BasicLit:
		x, _ := constant.Float64Val(constant.MakeFromLiteral(e.Value, e.Kind, 0))
		return number(x)
	case *ast.Ident:
		return p.lookUp(e.Name, names)
	case *ast.CompositeLit:
		return value{table: e}
	case *ast.IndexExpr:
		return p.evaluate(element(p.evaluate(e.X, names).table, int(p.evaluate(e.Index, names).constant)), names)
	case *ast.UnaryExpr:
		return p.unary(e.Op, p.evaluate(e.X, names))
	case *ast.BinaryExpr:
		return p.operate(e.Op, p.evaluate(e.X, names), p.evaluate(e.Y, names))
	case *ast.CallExpr:
		return p.call(e, names)[0]
	}
	panic(fmt.Sprintf("a %T can't be compiled", e))
}

// element returns an item of a literal. A fit that lacks it has no vector form.
func element(list *ast.CompositeLit, index int) ast.Expr {
	if index >= len(list.Elts) {
		panic(noVectorForm{})
	}
	return list.Elts[index]
}

func (p *program) lookUp(name string, names scope) value {
	if v, ok := names[name]; ok {
		return v
	}
	builtIn := scope{
		"single": truth(p.single), "true": truth(true), "false": truth(false),
		"inf": number(math.Inf(1)), "nan": number(math.NaN()),
	}
	if v, ok := builtIn[name]; ok {
		return v
	}
	return p.evaluate(p.globals[name], nil)
}

func (p *program) call(e *ast.CallExpr, names scope) []value {
	callee := e.Fun
	if instance, ok := callee.(*ast.IndexExpr); ok {
		callee = instance.X
	}
	var args []value
	for _, arg := range e.Args {
		args = append(args, p.evaluate(arg, names))
	}
	return p.invoke(strings.ToLower(callee.(*ast.Ident).Name), args)
}

func (p *program) invoke(name string, args []value) []value {
	if result, ok := p.intrinsic(name, args); ok {
		return []value{result}
	}
	function := p.functions[name]
	if function == nil {
		panic(noVectorForm{})
	}
	locals, wasWidened := scope{}, false
	for _, field := range function.Type.Params.List {
		for _, parameter := range field.Names {
			arg := args[len(locals)]
			switch field.Type.(*ast.Ident).Name {
			case "float64":
				wasWidened, arg = wasWidened || arg.lane == f32, p.convert(arg, f64)
			case "complex128":
				arg = asComplex(arg)
			case "int64":
				if p.lane.size < i64.size && !p.lane.isFloat {
					panic(noVectorForm{})
				}
			}
			locals[parameter.Name] = arg
		}
	}
	single := p.single
	results := p.run(function.Body.List, locals)
	if p.single = single; wasWidened {
		results[0] = p.convert(results[0], f32)
	}
	return results
}

// compound has the operator of each assignment that has one.
var compound = map[token.Token]token.Token{token.ADD_ASSIGN: token.ADD, token.SUB_ASSIGN: token.SUB, token.MUL_ASSIGN: token.MUL}

// run returns nil if the statements don't return.
func (p *program) run(statements []ast.Stmt, names scope) []value {
	for place, statement := range statements {
		switch s := statement.(type) {
		case *ast.ReturnStmt:
			return p.evaluateAll(s.Results, names)
		case *ast.AssignStmt:
			for i, v := range p.evaluateAll(s.Rhs, names) {
				name := s.Lhs[i].(*ast.Ident).Name
				if s.Tok != token.ASSIGN && s.Tok != token.DEFINE {
					v = p.operate(compound[s.Tok], names[name], v)
				}
				names[name] = v
			}
		case *ast.ExprStmt: // Only precisely has no result.
			p.single = false
		case *ast.IfStmt:
			_, returns := s.Body.List[len(s.Body.List)-1].(*ast.ReturnStmt)
			switch condition := p.evaluate(s.Cond, names); {
			case s.Else != nil || s.Init != nil:
				panic("only a plain if can be compiled")
			case !condition.isConstant() && returns:
				return p.either(condition, s.Body.List, statements[place+1:], names)
			case !condition.isConstant():
				p.branch(condition, s.Body, names)
			case condition.bits != 0:
				return p.run(slices.Concat(s.Body.List, statements[place+1:]), names)
			}
		case *ast.ForStmt:
			p.loop(s, names)
		case *ast.RangeStmt:
			for i := range int(p.constantOf(s.X, names)) {
				if s.Key != nil {
					names[s.Key.(*ast.Ident).Name] = number(float64(i))
				}
				p.run(s.Body.List, names)
			}
		default:
			panic(fmt.Sprintf("a %T can't be compiled", s))
		}
	}
	return nil
}

func (p *program) constantOf(e ast.Expr, names scope) float64 {
	v := p.evaluate(e, names)
	if !v.isConstant() {
		panic("a range depends on the elements")
	}
	return v.constant
}

func (p *program) evaluateAll(list []ast.Expr, names scope) (values []value) {
	if call, ok := list[0].(*ast.CallExpr); ok && len(list) == 1 {
		return p.call(call, names)
	}
	for _, e := range list {
		values = append(values, p.evaluate(e, names))
	}
	return values
}
