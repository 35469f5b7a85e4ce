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
	// Workers go on in the child, where they would write a second time to shared memory.
	pool.Drain()
	// A cached block would be copied page by page when either process used it again.
	memory.EmptyCache()
}

// AfterFork gives up, in the child, what the calls of the threads that it lacks were holding.
func (Runtime) AfterFork(survivor *cpy.Thread) {
	pool.Reclaim()
	device.BreakLocks()
	cuda.Abandon()
	for _, c := range allCalls {
		if c.awayThread != survivor {
			c.Scope.Internal().Context().Rest()
		}
	}
}
