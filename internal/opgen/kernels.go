package main

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"slices"

	"gotensor/internal/signature"
)

func (s *schema) kernels() []*op {
	return slices.DeleteFunc(slices.Clone(s.ops), func(o *op) bool { return o.kind != pointwise })
}

// kernelParams are the numbers that a kernel takes beside its tensors.
func (o *op) kernelParams() []signature.Param {
	return o.paramsWhere(func(p signature.Param) bool { return !p.IsTensor() })
}

// expressions returns a kernel's value for each class of dtype, or "" where it has none.
func (o *op) expressions() (floating, integer, boolean string) {
	if !o.is("integer-only") {
		floating = o.value
	}
	if !o.is("floating") && !o.is("float-only") {
		integer = cmp.Or(o.integer, o.value)
	}
	return floating, integer, o.boolean
}

// keywordCall matches a call of an operator whose name Go reserves. It is parsed with an underscore.
var keywordCall = regexp.MustCompile(`\b(select|var|range)\(`)

func (o *op) parse(text string) ast.Expr {
	tree, err := parser.ParseExpr(keywordCall.ReplaceAllString(text, "${1}_("))
	if err != nil {
		o.fail("has the bad expression %q: %v", text, err)
	}
	return tree
}

// dialect holds what differs between an element's expression in Go and in CUDA C.
type dialect struct {
	input, param func(index int, name string) string
	callPrefix   string
	complement   string
}

var (
	goDialect = dialect{
		input:      func(_ int, name string) string { return variable(name) + "[i]" },
		param:      func(_ int, name string) string { return variable(name) },
		complement: "^",
	}
	complexDialect = dialect{input: goDialect.input, param: goDialect.param, callPrefix: "c"}
	cudaDialect    = dialect{
		input:      func(index int, _ string) string { return fmt.Sprint("in", index) },
		param:      func(index int, _ string) string { return fmt.Sprint("p", index) },
		callPrefix: "gt_",
		complement: "~",
	}
	cudaComplexDialect = dialect{input: cudaDialect.input, param: cudaDialect.param, callPrefix: "c_"}
)

// element translates a value expression, adding the parameters that it reads to used.
func (d dialect) element(o *op, e ast.Expr, used map[string]bool) string {
	whole := func(e ast.Expr) string { return d.element(o, e, used) }
	// The two languages rank their operators differently.
	operand := func(e ast.Expr) string {
		if _, binary := ast.Unparen(e).(*ast.BinaryExpr); binary {
			return "(" + whole(e) + ")"
		}
		return whole(e)
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.BasicLit:
		return "T(" + e.Value + ")"
	case *ast.Ident:
		used[e.Name] = true
		named := func(p signature.Param) bool { return p.Name == e.Name }
		if i := slices.IndexFunc(o.tensors(), named); i >= 0 {
			return d.input(i, e.Name)
		}
		if i := slices.IndexFunc(o.kernelParams(), named); i >= 0 {
			return d.param(i, e.Name)
		}
		o.fail("uses the unknown name %s in its value", e.Name)
	case *ast.UnaryExpr:
		if e.Op == token.XOR {
			return d.complement + operand(e.X)
		}
		return e.Op.String() + operand(e.X)
	case *ast.BinaryExpr:
		return operand(e.X) + " " + e.Op.String() + " " + operand(e.Y)
	case *ast.CallExpr:
		return fmt.Sprintf("%s%s(%s)", d.callPrefix, e.Fun, joinEach(e.Args, whole))
	}
	o.fail("has a %T in its value, which a kernel can't", e)
	return ""
}

func kernelConstants(s *schema) []byte {
	var w source
	w.line("// The pointwise kernels of the operator schema.\nconst (\n_ Kernel = KernelCopy + iota")
	for _, o := range s.kernels() {
		w.line("%s", o.kernelName())
	}
	w.line(")\n\nvar kernelNames = [...]string{\n\"copy\",")
	for _, o := range s.kernels() {
		w.line("%q,", o.key())
	}
	w.line("}")
	return w.goFile("device")
}

