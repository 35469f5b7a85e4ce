package main

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gotensor/internal/signature"
)

const stubHeader = `# ` + generatedMark + `
# mypy: disable-error-code="overload-overlap, overload-cannot-match, override"

import builtins
from collections.abc import Sequence
from typing import Any, overload

from gotensor._stubs.rare_dtypes import *
from gotensor._stubs.types import *
from gotensor._stubs.types import _Device, _DType, _Layout, _Number, _TensorBase
`

var pythonTypes = map[signature.Type]string{
	signature.Operand: "Tensor | _Number", signature.Tensors: "Sequence[Tensor]", signature.Scalar: "_Number | Tensor",
	signature.Int: "builtins.int", signature.Ints: "Sequence[builtins.int]", signature.Float: "builtins.float",
	signature.Floats: "Sequence[builtins.float]",
	signature.Bool:   "builtins.bool", signature.DType: "_DType", signature.Layout: "_Layout",
	signature.Device: "_Device | str | builtins.int", signature.MemoryFormat: "memory_format",
	signature.Storage: "_StorageBase", signature.Object: "Any", signature.Node: "_Node",
}

var pythonResults = map[signature.Type]string{
	signature.Tensors: "tuple[Tensor, ...]", signature.Scalar: "Any", signature.Device: "_Device",
	signature.Ints: "tuple[builtins.int, ...]",
}

// stubEntry is an entry of one of the binding's tables, generated or hand-written.
type stubEntry struct {
	signature.Signature
	forms   []string
	aliases []string
	doc     string
	hasOut  bool
}

func readEntries(dir string) []stubEntry {
	var entries []stubEntry
	for _, path := range must(filepath.Glob(filepath.Join(dir, "*.go"))) {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		for node := range ast.Preorder(must(parser.ParseFile(token.NewFileSet(), path, nil, 0))) {
			if literal, ok := node.(*ast.CompositeLit); ok {
				if e := readEntry(literal); e.Name != "" {
					entries = append(entries, e)
				}
			}
		}
	}
	return entries
}

func readEntry(literal *ast.CompositeLit) (e stubEntry) {
	for _, element := range literal.Elts {
		field, ok := element.(*ast.KeyValueExpr)
		if !ok {
			continue
		}
		var names []string
		var text string
		for node := range ast.Preorder(field.Value) {
			switch node := node.(type) {
			case *ast.Ident:
				names = append(names, node.Name)
			case *ast.BasicLit:
				piece, _ := strconv.Unquote(node.Value)
				text += piece
			}
		}
		switch fmt.Sprint(field.Key) {
		case "signature":
			e.Signature = must(signature.Parse(text))
		case "forms":
			e.forms = names
		case "aliases":
			e.aliases = strings.Fields(text)
		case "doc":
			e.doc = text
		case "runOut":
			e.hasOut = true
		}
	}
	return e
}

// namespace maps a name to the "def" lines of its overloads.
type namespace map[string][]string

// stubs returns the stub files by their module's name: the extension's, and one for each namespace.
func stubs(entries []stubEntry) map[string][]byte {
	spaces := map[string]namespace{"Tensor": {}, "function": {}, "functional": {}}
	for _, name := range namespaces {
		spaces[name] = namespace{}
	}
	var properties source
	for _, e := range entries {
		for _, name := range append([]string{e.Name}, e.aliases...) {
			for _, form := range e.forms {
				switch form {
				case "property":
					properties.line("    %s: %s", name, e.result())
				case "method":
					spaces["Tensor"][name] = append(spaces["Tensor"][name], e.defs(name, true)...)
				case "operator":
				default:
					name := strings.TrimPrefix(name, form+"_")
					spaces[form][name] = append(spaces[form][name], e.defs(name, false)...)
				}
			}
		}
	}
	var w source
	w.line("%s\nclass Tensor(_TensorBase):\n%s", stubHeader, properties.String())
	w.namespace(spaces["Tensor"], "    ", "")
	w.line("\nclass _nn:")
	w.namespace(spaces["functional"], "    ", "@staticmethod")
	w.line("")
	for _, name := range namespaces {
		w.line("_%s: Any", name)
	}
	w.line("")
	w.namespace(spaces["function"], "", "")
	files := map[string][]byte{"_C": []byte(w.String())}
	for _, name := range namespaces {
		var module source
		const constants = "from gotensor._stubs.rare_dtypes import *\nfrom gotensor._stubs.types import *\n"
		module.line("%s", strings.Replace(stubHeader, constants, "from gotensor._C import Tensor\n", 1))
		module.namespace(spaces[name], "", "")
		files["_stubs/"+name] = []byte(module.String())
	}
	return files
}

func (w *source) namespace(space namespace, indent, decorator string) {
	for _, name := range slices.Sorted(maps.Keys(space)) {
		for _, def := range space[name] {
			if len(space[name]) > 1 {
				w.line("%s@overload", indent)
			}
			if decorator != "" {
				w.line("%s%s", indent, decorator)
			}
			w.line("%s%s", indent, def)
		}
	}
}

func (e stubEntry) result() string {
	if len(e.Results) > 1 {
		return "Any"
	}
	p := e.Results[0]
	if text, ok := pythonResults[p.Type]; ok {
		p.Type = signature.Type(text)
	}
	return annotation(p)
}

func annotation(p signature.Param) string {
	text, ok := pythonTypes[p.Type]
	if !ok {
		text = string(p.Type)
	}
	if p.Repeat > 0 {
		text += " | builtins.int"
	}
	if p.Optional {
		text += " | None"
	}
	return text
}

// defs returns an entry's stub, and a second one if its ints may be passed one by one.
func (e stubEntry) defs(name string, isMethod bool) []string {
	params, head := slices.Clone(e.Params), []string{}
	if isMethod {
		params = slices.DeleteFunc(params, func(p signature.Param) bool { return p.Name == "self" })
		head = []string{"self"}
	} else if e.hasOut {
		params = append(params, signature.Param{Name: "out", Type: signature.Object, KeywordOnly: true, Default: "None"})
	}
	def := func(items []string, params []signature.Param, starred bool) string {
		for _, p := range params {
			if p.KeywordOnly && !starred {
				items, starred = append(items, "*"), true
			}
			item := cmp.Or(map[string]string{"self": "input", "from": "from_"}[p.Name], p.Name) + ": " + annotation(p)
			if p.Default != "" {
				item += " = ..."
			}
			items = append(items, item)
		}
		return fmt.Sprintf("def %s(%s) -> %s: ...", name, strings.Join(items, ", "), e.result())
	}
	defs := []string{def(slices.Clone(head), params, false)}
	if signature.Spreads(params) {
		defs = append(defs, def(append(head, "*"+params[0].Name+": builtins.int"), params[1:], true))
	}
	return defs
}
