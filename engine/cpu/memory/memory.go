// Package memory allocates host memory outside the Go heap.
//
// Small blocks are carved from slabs. Large ones are mappings of their own, which a bounded cache
// keeps for reuse, since the first touch of a fresh page costs more than most kernels spend on it.
//
// It is not a promised package.
package memory

import (
	"math"
	"math/bits"

	"gotensor/engine/errs"
)

// Alignment is the least alignment of a block.
const Alignment = 64

const (
	largestSmall  = 32 << 10
	largestCached = 64 << 20

	// Classes step by Alignment up to 1<<evenShift bytes, and then by quarters of a power of two.
	evenShift    = 8
	evenClasses  = 1 << evenShift / Alignment
	smallClasses = evenClasses + 4*(15-evenShift)
	allClasses   = evenClasses + 4*(26-evenShift)
)

// classOf returns the size class that holds a positive number of bytes.
func classOf(bytes int) int {
	last := uint(bytes - 1)
	if last < 1<<evenShift {
		return int(last / Alignment)
	}
	top := bits.Len(last) - 1
	return evenClasses + 4*(top-evenShift) + int(last>>(top-2)&3)
}

// sizeOf returns the bytes in a block of a class.
func sizeOf(class int) int {
	if class < evenClasses {
		return (class + 1) * Alignment
	}
	class -= evenClasses
	return (5 + class%4) << (evenShift - 2 + class/4)
}

// Allocate returns the address of a positive number of uninitialised bytes.
// It panics when memory runs out.
func Allocate(bytes int) uintptr {
	if guarded && bytes <= largestGuarded {
		return takeGuarded(bytes)
	}
	var addr uintptr
	if bytes <= largestSmall {
		class := classOf(bytes)
		addr = shelves[class].take(class, bytes)
	} else if addr = mappings.take(bytes); addr != 0 {
		mappings.inUse.Add(int64(bytes))
	}
	if addr == 0 {
		panic(exhausted(bytes))
	}
	return addr
}

func exhausted(bytes int) error {
	return errs.New(errs.Runtime, "not enough memory to allocate %d bytes on the CPU", bytes)
}

// Require panics unless there is room for count items of a size. It goes before any allocation on
// Go's heap, or Python's, whose size a user chooses, since Go ends the process when it runs out.
func Require(count, size int) {
	bytes := int(min(float64(count)*float64(size), math.MaxInt/2))
	if bytes < hugePageSize || hasRoom(bytes) {
		return
	}
	EmptyCache()
	if !hasRoom(bytes) {
		panic(exhausted(bytes))
	}
}

// EmptyCache gives the freed blocks that are kept for reuse back to the system.
func EmptyCache() {
	eachStash((*stash).empty)
	mappings.empty()
}

// Free takes back a block, given the size that it was allocated with.
func Free(addr uintptr, bytes int) {
	if guarded && bytes <= largestGuarded {
		putGuarded(addr, bytes)
		return
	}
	if bytes <= largestSmall {
		shelves[classOf(bytes)].put(addr, bytes)
		return
	}
	mappings.inUse.Add(-int64(bytes))
	mappings.put(addr, bytes)
}

// InUse returns the bytes that were asked for and not yet freed.
func InUse() int {
	total := int(mappings.inUse.Load())
	eachStash(func(s *stash) { total -= s.held })
	for class := range shelves {
		s := &shelves[class]
		s.mu.Lock()
		total += s.inUse
		s.mu.Unlock()
	}
	return total
}
