package memory

import (
	"math"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"gotensor/engine/device"
)

const (
	cacheLimit   = 256 << 20
	hugePageSize = 2 << 20
)

var pageSize = os.Getpagesize()

// cache keeps freed mappings, in a list for each class.
type cache struct {
	mu      sync.Mutex
	classes [allClasses]struct {
		first    uintptr
		lastUsed uint64
	}
	clock uint64
	held  int
	inUse atomic.Int64
}

var mappings cache

// take returns a mapping, or 0 if memory has run out.
func (c *cache) take(bytes int) uintptr {
	if bytes <= largestCached {
		class := classOf(bytes)
		c.mu.Lock()
		addr := c.pop(class)
		c.mu.Unlock()
		if addr != 0 {
			return addr
		}
		bytes = sizeOf(class)
	}
	if addr := mapPages(bytes); addr != 0 {
		return addr
	}
	c.empty()
	return mapPages(bytes)
}

func (c *cache) empty() {
	c.mu.Lock()
	c.shrink(0)
	c.mu.Unlock()
}

func (c *cache) put(addr uintptr, bytes int) {
	if bytes > largestCached {
		unmapPages(addr, bytes)
		return
	}
	class := classOf(bytes)
	list := &c.classes[class]
	c.mu.Lock()
	c.shrink(cacheLimit - sizeOf(class))
	c.clock++
	*link(addr), list.first, list.lastUsed = list.first, addr, c.clock
	c.held += sizeOf(class)
	c.mu.Unlock()
}

func (c *cache) pop(class int) uintptr {
	addr := c.classes[class].first
	if addr != 0 {
		c.classes[class].first = *link(addr)
		c.held -= sizeOf(class)
	}
	return addr
}

// shrink gives mappings back to the system, from the classes that have lain idle longest.
func (c *cache) shrink(limit int) {
	for c.held > limit {
		idlest, since := 0, uint64(math.MaxUint64)
		for class, list := range &c.classes {
			if list.first != 0 && list.lastUsed < since {
				idlest, since = class, list.lastUsed
			}
		}
		unmapPages(c.pop(idlest), sizeOf(idlest))
	}
}

// mapPages returns fresh pages, or 0. They are aligned for a slab or for huge pages if they can
// serve as such.
func mapPages(bytes int) uintptr {
	if bytes > math.MaxInt/2 || !hasRoom(bytes) {
		return 0
	}
	bytes = wholePages(bytes)
	alignment := pageSize
	if bytes == slabSize {
		alignment = slabSize
	} else if bytes >= hugePageSize {
		alignment = hugePageSize
	}
	slack := alignment - pageSize
	mapped, err := unix.MmapPtr(-1, 0, nil, uintptr(bytes+slack),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return 0
	}
	addr := (uintptr(mapped) + uintptr(slack)) &^ uintptr(alignment-1)
	before := int(addr - uintptr(mapped))
	unmapPages(uintptr(mapped), before)
	unmapPages(addr+uintptr(bytes), slack-before)
	if alignment == hugePageSize {
		// This is only advice, which a kernel without huge pages refuses.
		_ = unix.Madvise(device.Slice[byte](addr, bytes), unix.MADV_HUGEPAGE)
	}
	return addr
}

func unmapPages(addr uintptr, bytes int) {
	if bytes > 0 {
		// This fails only at the limit on mappings, and the pages then stay with the process.
		_ = unix.MunmapPtr(device.Pointer(addr), uintptr(wholePages(bytes)))
	}
}

func wholePages(bytes int) int { return (bytes + pageSize - 1) &^ (pageSize - 1) }
