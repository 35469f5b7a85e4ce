package pool

import (
	"sync"
	"sync/atomic"
	"time"

	"gotensor/engine/device"
)

const pollInterval = 100 * time.Millisecond

// batch is one run of a job, cut into chunks that threads claim in order.
type batch struct {
	job                  Job
	items, chunk, chunks int
	helpers              int
	watched              bool

	claimed     atomic.Int64
	interrupted atomic.Bool
	// working is held for reading by each helper, so that the leader can wait for all of them.
	working sync.RWMutex
	failure atomic.Pointer[failure]
}

// failure is what a chunk panicked with.
type failure struct {
	chunk int
	cause any
}

// lead runs the batch from the goroutine that owns c, and returns when no thread is left in it.
func (b *batch) lead(c *device.Context) {
	b.share(c)
	b.raise()
}

func (b *batch) raise() {
	if failed := b.failure.Load(); failed != nil {
		panic(failed.cause)
	}
}

func (b *batch) share(c *device.Context) {
	if b.helpers > 0 && workers.offer(b) {
		defer b.dismiss()
	}
	for polled := time.Now(); b.runChunk(); {
		if time.Since(polled) >= pollInterval {
			if err := c.Interruption(); err != nil {
				panic(err)
			}
			polled = time.Now()
		}
	}
}

// dismiss hands out no more chunks, and waits for those that are running.
func (b *batch) dismiss() {
	b.claimed.Store(int64(b.chunks))
	workers.withdraw(b)
	if !spin(b.working.TryLock) {
		b.working.Lock()
	}
}

func (b *batch) help() {
	if b.working.TryRLock() {
		defer b.working.RUnlock()
		if b.watched {
			defer b.takeThread()()
		}
		for b.runChunk() {
		}
	}
}

// runChunk claims and runs the next chunk. It reports whether there may be more to do.
func (b *batch) runChunk() (more bool) {
	chunk := int(b.claimed.Add(1)) - 1
	if chunk >= b.chunks {
		return false
	}
	defer func() {
		if cause := recover(); cause != nil {
			b.fail(&failure{chunk, cause})
		}
	}()
	b.job.Run(chunk*b.chunk, min((chunk+1)*b.chunk, b.items))
	return true
}

// fail keeps the earliest chunk's failure. All chunks before a failed one have been claimed,
// so the failure that is raised doesn't depend on scheduling.
func (b *batch) fail(failed *failure) {
	b.claimed.Store(int64(b.chunks))
	for {
		known := b.failure.Load()
		if known != nil && known.chunk < failed.chunk || b.failure.CompareAndSwap(known, failed) {
			return
		}
	}
}
