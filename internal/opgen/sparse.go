package main

import (
	"fmt"
	"strings"
)

// The ways in which an operator handles a sparse tensor, as the schema's lines of these names say.
const (
	sparseRoute  = "sparse"        // the Go function NAMESparse takes the call
	sparseValues = "sparse-values" // the operator applies to the values alone
)

// route notes how the operators that a line names handle sparse tensors.
func (s *schema) route(way string, keys []string) {
	for _, key := range keys {
		if s.byKey[key] == nil {
			fail("a %s line names the unknown operator %s", way, key)
		}
		s.byKey[key].sparse = way
	}
}

// writeSparse writes the branch that takes a call with a sparse tensor, after the call's Enter.
func (g operator) writeSparse(tensors string) {
	args := variables(g.Params)
	var code string
	switch {
	case g.sparse == sparseRoute && g.kind == pointwise:
		code = fmt.Sprintf("%sSparse(s, to, %s)", lowerCamel(g.key()), args)
	case g.sparse == sparseRoute:
		code = fmt.Sprintf("%sSparse(s, %s)", lowerCamel(g.key()), args)
	default:
		code = fmt.Sprintf("mapValues(s, self, false, func(values *Tensor) *Tensor { return %s(s, %s) })",
			g.goName(), strings.Replace(args, "self", "values", 1))
		if g.kind == pointwise {
			code = "to.storeValues(s, " + code + ")"
		}
	}
	g.line("if s.Internal().AnySparse(%s) {\nresult := %s\ncall.Leave(result)\nreturn result\n}", tensors, code)
}
