package main

import (
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gotensor/internal/signature"
)

// The kinds of operator.
const (
	pointwise = "pointwise" // a kernel generated from the value expression
	composite = "composite" // other operators, which give it its derivatives
	primitive = "primitive" // a Go function that autograd doesn't look into
	mutating  = "mutating"  // a primitive that writes into self
	view      = "view"      // a primitive whose result shares self's memory
	factory   = "factory"   // a primitive with no derivative
)

var (
	knownKinds = []string{pointwise, composite, primitive, mutating, view, factory}
	// namespaces are the forms that put an operator in a module of their name, without it as a prefix.
	namespaces  = []string{"linalg", "fft", "special"}
	pythonForms = slices.Concat([]string{"function", "method", "property", "functional"}, namespaces)
	knownForms  = slices.Concat(pythonForms, []string{"inplace", "inplace-function", "out", "go"})
	// driverRules are those that the driver of pointwise operators is told of.
	driverRules = []string{"floating", "float-only", "integer-only", "no-bool", "predicate", "exact", "host", "real-valued"}
	knownRules  = slices.Concat(driverRules, []string{"fill", "wirtinger", "branch-cut", "any-layout", "lengthy", "keeps-strides", "overwrites", "writes-directly", "one-kernel", "internal"})
)

func isPointwiseRule(rule string) bool {
	return slices.Contains([]string{"floating", "float-only", "integer-only", "no-bool", "predicate", "real-valued", "lengthy"}, rule)
}

// op is one entry of the schema.
type op struct {
	signature.Signature
	place string // the file, for messages
	doc   string
	kind  string
	rules []string
	forms []string
	// aliases are other names, and reordered other Python signatures.
	aliases, reordered []string
	// value is the element's expression, or a composite's; integer, boolean and complex override it.
	value, integer, boolean, complex string
	check                            string
	node                             string
	// savesData names the parameters whose gradients ignore a later assignment to their .data.
	savesData []string
	// dataRules holds its lines from new_data.ops.
	dataRules []dataRule
	// autocast holds the precision that autocast runs it in, by kind of device.
	autocast map[string]string
	// ending says how the operator comes to end in PyTorch's node where a hook looks at that, or is nil.
	ending *ending
	// transforms holds its lines from transforms.ops.
	transforms transformRules
	// sparse says how the operator handles sparse tensors, or is "" if it refuses them.
	sparse string
	// derivatives maps a parameter's name to its gradient's expression.
	derivatives map[string]string
}

type schema struct {
	ops      []*op
	families map[string][]*op
	// byKey finds an operator by its name, with "_overload" appended if it has one.
	byKey map[string]*op
	// routes holds the lines about sparse tensors, which may name the operators of any family.
	routes [][]string
	// endings holds the lines about last nodes, likewise.
	endings [][]string
	// dataLines holds the lines about new data, likewise.
	dataLines [][]string
	// transformLines holds the lines about transforms, likewise.
	transformLines [][]string
}

func readSchema(dir string) *schema {
	s := &schema{families: map[string][]*op{}, byKey: map[string]*op{}}
	for _, path := range must(filepath.Glob(filepath.Join(dir, "*.ops"))) {
		s.add(filepath.Base(path), string(must(os.ReadFile(path))))
	}
	for _, words := range s.routes {
		s.route(words[0], words[1:])
	}
	for _, words := range s.endings {
		s.addEnding(words[0], words[1:])
	}
	for _, words := range s.dataLines {
		s.addDataRule(words[0], words[1:])
	}
	for _, words := range s.transformLines {
		s.addTransformRule(words[0], words[1:])
	}
	return s
}

func (s *schema) add(file, text string) {
	family := strings.TrimSuffix(file, ".ops")
	for _, o := range s.parseOps(file, text) {
		if s.byKey[o.key()] != nil {
			o.fail("is defined twice")
		}
		s.byKey[o.key()] = o
		s.ops = append(s.ops, o)
		s.families[family] = append(s.families[family], o)
	}
}

func (s *schema) parseOps(file, text string) []*op {
	var ops []*op
	// A line indented by more than two spaces continues the one before.
	for line := range strings.Lines(strings.ReplaceAll(text, "\n   ", " ")) {
		words := strings.Fields(line)
		switch {
		case len(words) == 0 || words[0] == "#":
		case slices.Contains([]string{sparseRoute, sparseValues}, words[0]):
			s.routes = append(s.routes, words)
		case words[0] == oneNode || words[0] == lastStep:
			s.endings = append(s.endings, words)
		case words[0] == followsData || words[0] == refusesData:
			s.dataLines = append(s.dataLines, words)
		case line[0] != ' ' && slices.Contains(transformWords, words[0]):
			s.transformLines = append(s.transformLines, words)
		case words[0] == "op":
			sig := must(signature.Parse(strings.Join(words[1:], " ")))
			ops = append(ops, &op{Signature: sig, place: file, derivatives: map[string]string{}})
		case len(ops) == 0 || len(words) < 2:
			fail("%s: stray line %q", file, line)
		default:
			ops[len(ops)-1].set(words[0], words[1:])
		}
	}
	for _, o := range ops {
		o.validate()
	}
	return ops
}

