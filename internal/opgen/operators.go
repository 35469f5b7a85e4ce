package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gotensor/internal/signature"
)

// operator writes the Go functions of one schema entry.
type operator struct {
	*source
	*op
	schema *schema
	// backward is nil if the operator has no derivatives of its own.
	backward *backward
}

func goOperators(s *schema) []byte {
	var w source
	for _, o := range s.ops {
		g := operator{source: &w, op: o, schema: s}
		if len(o.derivatives) > 0 {
			g.backward = newBackward(s, o)
		}
		g.write()
	}
	return w.goFile("ops", "slices", "strings", "", "gotensor/engine", "gotensor/engine/device", "gotensor/engine/dtype")
}

func (g operator) write() {
	switch g.kind {
	case pointwise:
		g.writePointwise()
	case mutating:
		g.writeMutating()
	default:
		g.writePlain()
		g.writeInPlaceByAssignment()
	}
	if g.kind != pointwise {
		g.writeOutByAssignment()
	}
	if g.backward != nil {
		g.backward.writeRecorder(g.source)
	}
	g.writeReruns()
}

// hasFreshForm reports whether there is a form that leaves self alone, as all but some mutating ones do.
func (o *op) hasFreshForm() bool {
	return o.kind != mutating || o.has("function") || o.has("method") || o.has("go")
}

// outs are the parameters that the out= form adds.
func (o *op) outs() []signature.Param {
	outs := slices.Clone(o.Results)
	for i := range outs {
		outs[i].Name += "_out"
	}
	return outs
}

func (g operator) open(suffix string) {
	name, params, results := g.goName()+suffix, g.Params, goResults(g.Results)
	switch {
	case suffix == "Out":
		params = slices.Concat(g.outs(), params)
		g.line("// %s is [%s] with the result stored in %s, resized to fit.", name, g.goName(), variables(g.outs()))
	case suffix == "InPlace" && g.hasFreshForm():
		g.line("// %s is [%s] with the result stored in self.", name, g.goName())
	default:
		g.line("// %s: %s", name, g.doc)
	}
	g.line("func %s(s *Scope, %s) %s {", name, goParams(params), results)
}

// enter opens the call, and checks the arguments. A failure is reported under the name.
func (g operator) enter(name string) {
	g.line("call := s.Enter(%q)", name)
	switch required := variables(g.paramsWhere(func(p signature.Param) bool { return p.IsTensor() && !p.Optional })); {
	case required == "" && g.sparse != "":
		g.writeSparse(variable(g.Params[0].Name) + "...")
	case required == "":
	case g.sparse != "":
		g.writeSparse(required)
	case g.is("any-layout"):
		g.line("s.Internal().AnySparse(%s)", required)
	default:
		g.line("engine.Require(%s)", required)
	}
	if g.check != "" {
		g.line("%s", g.formula(g.check))
	}
}

func (g operator) formula(text string) string {
	f := &formula{schema: g.schema, op: g.op}
	code := f.translate(g.parse(text)).code
	for _, statement := range f.captures {
		g.line("%s", statement)
	}
	return code
}

// body returns the code that does the operator's work: its formula, or a call of its Go function.
func (g operator) body() string {
	if g.value != "" {
		return g.formula(g.value)
	}
	if g.is("one-kernel") {
		return g.oneKernel("destination{}")
	}
	return g.invoke(g.implementation(), "")
}

// oneKernel returns the call of a composite's Go function that hands a destination on to a pointwise operator.
func (g operator) oneKernel(target string) string {
	return fmt.Sprintf("%s(s, %s, %s)", g.implementation(), target, variables(g.Params))
}

// writeOneKernelShortcut spares an in-place or out= form its copy, where no gradient is recorded.
func (g operator) writeOneKernelShortcut(target, written string) {
	if g.is("one-kernel") {
		g.line("if engine.Require(self); !mayRecord(s, %s, %s) {", written, variables(g.tensors()))
		g.line("%s\ncall.Leave()\nreturn %s\n}", g.oneKernel(target), written)
	}
}

// leave returns the results, releasing all else that the call made.
func (g operator) leave() {
	switch names := variables(g.Results); g.Results[0].Type {
	case signature.Tensor:
		g.line("call.Leave(%s)", names)
	case signature.Tensors:
		g.line("call.Leave(%s...)", names)
	default:
		g.line("call.Leave()")
	}
	g.line("return %s\n}\n", variables(g.Results))
}

func (g operator) assignResults(code string) {
	if len(g.Results) > 1 {
		g.line("%s = %s", variables(g.Results), code)
	} else {
		g.line("result := %s", code)
	}
}

// invoke returns a call of a function that takes the operator's parameters, with first in place of self.
func (g operator) invoke(function, first string) string {
	args := strings.Split(variables(g.Params), ", ")
	args[0] = cmp.Or(first, args[0])
	return fmt.Sprintf("%s(s, %s)", function, strings.Join(args, ", "))
}

// record writes the making of the node, and returns the code for it.
func (g operator) record(target string) string {
	if g.backward == nil {
		return "nil"
	}
	g.backward.writeRecord(g.source, target)
	return "node"
}

func (g operator) saveResults() {
	if g.backward != nil {
		g.backward.writeSaveResults(g.source)
	}
}

