package vecgen

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"math"
	"strings"
)

// scope holds the variables of a call.
type scope map[string]value

// translate returns the body of a kernel's loop. Two vectors go through it together: more would
// add much code, and spill registers.
func (c *Compiler) translate(k Kernel) *program {
	p := c.translateFor(k, vectorBytes)
	switch {
	case p.outSize < p.lane.size:
		return p // Its narrow results fill whole vectors.
	case p.widens:
		return c.translateFor(k, 2*vectorBytes/f64.size)
	}
	return c.translateFor(k, 2*vectorBytes/p.lane.size)
}

func (c *Compiler) translateFor(k Kernel, step int) *program {
	l := lanes[k.DType]
	p := &program{Compiler: c, kernel: k, lane: l, step: step, known: map[node]*node{}, left: truth(false)}
	if p.inSize = l.size; strings.HasSuffix(k.DType, "Float16") {
		p.inSize = halfSize
	}
	p.outSize = p.inSize
	names := scope{}
	for i, name := range k.Inputs {
		input := value{lane: l}
		for element := 0; element < step; element += vectorBytes / l.size {
			input.parts = append(input.parts, p.load(inputRegisters[i], element))
		}
		names[name] = input
	}
	for i, name := range k.Params {
		suffix := lane{size: l.size}.suffix()
		names[name] = p.spread(l, fmt.Sprintf("VPBROADCAST%s %d(SP), {r}", suffix, 8*i))
	}
	result := p.evaluate(k.Value, names)
	switch {
	case result.isMask:
		p.results, p.outSize = p.bools(result), 1
		return p
	case p.leaves && l.isFloat:
		p.left = p.isNaN(result)
	case p.leaves:
		result = p.where(p.left, integer(math.MinInt64), result)
	}
	p.results = p.stored(result)
	return p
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
		"single": truth(p.lane == f32), "true": truth(true), "false": truth(false),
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
	name := strings.ToLower(callee.(*ast.Ident).Name)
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
			case "int64":
				if p.lane.size < i64.size && !p.lane.isFloat {
					panic(noVectorForm{})
				}
			}
			locals[parameter.Name] = arg
		}
	}
	results := p.run(function.Body.List, locals)
	if wasWidened {
		results[0] = p.convert(results[0], f32)
	}
	return results
}

// run returns nil if the statements don't return.
func (p *program) run(statements []ast.Stmt, names scope) []value {
	for _, statement := range statements {
		switch s := statement.(type) {
		case *ast.ReturnStmt:
			return p.evaluateAll(s.Results, names)
		case *ast.AssignStmt:
			if s.Tok != token.ASSIGN && s.Tok != token.DEFINE {
				panic(fmt.Sprintf("%s can't be compiled", s.Tok))
			}
			for i, v := range p.evaluateAll(s.Rhs, names) {
				names[s.Lhs[i].(*ast.Ident).Name] = v
			}
		case *ast.ExprStmt: // Only scalarOnly has no result.
			panic(noVectorForm{})
		case *ast.IfStmt:
			if p.constantOf(s.Cond, names) == 0 {
				continue
			}
			if results := p.run(s.Body.List, names); results != nil {
				return results
			}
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
		panic("a branch or a loop depends on the elements")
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
