// Package driver loads and calls NVIDIA's driver, NVRTC and cuBLAS, without cgo.
//
// It is not a promised package.
package driver

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// function is an entry point of a library. All of them take integers and pointers only.
type function struct {
	name string
	// arity lets a test compare each call with NVIDIA's headers.
	arity int
	addr  uintptr
}

// call returns the function's result as the C int that it is.
//
//go:uintptrescapes
func (f *function) call(args ...uintptr) int {
	return int(int32(f.callWide(args...)))
}

// text returns the function's result, which is a C string.
func (f *function) text(args ...uintptr) string { return goString(f.callWide(args...)) }

func (f *function) callWide(args ...uintptr) uintptr {
	if len(args) != f.arity {
		panic(fmt.Sprintf("%s takes %d arguments, got %d", f.name, f.arity, len(args)))
	}
	result, _, _ := purego.SyscallN(f.addr, args...)
	return result
}

// table is a struct whose fields are all functions.
type table interface {
	driverTable | compilerTable | blasTable
}

func functions[T table](t *T) []function {
	return unsafe.Slice((*function)(unsafe.Pointer(t)), unsafe.Sizeof(*t)/unsafe.Sizeof(function{}))
}

func goString(addr uintptr) string {
	return unix.BytePtrToString(*(**byte)(unsafe.Pointer(&addr)))
}

func cString(text string) *byte { return &append([]byte(text), 0)[0] }

// errAbsent means that no candidate for a library exists.
var errAbsent = errors.New("not found")

// library says how to find one of the three libraries.
type library struct {
	// name is the file's name before ".so", and wheel its folder in CUDA 12's wheels.
	name, wheel string
	// companion is a library that this one asks for by name, and that older wheels don't lead it to.
	companion string
}

// candidates lists the files to try, best first. A bare name is left to the system's loader.
func (l library) candidates(dirs []string, versions []int) []string {
	var paths []string
	add := func(dir string) {
		for _, version := range versions {
			file := fmt.Sprintf("%s.so.%d", l.name, version)
			if dir == "" {
				paths = append(paths, file)
				continue
			}
			for _, below := range []string{"", "lib", "lib64", fmt.Sprintf("cu%d/lib", version), l.wheel + "/lib"} {
				path, err := filepath.Abs(filepath.Join(dir, below, file))
				if _, absent := os.Stat(path); err == nil && absent == nil {
					paths = append(paths, path)
				}
			}
		}
	}
	for _, dir := range dirs {
		if dir != "" {
			add(dir)
		}
	}
	add("")
	if l.wheel != "" {
		for _, dir := range []string{os.Getenv("CUDA_HOME"), "/usr/local/cuda"} {
			if dir != "" {
				add(dir)
			}
		}
	}
	return paths
}

// open binds entries to the first candidate that has them all, and returns its path.
func (l library) open(dirs []string, versions []int, entries []function) (string, error) {
	// The loader keeps its last error per thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	failure := errAbsent
	for _, path := range l.candidates(dirs, versions) {
		err := l.bind(path, entries)
		if err == nil {
			return path, nil
		}
		if errors.Is(failure, errAbsent) && !strings.HasPrefix(err.Error(), path+": cannot open") {
			failure = err
		}
	}
	return "", failure
}

func (l library) bind(path string, entries []function) error {
	const mode = purego.RTLD_NOW | purego.RTLD_LOCAL
	if dir, file := filepath.Split(path); dir != "" && l.companion != "" {
		prefix := l.companion + strings.TrimPrefix(file, l.name)
		siblings, _ := os.ReadDir(dir)
		for _, sibling := range siblings {
			if strings.HasPrefix(sibling.Name(), prefix) {
				// If this fails and matters, the library itself says so.
				_, _ = purego.Dlopen(dir+sibling.Name(), mode)
			}
		}
	}
	handle, err := purego.Dlopen(path, mode)
	if err != nil {
		return err
	}
	for i := range entries {
		if entries[i].addr, err = purego.Dlsym(handle, entries[i].name); err != nil {
			return err
		}
	}
	return nil
}
