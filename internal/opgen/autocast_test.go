package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The binding looks a precision up by a signature's own name, so an alias in a list does nothing either.
func TestAutocastListsOnlyEntries(t *testing.T) {
	isEntry := map[string]bool{}
	for _, e := range readEntries("../bind") {
		isEntry[e.Name] = true
	}
	file := must(parser.ParseFile(token.NewFileSet(), "../bind/autocast.go", nil, 0))
	var listed []string
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok && spec.Names[0].Name != "autocastEntries" {
			for part := range ast.Preorder(spec) {
				if text, ok := part.(*ast.BasicLit); ok && text.Kind == token.STRING {
					listed = append(listed, strings.Fields(must(strconv.Unquote(text.Value)))...)
				}
			}
		}
	}
	require.Subset(t, listed, []string{"mm", "mse_loss", "index_copy"})
	for _, name := range listed {
		assert.True(t, isEntry[name], "autocast lists %s, which is no entry", name)
	}
}
