package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

const listHeader = `<!-- ` + generatedMark + ` -->

# List of operators

Each is also a function of the Go package ` + "`engine/ops`" + `. Python's ` + "`help()`" + ` gives the signatures.
The form "go" means that Python reaches it through a function written by hand, as it does most of ` + "`nn.functional`" + `.

On CUDA, **native** means that the operator runs on the GPU. **Host** means that it copies its
tensors to the CPU and back, and warns once; **partly** that it does so for some arguments, or in
one of its steps. [What is missing](#what-is-missing) is at the end.
`

// operatorList writes the page of the manual that lists the operators, followed by the rest of its text.
func operatorList(s *schema, opsDir, rest string) []byte {
	var w source
	w.line("%s", listHeader)
	reachesHost := hostReach(opsDir)
	for _, family := range slices.Sorted(maps.Keys(s.families)) {
		rows, names := map[string]*listRow{}, []string(nil)
		for _, o := range s.families[family] {
			forms := o.among(append(slices.Clone(pythonForms), "go")...)
			if len(forms) == 0 && !o.has("inplace") {
				continue
			}
			if rows[o.Name] == nil {
				rows[o.Name], names = &listRow{doc: o.doc, cuda: "native"}, append(names, o.Name)
			}
			row := rows[o.Name]
			row.forms = slices.Concat(row.forms, forms, o.among("inplace", "out"))
			row.aliases = append(row.aliases, o.aliases...)
			if o.is("host") {
				row.cuda = "host"
			} else if row.cuda == "native" && (reachesHost(o.goName()) || reachesHost(o.goName()+"InPlace")) {
				row.cuda = "partly"
			}
		}
		if len(names) > 0 {
			w.line("## %s\n\n| Operator | Forms | CUDA | Gives |\n|---|---|---|---|", upperCamel(family))
		}
		for _, name := range names {
			row := rows[name]
			w.line("| `%s` | %s | %s | %s |", strings.Join(append([]string{name}, distinct(row.aliases)...), "`, `"),
				strings.Join(distinct(row.forms), ", "), row.cuda, strings.NewReplacer("|", `\|`, "*", `\*`).Replace(row.doc))
		}
		w.line("")
	}
	return []byte(w.String() + rest)
}

// otherFunctions lists the public names of the hand-written entries.
func otherFunctions(s *schema, entries []stubEntry) string {
	var names []string
	for _, e := range entries {
		names = append(append(names, e.Name), e.aliases...)
	}
	names = slices.DeleteFunc(distinct(names), func(name string) bool {
		stem := strings.TrimSuffix(name, "_")
		return name[0] == '_' || slices.ContainsFunc(s.ops, func(o *op) bool { return o.Name == stem || slices.Contains(o.aliases, stem) })
	})
	return "## Other functions, methods and properties\n\n" +
		"These read Python's own objects, describe a tensor, or call the operators above.\n\n" +
		"`" + strings.Join(names, "`, `") + "`\n\n"
}

type listRow struct {
	doc, cuda      string
	forms, aliases []string
}

func distinct(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }

// hostReach returns a test of whether a function of package ops can lead to the host's fallback.
// It follows names, leaving out the recorders, which lead only to gradients.
func hostReach(dir string) func(function string) bool {
	uses := map[string][]string{}
	for _, path := range must(filepath.Glob(filepath.Join(dir, "*.go"))) {
		for _, declaration := range must(parser.ParseFile(token.NewFileSet(), path, nil, 0)).Decls {
			f, ok := declaration.(*ast.FuncDecl)
			if !ok || f.Recv != nil || strings.HasPrefix(f.Name.Name, "record") || strings.HasSuffix(path, "_test.go") {
				continue
			}
			for node := range ast.Preorder(f.Body) {
				if call, ok := node.(*ast.CallExpr); ok {
					uses[f.Name.Name] = append(uses[f.Name.Name], types.ExprString(call.Fun))
				}
			}
		}
	}
	return func(function string) bool {
		seen := map[string]bool{function: true}
		for queue := []string{function}; len(queue) > 0; queue = queue[1:] {
			for _, callee := range uses[queue[0]] {
				if !seen[callee] {
					seen[callee], queue = true, append(queue, callee)
				}
			}
		}
		return seen["s.Internal().NoteHostTrip"]
	}
}