func (g operator) writePointwise() {
	driver := lowerCamel(g.key()) + "To"
	forward := func(suffix, target string) {
		g.open(suffix)
		g.line("return %s(s, %s, %s)\n}\n", driver, target, variables(g.Params))
	}
	forward("", "destination{}")
	if g.has("inplace") {
		forward("InPlace", "inPlace(self)")
	}
	if g.has("out") {
		forward("Out", "outOf(resultOut)")
	}

	g.line("func %s(s *Scope, to destination, %s) *Tensor {", driver, goParams(g.Params))
	g.writeInterception("to")
	g.enter(g.Name)
	node := g.record("to")
	rules := "0"
	if told := slices.DeleteFunc(slices.Clone(g.rules), func(r string) bool { return !slices.Contains(driverRules, r) }); len(told) > 0 {
		rules = strings.ReplaceAll(joinEach(told, func(rule string) string {
			return "rule" + upperCamel(strings.ReplaceAll(rule, "-", "_"))
		}), ", ", "|")
	}
	params := joinEach(g.kernelParams(), func(p signature.Param) string {
		return term{variable(p.Name), p.Type}.as(signature.Param{Type: signature.Scalar})
	})
	g.line("result := to.pointwise(s, %s, device.%s, %s, []*Tensor{%s}, %s)",
		node, g.kernelName(), rules, variables(g.tensors()), params)
	g.saveResults()
	g.leave()
}

func (g operator) writeMutating() {
	g.open("InPlace")
	g.writeInterception("inPlace(self)")
	g.enter(g.Name + "_")
	node := g.record("inPlace(self)")
	begin := "BeginWrite"
	if g.is("fill") {
		begin = "BeginFill"
	}
	g.line("s.%s(self, %s)\ns.SetGradEnabled(false)", begin, node)
	g.line("%s", g.body())
	g.line("s.EndWrite(self, %s)\nresult := self", node)
	g.saveResults()
	g.leave()
	if g.hasFreshForm() {
		g.open("")
		g.line("call := s.Enter(%q)", g.Name)
		g.line("engine.Require(self)")
		clone := "s.Clone(self, engine.ContiguousFormat)"
		if g.is("keeps-strides") {
			clone = "s.Clone(self, engine.PreserveFormat)"
		} else if g.is("overwrites") {
			clone = "toOverwrite(s, self)"
		}
		g.assignResults(g.invoke(g.goName()+"InPlace", clone))
		g.leave()
	}
}

// writePlain writes an operator whose Go function, or formula, returns its results.
func (g operator) writePlain() {
	g.open("")
	g.writeInterception("destination{}")
	g.enter(g.Name)
	g.beginDataRules()
	g.beginEnding()
	node := g.record("destination{}")
	if g.kind == primitive || g.kind == factory {
		g.line("s.SetGradEnabled(false)")
	}
	if g.is("host") {
		g.line("trip := leaveForHost(s, %q, %s)", g.Name, addresses(g.tensors()))
	}
	g.assignResults(g.body())
	if g.is("host") && g.Results[0].IsTensor() {
		g.line("trip.back(s, %s)", addresses(g.Results))
	}
	if g.backward != nil {
		g.line("%s.Attach(%s)", node, variables(g.Results))
		g.saveResults()
	} else if g.node != "" {
		g.line("call.Internal().NameNode(%s, %q)", variable(g.Results[0].Name), g.node)
	}
	g.finishEnding()
	g.finishDataRules()
	if g.param("options").Type == signature.Options {
		g.line("finishFactory(result, options)")
	}
	g.leave()
}

func (g operator) writeInPlaceByAssignment() {
	if !g.has("inplace") {
		return
	}
	g.open("InPlace")
	g.line("call := s.Enter(%q)", g.Name+"_")
	if g.kind == view {
		g.line("s.Internal().Become(self, %s)", g.invoke(g.goName(), ""))
	} else {
		if g.is("writes-directly") {
			g.line("if engine.Require(%s); !mayRecord(s, %[1]s) {", variables(g.tensors()))
			g.line("s.BeginWrite(self, nil)\n%s\ns.EndWrite(self, nil)", g.invoke(lowerCamel(g.key())+"Directly", ""))
			g.line("call.Leave()\nreturn self\n}")
		}
		g.writeOneKernelShortcut("inPlace(self)", "self")
		// An operator that returns its input has nothing to write.
		g.line("unchanged := stable(s, %s)", variables(g.tensors()))
		g.line("if result := %s; result != unchanged {\nassign(s, self, result)\n}", g.invoke(g.goName(), "unchanged"))
	}
	g.line("call.Leave()\nreturn self\n}\n")
}

func (g operator) writeOutByAssignment() {
	if !g.has("out") {
		return
	}
	g.open("Out")
	g.line("call := s.Enter(%q)\nengine.Require(%s)", g.Name, variables(g.outs()))
	g.writeOneKernelShortcut("outOf(resultOut)", "resultOut")
	if g.param("options").Type == signature.Options {
		g.line("asked := options\noptions = optionsOf(resultOut, options)")
	} else if p := g.param("dtype"); p.Optional {
		g.line("dtypeArg = dtypeArg.Or(%s.DType())", variable(g.outs()[0].Name))
	}
	g.assignResults(g.invoke(g.goName(), ""))
	for i, out := range g.outs() {
		store := "store"
		if g.Results[i].Name == "indices" || g.is("exact") {
			store = "storeExactly"
		}
		g.line("%s(s, %s, %s)", store, variable(out.Name), variable(g.Results[i].Name))
	}
	if g.param("options").Type == signature.Options {
		g.line("finishFactory(resultOut, asked)")
	}
	g.line("call.Leave()\nreturn %s\n}\n", variables(g.outs()))
}
