package main

import (
	"fmt"
	"slices"
	"strings"

	"gotensor/internal/signature"
)

// The lines that say what an operator's gradients are once an argument has been given other data.
const (
	followsData = "follows-data" // follows-data OP PARAMS... [if CONDITION] [as FORMULA]
	refusesData = "refuses-data" // refuses-data OP PARAMS... [if CONDITION]
)

// dataRule is what such a line says.
type dataRule struct {
	refuses            bool
	watched            []string
	condition, formula string
}

func (s *schema) addDataRule(way string, words []string) {
	rule, text := dataRule{refuses: way == refusesData}, strings.Join(words, " ")
	text, rule.formula, _ = strings.Cut(text, " as ")
	text, rule.condition, _ = strings.Cut(text, " if ")
	if words = strings.Fields(text); len(words) < 2 || s.byKey[words[0]] == nil {
		fail("a %s line needs an operator and its parameters, got %q", way, text)
	}
	o := s.byKey[words[0]]
	if o.kind != composite && o.kind != primitive || !rule.refuses && len(o.Results) > 1 {
		o.fail("can't have a %s line", way)
	}
	for _, name := range words[1:] {
		if !o.param(name).IsTensor() {
			o.fail("has no tensor %q for its %s line", name, way)
		}
	}
	rule.watched = words[1:]
	o.dataRules = append(o.dataRules, rule)
}

// inputs returns the operator's tensors, the watched ones first. A refusal needs no others.
func (r dataRule) inputs(o *op) []signature.Param {
	watched := o.paramsWhere(func(p signature.Param) bool { return slices.Contains(r.watched, p.Name) })
	if r.refuses {
		return watched
	}
	return append(watched, o.paramsWhere(func(p signature.Param) bool { return p.IsTensor() && !slices.Contains(r.watched, p.Name) })...)
}

// beginDataRules writes what comes before the operator's steps, which may replace its parameters.
func (g operator) beginDataRules() {
	for i, r := range g.dataRules {
		condition := fmt.Sprintf("s.Tracks(%s)", variables(g.tensors()))
		if r.condition != "" {
			condition += " && (" + r.condition + ")"
		}
		g.line("var watch%d *dataWatch\nif %s {", i, condition)
		g.line("watch%d = watchData(s, %d, %s)\n}", i, len(r.watched), variables(r.inputs(g.op)))
	}
	for i := 0; g.kind == composite && i < len(g.savesData); i++ {
		g.line("%s = s.Internal().WithPresentData(%[1]s)", variable(g.savesData[i]))
	}
}

func (g operator) finishDataRules() {
	for i, r := range g.dataRules {
		if g.line("if watch%d != nil {", i); r.refuses {
			g.line("watch%d.refuse(s, %s)\n}", i, addresses(g.Results))
			continue
		}
		g.line("result = watch%d.follow(s, result, %t, %s(%s))\n}", i, r.formula != "", g.rerunName(i), variables(g.settings()))
	}
}

func (g operator) rerunName(rule int) string {
	return fmt.Sprintf("rerun%s%d", upperCamel(g.key()), rule)
}

// settings returns the parameters that are not tensors.
func (o *op) settings() []signature.Param {
	return o.paramsWhere(func(p signature.Param) bool { return !p.IsTensor() })
}

// writeReruns writes a function for each follows-data line, which makes what the backward step
// differentiates.
func (g operator) writeReruns() {
	for i, r := range g.dataRules {
		if r.refuses {
			continue
		}
		g.line("func %s(%s) rerun {", g.rerunName(i), goParams(g.settings()))
		for _, p := range g.settings() {
			g.keepParam(p)
		}
		g.line("return func(s *Scope, now, old []*Tensor, result *Tensor) *Tensor {")
		f, code := &formula{schema: g.schema, op: g.op}, g.invoke(g.goName(), "")
		if r.formula != "" {
			code = f.translate(g.parse(r.formula)).code
		}
		for k, p := range r.inputs(g.op) {
			if r.formula == "" || slices.Contains(f.names, p.Name) {
				g.line("%s := now[%d]", variable(p.Name), k)
			}
			if slices.Contains(f.names, "old_"+p.Name) {
				g.line("%s := old[%d]", variable("old_"+p.Name), k)
			}
		}
		g.line("return %s\n}\n}\n", code)
	}
}

// keepParam copies a list or a string, since the caller's may not outlast the call.
func (w *source) keepParam(p signature.Param) {
	switch p.Type {
	case signature.Ints, signature.Floats:
		w.line("%s = slices.Clone(%[1]s)", variable(p.Name))
	case signature.Str:
		w.line("%s = strings.Clone(%[1]s)", variable(p.Name))
	case signature.Int, signature.Float:
		if p.Optional {
			w.line("%s = copyOf(%[1]s)", variable(p.Name))
		}
	}
}
