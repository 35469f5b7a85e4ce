package main

import (
	"fmt"
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"gotensor/internal/signature"
)

// term is a piece of Go code with its schema type.
type term struct {
	code string
	typ  signature.Type
}

var binaryOperators = map[token.Token]string{
	token.ADD: "add", token.SUB: "sub", token.MUL: "mul", token.QUO: "div",
	token.EQL: "eq", token.NEQ: "ne", token.LSS: "lt", token.LEQ: "le", token.GTR: "gt", token.GEQ: "ge",
	token.LAND: "logical_and", token.LOR: "logical_or",
}

// attributes are what a formula may ask of a tensor without its values being saved.
var attributes = map[string]term{
	"shape":    {"Shape()", signature.Ints},
	"rank":     {"Rank()", signature.Int},
	"numel":    {"Numel()", signature.Int},
	"dtype":    {"DType()", signature.DType},
	"geometry": {"Geometry()", signature.Object},
}

// formula translates an expression over whole tensors, a derivative or a composite's value,
// into calls of operators. A call of any other name is a call of that Go function.
type formula struct {
	schema *schema
	op     *op
	// names are the parameters and results that it reads.
	names []string
	// captures are the statements that define the attributes that it reads.
	captures []string
}

func (f *formula) translate(e ast.Expr) term {
	switch e := ast.Unparen(e).(type) {
	case *ast.BasicLit:
		types := map[token.Token]signature.Type{token.INT: signature.Int, token.FLOAT: signature.Float}
		if typ, ok := types[e.Kind]; ok {
			return term{e.Value, typ}
		}
		return term{e.Value, signature.Str}
	case *ast.Ident:
		return f.name(e.Name)
	case *ast.SelectorExpr:
		if call, ok := e.X.(*ast.CallExpr); ok && (e.Sel.Name == "values" || e.Sel.Name == "indices") {
			return term{e.Sel.Name + "Of(" + f.translate(call).code + ")", signature.Tensor}
		}
		return f.attribute(fmt.Sprint(e.X), e.Sel.Name)
	case *ast.UnaryExpr:
		x := f.translate(e.X)
		if !x.needsOperators() {
			return term{e.Op.String() + x.code, x.typ}
		}
		return f.call(map[token.Token]string{token.SUB: "neg", token.NOT: "logical_not"}[e.Op], x)
	case *ast.BinaryExpr:
		x, y := f.translate(e.X), f.translate(e.Y)
		if x.needsOperators() || y.needsOperators() {
			return f.call(binaryOperators[e.Op], x, y)
		}
		if y.typ == signature.Float {
			x.typ = y.typ
		}
		return term{fmt.Sprintf("(%s %s %s)", x.code, e.Op, y.code), x.typ}
	case *ast.CallExpr:
		args := make([]term, len(e.Args))
		for i, arg := range e.Args {
			args[i] = f.translate(arg)
		}
		return f.call(strings.TrimSuffix(fmt.Sprint(e.Fun), "_"), args...)
	}
	f.op.fail("has a %T in a formula", e)
	return term{}
}

func (t term) needsOperators() bool { return t.typ == signature.Tensor || t.typ == signature.Scalar }

func (f *formula) name(name string) term {
	switch name {
	case "true", "false":
		return term{name, signature.Bool}
	case "nil":
		return term{name, signature.Object}
	case "tangent":
		return term{name, signature.Tensor}
	case "grad":
		return term{"b.Grad(0)", signature.Tensor}
	}
	for i, result := range f.op.Results {
		if name == "grad_"+result.Name {
			return term{fmt.Sprintf("b.Grad(%d)", i), signature.Tensor}
		}
		if name == "given_"+result.Name {
			return term{fmt.Sprintf("b.Given(%d)", i), signature.Bool}
		}
	}
	if param, isOld := strings.CutPrefix(name, "old_"); isOld && f.op.param(param).IsTensor() {
		f.names = append(f.names, name)
		return term{variable(name), signature.Tensor}
	}
	all := slices.Concat(f.op.Params, f.op.Results)
	i := slices.IndexFunc(all, func(p signature.Param) bool { return p.Name == name })
	if i < 0 {
		f.op.fail("uses the unknown name %s in a formula", name)
	}
	if !slices.Contains(f.names, name) {
		f.names = append(f.names, name)
	}
	switch p := all[i]; {
	case p.IsTensor():
		return term{variable(name), signature.Tensor}
	case strings.HasPrefix(goType(p), "*"):
		return term{variable(name), signature.Object}
	default:
		return term{variable(name), p.Type}
	}
}

func (f *formula) attribute(tensor, name string) term {
	attribute, ok := attributes[name]
	if !ok || !f.op.param(tensor).IsTensor() {
		f.op.fail("uses the unknown attribute %s.%s", tensor, name)
	}
	captured := lowerCamel(tensor + "_" + name)
	statement := fmt.Sprintf("%s := %s.%s", captured, variable(tensor), attribute.code)
	if !slices.Contains(f.captures, statement) {
		f.captures = append(f.captures, statement)
	}
	return term{captured, attribute.typ}
}

func (f *formula) call(name string, args ...term) term {
	codes := []string{"s"}
	callee := f.schema.byKey[name]
	if callee == nil {
		for _, arg := range args {
			codes = append(codes, arg.code)
		}
		return term{name + "(" + strings.Join(codes, ", ") + ")", signature.Tensor}
	}
	if len(args) > len(callee.Params) {
		f.op.fail("passes too many arguments to %s", name)
	}
	for i, p := range callee.Params {
		switch {
		case i < len(args):
			codes = append(codes, args[i].as(p))
		case p.Default == "" && p.Type != signature.Options:
			f.op.fail("calls %s without its argument %s", name, p.Name)
		default:
			codes = append(codes, goDefault(p))
		}
	}
	return term{callee.goName() + "(" + strings.Join(codes, ", ") + ")", signature.Tensor}
}

// as converts a term to a parameter's type.
func (t term) as(p signature.Param) string {
	wrappers := map[signature.Type]string{
		signature.Int: "dtype.Int", signature.Float: "dtype.Float", signature.Bool: "dtype.Truth",
	}
	switch {
	case t.code == "nil":
		return goZero(p)
	case p.IsTensor() && t.typ != signature.Tensor:
		return "s.Number(" + t.as(signature.Param{Type: signature.Scalar}) + ")"
	case p.Type == signature.Scalar && wrappers[t.typ] != "":
		return wrappers[t.typ] + "(" + t.code + ")"
	case p.Type == signature.Ints && t.typ == signature.Int:
		return "[]int{" + strings.Join(slices.Repeat([]string{t.code}, max(p.Repeat, 1)), ", ") + "}"
	case p.Optional && (p.Type == signature.Int || p.Type == signature.Float) && wrappers[t.typ] != "":
		return fmt.Sprintf("new(%s(%s))", goTypes[p.Type], t.code)
	}
	return t.code
}
