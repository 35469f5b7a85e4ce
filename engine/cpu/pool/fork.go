package pool

import "time"

// Drain waits until no worker has anything to do. Each leader must be held up in its host meanwhile,
// and the workers then finish its batch for it.
func Drain() {
	for watchers.Load() > 0 || !workers.areIdle() {
		time.Sleep(50 * time.Microsecond)
	}
}

func (w *crew) areIdle() bool {
	b := w.offered.Load()
	if b == nil {
		return true
	}
	if b.hasUnclaimed() || !b.working.TryLock() {
		return false
	}
	b.working.Unlock()
	return true
}

// Reclaim frees the workers from the batch that Drain left on offer. A forked child lacks its leader.
func Reclaim() { workers.offered.Store(nil) }
