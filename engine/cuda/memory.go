package cuda

import (
	"errors"
	"fmt"

	"gotensor/engine/cuda/driver"
	"gotensor/engine/device"
	"gotensor/engine/errs"
)

// MemoryStats counts the bytes that the back end holds on a GPU.
type MemoryStats struct {
	// Allocated is in live blocks, after rounding. Reserved adds what is cached for reuse.
	Allocated, Reserved         int
	PeakAllocated, PeakReserved int
}

// Allocate returns device memory for work on the current stream.
func (b *Backend) Allocate(c *device.Context, bytes int) device.Block {
	b.check(driver.Forked())
	if bytes > b.gpu.Properties.TotalMemory {
		c.Long(func() { panic(b.outOfMemory(bytes)) })
	}
	block, size := device.Block{Bytes: bytes, Owner: b}, spanSize(bytes)
	g := b.capturing(c.Stream(b.index))
	if g == nil {
		block.Addr = b.obtain(c, b.stream(c), size, false)
	} else if block.Addr = b.memory.reuse(&g.scratch, size); block.Addr == 0 {
		block.Addr = b.obtain(c, g.home.raw(), size, true)
		b.memory.keep(&g.scratch, block.Addr)
	}
	return block
}

func (b *Backend) obtain(c *device.Context, stream driver.Stream, size int, capturing bool) uintptr {
	addr := b.memory.take(stream, size)
	if addr == 0 {
		c.Long(func() { addr = b.grow(c, stream, size, capturing) })
	}
	return addr
}

func (b *Backend) grow(c *device.Context, stream driver.Stream, size int, capturing bool) (addr uintptr) {
	attempt := func() (err error) {
		// Making room can also bring back a span that another stream was using.
		if addr = b.memory.take(stream, size); addr != 0 {
			return nil
		}
		if addr, err = b.gpu.Allocate(segmentSize(size)); err == nil {
			b.memory.adopt(stream, addr, size)
		}
		return err
	}
	var err error
	if c.StallsHost {
		err = b.withRoom(attempt)
	} else if err = attempt(); errors.Is(err, driver.ErrOutOfMemory) && !capturing {
		if err = b.betweenCaptures(c, b.releaseCache); err == nil {
			err = attempt()
		}
	}
	if errors.Is(err, driver.ErrOutOfMemory) {
		panic(b.outOfMemory(size))
	}
	b.check(err)
	return addr
}

// withRoom makes an attempt, and another with the cache emptied if memory ran out.
// It doesn't wait for a capture to end, since the capture may be waiting for the attempt.
func (b *Backend) withRoom(attempt func() error) error {
	if err := attempt(); !errors.Is(err, driver.ErrOutOfMemory) || !b.recorder.busy.TryRLock() {
		return err
	}
	defer b.recorder.busy.RUnlock()
	if err := b.releaseCache(); err != nil {
		return err
	}
	return attempt()
}

func (b *Backend) outOfMemory(bytes int) *errs.Error {
	free, _, _ := b.gpu.MemoryInfo()
	stats := b.MemoryStats()
	return errs.New(errs.OutOfMemory,
		"CUDA out of memory: cuda:%d can't provide %s. Of its %s, %s is free; tensors hold %s, and %s lies unused between them",
		b.index, formatBytes(bytes), formatBytes(b.gpu.Properties.TotalMemory), formatBytes(free),
		formatBytes(stats.Allocated), formatBytes(stats.Reserved-stats.Allocated))
}

func formatBytes(bytes int) string {
	if bytes >= 1<<30 {
		return fmt.Sprintf("%.2f GiB", float64(bytes)/(1<<30))
	}
	return fmt.Sprintf("%.2f MiB", float64(bytes)/(1<<20))
}

// Free takes a block back for reuse. Work that is already queued may still use it.
func (b *Backend) Free(block device.Block) {
	if !b.batch.holdBack(block) {
		b.memory.put(block.Addr)
	}
}

// EmptyCache waits for the device, and gives the memory that no tensor uses back to the driver.
func (b *Backend) EmptyCache(c *device.Context) {
	b.refuseCapture(c.Stream(b.index))
	c.Long(func() { b.check(b.betweenCaptures(c, b.releaseCache)) })
}

func (b *Backend) releaseCache() error {
	if !b.gpu.Started() {
		return nil
	}
	b.batch.flush(b)
	// The first wait brings lent spans back. The second covers spans that were freed meanwhile.
	if err := b.gpu.Synchronize(); err != nil {
		return err
	}
	segments := b.memory.disown()
	err := b.gpu.Synchronize()
	for _, addr := range segments {
		if err == nil {
			err = b.gpu.Free(addr)
		}
	}
	return err
}

// RecordStream notes that work on a stream uses a storage, so that its memory, once freed, is not
// reused before that work is complete. It ignores memory that no GPU back end allocated.
func RecordStream(st *device.Storage, s Stream) {
	if b, ok := st.Owner.(*Backend); ok {
		b.memory.share(st.Addr, s, s.backend == b)
	}
}

// MemoryStats returns the allocator's figures.
func (b *Backend) MemoryStats() MemoryStats {
	b.memory.mu.Lock()
	defer b.memory.mu.Unlock()
	return b.memory.stats
}

// ResetPeaks lowers the peak figures to the present ones.
func (b *Backend) ResetPeaks() {
	b.memory.mu.Lock()
	defer b.memory.mu.Unlock()
	stats := &b.memory.stats
	stats.PeakAllocated, stats.PeakReserved = stats.Allocated, stats.Reserved
}

// MemoryInfo returns the GPU's free and total bytes, as the driver counts them for all processes.
func (b *Backend) MemoryInfo() (free, total int) {
	free, total, err := b.gpu.MemoryInfo()
	b.check(err)
	return free, total
}
