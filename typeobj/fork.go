package typeobj

import (
	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cuda"
	"gotensor/engine/device"
	"gotensor/internal/cpy"
)

// BeforeFork runs when every other Python thread is waiting for the GIL, or is outside gotensor.
func (Runtime) BeforeFork() {
	// A worker's goroutine resumes in the child, so an unfinished job would write to shared memory
	// twice.
	pool.Drain()
	// A cached block would be copied page by page when either process used it again.
	memory.EmptyCache()
}

// AfterFork runs in the child, where only the thread that forked survives. It releases what calls on
// the other threads were holding.
func (Runtime) AfterFork(survivor *cpy.Thread) {
	pool.Reclaim()
	device.BreakLocks()
	cuda.Abandon()
	queue.AbandonGPUs()
	for _, c := range allCalls {
		if c.awayThread != survivor {
			c.Scope.Internal().Context().Rest()
		}
	}
}
