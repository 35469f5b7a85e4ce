package driver

import (
	"fmt"
	"sync"
	"unsafe"
)

// Module is a CUmodule. It stays loaded for the life of the process.
type Module uintptr

// Kernel is a CUfunction.
type Kernel uintptr

// LoadModule loads a cubin.
func (d *Device) LoadModule(image []byte) (m Module, err error) {
	err = d.call(&cu.moduleLoadData, uintptr(unsafe.Pointer(&m)), uintptr(unsafe.Pointer(&image[0])))
	return m, err
}

// Kernel finds a kernel in a module.
func (d *Device) Kernel(m Module, name string) (k Kernel, err error) {
	err = d.call(&cu.moduleGetFunction, uintptr(unsafe.Pointer(&k)), uintptr(m), uintptr(unsafe.Pointer(cString(name))))
	return k, err
}

// packet holds a launch's parameters. It points into itself, which is safe because it lives on
// the heap, where nothing moves, and the driver copies it before the launch returns.
type packet struct {
	extra [5]uintptr
	bytes int
	words [4096 / 8]int
}

var packets = sync.Pool{New: func() any { return new(packet) }}

// Launch queues a kernel whose parameters are a sequence of 64-bit words.
func (d *Device) Launch(k Kernel, blocks, threads int, s Stream, words []int) error {
	p := packets.Get().(*packet)
	defer packets.Put(p)
	if copy(p.words[:], words) < len(words) {
		return fmt.Errorf("a kernel takes at most %d words of parameters, got %d", len(p.words), len(words))
	}
	p.bytes = 8 * len(words)
	p.extra = [...]uintptr{
		launchBufferPointer, uintptr(unsafe.Pointer(&p.words)),
		launchBufferSize, uintptr(unsafe.Pointer(&p.bytes)),
		launchEnd,
	}
	return d.call(&cu.launchKernel, uintptr(k), uintptr(blocks), 1, 1, uintptr(threads), 1, 1,
		0, uintptr(s), 0, uintptr(unsafe.Pointer(&p.extra)))
}
