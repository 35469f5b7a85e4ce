package cuda

import (
	"flag"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ebitengine/purego"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gotensor/engine/cuda/driver"
)

// afterTheSuite makes a test wait for all that are not parallel, and skips it if some were left out.
func afterTheSuite(t *testing.T) {
	for _, filter := range []string{"test.run", "test.skip"} {
		if flag.Lookup(filter).Value.String() != "" {
			t.Skip("this looks back on a run of every test")
		}
	}
	t.Parallel()
}

// declaredKernels returns the name of each kernel in the folder kernels.
func declaredKernels(t *testing.T) (names []string) {
	paths, err := fs.Glob(sources, "kernels/*.cu")
	require.NoError(t, err)
	declaration := regexp.MustCompile(`(?m)^KERNEL\((\w+),`)
	for _, path := range paths {
		text, err := sources.ReadFile(path)
		require.NoError(t, err)
		for _, match := range declaration.FindAllSubmatch(text, -1) {
			require.NotContains(t, names, string(match[1]), "the stand-in counts launches by name")
			names = append(names, string(match[1]))
		}
	}
	require.NotEmpty(t, names)
	return names
}

func TestTheSuiteLaunchesEveryKernel(t *testing.T) {
	afterTheSuite(t)
	if !onStandin() {
		t.Skip("only the stand-in counts launches")
	}
	library, err := purego.Dlopen(filepath.Join(standinDir(), "libcuda.so.1"), purego.RTLD_NOW)
	require.NoError(t, err)
	var counts func() string
	purego.RegisterLibFunc(&counts, library, "standin_counts")
	launched := strings.Fields(counts())
	assert.Empty(t, slices.DeleteFunc(declaredKernels(t), func(name string) bool { return slices.Contains(launched, name) }),
		"no test of this package launches these kernels, so the race detector never sees them")
}

// The tests' own variants are sure to be valid, and take in a new family without a change here.
func TestRealNVRTCCompilesTheOtherFamiliesAsTheSuiteLaunchedThem(t *testing.T) {
	afterTheSuite(t)
	byFamily := map[*family][]variant{}
	for v := range maps.Keys(Open(0).modules.values) {
		byFamily[v.family] = append(byFamily[v.family], v)
	}
	for _, v := range inEveryDType() {
		delete(byFamily, v.family)
	}
	var variants []variant
	for _, all := range byFamily {
		variants = append(variants, all...)
	}
	eachRealCompiler(t, func(t *testing.T, compiler *driver.Compiler) { compileTogether(t, compiler, variants) })
}