func cpuLoops(s *schema) []byte {
	var table, loops source
	table.line("var loops = [...]loopSet{")
	for _, o := range s.kernels() {
		name := lowerCamel(o.key())
		floating, integer, boolean := o.expressions()
		table.line("device.%s: {", o.kernelName())
		if floating != "" {
			constraint := "floating"
			if integer == floating {
				constraint = "element"
			}
			loops.loop(o, name+"Loop", constraint, floating)
			table.line("float32: %sLoop[float32],\nfloat64: %[1]sLoop[float64],", name)
		}
		if integer == floating {
			table.line("int64: %sLoop[int64],\nuint64: %[1]sLoop[uint64],", name)
		} else if integer != "" {
			loops.loop(o, name+"IntegerLoop", "integer", integer)
			table.line("int64: %sIntegerLoop[int64],\nuint64: %[1]sIntegerLoop[uint64],", name)
		}
		if boolean != "" {
			loops.loop(o, name+"BoolLoop", "int64", boolean)
			table.line("bool: %sBoolLoop,", name)
		}
		if o.complex != "" {
			loops.loop(o, name+"ComplexLoop", "complex128", o.complex)
			table.line("complex128: %sComplexLoop,", name)
		}
		for _, rule := range []string{"predicate", "lengthy"} {
			if o.is(rule) {
				table.line("%s: true,", rule)
			}
		}
		table.line("},")
	}
	table.line("}\n\n%s", loops.String())
	return table.goFile("cpu", "unsafe", "", "gotensor/engine/device")
}

// loop writes a function over the types of a constraint, or over int64 or complex128 alone.
func (w *source) loop(o *op, name, constraint, value string) {
	used, language, readParam := map[string]bool{}, goDialect, "param[T](b.params[%d])"
	if constraint == "complex128" {
		language, readParam = complexDialect, "b.params[%d].Complex()"
	}
	element, result := language.element(o, o.parse(value), used), "T"
	if o.is("predicate") {
		result = "bool"
	}
	if constraint == "int64" || constraint == "complex128" {
		w.line("func %s(b block) {\ntype T = %s", name, constraint)
	} else {
		w.line("func %s[T %s](b block) {", name, constraint)
	}
	w.line("out := unsafe.Slice((*%s)(b.out), b.n)", result)
	for i, p := range o.tensors() {
		if used[p.Name] {
			w.line("%s := unsafe.Slice((*T)(b.in[%d]), len(out))", variable(p.Name), i)
		}
	}
	for i, p := range o.kernelParams() {
		if used[p.Name] {
			w.line("%s := "+readParam, variable(p.Name), i)
		}
	}
	w.line("for i := range out {\nout[i] = %s\n}\n}\n", element)
}

func cudaExpressions(s *schema) []byte {
	var w source
	w.line("var expressions = [...]expression{")
	for _, o := range s.kernels() {
		w.line("device.%s: {", o.kernelName())
		w.line("name: %q, inputs: %d, params: %d, predicate: %t,",
			o.key(), len(o.tensors()), len(o.kernelParams()), o.is("predicate"))
		floating, integer, boolean := o.expressions()
		if o.is("host") {
			floating, integer, boolean = "", "", ""
		}
		for _, class := range [][2]string{{"floating", floating}, {"integer", integer}, {"boolean", boolean}} {
			if class[1] != "" {
				w.line("%s: %q,", class[0], cudaDialect.element(o, o.parse(class[1]), map[string]bool{}))
			}
		}
		if o.complex != "" {
			w.line("complex: %q,", cudaComplexDialect.element(o, o.parse(o.complex), map[string]bool{}))
		}
		w.line("},")
	}
	w.line("}")
	return w.goFile("cuda", "gotensor/engine/device")
}
