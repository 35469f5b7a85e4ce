package device

import (
	"sync/atomic"
	"time"
)

// generation counts the forks that this process descends by.
var generation atomic.Uint32

// BreakLocks frees every Lock. A forked child calls it, since it lacks the threads that held them.
func BreakLocks() { generation.Add(1) }

// Lock is a mutex that may be held across [Context.Long]. Wait for it with [Context.WaitFor].
type Lock struct {
	// holder is 0, or one more than the generation in which the lock was taken.
	holder atomic.Uint32
}

// TryLock takes the lock if it is free, and reports whether it was.
func (l *Lock) TryLock() bool {
	last, now := l.holder.Load(), generation.Load()+1
	return last != now && l.holder.CompareAndSwap(last, now)
}

// Unlock frees the lock.
func (l *Lock) Unlock() { l.holder.Store(0) }

// WaitFor returns once try has taken a lock whose holder may itself be waiting for the host.
//
// It polls, where a mutex would block. So the host gets its turns, which Ctrl-C needs, and so does a
// fork: that waits for each caller inside Long while it keeps the holder from going on.
func (c *Context) WaitFor(try func() bool) {
	const longestPause = time.Millisecond
	if try() {
		return
	}
	c.Long(func() {
		for pause := time.Microsecond; !try(); pause = min(2*pause, longestPause) {
			time.Sleep(pause)
			if pause < longestPause {
				continue
			}
			if err := c.Interruption(); err != nil {
				panic(err)
			}
		}
	})
}
