package layering

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// rows is the layout from top to bottom. A package imports from its own row and those below.
// A name that ends in a slash stands for all that is below it and that no earlier row has.
var rows = [][]string{
	{"pytensor", "pytensor/", "internal/opgen", "internal/vecgen", "internal/vecgen/", "internal/layering"},
	{"internal/bind"},
	{"typeobj"},
	{"metaclass"},
	{"internal/cpy", "internal/signature"},
	{"engine/ops", "engine/ops/"},
	{"engine"},
	{"engine/cpu", "engine/cpu/", "engine/cuda", "engine/cuda/", "engine/paired"},
	{"engine/"},
}

func rowOf(folder string) int {
	return slices.IndexFunc(rows, func(names []string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			return folder == name || strings.HasSuffix(name, "/") && strings.HasPrefix(folder, name)
		})
	})
}

// importsByFile reads every Go file of the module but the tests, whatever its build constraints.
func importsByFile(t *testing.T) map[string][]string {
	root := os.DirFS("../..")
	imports := map[string][]string{}
	require.NoError(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(root, name)
		require.NoError(t, err)
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
		require.NoError(t, err)
		imports[name] = nil
		for _, spec := range file.Imports {
			imports[name] = append(imports[name], strings.Trim(spec.Path.Value, `"`))
		}
		return nil
	}))
	require.Contains(t, imports, "engine/tensor.go")
	return imports
}

func TestImportsRunDownTheLayout(t *testing.T) {
	for file, imports := range importsByFile(t) {
		row := rowOf(path.Dir(file))
		assert.NotEqual(t, -1, row, "%s is in no row of the layout", file)
		for _, imported := range imports {
			if folder, ours := strings.CutPrefix(imported, "gotensor/"); ours {
				assert.GreaterOrEqual(t, rowOf(folder), row, "%s imports %s, which is above it", file, folder)
			}
		}
	}
}

func TestTheEngineUsesNoCgo(t *testing.T) {
	for file, imports := range importsByFile(t) {
		if strings.HasPrefix(file, "engine/") {
			assert.NotContains(t, imports, "C", file)
		}
	}
}
