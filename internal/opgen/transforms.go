package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gotensor/internal/signature"
)

// The lines that say how an operator runs under a transform, and what the profiler calls it.
const (
	batchRule    = "batch"    // batch RULE OPS...: the Go function batchRULE takes the call
	batchFormula = "batch-as" // batch-as OP FORMULA: under vmap, the formula stands for the operator
	tangentLine  = "tangent"  // tangent OP PARAM FORMULA: what PARAM's tangent adds to the first result's
	linearLine   = "linear"   // linear OPS...: the result's tangent is the operator applied to the tangents
	profiledLine = "profiled" // profiled NAME OPS...: the profiler's name for private operators
)

var transformWords = []string{batchRule, batchFormula, tangentLine, linearLine, profiledLine}

// transformRules is what such lines say of one operator.
type transformRules struct {
	batch, batchFormula, profiled string
	tangents                      map[string]string
	linear                        bool
}

func (s *schema) addTransformRule(way string, words []string) {
	find := func(key string) *op {
		if s.byKey[key] == nil || s.byKey[key].kind == view {
			fail("a %s line names %s, which is a view or no operator", way, key)
		}
		return s.byKey[key]
	}
	once := func(o *op, field *string, text string) {
		if *field != "" {
			o.fail("has two %s lines", way)
		}
		*field = text
	}
	if len(words) < 2 && way != linearLine {
		fail("a %s line is incomplete", way)
	}
	switch way {
	case batchRule:
		for _, key := range words[1:] {
			once(find(key), &find(key).transforms.batch, "batch"+upperCamel(words[0]))
		}
	case profiledLine:
		for _, key := range words[1:] {
			once(find(key), &find(key).transforms.profiled, words[0])
		}
	case batchFormula:
		once(find(words[0]), &find(words[0]).transforms.batchFormula, strings.Join(words[1:], " "))
	case linearLine:
		for _, key := range words {
			find(key).transforms.linear = true
		}
	case tangentLine:
		o := find(words[0])
		if o.derivatives[words[1]] == "" {
			o.fail("has a tangent line for %q, which has no gradient", words[1])
		}
		if o.transforms.tangents == nil {
			o.transforms.tangents = map[string]string{}
		}
		o.transforms.tangents[words[1]] = strings.Join(words[2:], " ")
	}
}

// draws reports whether the operator's own code draws random numbers.
func (o *op) draws() bool {
	return o.kind != composite && len(o.paramsWhere(func(p signature.Param) bool { return p.Type == signature.Generator })) > 0
}

func (o *op) returnsTensors() bool {
	return o.Results[0].IsTensor() || o.Results[0].Type == signature.Tensors
}

// writeInterception writes the branch that hands a call to a transform or the profiler. It copies the lists
// and strings that it boxes, so that a plain call's stay on the stack.
func (g operator) writeInterception(target string) {
	if !g.returnsTensors() {
		return
	}
	tensors := variables(g.tensors())
	if lists := g.paramsWhere(func(p signature.Param) bool { return p.Type == signature.Tensors }); g.kind == view {
		tensors = ""
	} else if len(lists) > 0 {
		tensors = fmt.Sprintf("slices.Concat(%s, []*Tensor{%s})...", variables(lists), tensors)
	}
	boxed := joinEach(g.Params, func(p signature.Param) string {
		switch name, typ := variable(p.Name), goType(p); {
		case typ[0] == '[':
			return "slices.Clone(" + name + ")"
		case typ == "string":
			return "strings.Clone(" + name + ")"
		case typ == "*int" || typ == "*float64":
			return "copyOf(" + name + ")"
		default:
			return name
		}
	})
	g.line("if engine.InternalWatching() && s.Internal().Intercepts(%t, %s) {", g.draws(), tensors)
	code := fmt.Sprintf("intercept(s, op%s, %s, %s)", upperCamel(g.key()), target, boxed)
	switch {
	case g.Results[0].Type == signature.Tensors:
		g.line("return %s\n}", code)
	case len(g.Results) == 1:
		g.line("return %s[0]\n}", code)
	default:
		g.line("r := %s\nreturn %s\n}", code, indexed("r[%d]", len(g.Results)))
	}
}

