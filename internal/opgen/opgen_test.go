package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const smallSchema = `# A comment.
op mul(Tensor self, Tensor other) -> Tensor
  doc      The product.
  forms    function method inplace out
  kind     pointwise
  value    self * other
  d self   grad * other
  d other  grad * self

op cube(Tensor self) -> Tensor
  doc      The third
           power.
  forms    method
  kind     composite
  value    self * self * self

op hidden(Tensor self) -> Tensor
  doc      A step of other operators.
  kind     primitive
  d self   cube(grad)

op flip(Tensor self) -> Tensor
  doc      The negative.
  kind     pointwise lengthy
  value    -self

sparse cube
sparse-values flip
`

// project returns the root of a tree that has only the given schema.
func project(t *testing.T, schema string) string {
	root := t.TempDir()
	for _, dir := range []string{"engine/ops/schema", "engine/device", "engine/cpu/simd", "engine/cuda", "internal/bind", "python/gotensor/_stubs"} {
		require.NoError(t, os.MkdirAll(filepath.Join(root, dir), 0o755))
	}
	for name, text := range map[string]string{"schema/small.ops": schema, "schema/missing.md": ""} {
		require.NoError(t, os.WriteFile(filepath.Join(root, "engine/ops", name), []byte(text), 0o644))
	}
	return root
}

func TestOneEntryReachesEveryGeneratedFile(t *testing.T) {
	root := project(t, smallSchema)
	require.NoError(t, generate(root))
	for path, pieces := range map[string][]string{
		"engine/ops/zz_operators.go": {
			"func Mul(s *Scope, self *Tensor, other *Tensor) *Tensor", "func MulInPlace(", "func MulOut(",
			`s.NewNode("MulBackward0", self, other)`, "b.Set(1, Mul(s, b.Grad(0), self))",
			"// Cube: The third power.", "Mul(s, Mul(s, self, self), self)", "cubeSparse(s, self)",
			"func hiddenOp(", "hiddenImpl(s, self)", "mapValues(s, self, false,",
		},
		"engine/device/zz_kernels.go":   {"KernelMul"},
		"engine/cpu/zz_loops.go":        {"device.KernelMul", "lengthy:"},
		"engine/cuda/zz_expressions.go": {"device.KernelMul"},
		"internal/bind/zz_operators.go": {"ops.MulInPlace(", "ops.Cube("},
		"python/gotensor/_C.pyi":        {"def mul(", "def cube(self"},
		"docs/operator-list.md":         {"mul", "cube"},
	} {
		content, err := os.ReadFile(filepath.Join(root, path))
		require.NoError(t, err)
		for _, piece := range pieces {
			assert.Contains(t, string(content), piece, path)
		}
		if filepath.Dir(path) != "engine/ops" {
			assert.NotContains(t, string(content), "hidden", path)
		}
	}
}

func TestAMistakeInTheSchemaIsReportedWithItsPlace(t *testing.T) {
	const head = "op f(Tensor self) -> Tensor\n  doc F.\n"
	for _, c := range [][2]string{
		{"  doc F.\n", "small.ops: stray line"},
		{"op f(Tensor self) -> Tensor\n  kind composite\n", "small.ops: f has no doc"},
		{head + "  kind magic\n", `small.ops: f has the unknown kind "magic"`},
		{head + "  kind composite\n  colour red\n", `small.ops: f has the unknown field "colour"`},
		{head + "  kind composite\n" + head + "  kind composite\n", "small.ops: f is defined twice"},
		{head + "  kind composite\n  d self grad\n", "small.ops: f is a composite, which takes no derivatives"},
		{head + "  kind primitive\n  d other grad\n", `small.ops: f has a derivative for "other"`},
		{head + "  kind primitive\n  d self grad.colour\n", "small.ops: f uses the unknown attribute"},
		{head + "  kind primitive float-only\n", "small.ops: f has a rule that only a pointwise operator obeys"},
		{head + "  kind pointwise\n", "small.ops: f is pointwise and has no value"},
		{head + "  kind pointwise\n  value other\n", "small.ops: f uses the unknown name other"},
		{head + "  kind pointwise\n  value self +\n", "small.ops: f has the bad expression"},
		{head + "  kind composite\n  value f()\n", "small.ops: f calls f without its argument self"},
		{"sparse g\n", "names the unknown operator g"},
	} {
		assert.ErrorContains(t, generate(project(t, c[0])), c[1])
	}
}
