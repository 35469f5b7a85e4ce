package memory

import (
	"sync"
	"unsafe"

	"gotensor/engine/device"
)

const (
	largestScratch = 1 << 20
	scratchClasses = evenClasses + 4*(20-evenShift)
	// stashLimit bounds the bytes that one stash keeps.
	stashLimit = 4 << 20
)

// stash keeps the scratch blocks that were last used on one processor. Writing to a block that
// another core has cached can cost more than a kernel's arithmetic.
type stash struct {
	mu    sync.Mutex
	held  int
	first [scratchClasses]uintptr
	// The next stash starts on another cache line.
	_ [Alignment]byte
}

var stashes [64]stash

// Go's runtime promises to keep these two: see go.dev/issue/67401.
//
//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

func nearestStash() *stash {
	processor := procPin()
	procUnpin()
	return &stashes[processor%len(stashes)]
}

// AllocateScratch is Allocate for a block that one thread uses for the length of a kernel.
func AllocateScratch(bytes int) uintptr {
	if guarded || bytes > largestScratch {
		return Allocate(bytes)
	}
	s, class := nearestStash(), classOf(bytes)
	s.mu.Lock()
	addr := s.pop(class)
	s.mu.Unlock()
	if addr == 0 {
		return Allocate(sizeOf(class))
	}
	return addr
}

// FreeScratch is Free for a block from AllocateScratch.
func FreeScratch(addr uintptr, bytes int) {
	if guarded || bytes > largestScratch {
		Free(addr, bytes)
		return
	}
	s, class := nearestStash(), classOf(bytes)
	s.mu.Lock()
	if s.held+sizeOf(class) > stashLimit {
		s.empty()
	}
	*link(addr), s.first[class] = s.first[class], addr
	s.held += sizeOf(class)
	s.mu.Unlock()
}

func (s *stash) pop(class int) uintptr {
	addr := s.first[class]
	if addr != 0 {
		s.first[class] = *link(addr)
		s.held -= sizeOf(class)
	}
	return addr
}

func (s *stash) empty() {
	for class := range s.first {
		for s.first[class] != 0 {
			Free(s.pop(class), sizeOf(class))
		}
	}
}

// eachStash calls visit with each stash locked.
func eachStash(visit func(*stash)) {
	for i := range stashes {
		s := &stashes[i]
		s.mu.Lock()
		visit(s)
		s.mu.Unlock()
	}
}

// NewScratch is AllocateScratch for a positive number of elements, which hold no pointers.
func NewScratch[E any](count int) []E {
	return device.Slice[E](AllocateScratch(count*int(unsafe.Sizeof(*new(E)))), count)
}

// Release frees what NewScratch returned, whatever its length is by now.
func Release[E any](elements []E) {
	FreeScratch(uintptr(unsafe.Pointer(unsafe.SliceData(elements))), cap(elements)*int(unsafe.Sizeof(*new(E))))
}