func (o *op) set(field string, words []string) {
	text := strings.Join(words, " ")
	texts := map[string]*string{
		"doc": &o.doc, "value": &o.value, "integer": &o.integer, "boolean": &o.boolean,
		"complex": &o.complex, "check": &o.check, "node": &o.node,
	}
	switch {
	case texts[field] != nil:
		*texts[field] = text
	case field == "kind":
		o.kind, o.rules = words[0], words[1:]
	case field == "forms":
		o.forms = words
	case field == "saves-data":
		o.savesData = words
	case field == "autocast":
		o.setAutocast(words)
	case field == "alias":
		o.aliases = words
	case field == "also":
		o.reordered = append(o.reordered, text)
	case field == "d":
		o.derivatives[words[0]] = strings.Join(words[1:], " ")
	default:
		o.fail("has the unknown field %q", field)
	}
}

func (o *op) validate() {
	requireKnown := func(what string, words, known []string) {
		for _, word := range words {
			if !slices.Contains(known, word) {
				o.fail("has the unknown %s %q", what, word)
			}
		}
	}
	requireKnown("kind", []string{o.kind}, knownKinds)
	requireKnown("form", o.forms, knownForms)
	requireKnown("rule", o.rules, knownRules)
	switch {
	case o.doc == "":
		o.fail("has no doc")
	case o.kind == pointwise && o.value == "":
		o.fail("is pointwise and has no value")
	case o.kind != pointwise && slices.ContainsFunc(o.rules, isPointwiseRule):
		o.fail("has a rule that only a pointwise operator obeys")
	case o.kind == mutating && o.derivatives["self"] == "":
		o.fail("overwrites self, so it needs a derivative for it")
	case (o.kind == composite || o.kind == factory) && len(o.derivatives) > 0:
		o.fail("is a %s, which takes no derivatives", o.kind)
	case o.autocast != nil && !slices.ContainsFunc(pythonForms, o.has):
		o.fail("has no form that autocast applies to: put the field on the entry in internal/bind that calls it")
	}
	for name := range o.derivatives {
		if !o.param(name).IsTensor() {
			o.fail("has a derivative for %q, which is not a tensor parameter", name)
		}
	}
}

func (o *op) fail(format string, args ...any) {
	fail("%s: %s "+format, append([]any{o.place, o.key()}, args...)...)
}

func (o *op) key() string {
	if o.Overload == "" {
		return o.Name
	}
	return o.Name + "_" + o.Overload
}

func (o *op) has(form string) bool { return slices.Contains(o.forms, form) }
func (o *op) is(rule string) bool  { return slices.Contains(o.rules, rule) }

// param returns the zero Param if there is none of that name.
func (o *op) param(name string) signature.Param {
	if i := slices.IndexFunc(o.Params, func(p signature.Param) bool { return p.Name == name }); i >= 0 {
		return o.Params[i]
	}
	return signature.Param{}
}

func (o *op) paramsWhere(keep func(signature.Param) bool) []signature.Param {
	return slices.DeleteFunc(slices.Clone(o.Params), func(p signature.Param) bool { return !keep(p) })
}

func (o *op) tensors() []signature.Param { return o.paramsWhere(signature.Param.IsTensor) }

// goName is exported if the operator has any form; one with none serves other operators.
func (o *op) goName() string {
	switch {
	case len(o.forms) == 0:
		return lowerCamel(o.key()) + "Op"
	case o.is("internal"):
		return "Internal" + upperCamel(o.key())
	}
	return upperCamel(o.key())
}

// implementation names the hand-written Go function behind the operator.
func (o *op) implementation() string { return lowerCamel(o.key()) + "Impl" }

func (o *op) kernelName() string { return "Kernel" + upperCamel(o.key()) }

func (o *op) nodeName() string {
	if o.node != "" {
		return o.node
	}
	return upperCamel(o.Name) + "Backward0"
}

func upperCamel(snake string) string {
	words := strings.Split(strings.Trim(snake, "_"), "_")
	for i, word := range words {
		words[i] = strings.ToUpper(word[:1]) + word[1:]
	}
	return strings.Join(words, "")
}

func lowerCamel(snake string) string {
	name := upperCamel(snake)
	return strings.ToLower(name[:1]) + name[1:]
}

// variable returns a parameter's Go name, clear of keywords and of the names that generated code uses.
func variable(name string) string {
	name = lowerCamel(name)
	taken := []string{"s", "b", "i", "n", "to", "out", "dtype", "device", "node", "call", "grad", "min", "max", "real", "imag", "destination"}
	if token.IsKeyword(name) || slices.Contains(taken, name) {
		return name + "Arg"
	}
	return name
}

func variables(params []signature.Param) string {
	return joinEach(params, func(p signature.Param) string { return variable(p.Name) })
}

func addresses(params []signature.Param) string {
	return joinEach(params, func(p signature.Param) string { return "&" + variable(p.Name) })
}

func joinEach[T any](items []T, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, ", ")
}
