//go:build !noasm

package jit

import (
	"sync"
	"unsafe"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"
)

// IsAvailable reports whether the CPU can run routines. It asks what package simd does, whose results
// they have to match.
func IsAvailable() bool { return cpu.X86.HasAVX2 && cpu.X86.HasFMA }

// mostRoutines bounds the code, which is never freed, to about 16 MiB.
const mostRoutines = 4096

// routines has the code as its key. That depends on no shape and no number, so a program needs few.
var routines struct {
	sync.Mutex
	known map[string]Routine
}

// install returns 0 if there is too much code already, or if the system lets no new code run.
func install(code []byte, entry int) Routine {
	routines.Lock()
	defer routines.Unlock()
	if r, ok := routines.known[string(code)]; ok || len(routines.known) == mostRoutines {
		return r
	}
	pages, err := unix.Mmap(-1, 0, len(code), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return 0
	}
	copy(pages, code)
	r := Routine(unsafe.Pointer(&pages[entry]))
	if unix.Mprotect(pages, unix.PROT_READ|unix.PROT_EXEC) != nil {
		r, _ = 0, unix.Munmap(pages)
	}
	if routines.known == nil {
		routines.known = map[string]Routine{}
	}
	routines.known[string(code)] = r
	return r
}

// Run runs the loop on a frame's rows. Go can't preempt it, so those should be few.
func (r Routine) Run(frame *Frame) { call(r, frame) }

//go:noescape
func call(r Routine, frame *Frame)
