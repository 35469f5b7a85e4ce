package cuda

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gotensor/engine/cuda/driver"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// eachRealCompiler runs a test with NVIDIA's own NVRTC from each folder that the environment lists.
func eachRealCompiler(t *testing.T, test func(*testing.T, *driver.Compiler)) {
	dirs := filepath.SplitList(os.Getenv("GOTENSOR_TEST_NVRTC_DIR"))
	if len(dirs) == 0 {
		t.Skip("GOTENSOR_TEST_NVRTC_DIR doesn't name the folder of NVIDIA's wheels")
	}
	for _, dir := range dirs {
		compiler, err := driver.LoadCompiler([]string{dir}, []int{13, 12})
		require.NoError(t, err)
		t.Run(compiler.Version.String(), func(t *testing.T) { test(t, compiler) })
	}
}

const warnOnSpills = "--ptxas-options=--warn-on-spills"

// compileTogether compiles variants as one program, since starting NVRTC costs more than a kernel.
func compileTogether(t *testing.T, compiler *driver.Compiler, variants []variant) {
	var source strings.Builder
	source.WriteString(strings.Replace(sourceFile("prelude"), `extern "C" `, "", 1) + sourceFile("math"))
	for i, v := range variants {
		fmt.Fprintf(&source, "namespace variant%d {\n%s}\n", i, v.body())
	}
	options := append(compileOptions(90), warnOnSpills)
	cubin, log, err := compiler.Compile("batch.cu", source.String(), options)
	require.NoError(t, err, log)
	assert.Empty(t, log, "warnings, or registers spilled to memory")
	assert.Equal(t, "\x7fELF", string(cubin[:4]))
}

func TestRealNVRTCCompilesAModuleAsItIsLoaded(t *testing.T) {
	eachRealCompiler(t, func(t *testing.T, compiler *driver.Compiler) {
		v := indexFamily.variant(maxIndices, true, dtype.Float16)
		for _, gpu := range []Properties{{Major: 7, Minor: 5}, {Major: 8, Minor: 6}, {Major: 9}} {
			target, err := compiler.Target(gpu)
			require.NoError(t, err)
			cubin, log, err := compiler.Compile("index.cu", v.source(), compileOptions(target))
			require.NoError(t, err, log)
			for _, name := range v.family.kernels {
				assert.Contains(t, string(cubin), "\x00.text."+name+"\x00")
			}
		}
		_, err := compiler.Target(Properties{Name: "GPU of the future", Major: 99})
		assert.ErrorContains(t, err, "install a newer NVRTC")
	})
}

// inEveryDType returns variants of the families that take any dtype.
func inEveryDType() (variants []variant) {
	all := append(dtype.Reals(), dtype.Uint16, dtype.Uint32, dtype.Uint64, dtype.Float8E4M3FNUZ, dtype.Float8E8M0FNU)
	for i, d := range all {
		wide, other := i%3 == 0, all[(i+3)%len(all)]
		variants = append(variants,
			mapFamily.variant(int(device.KernelCopy), wide, other, d, d),
			reduceFamily.variant(i%4, wide, d, other),
			argReduceFamily.variant(int(device.Max)+i%2, wide, d),
			scanFamily.variant(i%2, wide, d),
			sortFamily.variant(0, wide, d),
			runsFamily.variant(4+i%2*4, wide, d),
			indexFamily.variant(i%(maxIndices+1), wide, d),
			windowFamily.variant(1+i%2*7, wide, d),
			fillFamily.variant(i%5+i%2*wideDraws, wide, d))
		if d.IsFloat() {
			variants = append(variants, softmaxFamily.variant(i%2*mostHeld(d), wide, d))
		} else if d != dtype.Bool {
			variants = append(variants, matMulFamily.variant(0, wide, d))
		}
	}
	for i, chain := range []*device.Chain{mixedChain(), fillChain(), largestChain()} {
		v, _, _ := chainVariant(chain, i == 1)
		variants = append(variants, v)
	}
	// This formula is the first to spill when registers are short.
	return append(variants, mapFamily.variant(int(device.KernelAtan), false, dtype.Float64, dtype.Float64, dtype.Float64))
}

func TestRealNVRTCCompilesTheGeneralFamiliesInEveryDType(t *testing.T) {
	eachRealCompiler(t, func(t *testing.T, compiler *driver.Compiler) {
		t.Parallel()
		compileTogether(t, compiler, inEveryDType())
	})
}

// Attention's kernels use nearly every register, and most with the longest rows.
func TestRealNVRTCCompilesTheLongestAttention(t *testing.T) {
	eachRealCompiler(t, func(t *testing.T, compiler *driver.Compiler) {
		t.Parallel()
		for _, f := range []*family{&attentionFamily, &attentionGradientFamily} {
			for _, flags := range []int{headsInPieces, headsBiased | headsDrop} {
				compileTogether(t, compiler, []variant{
					f.variant(128|flags, false, dtype.BFloat16), f.variant(128|flags, false, dtype.Float16), f.variant(64|flags, false, dtype.BFloat16),
					f.variant(64|flags, false, dtype.Float32), f.variant(32|flags, false, dtype.Float64),
				})
			}
			_, log, err := compiler.Compile("old.cu", f.variant(16, false, dtype.Float16).source(), compileOptions(75))
			require.NoError(t, err, log)
		}
	})
}

func TestRealNVRTCReportsSpills(t *testing.T) {
	const crowded = `extern "C" __global__ void __launch_bounds__(1024, 2) crowded(volatile float* x) {
		float held[64];
		#pragma unroll
		for (int i = 0; i < 64; i++) held[i] = x[i];
		#pragma unroll
		for (int i = 0; i < 64; i++) x[i] = held[63 - i];
	}`
	eachRealCompiler(t, func(t *testing.T, compiler *driver.Compiler) {
		_, log, err := compiler.Compile("crowded.cu", crowded, append(compileOptions(90), warnOnSpills))
		require.NoError(t, err, log)
		assert.Contains(t, log, "spill")
	})
}

func TestRealNVRTCCompilesEveryFormula(t *testing.T) {
	source := sourceFile("prelude") + sourceFile("math")
	for kernel, e := range expressions {
		for _, common := range []dtype.DType{dtype.Float32, dtype.Float64, dtype.Int64, dtype.Bool} {
			if e.formula(common) == "" || common == dtype.Bool && e.boolean == "" {
				continue
			}
			source += fmt.Sprintf("namespace %s_%s {\nusing Common = %s;\n%s", e.name, common, cTypes[common],
				formulaSource(device.Kernel(kernel), common))
			source += "__global__ void run(T* x, Global<Fault> f) { x[8] = formula(x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7], f); }\n}\n"
		}
	}
	eachRealCompiler(t, func(t *testing.T, compiler *driver.Compiler) {
		t.Parallel()
		_, log, err := compiler.Compile("formulas.cu", source, compileOptions(90))
		require.NoError(t, err, log)
		assert.Empty(t, log, "warnings")
	})
}