func indexed(format string, count int) string {
	texts := make([]string, count)
	for i := range texts {
		texts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(texts, ", ")
}

// transformTable returns the file that describes each operator to the transforms.
func transformTable(s *schema) []byte {
	var w source
	ops := slices.DeleteFunc(slices.Clone(s.ops), func(o *op) bool { return !o.returnsTensors() })
	w.line("// The operators' places in operatorTable.\nconst (")
	for i, o := range ops {
		w.line("op%s = %d", upperCamel(o.key()), i)
	}
	w.line(")\n\nvar operatorTable = [...]operator{")
	for _, o := range ops {
		operator{source: &w, op: o, schema: s}.writeDescription()
	}
	w.line("}")
	return w.goFile("ops", "gotensor/engine", "gotensor/engine/dtype")
}

func (o *op) unboxed() string {
	texts := make([]string, len(o.Params))
	for i, p := range o.Params {
		texts[i] = fmt.Sprintf("a[%d].(%s)", i, goType(p))
	}
	return strings.Join(texts, ", ")
}

func (g operator) writeDescription() {
	rules, kind, function := g.transforms, g.kind, g.goName()+"(s, "
	hasOwnNode := kind == composite && rules.batch != ""
	switch {
	case hasOwnNode:
		kind = primitive
	case kind == pointwise:
		function, rules.batch = lowerCamel(g.key())+"To(s, to, ", "batchPointwise"
	case kind == mutating:
		function = g.goName() + "InPlace(s, "
	}
	if g.draws() {
		rules.batch = "batchRandom"
	}
	g.line("{\nname: %q, kind: kind%s, params: %q,", g.Name, upperCamel(kind), joinEach(g.Params, func(p signature.Param) string { return p.Name }))
	if len(g.forms) > 0 && !g.is("internal") || rules.profiled != "" {
		g.line("profiled: %q,", cmp.Or(rules.profiled, g.Name))
	}
	code := function + g.unboxed() + ")"
	if g.Results[0].Type != signature.Tensors {
		code = "listOf(" + code + ")"
	}
	g.line("run: func(s *Scope, to destination, a []any) []*Tensor { return %s },", code)
	for field, on := range []bool{g.draws(), rules.linear, g.is("wirtinger")} {
		if on {
			g.line("%s: true,", []string{"draws", "linear", "wirtinger"}[field])
		}
	}
	if rules.batch != "" {
		g.line("batch: %s,", rules.batch)
	}
	if rules.batchFormula != "" {
		g.line("batchAs: func(s *Scope, a []any) *Tensor {")
		g.writeFormula(rules.batchFormula)
		g.line("},")
	}
	if hasOwnNode {
		g.line("differentiable: %d,", g.maskOf(func(p signature.Param) bool {
			return (p.IsTensor() || p.Type == signature.Tensors) && p.Name != "indices"
		}))
		g.line("record: func(s *Scope, a []any) *engine.Node { return record%s(s, %s) },", upperCamel(g.key()), g.unboxed())
	} else if len(g.derivatives) > 0 && kind != view {
		g.writeDerivatives()
	}
	g.line("},")
}

func (o *op) maskOf(chosen func(signature.Param) bool) (mask int) {
	for i, p := range o.Params {
		if chosen(p) {
			mask |= 1 << i
		}
	}
	return mask
}

func (g operator) writeDerivatives() {
	b, tangents := newBackward(g.schema, g.op), g.transforms.tangents
	g.line("differentiable: %d,", g.maskOf(func(p signature.Param) bool { return g.derivatives[p.Name] != "" }))
	g.line("record: func(s *Scope, a []any) *engine.Node { return %s(s, destination{}, %s) },", b.recorder(), g.unboxed())
	var slots []string
	for slot, name := range b.saved() {
		if i := slices.IndexFunc(g.Results, func(p signature.Param) bool { return p.Name == name }); i >= 0 {
			slots = append(slots, fmt.Sprintf("{%d, %d}", slot, i))
		}
	}
	if slots != nil {
		g.line("savedResults: []savedResult{%s},", strings.Join(slots, ", "))
	}
	if g.kind == pointwise {
		tangents = g.derivatives
	}
	if tangents == nil {
		return
	}
	if len(tangents) != len(g.derivatives) {
		g.fail("needs a tangent line for each parameter that has a gradient, or for none")
	}
	g.line("tangent: func(s *Scope, a []any, r []*Tensor, param int, tangent *Tensor) *Tensor {\nswitch param {")
	for i, p := range g.Params {
		if text := tangents[p.Name]; text != "" {
			g.line("case %d:", i)
			g.writeFormula(text)
		}
	}
	g.line("}\nreturn nil\n},")
}

// writeFormula writes statements that return a formula's value, from the boxed arguments a and the results r.
// In a d line, the tangent takes the gradient's place.
func (g operator) writeFormula(text string) {
	f := &formula{schema: g.schema, op: g.op}
	code := strings.ReplaceAll(f.translate(g.parse(text)).code, "b.Grad(0)", "tangent")
	for i, p := range g.Params {
		isMeasured := slices.ContainsFunc(f.captures, func(line string) bool { return strings.Contains(line, ":= "+variable(p.Name)+".") })
		if isMeasured || slices.Contains(f.names, p.Name) {
			g.line("%s := a[%d].(%s)", variable(p.Name), i, goType(p))
		}
	}
	for i, p := range g.Results {
		if slices.Contains(f.names, p.Name) {
			g.line("%s := r[%d]", variable(p.Name), i)
		}
	}
	for _, statement := range f.captures {
		g.line("%s", statement)
	}
	g.line("return %s", code)
}
