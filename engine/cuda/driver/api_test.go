package driver

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// eachWheelFolder runs a test on each folder of NVIDIA's wheels that the environment lists.
func eachWheelFolder(t *testing.T, test func(t *testing.T, dir string)) {
	dirs := filepath.SplitList(os.Getenv("GOTENSOR_TEST_NVRTC_DIR"))
	if len(dirs) == 0 {
		t.Skip("GOTENSOR_TEST_NVRTC_DIR doesn't name the folder of NVIDIA's wheels")
	}
	for i, dir := range dirs {
		t.Run(strconv.Itoa(i), func(t *testing.T) { test(t, dir) })
	}
}

// header returns a header below dir without its comments, or skips the test if its wheel is absent.
func header(t *testing.T, dir, name string) string {
	var text []byte
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == name {
			text, err = os.ReadFile(path)
		}
		return err
	}))
	if text == nil {
		t.Skipf("%s is not below %s", name, dir)
	}
	return regexp.MustCompile(`(?s)/\*.*?\*/`).ReplaceAllString(string(text), "")
}

func checkFunctions(t *testing.T, text string, entries []function) {
	// The second half of cuda.h declares old versions, under the same names, for the driver's own use.
	text, _, _ = strings.Cut(text, "#if defined(__CUDA_API_VERSION_INTERNAL)\n    #undef")
	declared := map[string]string{}
	for _, m := range regexp.MustCompile(`(?:CUDAAPI|CUBLASWINAPI|nvrtcResult|char \*)\s*(\w+)\s*\(([^()]*)\);`).FindAllStringSubmatch(text, -1) {
		declared[m[1]] = m[2]
	}
	for _, m := range regexp.MustCompile(`#define (cu\w+) +(?:\w+\()?(\w+(?:_v\d|WithFlags))`).FindAllStringSubmatch(text, -1) {
		if parameters, ok := declared[m[1]]; ok && m[1] != cu.eventElapsedTime.name {
			delete(declared, m[1])
			declared[m[2]] = parameters
		}
	}
	for _, f := range entries {
		parameters, ok := declared[f.name]
		if !assert.True(t, ok, "%s is not what the header links to", f.name) {
			continue
		}
		list := slices.DeleteFunc(strings.Split(parameters, ","), func(p string) bool { return p == "void" })
		assert.Len(t, list, f.arity, f.name)
		for _, parameter := range list {
			assert.NotRegexp(t, `\b(float|double)\b[^*]*$`, parameter, "%s needs a floating-point register", f.name)
		}
	}
}

func checkConstants(t *testing.T, text string, prefixes ...string) {
	source, err := os.ReadFile("api.go")
	require.NoError(t, err)
	checked := 0
	for _, ours := range regexp.MustCompile(`= (-?\d+) +// (\w+)`).FindAllStringSubmatch(string(source), -1) {
		if !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(ours[2], prefix) }) {
			continue
		}
		theirs := regexp.MustCompile(`\b` + ours[2] + `(?:_AS_INT)?[ =]+(-?(?:0x)?[0-9a-fA-F]+)\b`).FindStringSubmatch(text)
		require.NotNil(t, theirs, ours[2])
		value, err := strconv.ParseInt(theirs[1], 0, 64)
		require.NoError(t, err)
		assert.Equal(t, ours[1], strconv.FormatInt(value, 10), ours[2])
		checked++
	}
	assert.NotZero(t, checked)
}

func TestTheDriverAPIMatchesItsHeader(t *testing.T) {
	eachWheelFolder(t, func(t *testing.T, dir string) {
		text := header(t, dir, "cuda.h")
		checkFunctions(t, text, functions(&cu))
		checkConstants(t, text, "CU_", "CUDA_SUCCESS", "CUDA_ERROR_")
		checkConstants(t, header(t, dir, "library_types.h"), "CUDA_R_")
	})
}

func TestNVRTCMatchesItsHeader(t *testing.T) {
	eachWheelFolder(t, func(t *testing.T, dir string) {
		checkFunctions(t, header(t, dir, "nvrtc.h"), functions(&unboundCompiler))
	})
}

func TestCuBLASMatchesItsHeaderAndLoads(t *testing.T) {
	eachWheelFolder(t, func(t *testing.T, dir string) {
		text := header(t, dir, "cublas_api.h") + header(t, dir, "cublasLt.h")
		checkFunctions(t, text, functions(&blas))
		checkConstants(t, text, "CUBLAS_", "CUBLASLT_")
		_, err := blasLibrary.open([]string{dir}, []int{newestMajor, oldestMajor}, functions(&blas))
		require.NoError(t, err)
		assert.Equal(t, "CUBLAS_STATUS_ALLOC_FAILED", blas.getStatusName.text(blasAllocFailed))
	})
}

func TestADamagedLibraryIsNotCalledAbsent(t *testing.T) {
	dir, probe := t.TempDir(), library{name: "libgotensor-probe"}
	_, err := probe.open([]string{dir}, []int{1}, nil)
	assert.ErrorIs(t, err, errAbsent)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "libgotensor-probe.so.1"), []byte("cut short"), 0o600))
	_, err = probe.open([]string{dir}, []int{1}, nil)
	assert.ErrorContains(t, err, dir)
}
