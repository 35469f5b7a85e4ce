package pool

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"gotensor/engine/device"
)

// watchedCost is the least cost of a chunk that is too long to finish before an interruption is noticed.
const watchedCost = 1 << 27

var (
	// watchers counts the goroutines that are doing a leader's share.
	watchers atomic.Int32
	// stopping counts the watched batches that are interrupted, and have yet to end.
	stopping atomic.Int32
	// watchedOn maps a thread's id to the watched batch that has the thread to itself.
	// So Heed needs no argument, which every loop would have to hand down.
	watchedOn  sync.Map
	errStopped = errors.New("the job was interrupted")
)

// Heed panics if the job that calls it has been interrupted. A loop within one item calls it, if
// the item can take more than a moment. It costs a load.
func Heed() {
	if stopping.Load() != 0 {
		heed()
	}
}

func heed() {
	if b, ok := watchedOn.Load(unix.Gettid()); ok && b.(*batch).interrupted.Load() {
		panic(errStopped)
	}
}

// watch is lead for long chunks: another goroutine takes the leader's share, and the leader polls.
func (b *batch) watch(c *device.Context) {
	done, ticker := make(chan struct{}), time.NewTicker(pollInterval)
	defer ticker.Stop()
	watchers.Add(1)
	go func() {
		defer watchers.Add(-1)
		defer close(done)
		defer b.takeThread()()
		b.share(new(device.Context))
	}()
	for {
		select {
		case <-done:
			b.raise()
			return
		case <-ticker.C:
			if err := c.Interruption(); err != nil {
				b.stop(done)
				panic(err)
			}
		}
	}
}

func (b *batch) stop(done <-chan struct{}) {
	b.endAt(0)
	b.interrupted.Store(true)
	stopping.Add(1)
	<-done
	stopping.Add(-1)
}

func (b *batch) takeThread() (giveBack func()) {
	runtime.LockOSThread()
	thread := unix.Gettid()
	watchedOn.Store(thread, b)
	return func() {
		watchedOn.Delete(thread)
		runtime.UnlockOSThread()
	}
}
