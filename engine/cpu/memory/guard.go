package memory

import (
	"bytes"
	"sync"

	"golang.org/x/sys/unix"

	"gotensor/engine/device"
)

// With the build tag "guarded", a block ends at a page that can't be touched, and stays out of reach
// for a while after it is freed. A stray access then crashes where it happens, for the fuzzer to see.

const (
	largestGuarded = 1 << 20
	quarantined    = 2000
	filler         = 0xA5
)

var quarantine struct {
	mu     sync.Mutex
	blocks [quarantined]device.Block
	next   int
}

// guardedLayout returns the bytes that a block's mapping has before its guard, and where the block starts.
func guardedLayout(size int) (usable, start int) {
	aligned := (size + Alignment - 1) &^ (Alignment - 1)
	return wholePages(aligned), wholePages(aligned) - aligned
}

func takeGuarded(size int) uintptr {
	usable, start := guardedLayout(size)
	mapped, err := unix.MmapPtr(-1, 0, nil, uintptr(usable+pageSize), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		panic(exhausted(size))
	}
	pages := device.Slice[byte](uintptr(mapped), usable+pageSize)
	for i := range usable {
		pages[i] = filler
	}
	if unix.Mprotect(pages[usable:], unix.PROT_NONE) != nil {
		panic(exhausted(size))
	}
	mappings.inUse.Add(int64(size))
	return uintptr(mapped) + uintptr(start)
}

func putGuarded(addr uintptr, size int) {
	usable, start := guardedLayout(size)
	pages := device.Slice[byte](addr-uintptr(start), usable+pageSize)
	if mark := []byte{filler}; bytes.Count(pages[:start], mark)+bytes.Count(pages[start+size:usable], mark) != usable-size {
		panic("memory: a write went beyond its block")
	}
	mappings.inUse.Add(-int64(size))
	// This fails only at the limit on mappings, and the block then goes unguarded.
	_ = unix.Mprotect(pages, unix.PROT_NONE)
	quarantine.mu.Lock()
	defer quarantine.mu.Unlock()
	oldest := &quarantine.blocks[quarantine.next]
	unmapPages(oldest.Addr, oldest.Bytes)
	oldest.Addr, oldest.Bytes = addr-uintptr(start), len(pages)
	quarantine.next = (quarantine.next + 1) % quarantined
}
