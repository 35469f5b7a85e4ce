package main

import (
	"fmt"
	"slices"
	"strings"

	"gotensor/internal/signature"
)

// backward is the translated derivatives of an operator.
type backward struct {
	op *op
	// inputs are the parameters that have a derivative, in the order of the node's edges.
	inputs    []signature.Param
	gradients []term
	formulas  []*formula
}

func newBackward(s *schema, o *op) *backward {
	b := &backward{op: o, inputs: o.paramsWhere(func(p signature.Param) bool { return o.derivatives[p.Name] != "" })}
	for _, p := range b.inputs {
		f := &formula{schema: s, op: o}
		b.gradients = append(b.gradients, f.translate(o.parse(o.derivatives[p.Name])))
		b.formulas = append(b.formulas, f)
	}
	return b
}

func (b *backward) recorder() string { return "record" + upperCamel(b.op.key()) }

// neededIf returns the condition under which a gradient reads a value, or "" if none does.
func (b *backward) neededIf(name string) string {
	var tests []string
	for i, f := range b.formulas {
		if slices.Contains(f.names, name) {
			tests = append(tests, fmt.Sprintf("node.Needs(%d)", i))
		}
	}
	return strings.Join(tests, " || ")
}

// saved lists the tensors that any gradient reads. A tensor's position is its slot in the node.
func (b *backward) saved() []string {
	var names []string
	for _, p := range slices.Concat(b.op.Params, b.op.Results) {
		if p.IsTensor() && b.neededIf(p.Name) != "" {
			names = append(names, p.Name)
		}
	}
	return names
}

// writeRecorder writes the function that makes the operator's node and saves its inputs.
func (b *backward) writeRecorder(w *source) {
	w.line("func %s(s *Scope, to destination, %s) *engine.Node {", b.recorder(), goParams(b.op.Params))
	w.line("node := s.NewNode(%q, %s)", b.op.nodeName(), variables(b.inputs))
	// Conjugate views of what was saved cost nothing, unlike conjugating the gradient on its way in and out.
	conjugatesSaved := b.op.complex != "" && !b.op.is("wirtinger") && !b.op.is("branch-cut")
	if b.op.kind != view && !b.op.is("wirtinger") && !conjugatesSaved {
		w.line("node.Holomorphic = true")
	}
	for slot, name := range b.saved() {
		save := "Save"
		if slices.Contains(b.op.savesData, name) {
			save = "Internal().SaveData"
		}
		if b.op.param(name).IsTensor() {
			w.line("if %s {\nnode.%s(%d, to.before(s, %s))\n}", b.neededIf(name), save, slot, variable(name))
		}
	}
	for _, p := range b.op.Params {
		if b.neededIf(p.Name) != "" {
			w.keepParam(p)
		}
		if conjugatesSaved && p.Type == signature.Scalar {
			w.line("%s = conjugatedScalar(%[1]s)", variable(p.Name))
		}
	}
	var captures []string
	for _, f := range b.formulas {
		captures = append(captures, f.captures...)
	}
	slices.Sort(captures)
	for _, statement := range slices.Compact(captures) {
		w.line("%s", statement)
	}
	w.line("node.Backward = func(s *Scope, b *engine.Backward) {")
	for i, f := range b.formulas {
		w.line("if b.Needs(%d) {", i)
		for slot, name := range b.saved() {
			if slices.Contains(f.names, name) && conjugatesSaved {
				w.line("%s := conjugated(s, b.Saved(%d))", variable(name), slot)
			} else if slices.Contains(f.names, name) {
				w.line("%s := b.Saved(%d)", variable(name), slot)
			}
		}
		w.line("b.Set(%d, %s)\n}", i, b.gradients[i].code)
	}
	w.line("}\nreturn node\n}\n")
}

// writeRecord writes the statements that define node, which is nil if no gradient is wanted.
func (b *backward) writeRecord(w *source, target string) {
	test := fmt.Sprintf("Tracks(%s)", variables(b.inputs))
	if others := slices.DeleteFunc(b.op.tensors(), func(p signature.Param) bool { return b.op.derivatives[p.Name] != "" }); len(others) > 0 {
		test = fmt.Sprintf("Internal().TracksFirst(%d, %s)", len(b.inputs), variables(slices.Concat(b.inputs, others)))
	}
	w.line("var node *engine.Node\nif s.%s {", test)
	w.line("node = %s(s, %s, %s)\n}", b.recorder(), target, variables(b.op.Params))
}

func (b *backward) writeSaveResults(w *source) {
	for slot, name := range b.saved() {
		if !b.op.param(name).IsTensor() {
			w.line("if node != nil && (%s) {\nnode.Save(%d, %s)\n}", b.neededIf(name), slot, variable(name))
		}
	}
}
