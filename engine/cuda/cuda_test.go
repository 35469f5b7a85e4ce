package cuda

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gotensor/engine/cuda/driver"
	"gotensor/engine/device"
)

func TestNothingIsLoadedOrStartedBeforeItIsNeeded(t *testing.T) {
	if !inChild(t) {
		return
	}
	assert.False(t, Initialized())
	assert.Nil(t, installed.Load())

	assert.Equal(t, 2, Count())
	assert.Equal(t, "13.0", Version())
	assert.Equal(t, Properties{
		Name: "gotensor host stand-in (not a GPU)", Major: 9, TotalMemory: 4 << 30, Multiprocessors: 1, MultiprocessorThreads: 2048,
	}, Open(1).Properties())
	Open(1).EmptyCache(new(device.Context))
	assert.False(t, Initialized())

	Open(1).Allocate(new(device.Context), 1)
	assert.Equal(t, []*Backend{Open(1)}, started())
	assert.Contains(t, raised(t, func() { Open(2) }).Message, "there is no device cuda:2")
}

func TestUnavailableNamesWhatIsMissing(t *testing.T) {
	for name, c := range map[string]struct{ env, message string }{
		"device": {"CUDA_VISIBLE_DEVICES=", "sees no GPU"},
		"update": {"GOTENSOR_STANDIN_DRIVER=11080", "supports CUDA 11.8, and 12.0 is needed"},
	} {
		t.Run(name, func(t *testing.T) {
			if inChild(t, c.env) {
				assert.ErrorContains(t, Unavailable(), c.message)
				assert.Zero(t, Count())
				assert.Contains(t, raised(t, func() { Open(0) }).Message, c.message)
			}
		})
	}
}

// skipIfInstalled skips a test of missing libraries where the system would supply them.
func skipIfInstalled(t *testing.T) {
	if _, absent := driver.LoadCompiler(nil, []int{13, 12}); absent == nil || !onStandin() {
		t.Skip("this machine has CUDA")
	}
}

func linkStandin(t *testing.T, path string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.Symlink(filepath.Join(standinDir(), "libstandin.so"), path))
}

func TestLibrariesAreFoundInTheWheelsThatSuitTheDriver(t *testing.T) {
	for _, c := range []struct{ driver, nvrtc, cublas string }{
		{"13000", "cu13/lib/libnvrtc.so.13", "cu13/lib/libcublas.so.13"},
		{"13020", "cuda_nvrtc/lib/libnvrtc.so.12", "cublas/lib/libcublas.so.12"},
		{"12040", "cuda_nvrtc/lib/libnvrtc.so.12", "cublas/lib/libcublas.so.12"},
	} {
		t.Run(c.driver, func(t *testing.T) {
			if os.Getenv(childMark) == "" {
				skipIfInstalled(t)
			}
			if !inChild(t, "GOTENSOR_CUDA_LIBRARY_PATH=", "GOTENSOR_STANDIN_DRIVER="+c.driver) {
				return
			}
			dir := t.TempDir()
			add := func(path string) error {
				linkStandin(t, filepath.Join(dir, path))
				SetLibraryDirs([]string{"", filepath.Join(dir, "absent"), dir})
				return Unavailable()
			}
			assert.ErrorContains(t, add("unrelated.so"), "NVIDIA driver")
			assert.ErrorContains(t, add("libcuda.so.1"), "NVRTC")
			if c.driver < "13" {
				assert.ErrorContains(t, add("cu13/lib/libnvrtc.so.13"), "libnvrtc.so.12, for a driver of CUDA 12.4")
			}
			err := add(c.nvrtc)
			assert.ErrorContains(t, err, "cuBLAS")
			assert.ErrorContains(t, err, `pip install ".[cuda]"`)
			assert.NoError(t, add(c.cublas))
		})
	}
}
