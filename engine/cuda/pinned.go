package cuda

import (
	"errors"
	"slices"
	"sync"

	"gotensor/engine/cuda/driver"
	"gotensor/engine/device"
	"gotensor/engine/errs"
)

const (
	// Sizes are rounded to a power of two up to pinnedStep, and then to its multiples.
	leastPinned = 4096
	pinnedStep  = 32 << 20
	// idlePinnedBound is how much may lie in the cache when more is asked of the system.
	idlePinnedBound = 1 << 30
)

type pinnedBlock struct {
	addr uintptr
	size int
	// copies follow the asynchronous transfers that use it.
	copies marks
}

type pinnedAllocator struct {
	mu        sync.Mutex
	live      map[uintptr]*pinnedBlock
	idle      []*pinnedBlock
	idleBytes int
}

var pinned pinnedAllocator

// Pinned returns the allocator of page-locked host memory, which a GPU can copy while the host runs on.
func Pinned() device.Allocator { return &pinned }

// IsPinned reports whether a storage's memory came from Pinned. It loads nothing.
func IsPinned(st *device.Storage) bool {
	_, is := st.Owner.(*pinnedAllocator)
	return is
}

// anyBackend returns a back end to make calls in, sparing an unused GPU a context.
func anyBackend() *Backend {
	if backends := started(); len(backends) > 0 {
		return backends[0]
	}
	return Open(0)
}

func (a *pinnedAllocator) Allocate(c *device.Context, bytes int) device.Block {
	// The cached blocks are the parent's too.
	if err := driver.Forked(); err != nil {
		panic(errs.New(errs.Runtime, "can't pin memory: %v", err))
	}
	size := roundUp(bytes, pinnedStep)
	if bytes < pinnedStep {
		size = max(leastPinned, ceilPowerOfTwo(bytes))
	}
	block, crowded := a.take(size)
	if block == nil {
		c.Long(func() {
			if crowded {
				a.releaseCache()
			}
			block = &pinnedBlock{addr: a.grow(size), size: size}
		})
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.live == nil {
		a.live = map[uintptr]*pinnedBlock{}
	}
	a.live[block.addr] = block
	return device.Block{Addr: block.addr, Bytes: bytes, Owner: a}
}

// take returns a cached block of a size, if one is out of use, and whether the cache is too full.
func (a *pinnedAllocator) take(size int) (block *pinnedBlock, crowded bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	at := slices.IndexFunc(a.idle, func(b *pinnedBlock) bool { return b.size == size && b.copies.passed() })
	if at >= 0 {
		block = a.idle[at]
		a.idle = slices.Delete(a.idle, at, at+1)
		a.idleBytes -= size
	}
	return block, a.idleBytes > idlePinnedBound
}

func (a *pinnedAllocator) grow(size int) uintptr {
	b := anyBackend()
	addr, err := b.gpu.AllocatePinned(size)
	if errors.Is(err, driver.ErrOutOfMemory) {
		a.releaseCache()
		addr, err = b.gpu.AllocatePinned(size)
	}
	if errors.Is(err, driver.ErrOutOfMemory) {
		panic(errs.New(errs.OutOfMemory, "the host can't provide %s of pinned memory", formatBytes(size)))
	}
	b.check(err)
	return addr
}

func (a *pinnedAllocator) Free(block device.Block) {
	a.mu.Lock()
	defer a.mu.Unlock()
	freed := a.live[block.Addr]
	delete(a.live, block.Addr)
	a.idle = append(a.idle, freed)
	a.idleBytes += freed.size
}

// hold keeps a live block from being reused until the work now in a stream is complete.
func (a *pinnedAllocator) hold(addr uintptr, s Stream) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.live[addr].copies.add(s)
}

func (a *pinnedAllocator) releaseCache() {
	var unused []uintptr
	a.mu.Lock()
	a.idle = slices.DeleteFunc(a.idle, func(block *pinnedBlock) bool {
		if !block.copies.passed() {
			return false
		}
		unused = append(unused, block.addr)
		a.idleBytes -= block.size
		return true
	})
	a.mu.Unlock()
	for _, addr := range unused {
		b := anyBackend()
		b.check(b.gpu.FreePinned(addr))
	}
}
