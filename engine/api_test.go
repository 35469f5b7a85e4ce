package engine_test

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "gotensor/engine/ops" // A change there has to invalidate this test's cached result.
)

var update = flag.Bool("update", false, "rewrite api.txt")

const (
	apiHeader = "# The names that are promised to Go programs. A line may be added, but not changed or removed.\n"
	toUpdate  = "run `go test ./engine -run API -update`"
)

func isPromised(o types.Object) bool { return o.Exported() && !strings.HasPrefix(o.Name(), "Internal") }

func spell(typ types.Type) string { return types.TypeString(typ, (*types.Package).Name) }

// spellSignature leaves out the parameters' names, which no caller depends on.
func spellSignature(f *types.Func) string {
	list := func(tuple *types.Tuple, variadic bool) string {
		var words []string
		for v := range tuple.Variables() {
			words = append(words, spell(v.Type()))
		}
		if last := len(words) - 1; variadic {
			words[last] = "..." + strings.TrimPrefix(words[last], "[]")
		}
		return strings.Join(words, ", ")
	}
	signature, text := f.Signature(), ""
	for p := range signature.TypeParams().TypeParams() {
		text += fmt.Sprintf("[%s %s]", p, spell(p.Constraint()))
	}
	return strings.TrimSpace(fmt.Sprintf("%s(%s) %s", text, list(signature.Params(), signature.Variadic()), list(signature.Results(), false)))
}

// describeType returns a line for a type, and one for each of its promised fields and methods.
func describeType(name string, typ types.Type) (lines []string) {
	named, ok := typ.(*types.Named)
	if !ok {
		return []string{name + " type = " + spell(types.Unalias(typ))}
	}
	if fields, ok := named.Underlying().(*types.Struct); ok {
		lines = append(lines, name+" type struct")
		for field := range fields.Fields() {
			if isPromised(field) {
				lines = append(lines, fmt.Sprintf("%s.%s field %s", name, field.Name(), spell(field.Type())))
			}
		}
	} else {
		lines = append(lines, name+" type "+spell(named.Underlying()))
	}
	for method := range named.Methods() {
		if isPromised(method) {
			lines = append(lines, fmt.Sprintf("%s.%s func (%s) %s", name, method.Name(), spell(method.Signature().Recv().Type()), spellSignature(method)))
		}
	}
	return lines
}

// promisedAPI reads the packages' declarations from the compiler's export data.
func promisedAPI(t *testing.T, paths ...string) (lines []string) {
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		file, err := exec.Command("go", "list", "-export", "-f", "{{.Export}}", path).Output()
		if err != nil {
			return nil, err
		}
		return os.Open(strings.TrimSpace(string(file)))
	})
	for _, path := range paths {
		pkg, err := compiled.Import(path)
		require.NoError(t, err)
		for _, name := range pkg.Scope().Names() {
			object := pkg.Scope().Lookup(name)
			if !isPromised(object) {
				continue
			}
			switch name = pkg.Name() + "." + name; object := object.(type) {
			case *types.TypeName:
				lines = append(lines, describeType(name, object.Type())...)
			case *types.Func:
				lines = append(lines, name+" func"+spellSignature(object))
			case *types.Const:
				lines = append(lines, fmt.Sprintf("%s const %s = %s", name, spell(object.Type()), object.Val()))
			default:
				lines = append(lines, name+" var "+spell(object.Type()))
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func TestThePromisedAPIIsAsListed(t *testing.T) {
	found := promisedAPI(t, "gotensor/engine", "gotensor/engine/dtype", "gotensor/engine/ops")
	if *update {
		require.NoError(t, os.WriteFile("api.txt", []byte(apiHeader+strings.Join(found, "\n")+"\n"), 0o644))
	}
	text, err := os.ReadFile("api.txt")
	require.NoError(t, err)
	listed := strings.Split(strings.TrimSpace(strings.TrimPrefix(string(text), apiHeader)), "\n")
	without := func(lines, others []string) []string {
		return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
	}
	assert.Empty(t, without(listed, found), "promised names have gone or changed, which breaks users' programs")
	assert.Empty(t, without(found, listed), "to promise these names, %s; otherwise make them Internal", toUpdate)
	for _, line := range found {
		assert.NotContains(t, line, ".Internal", "a promised name depends on an internal one")
	}
}
