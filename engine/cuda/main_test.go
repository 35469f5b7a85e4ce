package cuda

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"gotensor/engine/errs"
)

// childMark is set in a process that runs one test alone.
const childMark = "GOTENSOR_TEST_CHILD"

// prebuilt is set by the linker in the trial's binary, which runs without the sources or a C++ compiler.
var prebuilt string

var (
	libraries      = flag.String("libraries", "", "the `folders` of NVIDIA's wheels")
	acceptsStandin = flag.Bool("standin", false, "let a prebuilt binary run on the stand-in")
)

// TestMain uses the GPU if there is one, and otherwise the stand-in.
func TestMain(m *testing.M) {
	flag.Parse()
	SetLibraryDirs(filepath.SplitList(*libraries))
	if os.Getenv("GOTENSOR_CACHE_DIR") == "" {
		if err := os.Setenv("GOTENSOR_CACHE_DIR", testDir()); err != nil {
			panic(err)
		}
	}
	if prebuilt != "" {
		requireGPU()
	} else if os.Getenv(childMark) == "" && Unavailable() != nil {
		SetLibraryDirs([]string{standinDir()})
	}
	os.Exit(m.Run())
}

func requireGPU() {
	if err := Unavailable(); err != nil {
		log.Fatal("these tests need a GPU: ", err)
	}
	if onStandin() && !*acceptsStandin {
		log.Fatal("these tests need a real GPU: unset GOTENSOR_CUDA_LIBRARY_PATH")
	}
}

// testDir keeps the stand-in and its kernels from one run to the next.
func testDir() string {
	return filepath.Join(os.TempDir(), fmt.Sprint("gotensor-cuda-test-", os.Getuid()))
}

var standinDir = sync.OnceValue(func() string {
	// Listing the folder makes Go's test cache notice changes to it.
	if _, err := os.ReadDir("standin"); err != nil {
		panic(err)
	}
	dir := filepath.Join(testDir(), "standin-races")
	if output, err := exec.Command("sh", "standin/build.sh", dir, "--races").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("the stand-in needs a C++ compiler: %v\n%s", err, output))
	}
	return dir
})

func onStandin() bool { return strings.Contains(Open(0).Properties().Name, "stand-in") }

// inChild runs the test again in a new process on the stand-in, and reports whether this is that one.
func inChild(t *testing.T, env ...string) bool {
	if os.Getenv(childMark) != "" {
		return true
	}
	if prebuilt != "" {
		t.Skip("a prebuilt binary can't build the stand-in")
	}
	child := exec.Command(os.Args[0], "-test.v", "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
	child.Env = append(os.Environ(), childMark+"=1", "GOTENSOR_CUDA_LIBRARY_PATH="+standinDir(), "CUDA_VISIBLE_DEVICES=0,1")
	child.Env = append(child.Env, env...)
	output, err := child.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Contains(t, string(output), "--- PASS: "+t.Name())
	return false
}

// raised returns the error that work panics with.
func raised(t *testing.T, work func()) (err *errs.Error) {
	t.Helper()
	defer func() {
		recovered := recover()
		require.IsType(t, err, recovered)
		err = recovered.(*errs.Error)
	}()
	work()
	return nil
}
