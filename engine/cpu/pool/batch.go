package pool

import (
	"iter"
	"math/bits"
	"sync"
	"sync/atomic"
	"time"

	"gotensor/engine/device"
)

const pollInterval = 100 * time.Millisecond

// batch is one run of a job, cut into chunks.
//
// Each thread has a stretch of the chunks, and takes from the others' only when its own is done. So
// the kernels of a program give a thread the same part of each tensor, which its core still caches.
type batch struct {
	job           Job
	items, chunks int
	watched       bool
	// stretches starts with the leader's, and has one for each helper.
	stretches []stretch

	// end is where the chunks that may still be started end.
	end         atomic.Int64
	interrupted atomic.Bool
	// working is held for reading by each helper, so that the leader can wait for all of them.
	working sync.RWMutex
	failure atomic.Pointer[failure]
}

// stretch is the chunks from next to end. It fills a cache line.
type stretch struct {
	next atomic.Int64
	end  int64
	_    [48]byte
}

func (b *batch) divide(threads int) {
	b.stretches = make([]stretch, max(min(threads, b.chunks), 1))
	for i := range b.stretches {
		b.stretches[i].next.Store(int64(b.chunks * i / len(b.stretches)))
		b.stretches[i].end = int64(b.chunks * (i + 1) / len(b.stretches))
	}
	b.end.Store(int64(b.chunks))
}

func (b *batch) helpers() int { return len(b.stretches) - 1 }

// unclaimed claims chunks for a thread, from its own stretch on.
func (b *batch) unclaimed(thread int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range b.stretches {
			s := &b.stretches[(thread+i)%len(b.stretches)]
			for {
				// The end is read first: once the last chunk is claimed, the leader may move it to 0.
				end := min(s.end, b.end.Load())
				next := s.next.Add(1) - 1
				if next >= end {
					break
				}
				if !yield(int(next)) {
					return
				}
			}
		}
	}
}

func (b *batch) hasUnclaimed() bool {
	for i := range b.stretches {
		if s := &b.stretches[i]; s.next.Load() < min(s.end, b.end.Load()) {
			return true
		}
	}
	return false
}

// endAt starts no more chunks from one on.
func (b *batch) endAt(chunk int) {
	for end := b.end.Load(); int64(chunk) < end && !b.end.CompareAndSwap(end, int64(chunk)); {
		end = b.end.Load()
	}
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
	if b.helpers() > 0 && workers.offer(b) {
		defer b.dismiss()
	}
	polled := time.Now()
	for chunk := range b.unclaimed(0) {
		b.run(chunk)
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
	b.endAt(0)
	workers.withdraw(b)
	if !spin(b.working.TryLock) {
		b.working.Lock()
	}
}

func (b *batch) help(thread int) {
	if b.working.TryRLock() {
		defer b.working.RUnlock()
		if b.watched {
			defer b.takeThread()()
		}
		for chunk := range b.unclaimed(thread) {
			b.run(chunk)
		}
	}
}

func (b *batch) run(chunk int) {
	defer func() {
		if cause := recover(); cause != nil {
			b.fail(&failure{chunk, cause})
		}
	}()
	b.job.Run(b.start(chunk), b.start(chunk+1))
}

// start returns a chunk's first item. Long chunks start at round numbers, which keeps a loop's vectors aligned.
func (b *batch) start(chunk int) int {
	const long, round = 1 << 12, 64
	high, low := bits.Mul64(uint64(b.items), uint64(chunk))
	first, _ := bits.Div64(high, low, uint64(b.chunks))
	if chunk < b.chunks && b.items >= long*b.chunks {
		first -= first % round
	}
	return int(first)
}

// fail keeps the earliest chunk's failure. The chunks before a failed one still run, so the failure
// that is raised doesn't depend on scheduling.
func (b *batch) fail(failed *failure) {
	b.endAt(failed.chunk)
	for {
		known := b.failure.Load()
		if known != nil && known.chunk < failed.chunk || b.failure.CompareAndSwap(known, failed) {
			return
		}
	}
}
