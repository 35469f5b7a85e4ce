package main

import (
	"fmt"
	"slices"
	"strings"

	"gotensor/internal/signature"
)

// factoryParams are what an Options parameter stands for in Python. call.options reads them in this order.
var factoryParams = must(signature.Parse("options(*, DType? dtype=None, Layout? layout=None, " +
	"Device? device=None, bool requires_grad=False, bool? pin_memory=False) -> None")).Params

var accessors = map[signature.Type]string{
	signature.Tensor: "tensor", signature.Operand: "tensor", signature.Tensors: "tensors",
	signature.Scalar: "scalar", signature.Int: "int", signature.Ints: "ints", signature.Floats: "floats", signature.Float: "float",
	signature.Bool: "bool", signature.Str: "str", signature.DType: "dtype", signature.Device: "device",
	signature.MemoryFormat: "memoryFormat", signature.Generator: "generator", signature.Options: "options",
}

func bindingTable(s *schema) []byte {
	var w source
	w.line("var operatorEntries = []entry{")
	for _, o := range s.ops {
		orders := [][]signature.Param{o.Params}
		for _, text := range o.reordered {
			orders = append(orders, must(signature.Parse(o.Name+text+" -> Tensor")).Params)
		}
		for _, params := range orders {
			w.entries(o, params)
		}
	}
	w.line("}")
	return w.goFile("bind", "gotensor/engine", "gotensor/engine/dtype", "gotensor/engine/ops")
}

func (w *source) entries(o *op, params []signature.Param) {
	var exposed []signature.Param
	for _, p := range params {
		if p.Type == signature.Options {
			exposed = append(exposed, factoryParams...)
		} else {
			exposed = append(exposed, p)
		}
	}
	results := string(o.Results[0].Type)
	if len(o.Results) > 1 {
		results = "(" + signature.List(o.Results) + ")"
	}
	open := func(forms []string, suffix, doc string) {
		w.line("{\nforms: %s,", strings.Join(forms, "|"))
		w.line("signature: %q,", fmt.Sprintf("%s%s(%s) -> %s", o.Name, suffix, signature.List(exposed), results))
		if len(o.aliases) > 0 {
			w.line("aliases: %q,", strings.Join(o.aliases, suffix+" ")+suffix)
		}
		w.line("doc: %q,", doc)
	}
	run := func(field, suffix, outs string) {
		returner := "return" + upperCamel(accessors[o.Results[0].Type])
		if len(o.Results) > 1 {
			returner = "returnNamed"
		}
		w.line("%s: func(c *call) { c.%s(ops.%s(c.scope, %s%s)) },",
			field, returner, o.goName()+suffix, outs, arguments(o, exposed))
	}

	if forms := o.among(slices.Clone(pythonForms)...); len(forms) > 0 {
		open(forms, "", o.doc)
		if o.autocast != nil {
			w.line("autocast: %s,", o.autocastLiteral())
		}
		run("run", "", "")
		if o.has("out") {
			var outs strings.Builder
			for i := range o.Results {
				fmt.Fprintf(&outs, "c.out(%d), ", i)
			}
			run("runOut", "Out", outs.String())
		}
		w.line("},")
	}
	if forms := o.inPlaceForms(); o.has("inplace") && len(forms) > 0 {
		doc := o.doc
		if o.hasFreshForm() {
			doc = fmt.Sprintf("Like %s, with the result stored in self.", o.Name)
		}
		open(forms, "_", doc)
		run("run", "InPlace", "")
		w.line("},")
	}
}

func (o *op) among(forms ...string) []string {
	return slices.DeleteFunc(forms, func(form string) bool { return !o.has(form) })
}

// inPlaceForms says where Python finds the in-place form.
func (o *op) inPlaceForms() []string {
	forms := o.among("functional")
	if o.has("method") || o.kind == mutating || len(o.among("function", "functional")) == 0 {
		forms = append(forms, "method")
	}
	if o.has("inplace-function") {
		forms = append(forms, "function")
	}
	return forms
}

// arguments reads each Go parameter from its place among the Python ones, or gives its default.
func arguments(o *op, exposed []signature.Param) string {
	return joinEach(o.Params, func(p signature.Param) string {
		name, accessor := p.Name, accessors[p.Type]
		if p.Type == signature.Options {
			name = factoryParams[0].Name
		} else if typ := goType(p); typ == "*int" || typ == "*float64" {
			accessor = "optional" + upperCamel(accessor)
		}
		at := slices.IndexFunc(exposed, func(e signature.Param) bool { return e.Name == name })
		if at < 0 {
			return goDefault(p)
		}
		return fmt.Sprintf("c.%s(%d)", accessor, at)
	})
}
