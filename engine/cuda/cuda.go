// Package cuda is the back end for NVIDIA GPUs. It loads nothing until first use.
//
// A kernel is CUDA C in the folder kernels, compiled at run time. To follow a launch, start at
// [Backend.Map] in map.go: it picks a variant of a family (source.go), has that compiled and loaded
// (module.go, cache.go), and lists the parameters (launch.go). Memory is in memory.go, over the
// bookkeeping of allocator.go. Package driver makes every call into NVIDIA's libraries, and the
// folder standin imitates those for tests.
//
// Its functions are safe for concurrent use, and fail by panicking with an *errs.Error.
//
// It is not a promised package.
package cuda

import (
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"gotensor/engine/cuda/driver"
	"gotensor/engine/device"
	"gotensor/engine/errs"
)

// installation is the outcome of looking for CUDA.
type installation struct {
	system   *driver.System
	backends []*Backend
	missing  error
	// told is set once Obstacle has returned missing.
	told atomic.Bool
}

var (
	loading     sync.Mutex
	libraryDirs []string
	installed   atomic.Pointer[installation]
)

// SetLibraryDirs names folders to search before the system's. Each holds NVIDIA's libraries, or is
// the nvidia folder of their wheels. It has no effect once they are loaded.
func SetLibraryDirs(dirs []string) {
	loading.Lock()
	defer loading.Unlock()
	libraryDirs = slices.Clone(dirs)
	if found := installed.Load(); found != nil && found.missing != nil {
		installed.Store(nil)
	}
}

func load() *installation {
	if found := installed.Load(); found != nil {
		return found
	}
	loading.Lock()
	defer loading.Unlock()
	if found := installed.Load(); found != nil {
		return found
	}
	found := new(installation)
	found.system, found.missing = driver.Load(append([]string{os.Getenv("GOTENSOR_CUDA_LIBRARY_PATH")}, libraryDirs...))
	if found.missing == nil {
		for index, gpu := range found.system.Devices[:min(len(found.system.Devices), device.MaxDevices)] {
			found.backends = append(found.backends, newBackend(index, gpu, found.system.Compiler))
		}
	}
	installed.Store(found)
	return found
}

func mustLoad() *installation {
	found := load()
	if found.missing != nil {
		panic(errs.New(errs.Runtime, "CUDA is not available: %v", found.missing).With(errs.NoGPU))
	}
	return found
}

// Abandon is for a forked child. If its parent had started the driver, work on a GPU fails from now on.
func Abandon() {
	if found := installed.Load(); found != nil && found.missing == nil {
		driver.Abandon()
	}
}

// Unavailable returns nil if a GPU can be used, and otherwise what is missing and how to get it.
func Unavailable() error { return load().missing }

// Obstacle returns Unavailable's error if the machine has NVIDIA's driver and perhaps a GPU. It does so only once.
func Obstacle() error {
	if found := load(); found.missing != nil && !driver.MeansNoGPU(found.missing) && !found.told.Swap(true) {
		return found.missing
	}
	return nil
}

// Count returns the number of GPUs that can be used.
func Count() int { return len(load().backends) }

// Initialized reports whether any GPU has been used. It loads nothing.
func Initialized() bool { return len(started()) > 0 }

// started returns the back ends that have a context.
func started() (backends []*Backend) {
	if found := installed.Load(); found != nil {
		for _, b := range found.backends {
			if b.gpu.Started() {
				backends = append(backends, b)
			}
		}
	}
	return backends
}

// Version returns the version of CUDA that compiles the kernels, such as "13.0".
func Version() string { return mustLoad().system.Compiler.Version.String() }

// Open returns the one back end of a GPU. It takes no memory there until it is given work.
func Open(index int) *Backend {
	backends := mustLoad().backends
	if index < 0 || index >= len(backends) {
		panic(errs.New(errs.Runtime, "there is no device cuda:%d: the indices run from 0 to %d", index, len(backends)-1))
	}
	return backends[index]
}
