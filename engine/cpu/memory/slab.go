package memory

import (
	"sync"

	"gotensor/engine/device"
)

// slabSize is also a slab's alignment, so that a block's address leads to its slab.
const slabSize = 256 << 10

// slab is the header at the start of a mapping that is cut into blocks of one class.
type slab struct {
	previous, next uintptr
	// freed starts a list of blocks, each of which begins with the address of the next.
	freed uintptr
	// untouched is the first block that was never handed out.
	untouched      uintptr
	live, capacity int
}

func slabAt(addr uintptr) *slab { return (*slab)(device.Pointer(addr)) }

// link returns the word by which a free block points to the next.
func link(addr uintptr) *uintptr { return (*uintptr)(device.Pointer(addr)) }

// shelf lists the slabs of one class that have room.
type shelf struct {
	mu    sync.Mutex
	first uintptr
	inUse int
}

var shelves [smallClasses]shelf

// take returns a block, or 0 if memory has run out.
func (s *shelf) take(class, bytes int) uintptr {
	s.mu.Lock()
	if s.first == 0 && !s.grow(class) {
		s.mu.Unlock()
		return 0
	}
	from := slabAt(s.first)
	addr := from.freed
	if addr != 0 {
		from.freed = *link(addr)
	} else {
		addr = from.untouched
		from.untouched += uintptr(sizeOf(class))
	}
	if from.live++; from.live == from.capacity {
		s.remove(from)
	}
	s.inUse += bytes
	s.mu.Unlock()
	return addr
}

func (s *shelf) put(addr uintptr, bytes int) {
	start := addr &^ (slabSize - 1)
	to := slabAt(start)
	s.mu.Lock()
	if to.live == to.capacity {
		s.insert(start)
	}
	*link(addr), to.freed = to.freed, addr
	s.inUse -= bytes
	// The last slab stays, or a loop over one block would set up a slab each time.
	if to.live--; to.live == 0 && to.previous|to.next != 0 {
		s.remove(to)
		mappings.put(start, slabSize)
	}
	s.mu.Unlock()
}

func (s *shelf) grow(class int) bool {
	start := mappings.take(slabSize)
	if start == 0 {
		return false
	}
	*slabAt(start) = slab{untouched: start + Alignment, capacity: (slabSize - Alignment) / sizeOf(class)}
	s.insert(start)
	return true
}

func (s *shelf) insert(start uintptr) {
	slabAt(start).previous, slabAt(start).next = 0, s.first
	if s.first != 0 {
		slabAt(s.first).previous = start
	}
	s.first = start
}

func (s *shelf) remove(gone *slab) {
	if gone.previous != 0 {
		slabAt(gone.previous).next = gone.next
	} else {
		s.first = gone.next
	}
	if gone.next != 0 {
		slabAt(gone.next).previous = gone.previous
	}
}
