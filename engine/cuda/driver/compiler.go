package driver

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// oldestTarget is the first architecture with an atomic addition of doubles.
const oldestTarget = 60

// Compiler is NVRTC. It needs no GPU, and is safe for concurrent use.
type Compiler struct {
	Version Version
	// Identity differs between builds of the library, as far as its file can tell.
	Identity string

	nvrtc   compilerTable
	targets []int32
}

// LoadCompiler finds NVRTC of one of the major versions, in dirs or on the system.
func LoadCompiler(dirs []string, majors []int) (*Compiler, error) {
	c := &Compiler{nvrtc: unboundCompiler}
	path, err := compilerLibrary.open(dirs, majors, functions(&c.nvrtc))
	if err != nil {
		return nil, err
	}
	var major, minor, count int32
	if err := c.call(&c.nvrtc.version, uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor))); err != nil {
		return nil, err
	}
	c.Version = Version{int(major), int(minor)}
	c.Identity = c.Version.String()
	if file, err := os.Stat(path); err == nil {
		c.Identity += fmt.Sprint(" ", file.Size(), file.ModTime().UnixNano())
	}
	if err := c.call(&c.nvrtc.getNumSupportedArchs, uintptr(unsafe.Pointer(&count))); err != nil {
		return nil, err
	}
	c.targets = make([]int32, count)
	return c, c.call(&c.nvrtc.getSupportedArchs, uintptr(unsafe.Pointer(unsafe.SliceData(c.targets))))
}

// Target returns the newest architecture, such as 90, whose cubins a GPU runs.
func (c *Compiler) Target(gpu Properties) (int, error) {
	for target := 10*gpu.Major + gpu.Minor; target >= max(10*gpu.Major, oldestTarget); target-- {
		if slices.Contains(c.targets, int32(target)) {
			return target, nil
		}
	}
	remedy := "install a newer NVRTC"
	if 10*gpu.Major < oldestTarget {
		remedy = "6.0 is the least that is supported"
	} else if 10*gpu.Major+gpu.Minor < int(slices.Min(c.targets)) {
		remedy = installExtra + ", which has CUDA 12"
	}
	return 0, fmt.Errorf("NVRTC %s can't compile for the %s, of compute capability %d.%d: %s",
		c.Version, gpu.Name, gpu.Major, gpu.Minor, remedy)
}

// Compile turns source into a cubin, and also returns the compiler's messages.
func (c *Compiler) Compile(name, source string, options []string) (cubin []byte, log string, err error) {
	var program uintptr
	if err := c.call(&c.nvrtc.createProgram, uintptr(unsafe.Pointer(&program)),
		uintptr(unsafe.Pointer(cString(source))), uintptr(unsafe.Pointer(cString(name))), 0, 0, 0); err != nil {
		return nil, "", err
	}
	defer func() { c.nvrtc.destroyProgram.call(uintptr(unsafe.Pointer(&program))) }()

	var pins runtime.Pinner
	defer pins.Unpin()
	list := make([]*byte, len(options))
	for i, option := range options {
		list[i] = cString(option)
		pins.Pin(list[i])
	}
	err = c.call(&c.nvrtc.compileProgram, program, uintptr(len(list)), uintptr(unsafe.Pointer(unsafe.SliceData(list))))
	messages, _ := c.fetch(program, &c.nvrtc.getLogSize, &c.nvrtc.getLog)
	if err == nil {
		cubin, err = c.fetch(program, &c.nvrtc.getCubinSize, &c.nvrtc.getCubin)
	}
	return cubin, unix.ByteSliceToString(messages), err
}

func (c *Compiler) fetch(program uintptr, getSize, get *function) ([]byte, error) {
	var size int
	if err := c.call(getSize, program, uintptr(unsafe.Pointer(&size))); err != nil {
		return nil, err
	}
	if size == 0 {
		return nil, fmt.Errorf("%s: there is no output", get.name)
	}
	output := make([]byte, size)
	return output, c.call(get, program, uintptr(unsafe.Pointer(&output[0])))
}

//go:uintptrescapes
func (c *Compiler) call(f *function, args ...uintptr) error {
	if status := f.call(args...); status != success {
		return fmt.Errorf("%s: %s", f.name, c.nvrtc.getErrorString.text(uintptr(status)))
	}
	return nil
}
